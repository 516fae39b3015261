"""Failures that came through TVM's ONNX importer, reduced as models."""

import numpy as np
from onnx_files import MODELS, case_in, parse, save

from graphcov.findings.reduction import reducer_for
from graphcov.frontends.onnx.models.layout import open_model
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case
from graphcov.graph.tensors import Leaf

BURIED = """g (float[N,6] x, float[N,6] z) => (float[N,6] y, float[N,6] other) {
    a = Add(x, z)  b = Neg(a)  c = Relu(b)  y = Tanh(c)  other = Sin(z) }"""


def reducer_of(runner, case):
    outcome = runner.run(case)
    assert outcome.failed, outcome.message
    return reducer_for(runner, case, outcome, 600)


def test_nodes_outputs_and_shapes_go(importer_runner, tmp_path):
    x = np.ones((2, 6), "float32")
    x[0, 0] = np.nan
    reducer = reducer_of(importer_runner, case_in(save(tmp_path, parse(BURIED), [x, x * 0 + 1])))
    assert str(reducer.identify()) == "mismatch | check | wrong nan | Relu"
    reducer.minimise()
    specimen = open_model(reducer.case.model)
    assert reducer.is_minimal and reducer.case.operators == ("Relu",)
    assert [each.size for each in (*specimen.inputs.values(), *specimen.outputs.values())] == [1, 1]


def test_a_graph_and_a_model_with_one_bug_get_one_signature(importer_runner):
    builder = GraphBuilder()
    x = builder.leaf(Leaf.of(np.array([np.nan, 1], "float32")), constant=False)
    builder.apply("nn.relu", x)
    cases = (Case(builder.build(), seed) for seed in range(20))
    case = next(
        each
        for each in cases
        if importer_runner.compiler.model_of(importer_runner.evaluate(each)).operators == ("Relu",)
    )
    signatures = [
        reducer_of(importer_runner, each).identify()
        for each in (case, case_in(MODELS / "relu_nan"))
    ]
    assert signatures[0] == signatures[1]


def test_an_evaluator_that_is_wrong_has_no_say(importer_runner):
    """onnx.reference is, on this model."""
    reducer = reducer_of(importer_runner, case_in(MODELS / "max_pool_same_lower"))
    before = open_model(reducer.case.model).inputs["x"].size
    reducer.minimise()
    assert reducer.is_minimal and open_model(reducer.case.model).inputs["x"].size < before
