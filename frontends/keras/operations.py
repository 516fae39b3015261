"""The `keras.ops` calls and Python operators that Functional models use between layers."""

from functools import partial
from typing import Any

from ...graph.builder import Value
from .activations import FUNCTIONS
from .lowering import Lowering, Rule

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
    return graph.apply(op, x)


def _activation(name: str, graph: Lowering, operation: Any, x: Value) -> Value:
    return FUNCTIONS[name](graph, x)


OPERATIONS: dict[str, Rule] = {
    name: partial(rule, target)
    for rule, table in ((_binary, _BINARY), (_unary, _UNARY), (_activation, _ACTIVATIONS))
    for name, target in table.items()
}
