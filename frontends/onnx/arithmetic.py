"""Rules for ONNX's elementwise operators."""

import math
from functools import partial, reduce

import numpy as np

from ...graph.builder import Value
from ...graph.tensors import FLOATS, UNSIGNED
from .call import Call, Rule, dtype_name

_SAME_NAME = (
    *("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Exp", "Floor"),
    *("Greater", "IsNaN", "Less", "Log", "MatMul", "Round", "Sigmoid", "Sin", "Sinh", "Sqrt"),
    *("Tan", "Tanh", "Where"),
)
_RENAMED = {
    **{name: name.lower() for name in _SAME_NAME},
    **{name: f"logical_{name.lower()}" for name in ("And", "Not", "Or", "Xor")},
    **{f"Bitwise{name}": f"bitwise_{name.lower()}" for name in ("And", "Not", "Or", "Xor")},
    "Add": "add",
    "GreaterOrEqual": "greater_equal",
    "LessOrEqual": "less_equal",
    "Mul": "multiply",
    "Div": "divide",
    "Neg": "negative",
    "Relu": "nn.relu",
    "Sub": "subtract",
}
# Operators hold their attributes as floats, in which larger integers are not exact.
LARGEST_EXACT_ATTRIBUTE = 2**24


def _renamed(op: str, call: Call) -> Value:
    return call.apply(op, *call.operands)


def _chained(op: str, call: Call) -> Value:
    return reduce(partial(call.apply, op), call.operands)


def magnitude(call: Call, data: Value) -> Value:
    return data if data.dtype in UNSIGNED else call.apply("abs", data)


def _sign(call: Call) -> Value:
    if call.data.dtype in UNSIGNED:
        return call.apply("minimum", call.data, 1)
    return call.apply("sign", call.data)


def _erf(call: Call) -> Value:
    data = call.data if call.data.dtype in FLOATS else call.cast(call.data, "float64")
    return call.cast(call.apply("erf", data), call.data.dtype)


def _mod(call: Call) -> Value:
    (left, right), truncates = call.operands, call.require("fmod", 0, 1)
    result = call.apply("mod" if truncates else "floor_mod", left, right)
    divisor = call.fixed(1)
    if left.dtype not in FLOATS or (divisor is not None and np.isfinite(divisor).all()):
        return result
    # ONNX defines the remainder by an infinity, and the table does not.
    kept = left
    if not truncates:
        signs = call.apply("multiply", call.apply("sign", left), call.apply("sign", right))
        kept = call.apply("where", call.apply("less", signs, 0), right, left)
    is_kept = call.apply("logical_and", call.apply("isinf", right), call.apply("isfinite", left))
    return call.apply("where", is_kept, kept, result)


def _power(call: Call) -> Value:
    (base, exponent), dtype = call.operands, call.data.dtype
    if dtype in FLOATS and exponent.dtype == dtype:
        return call.apply("power", base, exponent)
    fixed = call.fixed(1)
    if dtype in FLOATS and fixed is not None and (fixed.astype(dtype) == fixed).all():
        return call.apply("power", base, call.cast(exponent, dtype))
    result = call.apply("power", call.cast(base, "float64"), call.cast(exponent, "float64"))
    if dtype not in FLOATS and exponent.dtype not in FLOATS:
        # The result is whole, or at most a half. This keeps it clear of where truncation steps.
        nudge = call.apply("multiply", call.apply("sign", result), 0.25)
        result = call.apply("add", result, nudge)
    return call.cast(result, dtype)


def _shift(call: Call) -> Value:
    data, amount = call.operands
    bits = np.iinfo(data.dtype).bits
    inside = call.apply("bitwise_and", amount, bits - 1)
    if call.require("direction", "LEFT", "RIGHT") == "LEFT":
        # Bits may move past the sign, which only an unsigned shift defines.
        unsigned = (call.cast(each, f"uint{bits}") for each in (data, inside))
        shifted = call.cast(call.apply("left_shift", *unsigned), data.dtype)
        beyond = call.scalar(0)
    else:
        shifted = call.apply("right_shift", data, inside)
        is_signed = data.dtype not in UNSIGNED
        beyond = call.apply("right_shift", data, bits - 1) if is_signed else call.scalar(0)
    return call.apply("where", call.apply("equal", inside, amount), shifted, beyond)


def _is_infinite(call: Call) -> Value:
    negative, positive = (call.attrs.get(f"detect_{side}", 1) for side in ("negative", "positive"))
    if negative and positive:
        return call.apply("isinf", call.data)
    if negative or positive:
        return call.apply("equal", call.data, math.inf if positive else -math.inf)
    return call.apply("zeros_like", call.data, dtype="bool")


