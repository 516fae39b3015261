"""Microsoft's operators that TVM's importer takes too.

Only one evaluator runs them, so their right values are computed here, by Microsoft's definitions.
"""

import math
from typing import Any

import numpy as np

from .assembly import Tensor
from .builder import Builder
from .motif import HALVES, operator

__all__ = []  # internal


def _expect(g: Builder, results: list[Tensor], *values: Any) -> list[Tensor]:
    for x, value in zip(results, values, strict=False):
        g.expected[x.name] = np.asarray(value).astype(x.dtype)
    return [Tensor(x.name, x.dtype, g.expected[x.name].shape) for x in results]


def _exact(x: Any) -> Any:
    return 0 if x is None else (x.value if isinstance(x, Tensor) else x).astype(float)


def _normalised(x: np.ndarray, scale: Any, bias: Any, epsilon: float) -> np.ndarray:
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(x.var(-1, keepdims=True) + epsilon) * _exact(scale) + _exact(bias)


@operator(is_shared=True)
def fused_gelu(g: Builder) -> list[Tensor]:
    kind, x = g.pick("Gelu", "BiasGelu", "FastGelu"), g.input(g.sizes())
    has_bias = kind == "BiasGelu" or (kind == "FastGelu" and g.chance())
    bias = g.values(x.shape[-1:]) if has_bias else None
    y = _exact(x) + _exact(bias)
    if kind == "FastGelu":
        gate = np.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3))
    else:
        gate = np.vectorize(math.erf)(y / math.sqrt(2))
    return _expect(g, g.contrib(kind, x, bias), y * (1 + gate) / 2)


@operator(["int16"], is_shared=True)
def short_product(g: Builder) -> list[Tensor]:
    inner, batch = g.between(1, 5), g.pick([], [2])
    shapes = [*batch, g.between(1, 4), inner], [*g.pick([], batch), inner, g.between(1, 4)]
    x, y = (g.input(shape, None, -999, 999) for shape in shapes)
    return _expect(g, g.contrib("MatMulInteger16", x, y, to=["int32"]), _exact(x) @ _exact(y))


@operator(HALVES, is_shared=True)
def fused_skip_norm(g: Builder) -> list[Tensor]:
    shape, epsilon = [g.between(1, 3), g.between(1, 4), g.pick(8, 9, 32)], g.pick(1e-5, 0.25)
    x, skip = g.input(shape), g.input(g.usually(shape, shape[1:], [1, *shape[1:]]))
    scale, shift, bias = g.values(shape[2:]), *(g.usually(g.values(shape[2:]), None) for _ in "ab")
    dtypes = g.usually([g.dtype], [g.dtype, None, None, g.dtype])
    y = g.contrib("SkipLayerNormalization", x, skip, scale, shift, bias, epsilon=epsilon, to=dtypes)
    total = _exact(x) + _exact(skip) + _exact(bias)
    return _expect(g, y, _normalised(total, scale, shift, epsilon), total)


@operator(is_shared=True)
def fused_embedding_norm(g: Builder) -> list[Tensor]:
    shape, hidden = [g.between(1, 3), g.between(1, 4)], g.pick(8, 9)
    ids, segments = g.input(shape, "int32", 0, 4), g.maybe(g.values(shape, "int32", 0, 4))
    positions = g.maybe(g.values(shape, "int32", 0, 4))
    words, places, parts = (g.values([5, hidden]) for _ in range(3))
    scale, shift, epsilon = g.values([hidden]), g.values([hidden]), g.pick(1e-5, 0.25)
    lengths = g.values(shape[:1], "int32", 1, shape[1])
    mask = g.maybe((np.arange(shape[1]) < lengths[:, None]).astype("int32"))
    results = g.contrib(
        "EmbedLayerNormalization",
        *(ids, segments, words, places, None if segments is None else parts),
        *(scale, shift, mask, positions),
        epsilon=epsilon,
        to=[g.dtype, "int32", *g.usually([], [g.dtype])],
    )
    total = words[ids.value] + places[np.arange(shape[1]) if positions is None else positions]
    total = _exact(total if segments is None else total + parts[segments])
    counts = lengths * (mask is not None)
    return _expect(g, results, _normalised(total, scale, shift, epsilon), counts, total)


@operator(is_shared=True)
def fused_attention(g: Builder) -> list[Tensor]:
    batch, length, heads, size = g.between(1, 2), g.between(1, 4), g.between(1, 3), g.pick(2, 4)
    widths = [heads * size, heads * size, heads * g.pick(size, 3)]
    x = g.input([batch, length, g.pick(widths[0], 5)])
    weights, bias = g.values([x.shape[2], sum(widths)], None, -0.5, 0.5), g.values([sum(widths)])
    mask = g.maybe(g.values([batch, *g.pick([], [length]), length], "int32", 0, 1))
    extra = g.maybe(g.values([batch, heads, length, length]))
    scale, is_causal = g.usually(None, 0.25), g.usually(None, 1)
    penalty = None if is_causal else g.usually(None, -2.0)
    query, key, value = (
        part.reshape(batch, length, heads, -1).transpose(0, 2, 1, 3)
        for part in np.split(_exact(x) @ weights + bias, np.cumsum(widths[:2]), -1)
    )
    scores = query @ key.swapaxes(2, 3) * (scale or size**-0.5) + _exact(extra)
    if mask is not None:
        mask[..., 0] = 1
        scores += (1 - mask.reshape(batch, 1, -1, length)) * (penalty or -10000)
    if is_causal:
        scores = np.where(np.tri(length, dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    mixed = (shares / shares.sum(-1, keepdims=True)) @ value
    results = g.contrib(
        *("Attention", x, weights, bias, mask, None, extra),
        num_heads=heads,
        qkv_hidden_sizes=g.maybe(widths) if widths[0] == widths[2] else widths,
        scale=scale,
        unidirectional=is_causal,
        mask_filter_value=penalty,
    )
    return _expect(g, results, mixed.transpose(0, 2, 1, 3).reshape(batch, length, -1))
