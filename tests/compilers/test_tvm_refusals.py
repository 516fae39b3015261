"""`unsupported` is for what TVM declines on purpose, and no pass is assumed to have applied."""

import json
import subprocess
from pathlib import Path

import pytest

from graphcov.api import Case, GraphBuilder, Raised, Tvm, read_case, write_case

PARTITION = read_case(Path(__file__).parents[2] / "docs/bugs/partition_reduction.json")


def single(op, dtype, *shapes, passes=(), **attributes):
    builder = GraphBuilder()
    builder.apply(op, *(builder.input(shape, dtype) for shape in shapes), **attributes)
    return Case(builder.build(), passes=passes)


NORM = single("nn.layer_norm", "float64", [2, 3], [3], [3], axes=[1])
IDLE = single("abs", "float32", [8], passes=("Schedule.split seed=1", "Schedule.rfactor seed=2"))


@pytest.mark.parametrize(
    ("case", "verdict", "message"),
    [
        (single("nn.dropout", "float32", [4]), "error", "cannot handle this intrinsic"),  # #19695
        (single("power", "int64", [2], [2]), "error", "only applies to float"),  # #19550
        (single("isnan", "bfloat16", [2]), "error", "not supported for isnan"),
        (single("sort", "int8", [3]), "error", "Unsupported input dtype"),
        (NORM, "unsupported", "only support float32"),
        (single("nn.prelu", "bfloat16", [1, 2], [2]), "unsupported", "to have float dtype"),
    ],
    ids=lambda value: value.graph.nodes[0].op if isinstance(value, Case) else "",
)
def test_what_fails_after_the_type_check_is_a_finding(oldest_relax_runner, case, verdict, message):
    outcome = oldest_relax_runner.run(case)
    assert (outcome.verdict, message in outcome.message) == (verdict, True), outcome.message


@pytest.mark.parametrize("file", ["src/target/llvm/llvm_module.cc", "tvm/topi/utils.py", "case.py"])
def test_the_word_unsupported_makes_no_refusal(file):
    message = "LLVM module verification failed: unsupported cast"
    error = Raised(types=["InternalError"], message=message, frames=[(f"/tree/{file}", 1)])
    assert not Tvm.errors.read_error(error).is_refusal


@pytest.mark.parametrize(
    ("file", "is_refusal"),
    [("topi/nn/softmax.py", True), ("relay/op/strategy/x86.py", True), ("te/schedule.py", False)],
)
def test_a_limit_is_found_in_the_frames_that_tvm_09_quotes(file, is_refusal):
    message = (
        "Traceback (most recent call last):\n"
        '  File "/tree/python/tvm/_ffi/_ctypes/packed_func.py", line 81, in cfun\n'
        "    rv = local_pyfunc(*pyargs)\n"
        f'  File "/tree/python/tvm/{file}", line 139, in log_softmax\n'
        "AssertionError: only support 2-dim log softmax"
    )
    frames = [("/tree/python/tvm/relay/build_module.py", 161)]
    error = Raised(types=["AssertionError"], message=message, frames=frames)
    assert Tvm.errors.read_error(error).is_refusal == is_refusal


def test_a_primitive_that_applied_nowhere_is_no_pass(relax_runner, tmp_path):
    outcome = relax_runner.run(IDLE)
    assert (outcome.verdict, outcome.not_applied) == ("unsupported", ("Schedule.rfactor seed=2",))
    (tmp_path / "script.py").write_text(relax_runner.script(IDLE, pipeline="fused"))
    python = relax_runner.compiler.interpreter.python
    alone = subprocess.run([python, tmp_path / "script.py"], capture_output=True, text=True)
    assert (alone.returncode, "rfactor seed=2 did not apply" in alone.stderr) == (1, True)


def test_a_bug_does_not_pass_once_its_primitive_is_deleted(relax_runner):
    assert relax_runner.run(PARTITION).verdict == "mismatch"
    deleting = "\ndel s_tir.Schedule.loop_partition\n"
    outcome = relax_runner.pool.run(relax_runner.script(PARTITION) + deleting)
    assert (outcome.verdict, outcome.message) == (
        "unsupported",
        "Schedule.loop_partition did not apply to any kernel",
    )


def test_refusals_are_grouped_in_the_run_and_the_report(graphcov):
    for name, case in {"a": NORM, "b": IDLE, "c": NORM}.items():
        write_case(case, graphcov.folder / f"{name}.json")
    run = ("run", "generator=corpus", "generator.path=.", "coverage=none", "workers=1")
    graphcov(*run, "cases=2", "out=.run")
    output, _ = graphcov("resume", ".run", "cases=3")
    groups = graphcov.state(".run")["refusals"]
    assert [(each["count"], each["first"]) for each in groups] == [(2, 0), (1, 1)]
    assert "Refused     2 x, as case 0: " in output
    assert graphcov.records(".run")[1]["not_applied"] == ["Schedule.rfactor seed=2"]
    line, _ = graphcov("replay", "b.json", "--json", status=1)
    assert json.loads(line)["not_applied"] == ["Schedule.rfactor seed=2"]
    graphcov("report", ".run", "--to", "report")
    assert "rfactor did not apply" in (graphcov.folder / "report/index.html").read_text()
