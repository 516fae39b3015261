"""Matrix products with what a runtime folds into them."""

from typing import Any

import numpy as np

from .activations import activation
from .assembly import Tensor
from .builder import Builder
from .motif import NUMBERS, motif

__all__ = []  # internal


def matrix_sizes(g: Builder) -> list[int]:
    return [g.between(2, 4)] * 3 if g.chance(0.4) else [g.pick(1, 2, 3, 5, 17) for _ in range(3)]


def batch_norm(g: Builder, x: Tensor) -> Tensor:
    channels = x.shape[1:2]
    dtype = g.usually(x.dtype, "float32") if g.opset >= 15 else x.dtype
    moments = [*(g.values(channels, dtype) for _ in range(3)), g.positive(channels, dtype)]
    return g.BatchNormalization(x, *moments, epsilon=g.usually(g.pick(1e-5, 0.25), None))


def _operand(g: Builder, shape: list[int]) -> Any:
    return g.values(shape) if g.chance() else g.data(shape)


def _transposed(g: Builder, shape: list[int]) -> Tensor:
    rank = len(shape)
    lead, last = [*range(1, rank - 1)], rank - 1
    swapped = [*range(rank - 2), last, last - 1]
    order = g.pick(swapped, swapped, [*lead, 0, last], [*lead, last, 0])
    order = g.usually(order, g.random.permutation(rank).tolist(), [*range(rank)], None)
    undone = np.argsort(order) if order else range(last, -1, -1)
    x = g.data([shape[axis] for axis in undone])
    if g.rarely():
        return g.cast(g.Transpose(g.cast(x, "float64"), perm=order), g.dtype)
    return g.Transpose(x, perm=order)


@motif(NUMBERS, since=9)
def matmul_add(g: Builder) -> Tensor:
    rows, inner, columns = matrix_sizes(g)
    left = g.usually([*g.pick([], [], [2], [2, 3]), rows, inner], [inner])
    x = g.MatMul(g.data(left), _operand(g, g.usually([inner, columns], [inner])))
    y = g.Add(x, _operand(g, g.pick([*x.shape[-1:]], [*x.shape[-1:]], g.broadcast(x.shape))))
    return activation(g, y) if g.chance() else y


@motif(NUMBERS, since=9)
def matmul_scale(g: Builder) -> Tensor:
    def scaled(x: Tensor) -> Tensor:
        if g.chance(0.4):
            return x
        if x.is_float and g.chance(g.miss / 2):
            return g.Div(2, g.Add(g.Abs(x), 1))
        return g.apply(g.pick("Mul", "Div"), x, g.near(g.pick(2, 4, -2), x))

    rows, inner, columns = matrix_sizes(g)
    left = g.usually([*g.pick([], [2]), rows, inner], [inner])
    right = g.usually([inner, columns], [inner], [2, inner, columns])
    return scaled(g.MatMul(scaled(g.data(left)), scaled(g.data(right))))


@motif(NUMBERS, since=9)
def matmul_transpose(g: Builder) -> Tensor:
    rows, inner, columns = matrix_sizes(g)
    batch = g.pick([], [rows], [2], [2, 3])
    left, right = [*batch, rows, inner], [*g.usually(batch, [], [1]), inner, columns]
    operands = [_transposed(g, s) if g.chance(0.7) else _operand(g, s) for s in (left, right)]
    if g.rarely():
        operands[g.between(0, 1)] = _operand(g, [inner])
    y = g.MatMul(*operands)
    return g.Mul(y, g.near(2, y)) if g.chance(0.3) else y


@motif(since=9)
def matmul_batch_norm(g: Builder) -> Tensor:
    rows, inner, columns = matrix_sizes(g)
    x = g.MatMul(g.data([rows, inner]), g.values([inner, columns]))
    for _ in range(g.pick(0, 0, 1, 2)):
        if g.chance():
            x = g.Transpose(x, perm=g.random.permutation(x.rank).tolist())
        else:
            x = g.Reshape(x, g.pick([rows, columns, 1], [1, columns, rows], [-1, columns]))
    return batch_norm(g, x)


@motif()
def gemm(g: Builder) -> Tensor:
    rows, inner, columns = matrix_sizes(g)
    flips = g.between(0, 1), g.between(0, 1)
    shapes = [rows, inner][:: 1 - 2 * flips[0]], [inner, columns][:: 1 - 2 * flips[1]]
    operands = [_transposed(g, s) if g.chance(0.4) else _operand(g, s) for s in shapes]
    addend = g.pick([columns], [rows, columns], [rows, 1], [1, columns], [1], [])
    y = g.Gemm(
        *operands,
        _operand(g, addend) if g.chance(0.4) else None,
        transA=flips[0],
        transB=flips[1],
        alpha=g.pick(None, 0.5, -2.0),
        beta=g.pick(None, 0.5, 0.0),
    )
    for _ in range(g.between(1, 2)):
        y = g.pick(
            lambda y: g.Sum(y, *[_operand(g, g.broadcast(y.shape))] * g.usually(1, 2)),
            lambda y: g.Transpose(y, perm=g.usually(None, [*range(y.rank)])),
            lambda y: activation(g, y),
        )(y)
    return y
