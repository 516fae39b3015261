"""`torch.compile` against eager mode."""

import csv
import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from torch_programs import BYTES, LONGS, chain, least_byte, saved_case

from graphcov.compilers.inductor.script import OTHER_SETTINGS, SETTINGS
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import write_case
from graphcov.graph.model import Case
from graphcov.graph.passes import COMPILE, PASSES

OPTIONS = [name for name, entry in PASSES.items() if entry.frontends == COMPILE]
RELU_BUG = "\ntorch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = {!r}\n"
# What AOTAutograd traces gives another result than what Dynamo does.
TRACED = """
@torch.compiler.allow_in_graph
def traced(x):
    return x + int("Functional" in type(x).__name__)
"""
COUNTING = """
from torch._inductor.cpp_builder import CppBuilder
NOTES, real_build = [], CppBuilder.build
CppBuilder.build = lambda self: (NOTES.append(self.get_command_line()), real_build(self))
"""


def with_fault(runner, pipeline, statement="v1 = F.relu(x0)", appendix=""):
    source = runner.script(chain("nn.relu"), pipeline=pipeline)
    assert "v1 = F.relu(x0)" in source
    return runner.pool.run(source.replace("v1 = F.relu(x0)", statement) + appendix)


def test_the_least_byte_is_a_mismatch(inductor_runner):
    for case in least_byte(), saved_case(inductor_runner, "return x.min()", BYTES):
        outcome = inductor_runner.run(case)
        assert (outcome.verdict, outcome.compiler_pass) == ("mismatch", "inductor"), outcome.log
        # It takes in the padding of the last vector: ones with AVX2, and zeros with AVX-512.
        assert re.search("it is [01], expected 3", outcome.message)


def test_true_division_of_integers_is_right(inductor_runner):
    outcome = inductor_runner.run(
        saved_case(inductor_runner, "return x / 2", LONGS), pipeline="static"
    )
    assert (outcome.verdict, outcome.checked) == ("ok", 1), outcome.log


def test_every_pipeline_compiles_anew_with_the_warm_header(inductor_runner):
    source = inductor_runner.script(chain("tanh"))
    assert "PIPELINES = ['static', 'dynamic', 'backward']" in source
    outcome = inductor_runner.pool.run(
        source.replace("['static',", "['static', 'static',") + COUNTING
    )
    assert outcome.verdict == "ok", outcome.log
    assert len(outcome.notes) == 5  # the last pipeline has two graphs
    assert all("-include " in command and "c++-header" not in command for command in outcome.notes)


@pytest.mark.parametrize(
    ("statement", "appendix", "stage"),
    [
        ("v1 = F.relu(x0) + int(torch.compiler.is_dynamo_compiling())", "", "dynamo"),
        ("v1 = traced(F.relu(x0))", TRACED, "aot_autograd"),
        ("v1 = F.relu(x0)", RELU_BUG.format("accuracy"), "inductor"),
    ],
)
def test_the_back_ends_find_the_stage_to_blame(inductor_runner, statement, appendix, stage):
    outcome = with_fault(inductor_runner, "static", statement, appendix)
    assert (outcome.verdict, outcome.compiler_pass) == ("mismatch", stage), outcome.log


def test_a_kernel_that_does_not_compile_is_named_by_its_error(inductor_runner):
    outcome = with_fault(inductor_runner, "static", appendix=RELU_BUG.format("compile_error"))
    assert (outcome.verdict, outcome.stage, outcome.compiler_pass) == (
        "error",
        "compile",
        "inductor",
    )
    assert (
        outcome.headline.startswith("CppCompileError: ") and "C++ compile" not in outcome.headline
    )


@pytest.mark.parametrize(
    ("pipeline", "statement", "difference"),
    [
        ("static", "v1 = F.relu(x0); x0.mul_(1.01 if {} else 1)", "mutation"),
        ("backward", "v1 = F.relu(x0) + (x0 - x0.detach()) * (0.01 if {} else 0)", "gradient"),
    ],
)
def test_inputs_and_gradients_are_compared(inductor_runner, pipeline, statement, difference):
    outcome = with_fault(
        inductor_runner, pipeline, statement.format("torch.compiler.is_compiling()")
    )
    assert (outcome.verdict, outcome.difference) == ("mismatch", difference), outcome.log


