"""ONNX Runtime's own operators on quantised values. `quantised` says how these avoid ties."""

from typing import Any

import numpy as np

from .assembly import Tensor
from .builder import Builder, Shape
from .convolutions import window
from .motif import HALVES, operator
from .products import matrix_sizes
from .quantised import INT4, OFF_TIES, STEP, UINT4

__all__ = []  # internal

BYTES = ("uint8", "int8")


def _grid(g: Builder, scale: float = STEP, dtype: Any = None) -> tuple[Any, Any]:
    return np.float32(scale), g.values([], dtype, -3, 3)


def _operand(g: Builder, shape: Shape) -> tuple[Any, ...]:
    return g.input(shape, None, -20, 20), *_grid(g)


def _weights(g: Builder, shape: Shape, columns: int) -> tuple[Any, ...]:
    dtype, sizes = "int8" if g.dtype == "int8" else g.pick(*BYTES), g.pick([], [columns])
    zero = np.full(sizes, g.pick(0, 2), dtype)
    return g.values(shape, dtype, -7, 7), g.positive(sizes, "float32") / np.float32(8), zero


@operator(BYTES)
def integer_elementwise(g: Builder) -> list[Tensor]:
    shape = g.pick(g.sizes(2, 4), [3, 37])
    x, result, axis = _operand(g, shape), _grid(g, STEP * OFF_TIES), g.pick(0, 1, -1)
    return g.pick(
        lambda: g.contrib("QLinearAdd", *x, *_operand(g, g.broadcast(shape)), *result),
        lambda: g.contrib("QLinearMul", *x, *_operand(g, g.broadcast(shape)), *result),
        lambda: g.contrib("QLinearLeakyRelu", *x, *result, alpha=0.25),
        lambda: g.contrib("QLinearSigmoid", *x, *_grid(g, 1 / 128)),
        lambda: g.contrib(
            "QLinearSoftmax", *x, *_grid(g, 1 / 256), axis=axis, opset=g.pick(11, 13)
        ),
        lambda: g.contrib("QLinearConcat", *result, *x, *_operand(g, shape), axis=axis),
        lambda: g.contrib("QLinearWhere", g.input(shape, "bool"), *x, *_operand(g, shape), *result),
    )()


