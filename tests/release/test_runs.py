"""Runs and sweeps that the first release left behind go on. It wrote the samples itself."""

import json
import shutil
from pathlib import Path

import pytest

from graphcov.coverage.identity import identify
from graphcov.generators.guided.generator import GuidedGenerator
from graphcov.generators.protocol import Feedback
from graphcov.graph.case_json import case_from_json

TESTS = Path(__file__).parents[1]
SWEEP = ("generator=dag", "generator.nodes=4", "model=rn", "llvm_level=0", "timeout=90", "step=100")


@pytest.fixture(autouse=True)
def samples(graphcov):
    shutil.copytree(TESTS / "formats/1", graphcov.folder, dirs_exist_ok=True)


def test_a_killed_run_reports_replays_and_resumes(graphcov, relax_runner):
    before = graphcov.records("killed")
    assert (graphcov.state("killed")["status"], len(before)) == ("running", 5)
    graphcov("report", "killed", "--to", "report")
    assert "on TVM 0.27.0.post1" in (graphcov.folder / "report/index.html").read_text()
    lines = graphcov("replay", "killed", "--json", status=1)[0].splitlines()
    assert [json.loads(line)["verdict"] for line in lines] == [x["verdict"] for x in before]
    if identify(relax_runner.compiler.subject) != graphcov.state("killed")["build"]:
        pytest.skip("a run resumes only on its own build, the wheel for x86-64")

    shutil.copytree(TESTS / "cases", graphcov.folder / "cases")
    graphcov("resume", "killed")
    state = graphcov.state("killed")
    assert graphcov.records("killed")[:5] == before
    assert (state["status"], state["verdicts"]) == (
        "finished",
        {"ok": 3, "error": 2, "mismatch": 2},
    )
    added = [each["checked"] for each in graphcov.records("killed")[5:] if each["checked"]]
    assert state["checked"] == (sum(added) / len(added) if added else None)
    # The names that the first release gives them.
    assert sorted(each["id"] for each in state["findings"]) == [
        "error-8912f4da",
        "error-e160d31c",
        "mismatch-1771a69c",
        "mismatch-8a662c0d",
    ]


def test_a_sweep_goes_on_in_its_folders(graphcov):
    trials = sorted(path.parent for path in graphcov.folder.glob("sweep/*/run.json"))
    graphcov("run", "--multirun", *SWEEP, "protocol=none", "seed=1,2", "limit=40", "out=sweep")
    assert sorted(path.parent for path in graphcov.folder.glob("sweep/*/run.json")) == trials
    states = list(map(graphcov.state, trials))
    assert [(each["resumes"], each["vertices"] >= 40) for each in states] == [(1, True)] * 2


def test_a_guided_checkpoint_still_credits_the_cases_that_were_running(graphcov):
    checkpoint = json.loads((graphcov.folder / "guided/checkpoint.json").read_text())
    case = case_from_json(checkpoint["unheard"][0]["original"])
    style = case.origin.removeprefix("guided: ").partition(",")[0]
    generator = GuidedGenerator()
    generator.restore_state(checkpoint["generator"])
    generator.observe(Feedback(case, "ok", 100, 1.0))
    state = generator.save_state()["graphs"]
    assert style.startswith("style ") and state["experience"]["rewards"][style].seconds == 1
    assert len(state["corpus"]["parents"]) == len(checkpoint["generator"]["corpus"]) + 1

    before = graphcov.records("guided")
    graphcov("resume", "guided", "cases=14")
    assert graphcov.records("guided")[:10] == before
    assert graphcov.state("guided")["verdicts"] == {"ok": 14}
