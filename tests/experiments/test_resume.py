"""Real runs that are killed, starved of disk or tampered with, and then resumed."""

import json
import resource
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graphcov.experiments.analysis import load
from graphcov.graph.case_file import read_case, read_records

TESTS = Path(__file__).parents[1]
# GenCoG's choices depend on all its earlier cases.
STATEFUL = ("run", "generator=gencog", "generator.vertices=8", "protocol=none", "step=100")
FAULTY = ("run", "generator=custom", "generator._target_=mine.Faulty", "coverage=python")
TIMES = ["seconds", "cpu_seconds"]


def lasting(graphcov, run):
    """All of a run that does not depend on the clock."""
    state, folder = graphcov.state(run), graphcov.folder / run
    keys = ("status", "vertices", "covered", "verdicts", "failed", "diversity", "operators")
    tables = {
        name: pd.read_csv(folder / f"{name}.csv").drop(columns=TIMES, errors="ignore").to_csv()
        for name in ("coverage", "progress", "metrics", "files")
    }
    return {
        "cases": [(each["index"], each["verdict"], each["case"]) for each in graphcov.records(run)],
        "findings": {
            path.parent.name: [json.loads(path.read_text())[key] for key in ("indices", "minimal")]
            for path in folder.glob("findings/*/finding.json")
        },
        **{key: state[key] for key in (*keys, "notes")},
        **tables,
    }


def kill_and_resume(graphcov, command, moments):
    """Each moment is a number of committed cases, and a delay after that."""
    for cases, delay in moments:
        is_begun = (graphcov.folder / "run/run.json").exists()
        process = graphcov.start(*(("resume", "run") if is_begun else (*command, "out=run")))
        graphcov.wait_for_cases(process, "run", cases)
        time.sleep(delay)
        process.kill()
        assert "Traceback" not in process.communicate()[1]
    graphcov("resume", "run")


def test_a_killed_run_ends_like_one_left_alone(graphcov):
    graphcov(*STATEFUL, "limit=2000", "out=whole")
    kill_and_resume(graphcov, (*STATEFUL, "limit=2000"), [(20, 0), (90, 0.013), (150, 0.1)])
    assert graphcov.state("run")["resumes"] > 0
    assert lasting(graphcov, "run") == lasting(graphcov, "whole")


@pytest.mark.slow
def test_twenty_kills_lose_no_case_coverage_or_finding(graphcov):
    command, random = (*FAULTY, "limit=90", "step=10", "workers=2"), np.random.default_rng(7)
    graphcov(*command, "out=whole")
    # Where two moments share a number of cases, the second falls into start-up.
    moments = zip(np.sort(random.integers(0, 40, 20)), random.uniform(0, 0.5, 20), strict=True)
    kill_and_resume(graphcov, command, moments)
    whole = lasting(graphcov, "whole")
    assert len(whole["findings"]) == 2
    assert lasting(graphcov, "run") == whole


def test_a_higher_limit_continues_coverage_feedback_and_findings(graphcov):
    graphcov(*FAULTY, "limit=30", "step=10", "out=whole")
    graphcov(*FAULTY, "limit=15", "step=10", "out=run")
    assert "is finished" in graphcov("resume", "run")[0]
    graphcov("resume", "run", "limit=30", "workers=1")
    assert graphcov.state("whole")["findings"]
    assert lasting(graphcov, "run") == lasting(graphcov, "whole")


@pytest.mark.parametrize(
    "generator", ["guided", "lemon model=lenet5", "muffin generator.roulette=true"]
)
def test_generators_continue_from_their_checkpoints(graphcov, generator):
    command = ("run", *f"generator={generator}".split(), "protocol=none")
    graphcov(*command, "cases=14", "out=whole")
    graphcov(*command, "cases=10", "out=run")
    assert json.loads((graphcov.folder / "run/checkpoint.json").read_text())["heard"] > 0
    process = graphcov.start("resume", "run", "cases=14")  # its sets have another order
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert lasting(graphcov, "run") == lasting(graphcov, "whole")


def test_a_subclass_without_save_state_is_told_everything_again(graphcov):
    command = ("run", "generator=custom", "generator._target_=mine.Subclass", "protocol=none")
    graphcov(*command, "cases=14", "out=whole")
    graphcov(*command, "cases=10", "out=run")
    graphcov("resume", "run", "cases=14")
    assert lasting(graphcov, "run") == lasting(graphcov, "whole")


def test_torn_lines_and_a_lost_checkpoint_are_repaired(graphcov):
    graphcov(*STATEFUL, "limit=300", "out=whole")
    graphcov(*STATEFUL, "limit=200", "out=run")
    for name, lost in (("cases.jsonl", 30), ("progress.csv", 60), ("checkpoint.json", 100)):
        path = graphcov.folder / "run" / name
        path.write_bytes(path.read_bytes()[:-lost])
    assert sum(bool(each.case) for each in read_records(graphcov.folder / "run")) == 24
    graphcov("resume", "run", "limit=300")
    assert lasting(graphcov, "run") == lasting(graphcov, "whole")


