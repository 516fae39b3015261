"""Real runs of the guided generator that screen, aim at a pass, and carry their corpus on."""

import json

import numpy as np
import pytest

from graphcov.api import analysis, read_records
from graphcov.experiments.store.journal import Journal

GUIDED = ("run", "generator=guided", "generator.vertices=3", "+generator.screen=12", "workers=1")
QUICK = (*GUIDED, "llvm_level=0", "findings.reduce_seconds=0", "limit=10000")


def test_a_killed_run_in_focus_resumes_exactly_and_hands_its_corpus_on(graphcov):
    command = (*QUICK, "focus=CombineParallelMatmul", "+generator.screen=30", "cases=12")
    process = graphcov.start(*(each for each in command if each != GUIDED[3]), "out=run")
    graphcov.wait_for_cases(process, "run", 7)
    process.kill()
    process.communicate()
    before = graphcov.records("run")[:7]
    output, _ = graphcov("resume", "run")
    state, records = graphcov.state("run"), graphcov.records("run")
    assert records[:7] == before and state["cases"] == 12
    units = np.concatenate([new for _, new in Journal(graphcov.folder / "run").points()])
    assert len(set(units.tolist())) == len(units) == state["covered"]
    for kind in ("screened", "lowered"):
        assert state[kind] == sum(each.get(kind, 0) for each in records) > 0
    assert state["vertices"] == sum(len(each["case"]["nodes"]) for each in records)

    facts = state["focus"]["CombineParallelMatmul"]
    changed = sum("CombineParallelMatmul" in each["changed_by"] for each in records)
    assert (facts["cases"], facts["changed"]) == (12, changed) and changed > 0
    assert f"ran in 12 cases, and changed the IR in {changed}" in output
    if state["meter"] == "blocks":
        covered, total, _ = facts["sources"]["src/relax/transform/combine_parallel_matmul.cc"]
        assert 500 < covered < total and f"{covered:,} of {total:,}" in output

    # With no checkpoint, the generator is taken through all the journal again, and ends alike.
    corpus = (graphcov.folder / "run/corpus.jsonl").read_text()
    (graphcov.folder / "run/checkpoint.json").unlink()
    state["status"] = "interrupted"
    (graphcov.folder / "run/run.json").write_text(json.dumps(state))
    graphcov("resume", "run")
    assert (graphcov.folder / "run/corpus.jsonl").read_text() == corpus

    kept = [each.case for each in read_records(graphcov.folder / "run/corpus.jsonl")]
    graphcov(*QUICK, "generator.corpus=run/corpus.jsonl", "cases=1", "out=next")
    (entry, _), *_ = Journal(graphcov.folder / "next").entries()
    assert "CombineParallelMatmul" in kept[0].passes
    assert entry.screened[0].changes and "CombineParallelMatmul" in entry.screened[0].passes

    results = analysis.load(graphcov.folder / "run", graphcov.folder / "next")
    assert results.fair_axis == "cpu_seconds" and "flatters" in " ".join(results.notes)
    table = analysis.at_equal_cpu(results)
    assert set(table["cpu_seconds"]) == {results.trials["cpu_seconds"].min()}
    page = analysis.write_report(results, graphcov.folder / "report").read_text()
    assert page.index('id="equal_cpu"') < page.index('id="summary"')


@pytest.mark.parametrize("setting", ["protocol=stock", "generator.screen=0"])
def test_nothing_is_screened(graphcov, setting):
    command = (each for each in QUICK if each != GUIDED[3])
    graphcov(*command, setting, "cases=2", "coverage=none", "out=run")
    state = graphcov.state("run")
    assert (state["screened"], state["lowered"], state["cases"]) == (0, 0, 2)


def test_a_hunt_keeps_to_the_targets_with_the_pass(graphcov):
    command = "experiment=hunt", "focus=Config.ldg32", "generator.screen=5", "generator.vertices=1"
    output, _ = graphcov("run", *command, "cases=2", "findings.reduce_seconds=0", "out=run")
    assert graphcov.state("run")["focus"]["Config.ldg32"]["cases"] == 2
    assert all("llvm" not in each["case"]["target"] for each in graphcov.records("run"))
    assert "besides the cases" in output


def test_a_run_that_only_lowers_is_compared_by_cpu_time(graphcov):
    command = (each for each in QUICK if each not in (GUIDED[3], "llvm_level=0"))
    output, _ = graphcov(*command, "tvm.target=webgpu", "generator.screen=2", "cases=1", "out=run")
    assert graphcov.state("run")["screened"] == 0 and "1 lowered, besides the cases" in output
    assert analysis.load(graphcov.folder / "run").fair_axis == "cpu_seconds"


def test_a_pass_written_in_python_has_its_lines_counted(graphcov):
    graphcov(*QUICK, "focus=FuseTransposeMatmul", "cases=1", "out=run")
    (source,) = graphcov.state("run")["focus"]["FuseTransposeMatmul"]["sources"].values()
    assert source[0] > source[1] / 2 and source[2] == "Python lines"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["generator=guided", "focus=CombineParalelMatmul"], "CombineParallelMatmul"),
        (["generator=guided", "focus=FoldScaleAxis"], "has no pass FoldScaleAxis"),
        (["generator=dag", "focus=FuseOps"], "add generator=guided"),
        (["generator=guided", "+generator.screen=-1"], "generator.screen is -1"),
    ],
)
def test_a_bad_focus_or_batch_is_refused(graphcov, overrides, message):
    assert message in graphcov.refuses("run", *overrides)