def test_a_result_nearer_to_float64_than_eager_modes_is_right(inductor_runner):
    body, inputs = "return (x + 100) - 100", "(torch.linspace(0, 1, 10).half(),)"
    script = inductor_runner.write(saved_case(inductor_runner, body, inputs), pipeline="static")
    assert inductor_runner.pool.run_script(script).verdict == "ok"
    body = script.body.replace("self.hold_to_baseline(name, compiled[name], error)", "raise")
    assert inductor_runner.pool.run_script(replace(script, body=body)).verdict == "error"


def test_a_fault_of_the_writer_is_no_finding(inductor_runner):
    outcome = with_fault(inductor_runner, "static", "v1 = x0.abs()")
    assert outcome.verdict == "invalid" and "eager mode" in outcome.message


def test_every_option_sets_a_key_that_pytorch_has(inductor_runner):
    own = {f"Inductor.{name}" for name in SETTINGS} | {*OTHER_SETTINGS}
    assert own | {"Compile.only", "Compile.graph_breaks"} == set(OPTIONS)
    source = inductor_runner.script(chain("tanh", passes=tuple(OPTIONS)))
    outcome = inductor_runner.pool.run(f"{source}\ncompare_with_eager = lambda *_: None")
    assert outcome.verdict == "ok", outcome.log


@pytest.mark.slow
@pytest.mark.parametrize("name", OPTIONS)
def test_every_option_keeps_a_layer_right(inductor_runner, name):
    builder = GraphBuilder()
    product = builder.apply("nn.dense", builder.input([4, 8]), builder.parameter([16, 8]))
    builder.apply("sum", builder.apply("nn.relu", product), axis=1)
    outcome = inductor_runner.run(Case(builder.build(), passes=(name,)), pipeline="static")
    assert outcome.verdict == "ok", outcome.log


def test_a_run_measures_three_folders_and_writes_a_finding(graphcov):
    write_case(least_byte(), graphcov.folder / "least.json")
    corpus = "generator=corpus", "generator.path=least.json", "findings.reduce_seconds=0"
    graphcov("run", "compiler=inductor", *corpus, "workers=1", "out=run")
    with (graphcov.folder / "run/components.csv").open() as file:
        covered = {row["component"]: int(row["covered"]) for row in csv.DictReader(file)}
    assert covered.keys() == {f"python/torch/_{x}" for x in ("inductor", "dynamo", "functorch")}
    assert min(covered.values()) > 1000
    (summary,) = graphcov.folder.glob("run/findings/*/finding.json")
    assert json.loads(summary.read_text())["culprit_pass"] == "inductor"


@pytest.mark.slow
def test_a_reproducer_fails_alone(graphcov, inductor_runner):
    script = graphcov.folder / "repro.py"
    script.write_text(inductor_runner.script(least_byte()))
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert result.returncode == 1 and re.search("Expected 3 but got [01]", result.stderr)


@pytest.mark.parametrize(
    "setting", ["compiler.pipelines=[statik]", "compiler.pipelines=[]", "frontend=onnx"]
)
def test_a_bad_setting_is_refused(graphcov, setting):
    assert setting.partition("=")[0] in graphcov.refuses("run", "compiler=inductor", setting)


def test_values_within_the_default_tolerance_of_zero_are_not_checked(inductor_runner):
    case = saved_case(inductor_runner, "return x * 1e-8", "(torch.ones(2, 1).expand(2, 3),)")
    outcome = inductor_runner.run(case, pipeline="backward")
    assert (outcome.verdict, outcome.checked) == ("ok", 0) and "no backward" in outcome.message


def test_a_case_keeps_the_option_for_a_pipeline_that_others_lack(inductor_runner):
    case = chain("tanh", passes=("Compile.only pipeline=dynamic_backward",))
    assert "['dynamic_backward']" in inductor_runner.script(case)
    outcome = inductor_runner.run(replace(case, passes=()), pipeline="dynamic_backward")
    assert outcome.verdict == "unsupported"
