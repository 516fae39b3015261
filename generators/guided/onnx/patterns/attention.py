"""ONNX Runtime's own kinds of attention, with their caches and rotary embeddings."""

from typing import Any

import numpy as np

from .assembly import Tensor
from .builder import Builder
from .motif import HALVES, operator

__all__ = []  # internal


def _angles(g: Builder, size: int) -> list[Any]:
    angles = g.values([16, size // 2])
    return [np.cos(angles), np.sin(angles)]


@operator()
def cached_attention(g: Builder) -> list[Tensor]:
    batch, length, heads, past = g.between(1, 2), g.between(1, 3), g.between(1, 2), g.pick(0, 2)
    hidden, total = heads * 4, past + length
    ends = g.values([batch], "int32", 1, total)
    mask = g.pick(None, ends, np.concatenate([ends, ends * 0]), np.ones([batch, total], "int32"))
    return g.contrib(
        *(
            "Attention",
            g.input([batch, length, hidden]),
            g.values([hidden, 3 * hidden], None, -1, 1),
        ),
        *(g.values([3 * hidden]), mask, g.input([2, batch, heads, past, 4]) if past else None),
        num_heads=heads,
        unidirectional=g.between(0, 1),
        to=[g.dtype] * (2 if past else 1),
    )


@operator()
def multi_head_attention(g: Builder) -> list[Tensor]:
    batch, length, keys, heads = (g.between(1, 3) for _ in range(4))
    size, past = g.pick(2, 8), g.pick(0, 0, 2)
    is_split = not past and g.chance(0.3)
    shape = [batch, heads, keys, size] if is_split else [batch, keys, heads * size]
    total = past + keys
    masks = g.values([batch], "int32", 1, total), np.ones([batch, total], "int32")
    return g.contrib(
        *("MultiHeadAttention", g.input([batch, length, heads * size])),
        *(g.input(shape), g.input(shape), g.maybe(g.values([3 * heads * size]))),
        g.pick(None, None, *masks),
        g.maybe(g.values([g.pick(1, batch), g.pick(1, heads), length, total])),
        *(g.input([batch, heads, past, size]) for _ in range(2 if past else 0)),
        num_heads=heads,
        scale=g.maybe(0.5),
        unidirectional=int(length == keys and g.chance()),
        to=[g.dtype] * (3 if past else 1),
    )


@operator()
def decoder_attention(g: Builder) -> list[Tensor]:
    batch, heads, size, keys = g.between(1, 2), g.between(1, 2), g.pick(4, 32), g.between(2, 4)
    step, cache = [batch, 1, heads * size], [batch, heads, keys, size]
    kind = "DecoderMaskedMultiHeadAttention"
    if g.chance():
        return g.contrib(kind, g.input(step), g.input(cache), g.input(cache), num_heads=heads)
    return g.contrib(
        *(kind, g.input(step), g.input(step), g.input(step), None, None),
        *(g.input(cache), g.input(cache), np.array([keys - 1], "int32")),
        num_heads=heads,
        past_present_share_buffer=1,
        to=[g.dtype] * 3,
    )[:1]  # The caches are defined only if the caller binds them to the inputs' memory.


@operator(HALVES)
def grouped_attention(g: Builder) -> list[Tensor]:
    groups, size, past = g.between(1, 2), g.pick(16, 32), g.pick(0, 0, 3)
    heads, batch = groups * g.between(1, 2), g.between(1, 2)
    length = g.between(1, 4) if batch == 1 or not past else 1
    total, is_rotary = past + length, g.chance()
    widths = g.pick([heads, groups, groups], [heads + 2 * groups])
    operands = [g.input([batch, length, width * size], None, -1, 1) for width in widths]
    caches = [g.input([batch, groups, past, size]) if past else None for _ in range(2)]
    return g.contrib(
        *("GroupQueryAttention", *[*operands, None, None][:3], *caches),
        *(np.full([batch], total - 1, "int32"), np.array([total], "int32")),
        *(_angles(g, size) if is_rotary else [None] * 2),
        *(None, g.usually(None, g.values([batch, heads, length, total]))),
        g.usually(None, g.values([heads])),
        num_heads=heads,
        kv_num_heads=groups,
        do_rotary=int(is_rotary),
        rotary_interleaved=g.between(0, 1),
        local_window_size=g.maybe(2),
        softcap=g.maybe(2.0),
        smooth_softmax=g.maybe(1),
        to=[g.dtype] * 3,
    )


@operator(HALVES)
def rotary_embedding(g: Builder) -> list[Tensor]:
    batch, length, heads, size = g.between(1, 2), g.between(1, 3), g.between(1, 2), g.pick(8, 36)
    x = g.input(g.pick([batch, length, heads * size], [batch, heads, length, size]))
    turned = g.pick(size, 6)
    attributes = {"num_heads": heads, "rotary_embedding_dim": turned, "interleaved": g.maybe(1)}
    if g.chance():
        positions = g.input(g.pick([1], [batch, length]), "int64", 0, 9)
        return g.contrib("RotaryEmbedding", x, positions, *_angles(g, turned), **attributes)
    attributes |= {"mrope_section": [turned // 2 - 2, 1, 1], "mrope_layout": g.maybe(1)}
    positions = g.input([3, batch, length], "int64", 0, 9)
    return g.contrib("MRotaryEmbedding", x, positions, *_angles(g, turned), **attributes)
