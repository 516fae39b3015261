"""Rules for ONNX's elementwise operators and reductions."""

import math
from collections.abc import Callable
from functools import partial, reduce

from ...graph.builder import Value
from ...graph.tensors import FLOATS, float_limits
from .call import Call, Rule, dtype_name

_SAME_NAME = (
    *("Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Equal"),
    *("Erf", "Exp", "Floor", "Greater", "IsNaN", "Less", "Log", "MatMul", "Round", "Sigmoid"),
    *("Sign", "Sin", "Sinh", "Sqrt", "Tan", "Tanh", "Where"),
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
    "Softplus": "nn.softplus",
    "Sub": "subtract",
}


def _renamed(op: str, call: Call) -> Value:
    return call.apply(op, *call.operands)


def _chained(op: str, call: Call) -> Value:
    return reduce(partial(call.apply, op), call.operands)


def _mod(call: Call) -> Value:
    left, right = call.operands
    if not call.attrs.get("fmod") or left.dtype.startswith("uint"):
        return call.apply("floor_mod", left, right)
    remainder = call.apply("floor_mod", call.apply("abs", left), call.apply("abs", right))
    return call.apply("multiply", remainder, call.apply("sign", left))


def _power(call: Call) -> Value:
    return call.apply("power", call.data, call.cast(call.operand(1), call.data.dtype))


def _is_infinite(call: Call) -> Value:
    call.require("detect_negative", 1)
    call.require("detect_positive", 1)
    return call.apply("isinf", call.data)


def _clip(call: Call) -> Value:
    if not call.attrs and call.has(1) != call.has(2):
        op, position = ("maximum", 1) if call.has(1) else ("minimum", 2)
        return call.apply(op, call.data, call.reshape(call.operand(position), ()))
    if not call.attrs and not call.has(1):
        return call.data
    largest = float(float_limits(call.data.dtype).max) if call.data.dtype in FLOATS else None
    low, high = call.number("min", 1, largest and -largest), call.number("max", 2, largest)
    return call.apply("clip", call.data, min=min(low, high), max=high)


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
    magnitude = call.apply("add", call.apply("abs", call.data), call.scalar(1))
    return call.apply("divide", call.data, magnitude)


def _prelu(call: Call) -> Value:
    data, slope = call.operands
    varying = [axis for axis in range(-slope.rank, 0) if slope.shape[axis] > 1]
    if len(varying) == 1:
        slope = call.reshape(slope, [slope.type.size])
        return call.apply("nn.prelu", data, slope, axis=data.rank + varying[0])
    slopes = call.apply("broadcast_to", slope, shape=data.shape)
    flat = [call.reshape(value, [data.type.size]) for value in (data, slopes)]
    return call.reshape(call.apply("nn.prelu", *flat, axis=0), data.shape)


def _softmax(op: str, call: Call) -> Value:
    data = call.data
    if call.opset >= 13:
        return call.apply(op, data, axis=call.attrs.get("axis", -1))
    # Earlier opsets normalise over the axis and all after it.
    axis = call.attrs.get("axis", 1)
    rows = call.reshape(data, [*data.shape[:axis], math.prod(data.shape[axis:])])
    return call.reshape(call.apply(op, rows, axis=-1), data.shape)


def _reduction(op: str, *, before: str | None = None, after: str | None = None) -> Rule:
    def convert(call: Call) -> Value:
        axes = call.setting("axes", 1) or None
        value = call.apply(before, call.data) if before else call.data
        if axes or not call.attrs.get("noop_with_empty_axes"):
            value = call.apply(op, value, axis=axes, keepdims=bool(call.attrs.get("keepdims", 1)))
        return call.apply(after, value) if after else value

    return convert


def _position(op: str, call: Call) -> Value:
    call.require("select_last_index", 0)
    keepdims = bool(call.attrs.get("keepdims", 1))
    index = call.apply(op, call.data, axis=call.attrs.get("axis", 0), keepdims=keepdims)
    return call.cast(index, "int64")


def _cumsum(call: Call) -> Value:
    axis, exclusive = call.number("axis", 1), bool(call.attrs.get("exclusive"))
    flip: Callable[[Value], Value] = (
        partial(call.apply, "flip", axis=axis) if call.attrs.get("reverse") else lambda value: value
    )
    return flip(call.apply("cumsum", flip(call.data), axis=axis, exclusive=exclusive))


RULES: dict[str, Rule] = {
    **{name: partial(_renamed, op) for name, op in _RENAMED.items()},
    **{f"Reduce{op}": _reduction(op.lower()) for op in ("Max", "Mean", "Min", "Prod", "Sum")},
    "ArgMax": partial(_position, "argmax"),
    "ArgMin": partial(_position, "argmin"),
    "Cast": lambda call: call.apply("astype", call.data, dtype=dtype_name(call.attrs["to"])),
    "CastLike": lambda call: call.cast(call.data, call.operand(1).dtype),
    "Clip": _clip,
    "CumSum": _cumsum,
    "Elu": partial(_elu, alpha=1.0),
    "Gelu": _gelu,
    "HardSigmoid": partial(_hard_sigmoid, alpha=0.2),
    "HardSwish": lambda call: call.apply("multiply", call.data, _hard_sigmoid(call, 1 / 6)),
    "IsInf": _is_infinite,
    "LeakyRelu": lambda call: call.apply(
        "nn.leakyrelu", call.data, alpha=call.attrs.get("alpha", 0.01)
    ),
    "LogSoftmax": partial(_softmax, "nn.log_softmax"),
    "Max": partial(_chained, "maximum"),
    "Mean": lambda call: call.apply(
        "divide", _chained("add", call), call.scalar(len(call.operands))
    ),
    "Min": partial(_chained, "minimum"),
    "Mod": _mod,
    "Pow": _power,
    "PRelu": _prelu,
    "Reciprocal": lambda call: call.apply("divide", call.scalar(1), call.data),
    "ReduceL1": _reduction("sum", before="abs"),
    "ReduceL2": _reduction("sum", before="square", after="sqrt"),
    "ReduceLogSum": _reduction("sum", after="log"),
    "ReduceSumSquare": _reduction("sum", before="square"),
    "Selu": _selu,
    "Softmax": partial(_softmax, "nn.softmax"),
    "Softsign": _softsign,
    "Sum": partial(_chained, "add"),
}
