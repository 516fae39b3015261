import copy
import json
from dataclasses import replace
from pathlib import Path

import pytest

from graphcov.compilers.tvm import Tvm
from graphcov.compilers.tvm.kernel_diff.kernel_text import kernel_lines
from graphcov.experiments.commands import diff as command
from graphcov.findings.diff_report import version_lines
from graphcov.findings.version_diff import Pair, VersionDiff, run_pair
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case
from graphcov.graph.errors import InputError
from graphcov.graph.model import Case
from graphcov.runner.outcome import Outcome

CASES = Path(__file__).parents[1] / "cases"
KERNEL = """
@T.prim_func
def main({x}: T.Buffer((12,), "int32"), y: T.Buffer((12,), "int32")):
    for {i} in range(T.int64(12)):
        with T.sblock("{x}"):
            v = T.axis.spatial(12, {i})
            T.reads({x}[v])
            y[v] = {value}
"""


def case_named(name):
    return read_case(CASES / f"{name}.json")


def compiling(runner, **changes):
    """The same TVM, set up so that it must choose otherwise."""
    other = copy.copy(runner)
    tvm = runner.compiler
    other.compiler = Tvm.of(tvm.installation, replace(tvm.compilation, **changes))
    return other


def diff_of(case, old, new):
    diff = VersionDiff()
    diff.add(run_pair("a", case, old, new))
    return diff


def texts(lines):
    return [line.text for line in lines]


def test_the_command_lists_a_fix_and_the_kernel_behind_it(oldest_relax_python, capsys):
    environment = Path(oldest_relax_python).parents[1]
    cases = [str(CASES / f"{name}.json") for name in ("empty_product", "dense_relu")]
    assert command.main([*cases, "--old", str(environment), "--json", "workers=1"]) == 1
    fixed, kernel, summary = map(json.loads, capsys.readouterr().out.splitlines())
    assert (fixed["kind"], fixed["case"]) == ("fixed", "empty_product")
    assert (fixed["old"]["verdict"], fixed["new"]["verdict"]) == ("mismatch", "ok")
    assert (kernel["kind"], kernel["op"]) == ("implementation", "prod")
    assert (kernel["cases"], kernel["pipelines"]) == (["empty_product"], ["unfused", "fused"])
    assert (summary["compared_calls"], summary["unrecorded"]) == (3, {})
    assert summary["old"]["tvm"] == "0.25.0"


def test_a_call_that_broke_in_two_cases_is_listed_once(relax_runner, oldest_relax_runner):
    old, new = (
        compiling(each, pipelines=["unfused"]) for each in (relax_runner, oldest_relax_runner)
    )
    pair, diff = run_pair("a", case_named("adaptive_pool_uneven"), old, new), VersionDiff()
    diff.add(pair)
    diff.add(replace(pair, name="b"))
    report = "\n".join(version_lines(old, new, diff))
    assert "Broke (2):\n  a: ok -> mismatch\n    new: " in report
    assert "Another implementation (1):\n  nn.adaptive_avg_pool2d(float32[1, 1, 5, 6]" in report
    assert "in a, b (unfused)\n    + with init():" in report
    assert report.endswith("2 cases: 3 differences; compared 1 call")


def test_a_newer_printer_is_no_difference(oldest_relax_runner, relax_runner):
    builder = GraphBuilder()
    builder.apply("min", builder.input((3,), "uint64"))
    x = builder.input((2, 6), "int32")
    builder.apply("reshape", builder.apply("bitwise_and", x, x), shape=[3, 4])
    old, new = (
        compiling(each, pipelines=["fused"]) for each in (oldest_relax_runner, relax_runner)
    )
    diff = diff_of(Case(builder.build()), old, new)
    assert (diff.differs, len(diff.compared)) == (False, 3)


def test_relax_reports_another_fusion(relax_runner):
    old = compiling(relax_runner, pipelines=["fused"])
    diff = diff_of(case_named("dense_relu"), old, compiling(old, disabled_passes=["FuseOps"]))
    changes = {change.call.op: change for change in diff.choices.values()}
    assert {change.kind for change in changes.values()} == {"fusion"}
    assert texts(changes["nn.relu"].old) == ["matmul + nn.relu"]
    assert texts(changes["nn.relu"].new) == ["nn.relu"]
    assert diff.differs
    assert not diff.pairs


def test_relay_reports_another_implementation_by_name(relay_runner):
    builder = GraphBuilder()
    builder.apply("nn.softmax", builder.input((2, 3)))
    builder.apply("nn.conv2d", builder.input((1, 2, 4, 4)), builder.input((2, 2, 1, 1)))
    old = compiling(relay_runner, pipelines=["level 1"])
    new = compiling(old, target=f"{old.compiler.build.target} -keys=arm_cpu,cpu")
    diff = diff_of(Case(builder.build()), old, new)
    (change,) = diff.choices.values()
    assert (change.kind, change.call.op, len(diff.compared)) == ("implementation", "nn.conv2d", 2)
    assert texts(change.old) == ["conv2d_nchw.x86"]
    assert texts(change.new)[0].endswith(".arm_cpu")


def test_relay_against_relax_compares_only_verdicts(relay_runner, relax_runner):
    old = compiling(relay_runner, pipelines=["level 1"])
    new = compiling(relax_runner, pipelines=["unfused"])
    diff = diff_of(case_named("dense_relu"), old, new)
    assert list(version_lines(old, new, diff))[-1] == "\n1 case: no difference"
    assert (diff.new_verdicts, diff.compared, diff.unrecorded) == ({"ok": 1}, set(), {})


def test_an_unstable_verdict_is_kept_but_is_no_difference():
    diff = VersionDiff()
    diff.add(Pair("a", Outcome(verdict="ok"), Outcome(verdict="timeout"), is_stable=False))
    assert ([pair.kind for pair in diff.pairs], diff.differs) == (["unstable"], False)
    diff.add(Pair("b", Outcome(verdict="error"), Outcome(verdict="crash")))
    assert (diff.pairs[-1].kind, diff.differs) == ("changed", True)


def test_a_kernel_too_deep_to_parse_is_left_out():
    value = "T.if_then_else(v < 1, x[0], " * 300 + "0" + ")" * 300  # as a long concat prints
    notes = {
        "calls": [{"op": "concat", "operands": [], "attributes": {}}],
        "implementations": [["fused", 0, [KERNEL.format(x="x", i="i", value=value)]]],
        "groups": [],
    }
    diff, outcome = VersionDiff(), Outcome(verdict="ok", notes=notes)
    diff.add(Pair("a", outcome, outcome))
    assert diff.unrecorded["a"].startswith("a kernel cannot be read")


@pytest.mark.parametrize(
    ("value", "is_same"),
    [
        ("data[T.min(v // 4 * 4 + v % 4, T.int64(11))]", True),
        ("data[T.min(v, 10)]", False),
        ("data[T.max(v, 1)]", False),
        ("data[v] + 1", False),
    ],
)
def test_kernels_compare_by_what_they_index(value, is_same):
    plain = kernel_lines(KERNEL.format(x="x", i="i", value="x[v]"))
    assert (kernel_lines(KERNEL.format(x="data", i="ax0", value=value)) == plain) == is_same


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "need a second build"),
        (["--old", "missing"], "--old missing is no TVM"),
        (["--new", "./sh"], r"--new \./sh is no TVM"),
        (["--new", "."], r"--new \. is no TVM"),
        (["--old", "sh", "--old", "sh"], "one interpreter"),
    ],
)
def test_bad_input_is_refused(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        command.main([str(CASES), *arguments])
