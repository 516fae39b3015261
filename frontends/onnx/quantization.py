"""Rules for ONNX's operators on scaled integers."""

import numpy as np

from ...graph.builder import Value
from ...graph.operators.quantization import QUANTIZED
from .call import Call, Rule, dtype_name
from .layers import convolve

__all__ = []  # internal


def _along(call: Call, parameter: Value, axis: int, rank: int) -> Value:
    """Shapes a vector to broadcast along one axis."""
    if parameter.type.size == 1:
        return call.reshape(parameter, ())
    if parameter.rank > 1:
        return parameter
    return call.reshape(parameter, parameter.shape + (1,) * (rank - 1 - range(rank)[axis]))


def _parameter(call: Call, position: int) -> Value:
    """A scale or a zero point for the whole tensor, an axis, or blocks along an axis."""
    parameter, axis = call.operand(position), call.attrs.get("axis", 1)
    if not (block := call.attrs.get("block_size")) or parameter.type.size == 1:
        return _along(call, parameter, axis, call.data.rank)
    repeated, end = call.apply("repeat", parameter, repeats=block, axis=axis), call.data.shape[axis]
    return call.apply("strided_slice", repeated, axes=[axis], begin=[0], end=[end])


def _by_table(call: Call, op: str, dtype: str) -> Value | None:
    """The table's operator takes only a float32 scale and an int8 zero point, and no blocks."""
    data, scale = call.data, call.operand(1)
    real, whole = (data.dtype, dtype) if op == "quantize" else (dtype, data.dtype)
    if {real, scale.dtype} != {"float32"} or whole not in QUANTIZED or not data.rank:
        return None
    if call.attrs.get("block_size") or call.attrs.get("precision"):
        return None
    zero = call.operand(2) if call.has(2) else call.builder.constant(0, "int8")
    if zero.dtype != "int8":
        fixed = call.fixed(2)
        if fixed is None or (fixed.astype("int8") != fixed).any():
            return None
        zero = call.builder.constant(fixed, "int8")
    parameters = [call.reshape(x, ()) if x.type.size == 1 else x for x in (scale, zero)]
    axis = call.axis(1) if parameters[0].rank else -1
    return call.apply(op, data, *parameters, axis=axis, out_dtype=dtype)


def _saturated(call: Call, scaled: Value, zero: Value | None, dtype: str) -> Value:
    whole, limits = call.cast(call.apply("round", scaled), "float32"), np.iinfo(dtype)
    if zero:
        whole = call.apply("add", whole, call.cast(zero, "float32"))
    return call.cast(call.apply("clip", whole, min=limits.min, max=limits.max), dtype)


def _chosen_type(call: Call, name: str, default: str) -> str:
    return dtype_name(call.attrs[name]) if call.attrs.get(name) else default


def _quantize(call: Call) -> Value:
    dtype = call.operand(2).dtype if call.has(2) else _chosen_type(call, "output_dtype", "uint8")
    if result := _by_table(call, "quantize", dtype):
        return result
    precision = _chosen_type(call, "precision", call.operand(1).dtype.replace("int32", "float64"))
    operands = (call.cast(each, precision) for each in (call.data, _parameter(call, 1)))
    zero = _parameter(call, 2) if call.has(2) else None
    return _saturated(call, call.apply("divide", *operands), zero, dtype)


def _dequantize(call: Call) -> Value:
    dtype = _chosen_type(call, "output_dtype", call.operand(1).dtype)
    if result := _by_table(call, "dequantize", dtype):
        return result
    centred = call.cast(call.data, "int32")
    if call.has(2):
        centred = call.apply("subtract", centred, call.cast(_parameter(call, 2), "int32"))
    # A whole number of 16 bits may overflow a float16 before it is scaled.
    wide = "float64" if dtype == "float64" else "float32"
    factors = (call.cast(each, wide) for each in (centred, _parameter(call, 1)))
    return call.cast(call.apply("multiply", *factors), dtype)


def _centred(call: Call, position: int, zero: int, axis: int) -> Value:
    whole = call.cast(call.operand(position), "int32")
    if not call.has(zero):
        return whole
    offset = _along(call, call.cast(call.operand(zero), "int32"), axis, whole.rank)
    return call.apply("subtract", whole, offset)


def _requantized(call: Call, sums: Value, left_axis: int, right_axis: int) -> Value:
    left, right, result = (call.cast(call.operand(at), "float32") for at in (1, 4, 6))
    scales = _along(call, left, left_axis, sums.rank), _along(call, right, right_axis, sums.rank)
    factor = call.apply("divide", call.apply("multiply", *scales), result)
    scaled = call.apply("multiply", call.cast(sums, "float32"), factor)
    return _saturated(call, scaled, call.operand(7), call.operand(7).dtype)


def _linear_product(call: Call) -> Value:
    sums = call.apply("matmul", _centred(call, 0, 2, -2), _centred(call, 3, 5, -1))
    return _requantized(call, sums, -2, -1)


def _linear_convolution(call: Call) -> Value:
    sums = convolve(call, _centred(call, 0, 2, 1), _centred(call, 3, 5, 0))
    if call.has(8):
        sums = call.apply("nn.bias_add", sums, call.operand(8), axis=1)
    return _requantized(call, sums, 1, 1)


RULES: dict[str, Rule] = {
    "ConvInteger": lambda call: convolve(call, _centred(call, 0, 2, 1), _centred(call, 1, 3, 0)),
    "DequantizeLinear": _dequantize,
    "MatMulInteger": lambda call: call.apply(
        "matmul", _centred(call, 0, 2, -2), _centred(call, 1, 3, -1)
    ),
    "QLinearConv": _linear_convolution,
    "QLinearMatMul": _linear_product,
    "QuantizeLinear": _quantize,
}