def _clip(call: Call) -> Value:
    data = call.data
    if call.opset < 11:
        largest = math.inf if data.dtype == "float16" else float(np.finfo("float32").max)
        low, high = call.attrs.get("min", -largest), call.attrs.get("max", largest)
        return call.apply("clip", data, min=min(low, high), max=high)
    fixed = [call.fixed(position) for position in (1, 2) if call.has(position)]
    limit = math.inf if data.dtype in FLOATS else LARGEST_EXACT_ATTRIBUTE
    ends = [end.item() for end in fixed if end is not None and abs(end.item()) <= limit]
    if len(ends) == 2:
        return call.apply("clip", data, min=min(ends), max=ends[1])
    for position, op in ((1, "maximum"), (2, "minimum")):
        if call.has(position):
            data = call.apply(op, data, call.reshape(call.operand(position), ()))
    return data


def _softplus(call: Call) -> Value:
    # Past the threshold the table's result is the operand, which at 20 is right only in float32.
    attrs = {"threshold": 40.0} if call.data.dtype == "float64" else {}
    return call.apply("nn.softplus", call.data, **attrs)


def _hard_sigmoid(call: Call, alpha: float) -> Value:
    scaled = call.apply("multiply", call.data, call.scalar(call.attrs.get("alpha", alpha)))
    shifted = call.apply("add", scaled, call.scalar(call.attrs.get("beta", 0.5)))
    return call.apply("clip", shifted, min=0.0, max=1.0)


def _elu(call: Call, alpha: float) -> Value:
    below = call.apply("exp", call.apply("minimum", call.data, call.scalar(0)))
    below = call.apply("subtract", below, call.scalar(1))
    below = call.apply("multiply", below, call.scalar(call.attrs.get("alpha", alpha)))
    return call.apply("add", call.apply("nn.relu", call.data), below)


def _selu(call: Call) -> Value:
    gamma = call.scalar(call.attrs.get("gamma", 1.0507009873554805))
    return call.apply("multiply", _elu(call, 1.6732632423543772), gamma)


def _gelu(call: Call) -> Value:
    exact = call.require("approximate", "none", "tanh") == "none"
    return call.apply("nn.gelu" if exact else "nn.gelu_tanh", call.data)


def _softsign(call: Call) -> Value:
    return call.apply("divide", call.data, call.apply("add", call.apply("abs", call.data), 1))


def _prelu(call: Call) -> Value:
    data, slope = call.operands
    if data.dtype not in FLOATS:
        scaled = call.apply("multiply", call.apply("minimum", data, 0), slope)
        return call.apply("add", call.apply("maximum", data, 0), scaled)
    if slope.type.size == 1 and data.rank:
        return call.apply("nn.prelu", data, call.reshape(slope, [1]), axis=data.rank - 1)
    varying = [axis for axis in range(-slope.rank, 0) if slope.shape[axis] > 1]
    if len(varying) == 1:
        slope = call.reshape(slope, [slope.type.size])
        return call.apply("nn.prelu", data, slope, axis=data.rank + varying[0])
    slopes = call.apply("broadcast_to", slope, shape=data.shape)
    flat = [call.reshape(value, [data.type.size]) for value in (data, slopes)]
    return call.reshape(call.apply("nn.prelu", *flat, axis=0), data.shape)


RULES: dict[str, Rule] = {
    **{name: partial(_renamed, op) for name, op in _RENAMED.items()},
    "Abs": lambda call: magnitude(call, call.data),
    "BitShift": _shift,
    "Cast": lambda call: call.apply("astype", call.data, dtype=dtype_name(call.attrs["to"])),
    "CastLike": lambda call: call.cast(call.data, call.operand(1).dtype),
    "Clip": _clip,
    "Elu": partial(_elu, alpha=1.0),
    "Equal": lambda call: call.apply(
        "equal", *(call.carried("equal", each, "uint8") for each in call.operands)
    ),
    "Erf": _erf,
    "Expm1": lambda call: call.apply("subtract", call.apply("exp", call.data), 1),
    "Gelu": _gelu,
    "HardSigmoid": partial(_hard_sigmoid, alpha=0.2),
    "HardSwish": lambda call: call.apply("multiply", call.data, _hard_sigmoid(call, 1 / 6)),
    "IsInf": _is_infinite,
    "LeakyRelu": lambda call: call.apply(
        "nn.leakyrelu", call.data, alpha=call.attrs.get("alpha", 0.01)
    ),
    "Log1p": lambda call: call.apply("log", call.apply("add", call.data, 1)),
    "Max": partial(_chained, "maximum"),
    "Mean": lambda call: call.apply(
        "divide", _chained("add", call), call.scalar(len(call.operands))
    ),
    "Min": partial(_chained, "minimum"),
    "Mod": _mod,
    "Pow": _power,
    "PRelu": _prelu,
    "Reciprocal": lambda call: call.apply("divide", call.scalar(1), call.data),
    "Selu": _selu,
    "Sign": _sign,
    "Softplus": _softplus,
    "Softsign": _softsign,
    "Sum": partial(_chained, "add"),
}
