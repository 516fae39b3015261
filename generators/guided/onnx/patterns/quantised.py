"""Operators between quantisation and its inverse.

A fused kernel may round a tie the other way. So operands have powers of two as scales, and results
31/32 of one: a quotient is then a multiple of 1/31, and far from a tie. Weights are small, since
the documented saturation of 16-bit sums on AVX2 is no bug.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from .assembly import Tensor
from .builder import Builder, Shape
from .convolutions import window
from .motif import HALVES, SINGLE, Motif, motif
from .products import matrix_sizes
from .transposes import moved

__all__ = []  # internal

STEP, OFF_TIES = 1 / 8, 31 / 32
INT4, UINT4 = map(helper.tensor_dtype_to_np_dtype, (TensorProto.INT4, TensorProto.UINT4))


@dataclass(frozen=True)
class Grid:
    scale: np.ndarray
    zero: np.ndarray

    def rounded(self, g: Builder, x: Tensor) -> Tensor:
        return self.read(g, g.QuantizeLinear(x, self.scale, self.zero))

    def read(self, g: Builder, x: Any) -> Tensor:
        return g.DequantizeLinear(x, self.scale, self.zero if self.zero or g.chance(0.8) else None)


def _integers(g: Builder) -> str:
    return g.pick("uint8", "int8", *(["uint16", "int16"] if g.opset >= 21 and g.rarely() else []))


def _grid(g: Builder, dtype: str, scale: float = STEP) -> Grid:
    zero = g.pick(0, 3, 128, 120) if dtype.startswith("u") else g.pick(0, 0, -3, 5, -128)
    return Grid(np.array(scale, "float32"), np.array(zero, dtype))


def _operand(g: Builder, shape: Shape, grid: Grid, most: int = 12) -> Tensor:
    steps = g.values(shape, "int32", -most, most)
    if g.chance():
        return grid.rounded(g, g.given(steps * STEP, "float32"))
    lowest = np.iinfo(grid.zero.dtype).min
    return grid.read(g, g.given(np.maximum(steps + int(grid.zero), lowest), grid.zero.dtype))


def _result(g: Builder, x: Tensor, dtype: str, scale: float) -> Tensor:
    grid = _grid(g, g.usually(dtype, "uint8", "int8"), scale * OFF_TIES)
    if g.chance(0.3):
        x = g.Relu(x) if g.chance() else g.Clip(x, min=g.pick(0, -1, -99), max=g.pick(6, 1, 99))
    return grid.rounded(g, x) if g.chance(0.7) else g.QuantizeLinear(x, grid.scale, grid.zero)


def _weights(g: Builder, shape: Shape, axis: int) -> tuple[Tensor, np.ndarray]:
    dtype = g.pick("int8", "int8", "uint8")
    sizes = [shape[axis]] if g.opset >= 13 and g.chance(0.4) else []
    scale = np.asarray(STEP * 2.0 ** g.random.integers(0, 2, sizes), "float32")
    zero = np.full(sizes, g.usually(0, 2) if dtype == "int8" else 4, dtype)
    per_axis = {"axis": g.axis(axis, len(shape))} if sizes else {}
    return g.DequantizeLinear(g.values(shape, dtype, -7, 7), scale, zero, **per_axis), scale


def _bias(g: Builder, size: int, scale: np.ndarray) -> Any:
    whole, scale = g.values([size], "int32", -40, 40), scale * np.float32(STEP * g.usually(1, 2))
    if g.rarely():
        return (whole * scale).astype("float32")
    return g.DequantizeLinear(whole, scale, **({"axis": 0} if scale.ndim else {}))


@motif(SINGLE)
def quantised_convolution(g: Builder) -> Tensor:
    dtype, channels = _integers(g), g.pick(1, 3, 4, 16)
    group, filters = g.pick((1, g.pick(2, 5, 16)), (1, 4), (channels, channels))
    shape = [g.pick(1, 2), channels, *(g.between(3, 5) for _ in range(g.usually(2, 1, 3)))]
    x = _operand(g, shape, _grid(g, dtype))
    attributes = window(g, x.shape[2:], may_dilate=True)
    weights, scale = _weights(g, [filters, channels // group, *attributes["kernel_shape"]], 0)
    bias = _bias(g, filters, scale) if g.chance() else None
    y = _result(g, g.Conv(x, weights, bias, group=group, **attributes), dtype, STEP)
    if y.is_float and g.chance(0.3):
        return g.MaxPool(y, **window(g, y.shape[2:]))
    return y


@motif(SINGLE)
def quantised_product(g: Builder) -> Tensor:
    (rows, inner, columns), dtype, is_gemm = matrix_sizes(g), _integers(g), g.chance()
    # If only the weights are fused, the kernel rounds these anew, which keeps -1, 0 and 1 exact.
    x = _operand(g, [*([] if is_gemm else g.pick([], [2])), rows, inner], _grid(g, dtype), most=1)
    flip = int(is_gemm and g.chance())
    axis = g.usually(1 - flip, flip)
    weights, scale = _weights(g, [inner, columns][:: 1 - 2 * flip], axis)
    if is_gemm:
        bias = _bias(g, columns, scale) if axis != flip and g.chance() else None
        factors = {"alpha": g.usually(None, 2.0), "beta": g.usually(None, 2.0)}
        y = g.Gemm(x, weights, bias, transB=flip, **factors)
    else:
        y = g.MatMul(x, weights)
    return _result(g, y, dtype, STEP) if g.chance(0.7) else y


@motif(SINGLE)
def quantised_arithmetic(g: Builder) -> Tensor:
    dtype, shape = _integers(g), g.pick(g.sizes(), [2, 19])
    kind = g.pick("Add", "Mul", "Concat", "Where")
    other = shape if kind == "Concat" else g.pick(shape, g.broadcast(shape))
    grids = _grid(g, dtype), _grid(g, g.usually(dtype, "uint8"), STEP * g.pick(1, 2))
    x, y = _operand(g, shape, grids[0]), _operand(g, other, grids[1])
    if kind == "Where":
        z = g.Where(g.input(shape, "bool"), x, g.pick(y, y, np.float32(g.pick(0, 1, -2))))
    else:
        z = g.apply(kind, x, y, **({"axis": g.pick(0, -1)} if kind == "Concat" else {}))
    return _result(g, z, dtype, STEP)


@motif(SINGLE)
def quantised_unary(g: Builder) -> Tensor:
    dtype = _integers(g)
    x = _operand(g, [g.pick(1, 2), g.pick(2, 3, 17), 4, g.pick(3, 4)], _grid(g, dtype))
    y, scale = g.pick(
        lambda: (g.LeakyRelu(x, alpha=g.pick(0.25, 0.5)), STEP),
        lambda: (g.Sigmoid(x), 1 / 128),
        lambda: (g.GlobalAveragePool(x), STEP),
        lambda: (g.AveragePool(x, **window(g, x.shape[2:]), count_include_pad=g.maybe(1)), STEP),
    )()
    return _result(g, y, dtype, scale)


@partial(Motif, dtypes=SINGLE, since=13, is_exact=True)
def quantised_softmax(g: Builder) -> Tensor:
    """The fused kernel takes powers from a table, so it may be a step off."""
    dtype, axis = g.pick("uint8", "int8"), g.pick(-1, 0, 1)
    x, grid = g.input(g.sizes(2, 3), dtype, 0, 24), _grid(g, dtype)
    scale, zero = np.float32(1 / g.usually(256, 100)), np.array(np.iinfo(dtype).min, dtype)
    y = g.QuantizeLinear(g.Softmax(grid.read(g, x), axis=axis), scale, zero)
    powers = np.exp(x.value * STEP)
    steps = np.rint(powers / powers.sum(axis, keepdims=True) / scale)
    g.expected[y.name] = (np.minimum(steps, 255) + zero).astype(dtype)
    g.tolerances[y.name] = np.ones(x.shape)
    return y


@motif(SINGLE, since=12)
def quantised_movement(g: Builder) -> Tensor:
    dtype = _integers(g)
    grid = _grid(g, dtype, STEP * g.usually(1, -1))
    x = _operand(g, g.sizes(3, 4), grid)
    for _ in range(g.between(1, 2)):
        x = g.pick(
            lambda x: moved(g, x),
            lambda x: moved(g, x),
            lambda x: g.Transpose(x, perm=g.random.permutation(x.rank).tolist() or None),
            lambda x: g.MaxPool(x, **window(g, x.shape[2:])) if x.rank in (3, 4) else g.Relu(x),
            lambda x: g.apply(g.pick("ReduceMax", "ReduceMin"), x, axes=[-1]),
            lambda x: grid.rounded(g, x),
        )(x)
    if x.rank and g.chance(0.15):
        return g.ArgMax(x, axis=-1)
    return grid.rounded(g, x) if g.chance(0.8) else x


@motif(SINGLE, since=13)
def transposed_quantisation(g: Builder) -> Tensor:
    shape = g.sizes(2, 4)
    order, axis = g.random.permutation(len(shape)), g.between(0, len(shape) - 1)
    x = g.Transpose(g.input(shape), perm=order.tolist())
    scale = np.asarray(OFF_TIES / 2.0 ** g.random.integers(2, 5, x.shape[axis]), "float32")
    zero, spelled = g.values(scale.shape, _integers(g), -4, 4), g.axis(axis, x.rank)
    y = g.QuantizeLinear(x, scale, zero, axis=spelled)
    y = g.DequantizeLinear(y, scale, zero, axis=spelled) if g.chance(0.7) else y
    return g.Transpose(y, perm=np.argsort(order).tolist())


@motif(SINGLE)
def integer_product(g: Builder) -> Tensor:
    rows, inner, columns = matrix_sizes(g)
    shape, dtype = [*g.pick([], [2]), rows + 1, inner], g.pick("int8", "uint8")
    if g.chance():
        # With 255 steps from the least to the greatest, each value lies on one.
        values = g.values(shape, "int32", -100, 155)
        values.flat[:2] = -100, 155
        x, scale, zero = g.several("DynamicQuantizeLinear", 3, g.given(values / 32, "float32"))
    else:
        x, zero = g.input(shape, "uint8", 0, 30), g.maybe(np.uint8(7))
        scale = g.given(g.positive(g.usually([], [rows + 1, 1], [columns])))
    sizes = g.pick([], [1], [columns])
    weights = g.values([inner, columns], dtype, -7, 7)
    y = g.MatMulInteger(x, weights, zero, g.maybe(g.values(sizes, dtype)))
    factor = g.positive(g.usually(sizes, [rows + 1, 1], [1, 1, 1, 1]))
    y = g.Mul(g.cast(y, "float32"), g.Mul(scale, factor))
    return g.Add(y, g.values(g.usually([columns], g.broadcast(y.shape)))) if g.chance() else y


@motif(HALVES, since=21)
def blockwise_product(g: Builder) -> Tensor:
    block, columns = g.pick(16, 32), g.pick(1, 3, 8)
    inner, dtype = block * g.between(1, 2) + g.usually(0, 8), g.pick(INT4, UINT4, "int8", "uint8")
    # The fused kernel rounds each block of these to 127 steps, which leaves them as they are.
    values = g.values([g.pick(1, 2, 5), inner], "int32", -127, 127)
    values[:, ::8] = 127
    blocks = [-(-inner // block), columns]
    weights = g.DequantizeLinear(
        g.values([inner, columns], dtype, -7, 7),
        np.asarray(2.0 ** g.random.integers(-4, -1, blocks), g.dtype),
        g.maybe(g.values(blocks, dtype, -3, 3)),
        axis=0,
        block_size=block,
    )
    y = g.MatMul(g.given(values / 64, g.dtype), weights)
    return g.Add(y, g.values(g.usually([columns], g.broadcast(y.shape)))) if g.chance() else y
