import ast
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcov.compilers.tvm import Tvm
from graphcov.compilers.tvm.script import Compilation, script_and_needs
from graphcov.frontends.writing.source import array_source, literal
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case
from graphcov.graph.case_json import case_from_json
from graphcov.graph.model import Case
from graphcov.graph.tensors import DTYPES, Draw, Edit, Leaf, TensorType
from graphcov.graph.values import evaluate_case
from graphcov.runner.cases import Runner

CASES = Path(__file__).parents[1] / "cases"
CONTROL = CASES / "dense_relu.json"
RUNNERS = ["relax_runner", "oldest_relax_runner", "relay_runner"]


@given(name=st.text(min_size=2), frontend=st.sampled_from(["relax", "relay"]))
def test_no_text_of_a_case_reaches_its_script(name, frontend):
    plain = CONTROL.read_text()
    renamed = {**json.loads(plain.replace('"x"', json.dumps(name))), "origin": name}
    scripts = [
        script_and_needs(evaluate_case(case_from_json(data)), Compilation(frontend=frontend))[
            0
        ].source
        for data in (json.loads(plain), renamed)
    ]
    assert scripts[0] == scripts[1]
    ast.parse(scripts[0], feature_version=(3, 8))


@given(st.text() | st.lists(st.integers() | st.text()) | st.dictionaries(st.text(), st.text()))
def test_settings_stay_data(value):
    assert ast.literal_eval(literal(value)) == value


@given(dtype=st.sampled_from(DTYPES[:-1]), content=st.binary(min_size=32, max_size=32))
def test_array_literals_are_exact(dtype, content):
    values = np.frombuffer(content, dtype)
    np.testing.assert_array_equal(eval(array_source(values)), values, strict=True)


@pytest.mark.parametrize("runner_name", RUNNERS)
def test_a_script_stands_alone(request, runner_name, tmp_path):
    runner = request.getfixturevalue(runner_name)
    builder = GraphBuilder()
    edits = tuple(Edit(kind, 5, 1, 0.3, 0.5) for kind in ("noise", "scale", "shuffle", "swap"))
    weight = builder.leaf(Leaf(TensorType((20, 30)), draw=Draw(-1, 1), edits=edits), constant=True)
    builder.apply("matmul", builder.input([20, 20]), weight)
    for case, status in ((Case(builder.build()), 0), (read_case(CASES / "maximum_nan.json"), 1)):
        (tmp_path / "script.py").write_text(
            runner.script(case, pipeline=runner.compiler.compilation.pipelines[-1])
        )
        process = subprocess.run(
            [runner.compiler.interpreter.python, "script.py"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert process.returncode == status, process.stderr
        assert ("Mismatch" in process.stderr) == bool(status)


@pytest.mark.parametrize("runner_name", RUNNERS)
def test_the_lowest_llvm_level_gives_the_same_verdicts(request, runner_name):
    python, builder = (
        request.getfixturevalue(runner_name).compiler.interpreter.python,
        GraphBuilder(),
    )
    builder.apply("astype", builder.apply("tanh", builder.input([5])), dtype="float16")
    cases = Case(builder.build()), read_case(CASES / "maximum_nan.json")
    with Runner(Tvm(python=str(python), levels=[0, 3], llvm_level=0)) as runner:
        assert "opt-level" in runner.script(cases[0])
        assert [runner.run(case).verdict for case in cases] == ["ok", "mismatch"]


def test_an_unwritten_output_is_poisoned_in_every_pipeline(oldest_relax_runner):
    # TVM 0.25 never writes the sum of no elements, and fresh memory often holds the right zero.
    builder = GraphBuilder()
    builder.apply("sum", builder.input([3, 0]), axis=[1])
    outcome = oldest_relax_runner.run(Case(builder.build()))
    assert outcome.verdict == "mismatch"
    assert outcome.message.count("3.2513958e+35") == 2


def test_a_reshape_may_move_an_empty_axis(relax_runner):
    builder = GraphBuilder()
    builder.apply("reshape", builder.input([2, 0]), shape=[0, 3])
    outcome = relax_runner.run(Case(builder.build()), pipeline="unfused")
    assert outcome.verdict == "ok", outcome.message
