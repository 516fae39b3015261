import itertools
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graphcov.experiments.store.totals import next_snapshot

CASES = Path(__file__).parents[1] / "cases"
CHAINS = ("run", "generator=custom", "generator._target_=mine.Chains")
CORPUS = ("run", "generator=corpus", f"generator.path={CASES}")


def test_snapshots_are_ten_times_finer_in_the_first_step():
    marks = list(itertools.accumulate(range(12), lambda at, _: next_snapshot(at, 200), initial=0))
    assert marks == [*range(0, 201, 20), 400, 600]
    assert [next_snapshot(at, 3) for at in (0, 1, 2, 3, 7)] == [1, 2, 3, 6, 9]


def test_the_main_job(graphcov):
    output, errors = graphcov(
        "run", "generator=muffin", "model=dag", "limit=50", "step=50", "verbose=true"
    )
    (run,) = (graphcov.folder / "out").iterdir()
    state, records, curve = (
        graphcov.state(run),
        graphcov.records(run),
        pd.read_csv(run / "coverage.csv"),
    )
    assert (state["format"], state["status"], state["validity"]) == (1, "finished", 1)
    assert state["verdicts"] == {"ok": len(records)}
    assert list(curve) == ["vertices", "cases", "seconds", "covered"]
    assert curve.vertices.tolist() == [
        0,
        *np.cumsum([len(each["case"]["nodes"]) for each in records]),
    ]
    assert (
        curve.covered.iloc[-1] == state["covered"] > (70_000 if state["meter"] == "blocks" else 500)
    )
    assert (
        np.loadtxt(run / "data.txt", dtype=int).tolist()
        == curve[["vertices", "covered"]].to_numpy().tolist()
    )
    assert pd.read_csv(run / "components.csv").covered.sum() == state["covered"]
    assert (run / "coverage.png").stat().st_size > 5000
    assert "case 0: ok" in output and run.name in output
    assert all(
        " vertices, " in line or line.startswith(("note:", "Finding the basic blocks"))
        for line in errors.splitlines()
    ), errors


def test_workers_change_neither_cases_nor_curve(graphcov):
    for workers in (1, 3):
        graphcov(
            *CHAINS,
            "coverage=python",
            "limit=25",
            "step=10",
            f"workers={workers}",
            f"out=w{workers}",
        )
    one, three = (
        [(each["case"], each["new_coverage"]) for each in graphcov.records(run)]
        for run in ("w1", "w3")
    )
    assert one == three
    assert (graphcov.folder / "w1/data.txt").read_text() == (
        graphcov.folder / "w3/data.txt"
    ).read_text()
    curve, gains = pd.read_csv(graphcov.folder / "w3/coverage.csv"), [gain for _, gain in three]
    assert curve.vertices.tolist() == [0, 3, 6, 9, 12, 21, 27]
    assert (curve.covered - curve.covered[0]).tolist() == [
        sum(gains[:count]) for count in curve.cases
    ]
    assert gains[0] > 0
    assert graphcov.state("w3")["notes"]["heard"] == gains


def test_failures_count_become_findings_and_replay(graphcov):
    output, _ = graphcov(
        *CORPUS, "coverage=python", "out=résultats (1)", "fail_on_findings=true", status=1
    )
    state, records = graphcov.state("résultats (1)"), graphcov.records("résultats (1)")
    assert (state["vertices"], state["verdicts"]) == (10, {"ok": 3, "error": 2, "mismatch": 2})
    assert len(list(graphcov.folder.glob("r*/findings/*/repro.py"))) == 4
    assert f"replay 'résultats (1)' --index {state['failed'][0]}" in output
    line, _ = graphcov("replay", "résultats (1)", "--index", state["failed"][0], "--json", status=1)
    assert json.loads(line)["verdict"] == records[state["failed"][0]]["verdict"]

    lenient = "findings.reduce_seconds=0", "fail_on_findings=[crash]"
    graphcov(*CORPUS, "coverage=python", "out=unreduced", *lenient)
    assert graphcov.state("unreduced")["covered"] == state["covered"]


def test_a_guided_run_has_passes_and_seeds_the_next(graphcov):
    guided = ("run", "generator=guided", "generator.vertices=3", "findings.reduce_seconds=0")
    graphcov(*guided, "coverage=python", "focus=python/tvm/topi", "limit=12", "out=first")
    first = graphcov.records("first")
    idle = [each for each in first if each["verdict"] == "unsupported" and "not_applied" in each]
    good = [each for each in first if each["verdict"] == "ok" or each in idle]
    kept = [each["case"] for each in good if each["new_coverage"]]
    assert all(each["case"]["passes"] for each in first)
    assert kept
    saved = (graphcov.folder / "first/corpus.jsonl").read_text().splitlines()
    assert graphcov.state("first")["notes"]["corpus"] == len(saved) > len(kept)
    graphcov(*guided, "protocol=none", "generator.corpus=first", "limit=30", "out=second")
    second = [each["case"] for each in graphcov.records("second")]
    assert [each["nodes"] for each in second[: len(kept)]] == [each["nodes"] for each in kept]


