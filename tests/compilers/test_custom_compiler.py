"""A user's own compiler, in C and outside the package, through every command."""

import json
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from graphcov.api import Case, GraphBuilder, read_case, write_case

HERE = Path(__file__).parent
CHAIN = ("compiler=custom", "compiler._target_=chain_plugin.Chain")
RUN = ("run", *CHAIN, "generator=custom", "generator._target_=chain_plugin.Links", "step=40")


@pytest.fixture(autouse=True)
def built(graphcov):
    shutil.copytree(HERE / "chain", graphcov.folder, dirs_exist_ok=True)
    sources = sorted(graphcov.folder.glob("lib/*.c"))
    library = graphcov.folder / "chain/libchain.so"
    subprocess.run(["cc", "-shared", "-fPIC", *sources, "-o", library], check=True)


def write_chain(graphcov, *ops, passes=()):
    builder = GraphBuilder()
    x = builder.input([6])
    for op in ops:
        x = builder.apply(op, x)
    write_case(Case(builder.build(), passes=passes), graphcov.folder / "case.json")
    return "case.json"


def test_a_campaign_finds_its_bug_and_every_command_follows(graphcov):
    graphcov(*RUN, "limit=60", "out=run")
    graphcov("resume", "run", "limit=120")
    state = graphcov.state("run")
    assert (state["compiler"], state["versions"]["chain"]) == ("Chain", "1.0")
    assert "tvm" not in state["versions"]
    assert set(state["verdicts"]) == {"ok", "mismatch", "unsupported"}
    refusals = {x["message"] for x in graphcov.records("run") if x["verdict"] == "unsupported"}
    assert refusals == {"RuntimeError: no kernel for t"}

    (finding,) = graphcov.folder.glob("run/findings/*")
    assert [node.op for node in read_case(finding / "case.json").graph.nodes] == ["abs", "negative"]
    assert "- Chain 1.0\n" in (finding / "report.md").read_text()
    shutil.copy(finding / "repro.py", graphcov.folder)
    alone = subprocess.run([sys.executable, graphcov.folder / "repro.py"], capture_output=True)
    assert alone.returncode == 1 and b"Mismatch: optimised" in alone.stderr

    assert graphcov("replay", finding, "--expect", "mismatch")[0].startswith("Chain 1.0\n")
    graphcov("replay", finding, "+compiler.optimise=false")
    assert graphcov("replay", finding, "compiler=tvm")[0].startswith("TVM")
    graphcov("report", "run", "--to", "report")
    page = (graphcov.folder / "report/index.html").read_text()
    assert "on Chain 1.0" in page and shlex.join(CHAIN) in page


@pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="breakpoints need Linux on x86-64",
)
def test_the_block_meter_takes_its_library_and_source_roots(graphcov):
    graphcov(*RUN, "limit=80", "+compiler.optimise=false", "out=plain")
    graphcov(*RUN, "limit=80", "findings.reduce_seconds=0", "out=both")
    plain, both = (
        pd.read_csv(graphcov.folder / run / "files.csv", index_col="file")["covered"]
        for run in ("plain", "both")
    )
    assert list(plain.index) == ["lib/compile.c", "lib/run.c"]
    assert both["lib/compile.c"] > plain["lib/compile.c"] > 5
    assert plain["lib/run.c"] > 5
    # The run's own options come along.
    lines = graphcov("replay", "plain", "--json", status=1)[0].splitlines()
    assert {json.loads(line)["verdict"] for line in lines} == {"ok", "unsupported"}


def test_the_python_meter_takes_its_package(graphcov):
    graphcov(*RUN, "limit=8", "coverage=python", "out=run")
    files = pd.read_csv(graphcov.folder / "run/files.csv")
    assert list(files["file"]) == ["python/chain/__init__.py"]
    curve = pd.read_csv(graphcov.folder / "run/coverage.csv")["covered"]
    assert 0 < curve.iloc[0] < curve.iloc[-1]


def test_no_tvm_is_needed_or_loaded(graphcov):
    (graphcov.folder / "tvm.py").write_text("raise SystemExit('TVM was imported')")
    output, _ = graphcov("doctor", *CHAIN)
    assert "Chain        1.0 in" in output and "TVM" not in output
    case = write_chain(graphcov, "square", "negative")
    graphcov("replay", case, *CHAIN)
    assert "1 case: no difference" in graphcov("diff", case, "--old", sys.executable, *CHAIN)[0]


def test_a_pass_that_it_does_not_have_is_not_skipped_in_silence(graphcov):
    case = write_chain(graphcov, "abs", passes=("FoldConstant",))
    line, _ = graphcov("replay", case, *CHAIN, "--json", "--expect", "unsupported")
    assert json.loads(line)["message"] == "Chain 1.0 has no pass FoldConstant"


def test_someone_elses_run_cannot_choose_the_compiler(graphcov, monkeypatch, tmp_path_factory):
    graphcov(*RUN, "limit=4", "coverage=none", "+compiler.optimise=false", "out=run")
    monkeypatch.setenv("GRAPHCOV_CACHE", str(tmp_path_factory.mktemp("another-user")))
    for command in (["replay", "run"], ["resume", "run", "limit=8"]):
        assert CHAIN[1] in graphcov.refuses(*command)
    graphcov("replay", "run", CHAIN[1])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("compiler=custom", "compiler._target_ has no value"),
        ("compiler=tvn", "choose from: custom, inductor, onnxruntime, tvm"),
        ("compiler._target_=absent.Chain", "cannot load compiler._target_=absent.Chain"),
        ("compiler._target_=chain_plugin.Links", "is no compiler"),
        ("compiler._target_=chain_plugin.Unfinished", "lacks probe and write_script"),
        (f"{CHAIN[1]} llvm_level=0", "does not take llvm_level"),
        (f"{CHAIN[1]} +compiler.speed=3", "does not take compiler.speed"),
        (f"{CHAIN[1]} compiler.python=absent", "not a Python interpreter"),
    ],
)
def test_bad_input_is_refused(graphcov, overrides, message):
    assert message in graphcov.refuses("run", "generator=dag", *overrides.split())
