"""The pass to blame, and the IR around it, on real bugs and on planted ones."""

import copy
import time
from dataclasses import replace
from pathlib import Path

import pytest
from torch_programs import chain

from graphcov.compilers.blame import last_needed
from graphcov.compilers.excerpts import MOST_LINES, contrast
from graphcov.findings.blame import blame, find_culprit_pass
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case
from graphcov.graph.model import Case

WRONG_LEGALISATION = """
@tvm.ir.register_op_attr("subtract", "FTVMLegalize", level=99)
def swap(attributes, operands, types):
    return relay.add(*operands)
"""
RELU_BUG = "\ntorch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = {!r}\n"
CRASH_WHEN_TRACED = """
@torch.compiler.allow_in_graph
def relu(x):
    if "Functional" in type(x).__name__:
        __import__("os").abort()
    return torch.relu(x)

F.relu = relu
"""


def case_named(name):
    return read_case(Path(__file__).with_name("blamed") / f"{name}.json")


def blamed(runner, case, verdict, pipeline=""):
    outcome = runner.run(case, pipeline=pipeline)
    assert outcome.verdict == verdict, outcome.log
    return blame(runner, case, outcome, 600)


def planted(runner, source):
    """Each script that it writes ends in this source."""

    def write(case, pipeline=""):
        script = runner.write(case, pipeline=pipeline)
        return replace(script, body=script.body + source)

    twin = copy.copy(runner)
    twin.write = write
    return twin


def difference():
    builder = GraphBuilder()
    builder.apply("abs", builder.apply("subtract", builder.input([4]), builder.input([4])))
    return Case(builder.build())


@pytest.mark.parametrize("tvm", ["quick_relax_runner", "quick_oldest_relax_runner"])
def test_a_default_pass_is_blamed_and_not_the_one_that_prepares_for_it(request, tvm):
    runner, case = request.getfixturevalue(tvm), case_named("storage_shared_by_branches")
    found = blamed(runner, case, "crash")
    assert found.name == "StaticPlanBlockMemory"
    assert "alloc_storage" not in found.before and found.after.count("alloc_storage") == 1
    assert "prim_func" not in found.before + found.after  # the kernels did not change


def test_one_look_shows_what_an_optional_pass_dropped(quick_relax_runner):
    found = blamed(quick_relax_runner, case_named("mixed_precision_drops_mask"), "mismatch")
    assert (found.name, found.language) == ("ToMixedPrecision", "python")
    assert 'causal_mask="TopLeft"' in found.before and "causal_mask=None" in found.after
    assert found.after.startswith("@R.function") and len(found.after.splitlines()) < 15


def test_a_low_level_pass_is_blamed_if_the_schedules_are_right_without_it(quick_relax_runner):
    found = blamed(quick_relax_runner, case_named("storage_reused_too_soon"), "mismatch")
    assert found.name == "tirx.StorageRewrite"
    assert (found.before.count("alloc_buffer"), found.after.count("alloc_buffer")) == (3, 2)
    assert "mtriple" not in found.before


def test_a_wrong_schedule_is_blamed_and_not_the_pass_that_makes_it_crash(quick_relax_runner):
    found = blamed(quick_relax_runner, case_named("cache_write_scatter"), "crash")
    assert found.name == "Schedule.cache_write"


def test_a_pass_that_leaves_unsound_ir_is_blamed_and_not_the_one_that_raises(quick_relax_runner):
    found = blamed(quick_relax_runner, case_named("fold_shape_function"), "error")
    assert found.name == "FoldConstant" and "shape_func" in found.after


def test_a_pass_that_crashes_has_only_the_ir_before_it(quick_relax_runner):
    found = blamed(quick_relax_runner, case_named("reindex_scalar"), "crash")
    assert (found.name, found.after) == ("Schedule.reindex", "")
    assert "@T.prim_func" in found.before


def test_no_pass_is_blamed_for_a_wrong_legalisation(quick_relax_runner):
    assert blamed(quick_relax_runner, case_named("norm_ignores_center"), "mismatch") is None


def test_a_pass_of_relay_is_blamed(quick_relay_runner):
    runner = planted(quick_relay_runner, WRONG_LEGALISATION)
    found = blamed(runner, difference(), "mismatch", "level 3")
    assert found.name == "Legalize"
    assert "subtract(" in found.before and "add(" in found.after


@pytest.mark.slow
def test_the_default_schedule_of_a_gpu_is_blamed(opencl_runner):
    found = blamed(opencl_runner, case_named("epilogue_in_reduction"), "mismatch")
    assert found.name == "ApplyDefaultSchedule"
    assert "threadIdx" not in found.before and "threadIdx" in found.after


def test_the_search_ends_on_time_even_in_a_run_that_hangs(quick_relax_runner):
    case = case_named("mixed_precision_drops_mask")
    outcome, started = quick_relax_runner.run(case), time.monotonic()
    hanging = planted(quick_relax_runner, "\n__import__('time').sleep(200)\n")
    assert blame(hanging, case, outcome, 1) is None
    assert time.monotonic() - started < 60


def test_nothing_runs_without_time_or_for_a_signature(quick_relax_runner):
    runner, case = quick_relax_runner, case_named("mixed_precision_drops_mask")
    outcome = runner.run(case)
    spent = runner.pool.cpu_seconds
    assert blame(runner, case, outcome, 0) is None
    assert find_culprit_pass(runner, case, outcome.pipeline) == ""
    assert runner.pool.cpu_seconds == spent


def test_onnx_runtime_shows_the_model_around_its_optimiser(runtime_runner):
    found = blamed(runtime_runner, case_named("integer_reciprocal_product"), "mismatch")
    assert found.name == "DivMulFusion"
    assert "Div (one, d)" in found.before and "y = Div (x, d)" in found.after


def test_an_optimiser_that_crashes_has_only_the_model_before_it(runtime_runner):
    found = blamed(runtime_runner, case_named("transpose_read_by_branch"), "crash")
    assert (found.name, found.after) == ("QDQPropagationTransformer", "")
    assert "DequantizeLinear" in found.before


def test_inductor_shows_its_graph_and_its_kernel(inductor_runner):
    runner = planted(inductor_runner, RELU_BUG.format("accuracy"))
    found = blamed(runner, chain("nn.relu"), "mismatch", "static")
    assert found.name == "inductor"
    assert "aten.relu" in found.before and "tmp0 + decltype(tmp0)(1)" in found.after
    assert "import " not in found.after and "\x1b" not in found.before


def test_a_crash_of_torch_compile_gets_its_stage(inductor_runner):
    runner = planted(inductor_runner, CRASH_WHEN_TRACED)
    found = blamed(runner, chain("nn.relu"), "crash", "static")
    assert (found.name, found.after) == ("aot_autograd", "")
    assert "def forward" in found.before and "relu" in found.before


def test_a_pass_that_cannot_be_left_out_hides_no_other():
    def cures(removed):
        return None if "needed" in removed else "faulty" in removed

    assert last_needed(["faulty", "a", "b", "needed"], cures) == "faulty"
    assert last_needed(["a", "b", "needed", "faulty"], cures) == "faulty"
    assert last_needed(["a", "needed"], cures) is None


def test_long_ir_is_cut_to_what_changed():
    lines = [f"line {at}" for at in range(10 * MOST_LINES)]
    old = "\n".join(lines)
    before, after = contrast(["same", old], ["same", old.replace("line 500", "x" * 9000)])
    assert "line 500" in before and "xxx" in after and "same" not in before
    assert len(after) < 1000 and after.startswith("# ... 496 lines left out")
