"""Transposes around each operator through which a runtime can push them."""

import numpy as np

from .activations import activation
from .assembly import Tensor
from .builder import Builder
from .convolutions import padded, pool
from .motif import ANY, NUMBERS, motif

__all__ = []  # internal

REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp")


def _axes(g: Builder, rank: int) -> list[int]:
    return [g.axis(int(axis), rank) for axis in g.random.permutation(rank)[: g.between(1, rank)]]


def _axis(g: Builder, x: Tensor) -> int:
    return _axes(g, x.rank)[0]


def _partner(g: Builder, shape: list[int], dtype: np.dtype) -> Tensor:
    if len(shape) > 1 and g.chance(0.4):
        order = g.random.permutation(len(shape))
        x = g.input([shape[axis] for axis in np.argsort(order)], dtype)
        return g.Transpose(x, perm=order.tolist())
    return g.constant(g.values(shape, dtype)) if g.chance() else g.input(shape, dtype)


def _binary(g: Builder, x: Tensor) -> Tensor:
    other = _partner(g, g.broadcast(x.shape), x.dtype)
    if g.chance(0.3):
        test = g.apply(g.pick("Less", "Greater", "Equal"), x, other)
        return g.Where(test, x, _partner(g, g.broadcast(x.shape), x.dtype))
    return g.apply(g.pick("Add", "Sub", "Mul", "Max", "Min", "Sum", "Mean"), x, other)


def _reduced(g: Builder, x: Tensor) -> Tensor:
    kind, axes = f"Reduce{g.pick(*REDUCTIONS[: None if x.is_float else 4])}", _axes(g, x.rank)
    if kind == "ReduceProd":
        axes = axes[:1]
    elif kind == "ReduceMean" and not x.is_float:
        kind = "ReduceL1"
    elif g.rarely():
        idle = {"noop_with_empty_axes": g.between(0, 1)} if g.opset >= 18 else {}
        return g.apply(kind, x, keepdims=g.between(0, 1), **idle)
    return g.apply(kind, x, axes=axes, keepdims=g.between(0, 1))


def _extreme(g: Builder, x: Tensor) -> Tensor:
    last = {"select_last_index": g.between(0, 1)} if g.opset >= 12 else {}
    axis = g.usually(_axis(g, x), None)
    return g.apply(g.pick("ArgMax", "ArgMin"), x, axis=axis, keepdims=g.between(0, 1), **last)


def _sliced(g: Builder, x: Tensor) -> Tensor:
    axes = _axes(g, x.rank)
    steps = [g.pick(1, 1, 2, -1) for _ in axes]
    starts, ends = [0 if s > 0 else -1 for s in steps], [3 if s > 0 else -99 for s in steps]
    return g.Slice(x, starts=starts, ends=ends, axes=g.usually(axes, None), steps=steps)


def _split(g: Builder, x: Tensor) -> Tensor:
    axis = _axis(g, x)
    if x.shape[axis] < 2:
        return g.Squeeze(x, axes=[axis])
    first, second = g.several("Split", 2, x, split=[1, x.shape[axis] - 1], axis=axis)
    g.outputs.append(first)
    return second


def _padded(g: Builder, x: Tensor) -> Tensor:
    if g.opset >= 18 and g.chance():
        axes = _axes(g, x.rank)
        return g.Pad(x, pads=[g.between(0, 2) for _ in axes * 2], axes=axes)
    return padded(g, x, [g.between(0, 1) for _ in x.shape * 2])


def _resized(g: Builder, x: Tensor) -> Tensor:
    scales = np.array([g.pick(1, 1, 2) for _ in x.shape], "float32")
    return g.Resize(x, np.zeros(0, "float32"), scales)


def _gathered(g: Builder, x: Tensor) -> Tensor:
    axis = _axis(g, x)
    return g.Gather(x, g.values(g.pick([], [2], [1, 2]), "int64", -1, x.shape[axis] - 1), axis=axis)


def _unsqueezed(g: Builder, x: Tensor) -> Tensor:
    rank = x.rank + g.between(1, 2)
    axes = g.random.permutation(rank)[x.rank :]
    return g.Unsqueeze(x, axes=[g.axis(int(axis), rank) for axis in axes])


def _softmax(g: Builder, x: Tensor) -> Tensor:
    kind = g.pick("Softmax", "LogSoftmax", "Hardmax")
    return g.apply(kind, x, axis=g.usually(_axis(g, x), None))


def _reshaped(g: Builder, x: Tensor) -> Tensor:
    sizes = [size for size in x.shape if size != 1]
    for _ in range(x.rank - len(sizes)):
        sizes.insert(g.between(0, len(sizes)), 1)
    return g.Reshape(x, g.usually(sizes, [-1], [0, -1], sizes[::-1]))


MOVES = (
    *(_sliced, _split, _padded, _resized, _gathered, _reshaped, _unsqueezed),
    lambda g, x: g.Tile(x, [g.between(1, 2) for _ in x.shape]),
    lambda g, x: g.Concat(x, _partner(g, list(x.shape), x.dtype), axis=_axis(g, x)),
)
SUMS = (_binary, _binary, _reduced, _reduced, activation)


def moved(g: Builder, x: Tensor) -> Tensor:
    """Through an operator that computes no new values."""
    return g.pick(*MOVES)(g, x) if x.rank else x


def _around(g: Builder, *steps: tuple) -> Tensor:
    shape = g.sizes(2, 4)
    order = g.random.permutation(len(shape)).tolist()
    x = g.Transpose(g.data(shape), perm=g.usually(order, None))
    for options in steps:
        x = g.pick(*options)(g, x) if x.rank else x
    if x.rank < 2 or g.chance(0.15):
        return x
    is_undone = x.rank == len(order) and g.chance(0.7)
    back = np.argsort(order) if is_undone else g.random.permutation(x.rank)
    return g.Transpose(x, perm=back.tolist())


@motif(ANY)
def transposed_movement(g: Builder) -> Tensor:
    return _around(g, *[MOVES] * g.pick(0, 1, 1, 1, 2))


@motif(NUMBERS)
def transposed_arithmetic(g: Builder) -> Tensor:
    return _around(g, *g.pick([SUMS], [SUMS], [MOVES, SUMS], [SUMS, MOVES]))


@motif()
def transposed_selection(g: Builder) -> Tensor:
    return _around(g, (_extreme, _softmax, _softmax))


@motif(("float32", "uint8", "int8", "float16"), since=12)
def channels_last_pool(g: Builder) -> Tensor:
    x = g.Transpose(g.input([1, 4, 5, g.pick(3, 8, 17)], None, -9, 9), perm=[0, 3, 1, 2])
    x = pool(g, x) if x.is_float else g.MaxPool(x, kernel_shape=[2, g.between(1, 3)])
    return g.Transpose(x, perm=g.usually([0, 2, 3, 1], [0, 3, 2, 1]))