def test_timeouts_count_unless_told_otherwise(graphcov):
    hurried = (*CORPUS, "coverage=none", "timeout=0.001", "findings.reduce_seconds=0")
    graphcov(*hurried, "out=counted")
    graphcov(*hurried, "count_timeouts=false", "out=skipped")
    assert (
        graphcov.state("counted")["verdicts"]
        == graphcov.state("skipped")["verdicts"]
        == {"timeout": 7}
    )
    assert (graphcov.state("counted")["vertices"], graphcov.state("skipped")["vertices"]) == (10, 0)
    script = next(graphcov.folder.glob("counted/findings/*/repro.py"))
    assert (
        "Timeout ("
        in subprocess.run([sys.executable, script], capture_output=True, text=True).stderr
    )


def test_a_relay_run_replays_on_its_own_tvm(graphcov, relay_python):
    graphcov(
        *CHAINS,
        "tvm=relay",
        "limit=3",
        "levels=[0,3]",
        "inputs=unit",
        "protocol=passes",
        "out=relay",
    )
    state = graphcov.state("relay")
    assert (state["frontend"], state["meter"], state["verdicts"]) == ("relay", "blocks", {"ok": 1})
    assert state["covered"] > 20_000
    assert graphcov.records("relay")[0]["case"]["passes"]
    assert "(Relay" in graphcov("replay", "relay")[0]
    graphcov("export", "relay", "--to", "scripts")
    assert (
        "PIPELINES = ['level 0', 'level 3']"
        in (graphcov.folder / "scripts/case-relay-00000.py").read_text()
    )

    state["config"]["tvm"]["python"] = "/bin/true"
    (graphcov.folder / "relay/run.json").write_text(json.dumps(state))
    assert "Pass that to use it" in graphcov.refuses("replay", "relay")


def test_the_sweep_generator_visits_each_kind(graphcov):
    graphcov("run", "generator=sweep", "ops=[sum]", "protocol=none", "limit=4", "out=run")
    inputs = [next(iter(each["case"]["inputs"].values())) for each in graphcov.records("run")]
    _, empty, nan, vector = inputs
    assert (0 in empty["shape"], "nan" in nan["values"], len(vector["shape"]) <= 1) == (True,) * 3


def test_minutes_end_a_run(graphcov):
    graphcov(
        *CHAINS, "protocol=none", "limit=1000000000", "step=1000000", "minutes=0.01", "out=timed"
    )
    assert (graphcov.state("timed")["status"], graphcov.state("timed")["reason"]) == (
        "finished",
        "minutes=0.01 have passed",
    )


def test_a_generator_that_keeps_failing_stops_the_run(graphcov):
    _, errors = graphcov(
        "run",
        "generator=custom",
        "generator._target_=mine.Broken",
        "protocol=none",
        "out=run",
        status=2,
        tracebacks=1,
    )
    assert "KeyError: 'a bug of its own'" in errors
    assert graphcov.state("run")["validity"] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")
def test_ctrl_c_keeps_the_run_and_leaves_no_process(graphcov):
    process = graphcov.start(*CHAINS, "coverage=python", "limit=300", "step=100000", "out=run")
    graphcov.wait_for_cases(process, "run", 2)
    started = graphcov.descendants(process.pid)
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate()
    assert (process.returncode, output.split(":")[0]) == (130, "Interrupted"), errors
    state, curve = graphcov.state("run"), pd.read_csv(graphcov.folder / "run/coverage.csv")
    assert state["status"] == "interrupted"
    assert curve.cases.iloc[-1] == state["cases"] == len(graphcov.records("run")) >= 2
    assert started
    assert not [each for each in started if Path(f"/proc/{each}/cwd").exists()]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("generator=mufin", "unknown generator 'mufin'; choose from: corpus"),
        ("model=ws", "choose from: seq, merge, dag, template"),
        ("limit=0", "limit=0 is out of range"),
        ("llvm_level=4", "choose from 0 to 3"),
        ("limit=many", "could not be converted to Integer"),
        ("limt=3", "limt"),
        ("coverage=lines", "choose from: auto, blocks"),
        ("protocol=fast", "choose from: stock, passes, none"),
        ("ops=[add,nope]", "unknown operator 'nope'"),
        ("generator=custom", "_target_ has no value"),
        ("out=mine.py", "already used"),
        ("out=.", "already used"),
        ("out=mine.py/below", "cannot write"),
        ("findings.known=absent.yaml", "cannot read absent.yaml"),
        ("generator=dag tvm.python=absent", "not a Python interpreter"),
        ("generator=dag tvm.root=.", "has no python/tvm"),
        ("generator=guided coverage=python focus=python/tvm/topy", "did you mean python/tvm/topi"),
        ("generator=guided generator.corpus=absent", "absent"),
        ("generator=dag tvm.target=lvm", "cannot compile and run an addition"),
        ("fail_on_findings=[lek]", "true, false or a list"),
        ("generator=dag frontend=relay", "make relay"),
        ("generator=custom generator._target_=mine.Chains model=big", "does not take"),
    ],
)
def test_bad_input_is_refused_before_any_work(graphcov, override, message):
    assert message in graphcov.refuses("run", *override.split())
