"""Layers that join several tensors."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ...graph.builder import Value
from .lowering import Lowering, Rule
from .normalization import unit_length


def _elementwise(op: str, graph: Lowering, layer: Any, operands: Sequence[Value]) -> Value:
    # Keras aligns ranks behind the batch axis, where NumPy would do so in front of it.
    rank = max(x.rank for x in operands)
    aligned = [
        graph.reshape(x, (x.shape[0], *[1] * (rank - x.rank), *x.shape[1:])) for x in operands
    ]
    return reduce(partial(graph.apply, op), aligned)


def _average(graph: Lowering, layer: Any, operands: Sequence[Value]) -> Value:
    return graph.combine("divide", _elementwise("add", graph, layer, operands), len(operands))


def _concatenate(graph: Lowering, layer: Any, operands: Sequence[Value]) -> Value:
    return graph.apply("concat", *operands, axis=layer.axis % operands[0].rank)


def _dot(graph: Lowering, layer: Any, operands: Sequence[Value]) -> Value:
    left, right = operands
    left_axis, right_axis = (np.broadcast_to(layer.axes, 2) % [left.rank, right.rank]).tolist()
    if layer.normalize:
        left = unit_length(graph, left, [left_axis])
        right = unit_length(graph, right, [right_axis])
    left, right = graph.move_axis(left, left_axis, -1), graph.move_axis(right, right_axis, 1)
    batch, *rows, length = left.shape
    columns = right.shape[2:]
    product = graph.apply(
        "matmul",
        graph.reshape(left, (batch, math.prod(rows), length)),
        graph.reshape(right, (batch, length, math.prod(columns))),
    )
    return graph.reshape(product, (batch, *([*rows, *columns] or [1])))


LAYERS: dict[str, Rule] = {
    **{
        name: partial(_elementwise, name.lower())
        for name in ("Add", "Subtract", "Multiply", "Maximum", "Minimum")
    },
    "Average": _average,
    "Concatenate": _concatenate,
    "Dot": _dot,
}
