"""Short scripts fail as their case does, and pass where the compiler is right."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx_files
import pytest
from torch_programs import BYTES, chain, saved_case

from graphcov.findings.reproducer import short_reproducer
from graphcov.findings.short_scripts import verified_source
from graphcov.frontends.writing.arrays import Arrays, assertions, listed, tolerances_for
from graphcov.frontends.writing.formatting import formatted
from graphcov.frontends.writing.short import Aim, from_file
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case
from graphcov.graph.model import Case
from graphcov.graph.values import evaluate_case

ROOT = Path(__file__).parents[2]
CASES, BUGS = ROOT / "tests" / "cases", ROOT / "docs" / "bugs"


def bug(name):
    return read_case(next(BUGS.rglob(f"{name}.json")))


def reproducer(runner, case):
    outcome = runner.run(case)
    assert outcome.failed
    source = short_reproducer(runner, case, outcome)
    assert source, outcome.message
    lines = source.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    assert not re.search("graphcov|base64|monitor", source)
    return source


def test_a_gross_error_in_half_precision_is_not_rounded_away(relax_runner):
    case = read_case(CASES.parent / "findings/blamed/mixed_precision_drops_mask.json")
    assert "ToMixedPrecision" in reproducer(relax_runner, case)


def passing(runner, case):
    outcome = runner.run(case)
    assert outcome.verdict == "ok", outcome.message
    source = verified_source(runner, case, outcome)
    assert source and "testing.assert_" in source
    return source


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("lost_nan", "R.nn.relu(x0)"),
        ("pixel_shuffle", "@I.ir_module"),
        ("meshgrid_xy", "BlockBuilder"),  # TVMScript's parser would hide the error
        ("closure_result", "R.make_closure"),
        ("gradient_triu", "relax.transform.Gradient("),
        ("cache_index_pool", "sch.cache_index("),
        ("decompose_padding", "sch.decompose_padding("),  # TVM cannot print this trace
        ("merge_twice", "sch.merge("),  # the call itself crashes
    ],
)
def test_a_bug_in_relax(relax_runner, name, shown):
    source = reproducer(relax_runner, bug(name))
    assert shown in source and "Random(" not in source


def test_a_bug_in_gpu_code(relax_runner):
    assert 'Target("webgpu", host="llvm")' in reproducer(relax_runner, bug("sort_webgpu"))


@pytest.mark.parametrize("name", ["adaptive_pool_uneven", "empty_product"])
def test_it_passes_once_the_bug_is_fixed(oldest_relax_runner, relax_runner, name):
    source = reproducer(oldest_relax_runner, read_case(CASES / f"{name}.json"))
    assert relax_runner.pool.run_script(from_file(source)).verdict == "ok"


@pytest.mark.parametrize(
    "passes",
    [(), ("BindParams",), ("LiftTransformParams",), ("BundleModelParams",), ("Gradient",)],
)
def test_a_right_case_passes(quick_relax_runner, passes):
    builder = GraphBuilder()
    a, b = (builder.input((2, 3), "float64") for _ in range(2))
    builder.apply("multiply", a, builder.apply("negative", b))
    passing(quick_relax_runner, Case(builder.build(), passes=passes))


def test_relay(quick_relay_runner):
    assert "relay.nn.relu(x0)" in passing(quick_relay_runner, chain("nn.relu"))
    assert "relay.build(" in reproducer(quick_relay_runner, read_case(CASES / "maximum_nan.json"))


def test_a_script_that_fails_otherwise_is_not_kept(relax_runner):
    error, wrong = bug("pixel_shuffle"), bug("lost_nan")
    outcome = relax_runner.run(error)
    assert not short_reproducer(relax_runner, error, replace(outcome, location="src/other.cc:1"))
    assert not short_reproducer(relax_runner, error, replace(outcome, message="KeyError: 1"))
    outcome = relax_runner.run(wrong)
    assert not short_reproducer(relax_runner, wrong, replace(outcome, difference="value"))
    assert not verified_source(relax_runner, wrong, outcome, lambda x: f"assert 0\n{x.script}")


def test_onnx(importer_runner, runtime_runner):
    assert "from_onnx(model)" in reproducer(importer_runner, bug("is_inf_one_sign"))
    assert "ORT_ENABLE_BASIC" in reproducer(runtime_runner, bug("relu_clip_integer"))
    assert "onnx.parser" in reproducer(runtime_runner, bug("einsum_empty_integer_crash"))
    passes = ("Session.SaveAndLoad format=onnx", "Session.RunTwice")
    passing(runtime_runner, chain("nn.relu", "exp", passes=passes))


def test_names_in_a_model_stay_text(runtime_runner, tmp_path):
    model = onnx_files.parse("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    name = '"""); raise SystemExit(1) # \\n \'é\n  $level {}'
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    onnx_files.save(tmp_path, model, [onnx_files.floats(1, 2)], [onnx_files.floats(-1, -2)])
    passing(runtime_runner, onnx_files.case_in(tmp_path))


@pytest.mark.slow
def test_pytorch(torch_runner, inductor_runner):
    assert "from_exported_program(" in reproducer(torch_runner, bug("alpha_ignored"))
    members = "self.layer = nn.Linear(2, 3)"
    case = saved_case(torch_runner, "return self.layer(x)", "(torch.rand(1, 2),)", members=members)
    assert "torch.ops.aten.linear" in passing(torch_runner, case)
    assert ".grad" in reproducer(inductor_runner, bug("gradient_after_mutation"))
    assert "def model(x)" in reproducer(
        inductor_runner, saved_case(inductor_runner, "return x.min()", BYTES)
    )
    assert "run_backward" in passing(inductor_runner, chain("tanh"))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "uint8", "bool"])
def test_values_are_written_exactly(dtype):
    builder = GraphBuilder()
    builder.apply("reshape", builder.input((3, 4), dtype), shape=[12])
    evaluated = evaluate_case(Case(builder.build()))
    (values,) = evaluated.values.values()
    drawn = Arrays(evaluated).source(values, Aim())
    assert "RandomState" in drawn
    for source in (drawn, listed(values)):
        again = eval(source, {"np": np, "ml_dtypes": ml_dtypes})
        assert (again.dtype, again.shape) == (values.dtype, values.shape)
        assert again.tobytes() == values.tobytes()


def test_no_tolerance_is_tighter_than_the_oracle():
    random = np.random.default_rng(0)
    for _ in range(100):
        expected = (
            random.normal(size=9) * 10.0 ** random.integers(-9, 9, 9) * (random.random(9) > 0.2)
        )
        tolerance = random.random(9) * 10.0 ** random.integers(-12, 3, 9)
        relative, absolute = tolerances_for(expected, tolerance)
        assert (absolute + relative * np.abs(expected) >= tolerance).all()


def test_undefined_values_are_not_asserted():
    code = "\n".join(assertions(["y"], [np.array([1, 2, 3])], [np.array([0, np.inf, 0])], Aim()))
    exec(code, {"np": np, "y": np.array([1, 9, 3])})
    with pytest.raises(AssertionError):
        exec(code, {"np": np, "y": np.array([1, 2, 4])})


def test_formatting_keeps_the_meaning():
    source = f"x = f({list(range(99))}, 'a, b', 'say \"c\"', *rest, key={{'k': -1.5 + 2}})"
    assert ast.dump(ast.parse(formatted(source))) == ast.dump(ast.parse(source))
    assert max(map(len, formatted(source).splitlines())) <= 100
