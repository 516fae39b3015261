"""The `keras.ops` calls and Python operators that Functional models use between layers."""

from functools import partial
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.tensors import UNSIGNED
from .activations import FUNCTIONS
from .lowering import Lowering, Rule
from .promotion import promoting
from .runtime import import_keras

_BINARY = {
    **{name: name.lower() for name in ("Add", "Subtract", "Multiply", "Maximum", "Minimum")},
    **dict.fromkeys(("Divide", "TrueDivide"), "divide"),
}
_UNARY = {
    **{name: name.lower() for name in ("Negative", "Exp", "Log", "Sqrt", "Square", "Tanh")},
    "Absolute": "abs",
}
_ACTIVATIONS = {
    "Relu": "relu",
    "Relu6": "relu6",
    "Sigmoid": "sigmoid",
    "Silu": "silu",
    "HardSigmoid": "hard_sigmoid",
    "HardSilu": "hard_silu",
}


def _binary(op: str, graph: Lowering, operation: Any, x1: Any, x2: Any) -> Value:
    return graph.combine(op, x1, x2)


def _unary(op: str, graph: Lowering, operation: Any, x: Value) -> Value:
    return x if op == "abs" and x.dtype in (*UNSIGNED, "bool") else graph.apply(op, x)


def _activation(name: str, graph: Lowering, operation: Any, x: Value) -> Value:
    return FUNCTIONS[name](graph, x)


OPERATIONS: dict[str, Rule] = {
    name: promoting(partial(rule, target))
    for rule, table in ((_binary, _BINARY), (_unary, _UNARY), (_activation, _ACTIVATIONS))
    for name, target in table.items()
}


def _axes(operation: Any) -> list[int] | None:
    return None if operation.axis is None else np.ravel(operation.axis).tolist()


# Keras also applies these by itself, to fit a tensor to the input of a nested model.
FITTINGS: dict[str, Rule] = {
    "Cast": lambda graph, operation, x: graph.cast(
        x, import_keras().backend.standardize_dtype(operation.dtype)
    ),
    "ExpandDims": lambda graph, operation, x: graph.apply("expand_dims", x, axis=_axes(operation)),
    "Squeeze": lambda graph, operation, x: graph.apply("squeeze", x, axis=_axes(operation)),
}
