"""Batches of programs that go through their passes, or a pipeline, and do not run."""

import platform
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from graphcov.api import Case, GraphBuilder, Runner, Tvm, compose_config, read_case
from graphcov.experiments.configuration.assembly import open_meter
from graphcov.findings.signature import symptom_of
from graphcov.graph.changes import Change, names_of

BUGS = Path(__file__).parents[2] / "docs/bugs"


def products(*passes, dtype="float32"):
    builder = GraphBuilder()
    x = builder.input([2, 3], dtype)
    for _ in range(2):
        builder.apply("matmul", x, builder.input([3, 4], dtype))
    return Case(builder.build(), passes=passes)


@pytest.fixture(params=["relax_runner", "oldest_relax_runner"])
def runner(request):
    return request.getfixturevalue(request.param)


def test_only_the_passes_that_change_the_ir_are_recorded(runner):
    case = products("FoldConstant", "CombineParallelMatmul", "Config.UnrollLoop", "SaveAndLoad")
    for outcome in (*runner.screen([case]), runner.run(case)):
        assert outcome.verdict == "ok"
        (change,) = outcome.changes
        assert change.name == "CombineParallelMatmul"
        assert change.removed == ("matmul float32 2 static",)
        assert "concat float32 2 static" in change.added


def test_a_schedule_step_counts_only_where_it_was_accepted(runner):
    (outcome,) = runner.screen([products("Schedule.compute_inline", "Schedule.split")])
    kernel = ("matmul float32 2 static",)
    assert outcome.changes == (Change("Schedule.split", kernel, kernel),)


@pytest.mark.parametrize("name", ["Normalize nested", "NormalizeGlobalVar renamed"])
def test_the_normalising_passes_can_be_given_work(runner, name):
    builder = GraphBuilder()
    builder.apply("exp", builder.apply("abs", builder.input([3])))
    idle, busy = (Case(builder.build(), passes=(f"{name}={flag}",)) for flag in (False, True))
    assert runner.screen([idle])[0].changes == ()
    outcome = runner.run(busy, pipeline="unfused")
    assert (outcome.verdict, names_of(outcome.changes)) == ("ok", (name.split()[0],))


def test_relay_records_changes_too(relay_runner):
    builder = GraphBuilder()
    x = builder.input([3])
    builder.apply("add", builder.apply("exp", x), builder.apply("exp", x))
    case = Case(builder.build(), passes=("FoldConstant", "EliminateCommonSubexpr"))
    outcome = relay_runner.run(case, pipeline="level 0")
    assert (outcome.verdict, names_of(outcome.changes)) == ("ok", ("EliminateCommonSubexpr",))


def test_a_crash_is_pinned_on_its_program_and_the_rest_go_on(relax_runner):
    crashing = read_case(BUGS / "pixel_shuffle_symbolic.json")
    batch = [products("FuseOps"), crashing, products("CombineParallelMatmul")] * 2
    outcomes = relax_runner.screen(batch, lowered=len(batch))
    assert [each.verdict for each in outcomes] == ["ok", "crash", "ok"] * 2
    assert names_of(outcomes[-1].changes) == ("CombineParallelMatmul",)
    assert symptom_of(outcomes[1]) == symptom_of(relax_runner.run(crashing))


def test_a_program_that_hangs_is_stopped_alone(relax_runner):
    good = "def main(monitor): pass"
    outcomes = relax_runner.pool.run_parts("", [good, "def main(_):\n  while True: pass", good])
    assert [each.verdict for each in outcomes] == ["ok", "timeout", "ok"]


def test_what_cannot_be_written_does_not_stop_the_batch(relax_runner):
    batch = [products("FoldScaleAxis"), products("no such pass"), products("FuseOps")]
    verdicts = [each.verdict for each in relax_runner.screen(batch)]
    assert verdicts == ["unsupported", "invalid", "ok"]


def test_a_changed_result_type_is_an_error(relax_runner):
    (outcome,) = relax_runner.screen(
        [replace(read_case(BUGS / "attention_float16.json"), passes=("LegalizeOps",))]
    )
    assert (outcome.verdict, outcome.compiler_pass) == ("error", "LegalizeOps")
    assert "the result's type changed" in outcome.message


def test_ill_formed_ir_is_an_error_that_reproduces_alone(relax_runner, tmp_path):
    case = read_case(BUGS / "take_after_matmul_dtype.json")
    screened, whole = relax_runner.screen([case])[0], relax_runner.run(case)
    assert (screened.verdict, screened.compiler_pass) == ("error", "ReorderTakeAfterMatmul")
    assert "the IR is ill-formed" in screened.message and whole.failed
    (tmp_path / "repro.py").write_text(relax_runner.script(case))
    alone = subprocess.run([sys.executable, tmp_path / "repro.py"], capture_output=True, text=True)
    assert alone.returncode == 1 and whole.headline.partition(": ")[2][:30] in alone.stderr


@pytest.mark.parametrize("meter", ["blocks", "python"])
def test_new_code_goes_to_the_first_program_that_reached_it(meter, tmp_path):
    if meter == "blocks" and (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("the block meter needs Linux on x86-64")
    tvm = Tvm()
    counting = open_meter(compose_config([f"coverage={meter}"]), tvm, tmp_path, print)
    plain, lowering = products("DeadCodeElimination"), products("LegalizeOps")
    with Runner(tvm, meter=counting) as runner:
        runner.start()
        gains = [runner.commit(x) for x in runner.screen([plain, plain, lowering, lowering])]
    first, again, legalised, repeated = map(len, gains)
    assert first > 20 * again and legalised > 20 * repeated and legalised > 50
    assert len(np.unique(np.concatenate(gains))) == first + again + legalised + repeated