@operator(BYTES)
def integer_windows(g: Builder) -> list[Tensor]:
    kind = g.pick("QLinearAveragePool", "QLinearGlobalAveragePool", "QLinearConv", "NhwcMaxPool")
    sizes, channels = tuple(g.between(3, 5) for _ in range(g.between(1, 3))), g.pick(1, 3, 17)
    last = int(kind == "NhwcMaxPool" or g.chance())
    x = _operand(g, [1, *sizes, channels] if last else [1, channels, *sizes])
    attributes, result = window(g, sizes), _grid(g, STEP * OFF_TIES)
    if kind == "NhwcMaxPool":
        return g.contrib(kind, x[0], **attributes)
    if kind == "QLinearGlobalAveragePool":
        return g.contrib(kind, *x, *result, channels_last=last)
    if kind == "QLinearAveragePool":
        attributes["count_include_pad"] = g.between(0, 1)
        return g.contrib(kind, *x, *result, channels_last=last, **attributes)
    group, filters = g.pick((1, 4), (channels, channels))
    weights = _weights(g, [filters, channels // group, *attributes["kernel_shape"]], filters)
    operands = *x, *weights, *result, g.maybe(g.values([filters], "int32", -99, 99))
    return g.contrib(kind, *operands, channels_last=last, group=group, **attributes)


@operator(BYTES)
def integer_products(g: Builder) -> list[Tensor]:
    rows, inner, columns = matrix_sizes(g)
    x, scale, zero = _operand(g, [rows, inner])
    weights, factors, zeros = _weights(g, [inner, columns], columns)
    bias, kind = g.maybe(g.values([columns], "float32")), g.between(0, 2)
    if kind == 0:
        operands = x, weights, scale, factors, g.maybe(zero), g.maybe(zeros), bias
        return g.contrib("MatMulIntegerToFloat", *operands, to=["float32"])
    if kind == 1:
        operands = g.input([rows, inner], "float32"), weights, factors, g.maybe(zeros), bias
        return g.contrib("DynamicQuantizeMatMul", *operands, to=["float32"])
    result, flip = g.pick((), _grid(g, STEP * OFF_TIES)), g.between(0, 1)
    operands = x, scale, zero, weights.T if flip else weights, factors, zeros
    bias = g.maybe(g.values([columns], "int32", -99, 99))
    dtype = g.dtype if result else "float32"
    return g.contrib("QGemm", *operands, bias, *result, transB=flip, to=[dtype])


@operator([*BYTES, "int16", "uint16"])
def conversions(g: Builder) -> list[Tensor]:
    x = g.input(g.sizes(2, 3), "float32")
    sizes, dtype = g.pick([], x.shape[1:2]), g.usually(g.dtype, INT4, UINT4)
    grid = g.positive(sizes, "float32") / np.float32(8), g.values(sizes, dtype)
    [y] = g.contrib("QuantizeLinear", x, *grid, axis=1, to=[dtype])
    return g.contrib("DequantizeLinear", y, *grid, axis=1, to=["float32"])


@operator(HALVES)
def low_bit_product(g: Builder) -> list[Tensor]:
    bits, block, columns = g.pick(2, 4, 4, 8), g.pick(16, 32, 64, 128), g.pick(1, 3, 8, 17)
    blocks = g.between(1, 2)
    inner = block * blocks - g.usually(0, 8)
    packed = g.values([columns, -(-blocks * bits // 8)], "uint8", 0, 255)
    return g.contrib(
        "MatMulNBits",
        g.input([g.pick(1, 2, 9), inner]),
        g.values([columns, blocks, block * bits // 8], "uint8", 0, 255),
        g.positive([columns, blocks]) / g.dtype.type(2**bits),
        g.positive([columns, blocks]) if bits == 4 and g.rarely() else g.maybe(packed),
        None,
        g.maybe(g.values([columns])),
        K=inner,
        N=columns,
        bits=bits,
        block_size=block,
        accuracy_level=g.pick(0, 1, 4, 4),
    )


@operator()
def low_bit_tables(g: Builder) -> list[Tensor]:
    rows, block = g.between(2, 5), g.pick(16, 32)
    if g.chance():
        weights = g.values([rows * block], "uint8", 0, 255), g.positive([rows * 2])
        sizes = {"K": 2 * block, "N": rows, "block_size": block, "quant_type": g.between(0, 1)}
        return g.contrib("MatMulBnb4", g.input([g.between(1, 3), 2 * block]), *weights, **sizes)
    dtype, indices = g.pick(INT4, UINT4), g.input(g.sizes(1, 2), g.pick("int32", "int64"), -2, 1)
    table, scales = g.values([rows, 2 * block], dtype, -7, 7), g.positive([rows, 2])
    operands = table, indices, scales, g.maybe(g.values([rows, 2], dtype))
    return g.contrib("GatherBlockQuantized", *operands, block_size=block, quantize_axis=1)


@operator(["uint8"])
def integer_attention(g: Builder) -> list[Tensor]:
    batch, length, heads = g.between(1, 2), g.between(1, 4), g.between(1, 2)
    hidden = 4 * heads
    x, scale, zero = _operand(g, [batch, length, hidden])
    weights, factors, zeros = _weights(g, [hidden, 3 * hidden], 3 * hidden)
    mask, past = g.pick(
        (None, None),
        (g.values([batch], "int32", 1, length), None),
        (None, g.values([2, batch, heads, 2, 4], "float32")),
    )
    return g.contrib(
        *("QAttention", x, weights, g.values([3 * hidden], "float32"), scale, factors),
        *(mask, zero, zeros, past),
        num_heads=heads,
        unidirectional=g.between(0, 1),
        to=["float32"] * (1 if past is None else 2),
    )


@operator(BYTES)
def integer_embedding(g: Builder) -> list[Tensor]:
    shape, hidden = [g.between(1, 2), g.between(1, 4)], g.pick(4, 9)
    tables = [g.values(sizes, None, -20, 20) for sizes in [[5, hidden]] * 3 + [[hidden]] * 2]
    scales, zeros = zip(*(_grid(g) for _ in tables), strict=True)
    ids = [g.input(shape, "int32", 0, 4) for _ in range(2)]
    operands = *ids, *tables, g.maybe(np.ones(shape, "int32")), *scales, *zeros
    return g.contrib("QEmbedLayerNormalization", *operands, epsilon=0.01, to=["float32", "int32"])
