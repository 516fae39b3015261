"""The axes that a model's inputs leave open."""

import numpy as np
import onnx.parser
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_models import Input, assert_computes

from graphcov.frontends.onnx.convert import convert_model
from graphcov.graph.limits import check_limits
from graphcov.graph.model import Case


def parsed(inputs, body):
    return onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : 18]> model ({inputs}) => (y) {{ {body} }}'
    )


HEADS = parsed(
    "float[batch, length, 6] x, float[batch, length, 1] mask",
    """masked = Mul(x, mask)
    leading = Shape <end = 2> (masked)
    rest = Constant <value = int64[2] {2, 3}> ()
    shape = Concat <axis = 0> (leading, rest)
    heads = Reshape(masked, shape)
    y = Softmax(heads)""",
)


def test_open_axes_become_symbols_of_the_unknown_size():
    graph = convert_model(parsed("float[N, 3] a, float[N, ?] b", "y = Add(a, b)"), unknown_size=3)
    assert [leaf.symbols for leaf in graph.inputs.values()] == [("N", None), ("N", "b[1]")]
    assert graph.input_symbols == {"N": 3, "b[1]": 3}
    check_limits(graph)


def test_stored_values_give_the_sizes_even_where_they_contradict_a_name():
    model = parsed("float[N] a, float[N] b", "y = Concat <axis = 0> (a, b)")
    inputs = {"a": np.zeros(2, "float32"), "b": np.zeros(5, "float32")}
    graph = convert_model(model, unknown_size=9, inputs=inputs)
    assert graph.input_symbols == {"N": 2, "b[0]": 5}
    assert [node.op for node in graph.nodes] == ["concat"]


@pytest.mark.parametrize("size", [1, 2, 4])
def test_a_node_that_needs_a_size_pins_as_few_symbols_as_it_can(size):
    graph = convert_model(HEADS, unknown_size=size)
    check_limits(graph)
    assert graph.nodes[0].op == "multiply"
    assert -1 in next(node for node in graph.nodes if node.op == "reshape").attributes["shape"]
    feeds = {"x": Input(size, size, 6).values, "mask": Input(size, size, 1).values}
    assert_computes(graph, feeds, ReferenceEvaluator(HEADS).run(None, feeds))


def test_tvm_runs_a_model_with_symbols(relax_runner):
    case = Case(convert_model(HEADS, unknown_size=4))
    assert relax_runner.run(case, pipeline="unfused").verdict == "ok"