def test_a_write_that_fails_half_way_loses_nothing(graphcov):
    graphcov(*STATEFUL, "limit=600", "out=whole")
    process = graphcov.start(
        *STATEFUL, "limit=600", "out=run", limits={resource.RLIMIT_FSIZE: 50_000}
    )
    errors = process.communicate()[1]
    assert (process.returncode, "graphcov resume run" in errors) == (2, True), errors
    graphcov("resume", "run")
    assert lasting(graphcov, "run") == lasting(graphcov, "whole")


def test_a_full_disk_loses_nothing(graphcov):
    run = f"graphcov {' '.join(STATEFUL)} limit=600"
    errors = graphcov.with_disk("80k", f"{run} out=disk/run; cp -r disk/run run").stderr
    assert "No space left" in errors and "Traceback" not in errors
    graphcov(*STATEFUL, "limit=600", "out=whole")
    graphcov("resume", "run")
    assert lasting(graphcov, "run") == lasting(graphcov, "whole")


def test_a_run_in_progress_can_be_read_but_not_written(graphcov):
    process = graphcov.start(*STATEFUL, "limit=100000000", "out=run")
    try:
        graphcov.wait_for_cases(process, "run", 20)
        assert "another process is writing" in graphcov("resume", "run", status=2)[1]
        assert load(graphcov.folder / "run").trials["status"].tolist() == ["running"]
        graphcov("report", "run", "--to", "report")
    finally:
        process.terminate()
    assert "graphcov resume run" in process.communicate()[0]
    assert process.returncode == 130


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")
def test_a_killed_campaign_leaves_no_process(graphcov):
    process = graphcov.start(*FAULTY, "limit=1000", "out=run")
    graphcov.wait_for_cases(process, "run", 2)
    left = graphcov.descendants(process.pid)
    assert left
    process.kill()
    process.communicate()
    deadline = time.monotonic() + 120
    while left := [each for each in left if Path(f"/proc/{each}/cwd").exists()]:
        assert time.monotonic() < deadline, left
        time.sleep(0.05)


def test_another_build_is_refused(graphcov, oldest_relax_python):
    graphcov(*FAULTY, "limit=2", "out=run")
    other = f"tvm.python={oldest_relax_python}"
    before = (graphcov.folder / "run/run.json").read_text()
    assert "and this is TVM 0.25" in graphcov("resume", "run", "limit=9", other, status=2)[1]
    assert (graphcov.folder / "run/run.json").read_text() == before


def test_bad_input_is_refused(graphcov):
    graphcov(*STATEFUL, "limit=30", "out=run")
    assert "is no run folder" in graphcov.refuses("resume", "absent")
    assert "seed cannot change" in graphcov.refuses("resume", "run", "seed=1")
    assert "out of range" in graphcov.refuses("resume", "run", "limit=0")
    assert "graphcov resume" in graphcov.refuses(*STATEFUL, "out=run")
    cases = graphcov.folder / "run/cases.jsonl"
    cases.write_text(damaged := cases.read_text().replace('"index":1', '"index":'))
    assert "cases.jsonl, line 2 is damaged" in graphcov.refuses("resume", "run", "limit=99")
    assert cases.read_text() == damaged

    state = graphcov.state("run")
    state["config"]["generator"] = {"_target_": "mine.Chains"}
    (graphcov.folder / "run/run.json").write_text(json.dumps(state))
    assert "generator._target_=mine.Chains. Pass that" in graphcov.refuses("resume", "run")
    (graphcov.folder / "run/run.json").write_text(json.dumps({**state, "format": 2}))
    assert "newer graphcov" in graphcov.refuses("resume", "run")


def test_the_samples_of_format_1_open_whole(graphcov):
    """The samples never change. A later format brings its own, and a migration."""
    shutil.copytree(TESTS / "formats/1", graphcov.folder, dirs_exist_ok=True)
    case = read_case(graphcov.folder / "case.json")
    assert (case.vertices, case.passes, case.seed) == (4, ("FoldConstant",), 7)
    results = load(graphcov.folder / "measured")
    assert results.curves["covered"].iloc[-1] == graphcov.state("measured")["covered"] > 0
    assert results.findings["verdict"].tolist() == ["mismatch"]
    graphcov("report", "measured", "--to", "report")
    graphcov("replay", "measured/findings", "--expect", "mismatch")
    before = graphcov.records("generated")
    graphcov("resume", "generated", "limit=40")
    assert graphcov.records("generated")[: len(before)] == before
    assert graphcov.state("generated")["vertices"] == 40
