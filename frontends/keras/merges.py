"""Layers that join several tensors."""

import math
import operator
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ...graph.builder import Value
from .lowering import Lowering, Rule, require_float
from .normalization import unit_length
from .promotion import promoted, promoting
from .runtime import import_keras

_WIDE = ("int32", "int64")


def _elementwise(op: str, graph: Lowering, layer: Any, operands: Sequence[Value]) -> Value:
    # Keras aligns ranks behind the batch axis, where NumPy would do so in front of it.
    rank = max(x.rank for x in operands)
    aligned = [
        graph.reshape(x, (x.shape[0], *[1] * (rank - x.rank), *x.shape[1:])) for x in operands
    ]
    function = getattr(import_keras().ops, op)
    return reduce(lambda *pair: graph.apply(op, *promoted(graph, function, *pair)), aligned)


def _average(graph: Lowering, layer: Any, operands: Sequence[Value]) -> Value:
    total = _elementwise("add", graph, layer, operands)
    return graph.combine("divide", *promoted(graph, operator.truediv, total, len(operands)))


def _concatenate(graph: Lowering, layer: Any, operands: Sequence[Value]) -> Value:
    return graph.apply("concat", *operands, axis=graph.axes(layer.axis, operands[0])[0])


def _dot(graph: Lowering, layer: Any, operands: Sequence[Value]) -> Value:
    left, right = operands
    left_axis, right_axis = (np.broadcast_to(layer.axes, 2) % [left.rank, right.rank]).tolist()
    if layer.normalize:
        normalize = import_keras().ops.normalize
        left = unit_length(graph, promoted(graph, normalize, left)[0], [left_axis])
        right = unit_length(graph, promoted(graph, normalize, right)[0], [right_axis])
    left, right = graph.move_axis(left, left_axis, -1), graph.move_axis(right, right_axis, 1)
    batch, *rows, length = left.shape
    columns = right.shape[2:]
    left, right = promoted(
        graph,
        import_keras().ops.matmul,
        graph.reshape(left, (batch, math.prod(rows), length)),
        graph.reshape(right, (batch, length, math.prod(columns))),
    )
    # Keras multiplies integers as floats, so what overflows a narrow result is undefined.
    product = graph.apply("matmul", left if left.dtype in _WIDE else require_float(left), right)
    return graph.reshape(product, (batch, *([*rows, *columns] or [1])))


LAYERS: dict[str, Rule] = {
    **{
        name: partial(_elementwise, name.lower())
        for name in ("Add", "Subtract", "Multiply", "Maximum", "Minimum")
    },
    "Average": _average,
    "Concatenate": promoting(_concatenate),
    "Dot": _dot,
}
