"""Builds small ONNX models, and holds their conversion against expected values."""

import numpy as np
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from graphcov.frontends.onnx.convert import convert_model
from graphcov.graph.evaluate import evaluate

RANDOM = np.random.default_rng(0)


class Input:
    """A run-time operand. A plain array is an initializer, and None an omitted operand."""

    def __init__(self, *shape, low=-2.0, high=2.0, dtype="float32"):
        values = RANDOM.uniform(low, high, shape)
        self.values = np.asarray(values > 0 if dtype == "bool" else values).astype(dtype)


def weight(*shape, low=-1.0):
    return RANDOM.uniform(low, 1, shape).astype("float32")


def ints(*values):
    return np.array(values, "int64")


def floats(*values):
    return np.array(values, "float32")


def single(op, *operands, opset=21, outputs=1, **attrs):
    names = ["" if operand is None else f"in{at}" for at, operand in enumerate(operands)]
    node = helper.make_node(op, names, [f"out{at}" for at in range(outputs)], **attrs)
    return model_of([node], dict(zip(names, operands, strict=True)), node.output, opset)


def model_of(nodes, operands, outputs, opset=21):
    feeds = {name: each.values for name, each in operands.items() if isinstance(each, Input)}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    initializers = [
        numpy_helper.from_array(np.asarray(each), name)
        for name, each in operands.items()
        if name and name not in feeds
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "test", inputs, results, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]), feeds


def assert_computes(graph, feeds, expected):
    values = {name: leaf.values for name, leaf in graph.constants.items()}
    tensors = evaluate(graph, values | dict(zip(graph.inputs, feeds.values(), strict=True)))
    for name, want in zip(graph.outputs, map(np.asarray, expected), strict=True):
        assert (graph.types[name].shape, graph.types[name].dtype) == (want.shape, want.dtype.name)
        if want.dtype.kind == "f":
            np.testing.assert_allclose(tensors[name].value, want, rtol=1e-4, atol=1e-5)
        else:
            np.testing.assert_array_equal(tensors[name].value, want)


def assert_agrees(model, feeds):
    graph = convert_model(model)
    assert_computes(graph, feeds, ReferenceEvaluator(model).run(None, feeds))
    return graph
