"""Operators of ONNX Runtime's own domain that importers also take, with their right values."""

import math

import numpy as np

from .bench import Bench, Recipe

__all__ = []  # internal

EPSILON = 1e-12


def _tokens(b: Bench) -> np.ndarray:
    b.dtype = np.dtype("float32")
    return b.values((b.integer(1, 3), b.integer(1, 5), b.pick([4, 6, 8, 16, 36])), (-1, 1))


def _normalised(x: np.ndarray, scale: np.ndarray, bias: np.ndarray | None) -> np.ndarray:
    centred = x - x.mean(-1, keepdims=True)
    scaled = centred / np.sqrt(x.var(-1, keepdims=True) + EPSILON) * scale
    return scaled if bias is None else scaled + bias


def gelu(b: Bench) -> None:
    x = _tokens(b)
    bias = b.maybe(b.values(x.shape[-1:]), 1 if b.op == "BiasGelu" else 0.5)
    z = x.astype(float) + (0 if bias is None else bias)
    if b.op == "FastGelu":
        bend = np.tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z**3))
    else:
        bend = np.vectorize(math.erf)(z / math.sqrt(2))
    b.contrib((z * (1 + bend) / 2).astype(x.dtype), x, bias)


def skip_norm(b: Bench) -> None:
    x = _tokens(b)
    skip, scale = b.values(x.shape), b.values(x.shape[-1:])
    shift, bias = (b.maybe(b.values(x.shape[-1:]), 0.8) for _ in range(2))
    result = _normalised(x + skip + (0 if bias is None else bias), scale, shift)
    b.contrib(result, x, skip, scale, shift, bias, epsilon=EPSILON)


def embedding_norm(b: Bench) -> None:
    batch, length, width = _tokens(b).shape
    tokens, kinds = (b.values((batch, length), (0, most), "int32") for most in (6, 1))
    words, places, segments = (b.values((rows, width)) for rows in (7, length, 2))
    scale, shift, has_kinds = b.values([width]), b.values([width]), b.coin(0.7)
    result = _normalised(words[tokens] + places + segments[kinds] * has_kinds, scale, shift)
    operands = tokens, kinds if has_kinds else None, words, places, segments if has_kinds else None
    mask = b.maybe(np.ones_like(tokens))
    b.contrib(result, *operands, scale, shift, mask, results=2, epsilon=EPSILON)


def attention(b: Bench) -> None:
    b.op, x, heads, size = "Attention", _tokens(b), b.integer(1, 3), b.pick([2, 4, 8])
    batch, length, width = x.shape
    sizes = [heads * size, heads * size, heads * b.pick([size, size, 3])]
    weights, bias = b.values((width, sum(sizes)), (-0.5, 0.5)), b.values([sum(sizes)], (-1, 1))
    query, key, value = (
        part.reshape(batch, length, heads, -1).swapaxes(1, 2)
        for part in np.split(x.astype(float) @ weights + bias, np.cumsum(sizes[:2]), -1)
    )
    scores = query @ key.swapaxes(2, 3) / math.sqrt(size)
    mask = b.maybe(b.values((batch, *[length] * b.integer(1, 2)), (0, 1), "int32"), 0.6)
    if mask is not None:
        mask[..., 0] = 1  # or a row might see nothing
        scores -= 10000 * (1 - mask.reshape(batch, 1, -1, length))
    added = b.maybe(b.values(scores.shape))
    shares = np.exp(scores + (0 if added is None else added))
    result = (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(1, 2)
    b.contrib(
        result.reshape(batch, length, -1).astype(x.dtype),
        *(x, weights, bias, mask, None, added),
        num_heads=heads,
        qkv_hidden_sizes=b.maybe(sizes, 0.3 if sizes[1] == sizes[2] else 1),
        mask_filter_value=b.maybe(-10000.0),
    )


def short_product(b: Bench) -> None:
    rows, inner, columns = b.integers(3, 1, 9)
    x, y = (b.values(shape, (-999, 999), "int16") for shape in ((rows, inner), (inner, columns)))
    b.contrib(x.astype("int32") @ y.astype("int32"), x, y)


RECIPES: dict[str, Recipe] = {
    **dict.fromkeys(("BiasGelu", "FastGelu"), gelu),
    "SkipLayerNormalization": skip_norm,
    "EmbedLayerNormalization": embedding_norm,
    "com.microsoft.Attention": attention,
    "MatMulInteger16": short_product,
}
