"""ONNX Runtime's own layers that carry a state along a sequence."""

import numpy as np

from .assembly import Tensor
from .builder import Builder
from .motif import HALVES, operator

__all__ = []  # internal

RULES = ("linear", "gated", "delta", "gated_delta")


@operator()
def recurrent(g: Builder) -> list[Tensor]:
    length, batch, width, hidden = (g.between(1, 4) for _ in range(4))
    direction = g.pick("forward", "reverse", "bidirectional")
    ways, gates = 1 + (direction == "bidirectional"), 4 * hidden

    def small(*shape: int) -> np.ndarray:
        return g.values([ways, *shape], None, -0.5, 0.5)

    x = g.input([length, batch, width])
    optional = small(2 * gates), g.values([batch], "int32", 1, length), small(batch, hidden)
    optional = [*map(g.maybe, (*optional, small(batch, hidden), small(3 * hidden)))]
    attributes = {"direction": direction, "hidden_size": hidden, "clip": g.maybe(1.0)}
    attributes |= {"input_forget": g.maybe(1), "to": [g.dtype] * 3}
    if g.chance():
        dtype, sizes = g.pick("int8", "uint8"), [ways, *g.pick([], [gates])]
        weights = [g.values([ways, rows, gates], dtype, -7, 7) for rows in (width, hidden)]
        grid = g.positive(sizes) / np.float32(16), np.zeros(sizes, dtype)
        return g.contrib("DynamicQuantizeLSTM", x, *weights, *optional, *grid, *grid, **attributes)
    depth, memory, layer = 3, 2, g.maybe(4)
    return g.contrib(
        *("AttnLSTM", x, small(gates, width + (layer or memory)), small(gates, hidden), *optional),
        *(small(hidden, depth), small(memory, depth), small(depth), g.input([batch, 3, memory])),
        *(g.values([batch], "int32", 1, 3), layer and small(memory + hidden, layer)),
        **attributes,
    )


@operator(HALVES)
def causal_convolution(g: Builder) -> list[Tensor]:
    channels, kernel, dilation = g.pick(1, 3, 9), g.between(2, 4), g.between(1, 2)
    weights, bias = g.values([channels, 1, kernel]), g.maybe(g.values([channels]))
    state = g.input([2, channels, (kernel - 1) * dilation])
    attributes = {"activation": g.pick("none", "silu"), "dilation": dilation, "to": [g.dtype] * 2}
    if g.dtype == "float32" and g.chance(0.7):
        x = g.input([2, channels, g.between(1, 6)])
        return g.contrib("CausalConvWithState", x, weights, bias, g.maybe(state), **attributes)
    operands = g.input([5, channels]), weights, np.array([0, g.between(1, 4), 5], "int32")
    return g.contrib("VarlenCausalConvWithState", *operands, bias, state, **attributes)


@operator()
def linear_attention(g: Builder) -> list[Tensor]:
    lead, groups, size = [g.between(1, 2), g.between(1, 5)], g.between(1, 2), g.pick(4, 16)
    heads, rule = groups * g.between(1, 2), g.pick(*RULES)
    operands = [g.input([*lead, n * size], None, -0.25, 0.25) for n in (heads, groups, groups)]
    decay = g.input([*lead, groups * g.pick(1, size)], None, -1, 0) if "gated" in rule else None
    rate = g.input([*lead, g.pick(1, groups)], None, 0, 1) if "delta" in rule else None
    state = g.maybe(g.values([lead[0], groups, size, size]))
    attributes = {"q_num_heads": heads, "kv_num_heads": groups, "update_rule": rule}
    return g.contrib(
        "LinearAttention", *operands, state, decay, rate, to=[g.dtype] * 2, **attributes
    )


@operator(HALVES)
def delta_network(g: Builder) -> list[Tensor]:
    tokens, heads, size, rule = g.between(2, 5), g.between(1, 2), g.pick(4, 16), g.pick(*RULES)
    if g.chance(0.3):
        x, rates = g.input([1, tokens, heads]), g.maybe(g.values([1, tokens, heads]))
        tables = g.values([heads], "float32"), g.values([heads], "float32")
        dtypes = [g.dtype] * (1 if rates is None else 2)
        return g.contrib("LinearAttentionGate", x, *tables, rates, to=dtypes)
    return g.contrib(
        "GatedDeltaNet",
        *(g.input([tokens, heads, size], None, -0.25, 0.25) for _ in range(3)),
        np.array([0, 1, tokens], "int32"),
        g.input([tokens, heads], "float32", -1, 0) if "gated" in rule else None,
        g.input([tokens, heads], "float32", 0, 1) if "delta" in rule else None,
        g.maybe(g.values([2, heads, size, size], "float32")),
        update_rule=rule,
        qk_l2_norm=g.between(0, 1),
        to=[g.dtype, "float32"],
    )
