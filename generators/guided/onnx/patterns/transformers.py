"""BERT's embedding and attention as they were exported, in the opsets in which they are fused."""

import math
from typing import Any

import numpy as np
from onnx.shape_inference import InferenceError

from .assembly import Tensor
from .builder import Builder
from .motif import motif
from .norms import any_layer_norm

__all__ = []  # internal


def _open_ended(g: Builder, value: np.ndarray) -> Tensor:
    """With known sizes, a product and its bias would first become a Gemm."""
    g.is_symbolic = True
    return g.feed(value, g.usually(["batch", "length", *value.shape[2:]], None))


def _attend(g: Builder, x: Tensor, shape: tuple[int, int, int]) -> Tensor:
    batch, length, hidden = shape
    x, heads = any_layer_norm(g, Tensor(x.name, x.dtype, shape)), g.pick(1, 2)
    if x.shape != shape:  # ONNX does not count the elements that a Reshape gets.
        raise InferenceError("a near miss of the norm has broadcast its result")
    size = hidden // heads

    def dense(x: Tensor) -> Tensor:
        return g.Add(g.MatMul(x, g.values([hidden, hidden], None, -0.5, 0.5)), g.values([hidden]))

    def split(order: list[int]) -> Tensor:
        return g.Transpose(g.Reshape(dense(x), [0, 0, heads, size]), perm=order)

    query, key, value = split([0, 2, 1, 3]), split([0, 2, 3, 1]), split([0, 2, 1, 3])
    visible = g.values([batch, length], g.pick("int64", "int32", "float32"), 0, 1).round()
    visible[:, 0] = 1
    mask = g.Unsqueeze(g.Unsqueeze(_open_ended(g, visible), axes=[1]), axes=[2])
    penalty = g.Mul(g.Sub(1, g.cast(mask, g.dtype)), g.usually(-10000, -1, -100))
    scores = g.Add(g.Div(g.MatMul(query, key), g.usually(math.sqrt(size), 1.0, size)), penalty)
    mixed = g.MatMul(g.Softmax(scores, axis=g.usually(3, -1, 2)), value)
    return g.Add(dense(g.Reshape(g.Transpose(mixed, perm=[0, 2, 1, 3]), [0, 0, hidden])), x)


def _sizes(g: Builder) -> tuple[int, int, int]:
    # So many nodes would otherwise always miss somewhere.
    g.miss, g.noise = g.miss / 3, g.noise / 5
    return g.between(1, 2), g.between(2, 4), g.pick(4, 8)


@motif(["float32"], until=12)
def attention(g: Builder) -> Tensor:
    shape = _sizes(g)
    return _attend(g, _open_ended(g, g.values(shape)), shape)


@motif(["float32"], until=12)
def embedding_norm(g: Builder) -> Tensor:
    batch, length, hidden = shape = _sizes(g)
    index = g.pick("int64", "int32")

    def embedded(ids: Any) -> Tensor:
        return g.Gather(g.values([6, hidden]), ids)

    def size(axis: int) -> Tensor:
        return g.Gather(g.Shape(ids), np.int64(axis), axis=0)

    ids = _open_ended(g, g.values([batch, length], index, g.usually(0, -6), 5))
    words = embedded(ids)
    row = g.Range(np.int64(0), g.cast(size(1), "int64"), np.int64(1))
    sizes = [g.Unsqueeze(size(axis), axes=[0]) for axis in (0, 1)]
    total = g.Add(words, embedded(g.Expand(g.Unsqueeze(row, axes=[0]), g.Concat(*sizes, axis=0))))
    if g.chance(0.7):
        total = g.Add(total, embedded(_open_ended(g, g.values([batch, length], index, 0, 1))))
    return _attend(g, total, shape)
