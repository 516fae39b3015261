"""Normalisations as exporters spell them out, and the layers of a transformer around them."""

import math
from typing import Any

import numpy as np

from .assembly import Tensor
from .builder import Builder
from .motif import HALVES, motif

__all__ = []  # internal


def _reduction(g: Builder, x: Tensor) -> dict[str, Any]:
    some = g.between(0, x.rank - 1)
    axes = g.usually([x.rank - 1], [some], [*range(some, x.rank)], sorted({0, x.rank - 1}))
    is_negative = g.opset >= 11 and g.chance(0.8)
    return {
        "axes": g.usually([axis - x.rank * is_negative for axis in axes], None),
        "keepdims": g.usually(g.pick(1, None), 0),
    }


def _weight(g: Builder, x: Tensor) -> Any:
    column = [*x.shape[-2:-1], 1]
    shape = g.usually(x.shape[-1:], g.broadcast(x.shape), column, x.shape[-2:], [1])
    return g.values(shape, x.dtype)


def _deviation(g: Builder, x: Tensor, reduction: dict[str, Any]) -> Tensor:
    # An even power keeps the root's operand positive.
    squares = g.Mul(x, x) if g.chance(0.1) else g.Pow(x, g.usually(2, 4))
    variance = g.ReduceMean(squares, **(_reduction(g, x) if g.chance(g.miss / 2) else reduction))
    epsilon = g.near(g.pick(1e-3, 1e-2, 0.25), variance)
    if g.chance(g.miss / 3):
        epsilon = g.positive(variance.shape, x.dtype)
    return g.Sqrt(g.Add(variance, epsilon))


def spelled_layer_norm(g: Builder, x: Tensor) -> Tensor:
    reduction, dtype = _reduction(g, x), x.dtype
    if g.rarely():
        x = g.cast(x, g.pick("float32", "float64"))
    mean = g.ReduceMean(x, **reduction)
    centred = g.Sub(*g.usually((x, mean), (mean, x)))
    deviation = _deviation(g, g.Sub(x, mean) if g.chance(0.2) else centred, reduction)
    normal = g.Div(centred, deviation)
    normal = normal if normal.dtype == dtype else g.cast(normal, dtype)
    scaled = g.Mul(normal, _weight(g, normal))
    return g.Add(scaled, _weight(g, normal)) if g.chance(0.7) else scaled


def spelled_rms_norm(g: Builder, x: Tensor) -> Tensor:
    wide = g.cast(x, g.pick("float32", "float64")) if g.rarely() else x
    deviation = _deviation(g, wide, _reduction(g, x))
    normal = g.Mul(wide, g.Reciprocal(deviation)) if g.chance(0.1) else g.Div(wide, deviation)
    normal = normal if wide is x else g.cast(normal, x.dtype)
    return g.Mul(normal, _weight(g, normal))


def _layer_norm(g: Builder, x: Tensor) -> Tensor:
    if g.opset < 17:
        return spelled_layer_norm(g, x)
    axis = g.usually(-1, 1, -2, 0)
    shape = g.usually(x.shape[axis:], x.shape[-1:], [1])
    scale, bias = g.values(shape), g.usually(g.values(shape), None)
    y, *statistics = g.several(
        "LayerNormalization",
        g.usually(1, 2, 3),
        *(x, scale, bias),
        axis=g.pick(axis, axis % x.rank),
        epsilon=g.pick(None, 0.01, 0.25),
    )
    g.outputs += statistics
    return y


@motif(since=7)
def layer_norm(g: Builder) -> Tensor:
    return spelled_layer_norm(g, g.data(g.sizes()))


@motif(since=7)
def rms_norm(g: Builder) -> Tensor:
    return spelled_rms_norm(g, g.data(g.sizes()))


@motif(since=15)
def skip_norm(g: Builder) -> list[Tensor]:
    shape = g.usually(g.sizes(3, 3), g.sizes(2, 4))
    x, skip = g.data(shape), g.input(g.usually(shape, shape[1:], g.broadcast(shape)))
    if g.chance(0.3):
        x = g.MatMul(x, g.values([shape[-1]] * 2))
    if g.chance():
        x = g.Add(x, _weight(g, x))
    total = g.Add(*g.pick((x, skip), (skip, x)))
    y = g.usually(_layer_norm, spelled_rms_norm)(g, total)
    return [y, g.Abs(total)] if g.rarely() else [y]


def _size(g: Builder, x: Tensor, axis: int) -> Tensor:
    return g.Gather(g.Shape(x), np.int64(axis), axis=0)


@motif(HALVES, since=15)
def embedding_norm(g: Builder) -> Tensor:
    batch, length, hidden = g.between(1, 3), g.between(2, 4), g.pick(4, 8)
    index = g.pick("int64", "int32")

    def embedded(ids: Any) -> Tensor:
        return g.Gather(g.values([6, hidden]), ids)

    ids = g.input([batch, length], index, g.usually(0, -6), 5)
    words = embedded(ids)
    positions = np.tile(np.arange(length), (g.usually(batch, 1), 1)) + g.usually(0, 1)
    if g.is_symbolic or g.chance(0.3):
        row = g.Range(np.int64(0), g.cast(_size(g, ids, 1), "int64"), np.int64(1))
        sizes = [g.Unsqueeze(_size(g, ids, axis), axes=[0]) for axis in (0, 1)]
        positions = g.Expand(g.Unsqueeze(row, axes=[0]), g.Concat(*sizes, axis=0))
    total = g.Add(words, g.values([batch, length, hidden]) if g.rarely() else embedded(positions))
    if g.chance(0.7):
        total = g.Add(total, embedded(g.input([g.usually(batch, 1), length], index, 0, 1)))
    return _layer_norm(g, Tensor(total.name, total.dtype, (batch, length, hidden)))


@motif(HALVES, since=12, until=18)
def attention(g: Builder) -> Tensor:
    g.miss, g.noise = g.miss / 3, g.noise / 4
    batch, length, heads, size = g.between(1, 2), g.between(2, 4), g.pick(1, 2), g.pick(2, 4)
    hidden = heads * size
    x = _layer_norm(g, g.data([batch, length, hidden]))

    def dense(x: Tensor) -> Tensor:
        return g.Add(g.MatMul(x, g.values([hidden, hidden], None, -0.5, 0.5)), g.values([hidden]))

    def split(order: list[int]) -> Tensor:
        return g.Transpose(g.Reshape(dense(x), [0, g.pick(0, -1), heads, size]), perm=order)

    query, key, value = split([0, 2, 1, 3]), split([0, 2, 3, 1]), split([0, 2, 1, 3])
    visible = g.values([batch, length], g.pick("int64", "int32", "float32"), 0, 1).round()
    visible[:, 0] = 1
    mask = g.Unsqueeze(g.Unsqueeze(g.given(visible), axes=[1]), axes=[2])
    penalty = g.Mul(g.Sub(1, g.cast(mask, g.dtype)), g.usually(-10000, -1, -100))
    scores = g.Add(g.Div(g.MatMul(query, key), g.usually(math.sqrt(size), 1.0, size)), penalty)
    mixed = g.MatMul(g.Softmax(scores, axis=g.usually(3, -1, 2)), value)
    return g.Add(dense(g.Reshape(g.Transpose(mixed, perm=[0, 2, 1, 3]), [0, 0, hidden])), x)
