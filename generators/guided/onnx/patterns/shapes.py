"""Reshapes with computed sizes, and gathers and slices that add up to something simpler."""

import math

import numpy as np

from .assembly import Tensor
from .builder import Builder
from .motif import ANY, NUMBERS, motif
from .rules import LAST

__all__ = []  # internal


@motif(NUMBERS)
def computed_reshape(g: Builder) -> Tensor:
    shape = g.sizes(3, 4)
    symbols = [g.pick(f"axis_{axis}", size) if axis else "batch" for axis, size in enumerate(shape)]
    x = g.feed(g.values(shape), symbols)
    g.is_symbolic = True
    source, order = x, g.usually([0, 1], [1, 0])
    if g.rarely():
        source = g.feed(g.values([shape[1], shape[0]]), ["rows", "columns"])
    parts = [
        g.Unsqueeze(g.Gather(g.Shape(source), np.int64(axis)), axes=[0])
        if g.chance(0.8)
        else g.Slice(g.Shape(source), starts=[axis], ends=[axis + 1])
        for axis in order
    ]
    rest = g.pick([-1], [math.prod(shape[2:])], shape[2:][::-1], [-1, 1])
    return g.Reshape(x, g.Concat(*parts, rest, axis=0))


@motif(ANY, since=13)
def reshape_chain(g: Builder) -> Tensor:
    shape = g.sizes(2, 4)
    if g.opset >= 14 and g.rarely():
        shape[g.between(0, len(shape) - 1)] = 0
    x = g.data(shape)
    literal = {"allowzero": 1} if g.opset >= 14 and (0 in shape or g.chance(0.2)) else {}
    for _ in range(g.between(2, 4)):
        x = g.pick(
            lambda x: g.Reshape(x, g.random.permutation(x.shape).tolist(), **literal),
            lambda x: g.Reshape(x, [0, -1] if all(x.shape) else [0] * x.rank),
            lambda x: g.Unsqueeze(x, axes=[g.between(-x.rank - 1, x.rank)]),
            lambda x: g.Squeeze(g.Unsqueeze(x, axes=[0, -1]), axes=[0]),
            lambda x: g.Flatten(x, axis=g.between(0, x.rank)),
        )(x)
    return x


@motif(NUMBERS)
def gathers_to_split(g: Builder) -> list[Tensor]:
    x = g.data(g.sizes(1, 3))
    axis, results, start = g.between(0, x.rank - 1), [], 0
    size, index = x.shape[axis], g.usually("int64", "int32")
    while start < size:
        end, spelled = min(size, start + g.pick(1, 1, 2)), g.axis(axis, x.rank)
        if end - start == 1 and g.chance(0.7):
            at = g.usually(start, start - size, 0)
            results.append(g.Gather(x, np.array(g.usually(at, [at], [[at]]), index), axis=spelled))
        else:
            ends = [g.pick(end, LAST) if end == size else g.pick(end, end - size)]
            steps = g.usually(g.maybe([1]), [2])
            results.append(g.Slice(x, starts=[start], ends=ends, axes=[spelled], steps=steps))
        start = end
    return results


@motif(NUMBERS)
def gathered_range(g: Builder) -> Tensor:
    x = g.data(g.sizes(1, 3))
    axis, index = g.between(0, x.rank - 1), g.pick("int64", "int32")
    size = x.shape[axis]
    bounds = g.usually((0, size, g.pick(1, 2)), (-size, 0, 1), (size - 1, -1, -1), (-1, size, 1))
    # With only constants, it would be folded first.
    known = g.pick(0, 1, 1, 2)
    operands = [
        g.feed(np.array(each, index)) if at == known else np.array(each, index)
        for at, each in enumerate(bounds)
    ]
    g.is_symbolic = True
    return g.Gather(x, g.Range(*operands), axis=g.axis(axis, x.rank))


@motif(NUMBERS)
def slices_to_depth(g: Builder) -> Tensor:
    x = g.data([g.between(1, 2), g.between(1, 3), g.pick(2, 4), g.pick(2, 4, 6)])
    phases = g.pick([[0, 0], [0, 1], [1, 0], [1, 1]], [[0, 0], [1, 0], [0, 1], [1, 1]])
    if g.rarely():
        phases = [g.pick(*phases) for _ in phases]
    ends = g.usually([LAST] * 2, list(x.shape[2:]), [2, 2])
    axes = g.usually([2, 3], [-2, -1], [3, 2])
    parts = [g.Slice(x, starts=phase, ends=ends, axes=axes, steps=[2, 2]) for phase in phases]
    return g.Concat(*parts, axis=g.usually(1, -3, 0))
