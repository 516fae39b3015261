"""Rules for activation functions."""

import math
from functools import partial

import numpy as np

from ....graph.bounded import Bounded
from ....graph.operators.activations import along as known_along
from ....graph.tensors import FLOATS, SIGNED
from .elementwise import clip, clip_between, extreme, is_negative, reciprocal, unchanged
from .shapes import along, filled, reduce, transpose, transpose_back
from .site import Rule, Site
from .steps import Value
from .writer import Writer

__all__ = []  # internal

SELU_ALPHA, SELU_GAMMA = 1.6732632423543772, 1.0507009873554805


def allow_float32_constants(s: Site) -> None:
    """Attributes, and the constants in the function that defines an operator, are float32."""
    if s.dtype == "float64":
        s.allow(np.abs(s.results[0].value) + np.abs(s.known[0].value), "float32")


def _relu(w: Writer, s: Site) -> Value:
    if (s.dtype in FLOATS or (s.dtype in SIGNED and w.opset >= 14)) and not w.odd(0.5):
        return w.add("Relu", s.x)
    if w.coin() and s.is_finite:
        return clip(w, s.x, 0, None)
    return extreme(w, "Max", s.x, w.scalar(0, s.dtype))


def _sigmoid(w: Writer, s: Site) -> Value:
    if w.odd(0.3) and s.is_tame and s.dtype != "float16":
        return reciprocal(w, w.with_number("Add", w.add("Exp", w.add("Neg", s.x)), 1))
    # ONNX Runtime's MlasComputeLogistic adds 0.5 to a rational function, which cancels below 0.
    s.allow(1.0, "float64" if s.dtype == "float64" else "float32")
    return w.add("Sigmoid", s.x)


def _selu(w: Writer, s: Site) -> Value:
    allow_float32_constants(s)
    if w.odd():
        return w.with_number("Mul", w.add("Elu", s.x, alpha=SELU_ALPHA), SELU_GAMMA)
    return w.add("Selu", s.x)


def _dropout(w: Writer, s: Site) -> list[Value]:
    x, has_mask = s.x, len(s.results) > 1
    rate = w.optional(s["rate"], is_default=w.coin()) if 0 <= s["rate"] < 0.999 else None
    if x.dtype not in FLOATS or w.opset < 12:  # the mask is defined from opset 12 on
        result = w.add("Dropout", x, ratio=rate) if x.dtype in FLOATS else unchanged(w, x)
        return [result, filled(w, 1, x.shape, x.dtype)] if has_mask else [result]
    is_extra = not has_mask and w.wants_extra()
    ratio = None if rate is None else w.operand(rate, "float32")
    training = w.operand(False, "bool") if w.odd() else None
    results = [(x.shape, x.dtype), *[(x.shape, "bool")] * (has_mask or is_extra)]
    result, *mask = w.add_all("Dropout", [x, ratio, training], results)
    if is_extra:
        w.extras.append((mask[0], Bounded.exact(np.ones(x.shape, bool))))
    return [result, w.cast(mask[0], x.dtype)] if has_mask else [result]


def _gelu(approximate: str, w: Writer, s: Site) -> Value:
    x = s.x
    if w.has("Gelu") and w.coin(0.6):
        allow_float32_constants(s)
        s.leave_open(np.isneginf(s.known[0].value))
        return w.add("Gelu", x, approximate=approximate)
    if approximate == "none":
        by = w.pick(("Div", math.sqrt(2)), ("Div", math.sqrt(2)), ("Mul", math.sqrt(0.5)))
        curve = w.add("Erf", w.with_number(by[0], x, by[1]))
    elif w.coin(0.7):
        cube = w.with_number("Pow", x, 3) if w.coin() else w.add("Mul", x, w.add("Mul", x, x))
        inner = w.add("Add", x, w.with_number("Mul", cube, 0.044715))
        curve = w.add("Tanh", w.with_number("Mul", inner, math.sqrt(2 / math.pi)))
    else:
        factor = w.with_number("Add", w.add("Mul", w.with_number("Mul", x, 0.044715), x), 1)
        scaled = w.with_number("Mul", x, math.sqrt(2 / math.pi))
        curve = w.add("Tanh", w.add("Mul", scaled, factor))
    gate, halved = w.with_number("Add", curve, 1), w.pick("x", "gate", "product")
    if halved == "product" and s.is_tame:
        return w.with_number("Mul", w.add("Mul", x, gate), 0.5)
    if halved == "gate":
        return w.add("Mul", x, w.with_number("Mul", gate, 0.5))
    return w.add("Mul", w.with_number("Mul", x, 0.5), gate)


def _silu(w: Writer, s: Site) -> Value:
    s.leave_open(np.isneginf(s.known[0].value))
    if w.has("Swish") and w.coin(0.6):
        return w.add("Swish", s.x)
    return w.add("Mul", s.x, w.add("Sigmoid", s.x))


def _sloped(w: Writer, s: Site, slope: Value, known: np.ndarray) -> Value:
    # At 0 the graph multiplies by the slope, and ONNX does not.
    s.leave_open((s.known[0].value == 0) & ~np.isfinite(known))
    if w.odd(0.5):
        return w.where(is_negative(w, s.x), w.add("Mul", s.x, slope), s.x)
    return w.add("PRelu", s.x, slope)


def _leaky_relu(w: Writer, s: Site) -> Value:
    if w.odd() or not math.isfinite(s["alpha"]):
        return _sloped(w, s, w.scalar(s["alpha"], s.dtype), np.array(s["alpha"]))
    return w.add("LeakyRelu", s.x, alpha=float(np.float32(s["alpha"])))


def _prelu(w: Writer, s: Site) -> Value:
    known = known_along(s.known[1], s["axis"], s.x.rank).value
    return _sloped(w, s, along(w, s.operands[1], s["axis"], s.x.rank), known)


def _softplus(w: Writer, s: Site) -> Value:
    beta, threshold = s["beta"], s["threshold"]
    scaled = s.x if beta == 1 else w.with_number("Mul", s.x, beta)
    result = w.add("Softplus", scaled)
    result = result if beta == 1 else w.with_number("Div", result, beta)
    highest = s.known[0].value + s.known[0].margin
    if (highest * beta > min(threshold, 10) - 1).any() or w.odd():
        return w.where(w.test("Greater", scaled, w.scalar(threshold, s.dtype)), s.x, result)
    return result


def softmax(w: Writer, x: Value, axis: int, operator: str = "Softmax") -> Value:
    axis %= x.rank
    if w.odd(0.4):
        shifted = w.add("Sub", x, reduce(w, "ReduceMax", x, [axis]))
        powers = w.add("Exp", shifted)
        sums = reduce(w, "ReduceSum", powers, [axis])
        if operator == "Softmax":
            return w.add("Div", powers, sums)
        return w.add("Sub", shifted, w.add("Log", sums))
    if w.opset >= 13:
        return w.add(operator, x, axis=w.axis(axis, x.rank))
    # Before opset 13 it works on all axes from the given one on, as one.
    if math.prod(x.shape[axis + 1 :]) == 1:
        while axis and x.shape[axis - 1] == 1 and w.coin():
            axis -= 1
        return w.add(operator, x, axis=w.axis(axis, x.rank))
    order = [*range(axis), *range(axis + 1, x.rank), axis]
    result = w.add(operator, transpose(w, x, order), axis=w.axis(-1, x.rank))
    return transpose_back(w, result, order)


def _softmax(operator: str, w: Writer, s: Site) -> Value:
    # Beside an infinity, the formula gives 0 where shifting by the maximum gives NaN.
    s.leave_open(np.isposinf(s.known[0].value).any(s["axis"], keepdims=True))
    return softmax(w, s.x, s["axis"], operator)


RULES: dict[str, Rule] = {
    "sigmoid": _sigmoid,
    "nn.relu": _relu,
    "nn.relu6": lambda w, s: clip_between(w, s, 0, 6),
    "nn.selu": _selu,
    "nn.dropout": _dropout,
    "nn.gelu": partial(_gelu, "none"),
    "nn.gelu_tanh": partial(_gelu, "tanh"),
    "nn.silu": _silu,
    "nn.leakyrelu": _leaky_relu,
    "nn.prelu": _prelu,
    "nn.softplus": _softplus,
    "nn.softmax": partial(_softmax, "Softmax"),
    "nn.log_softmax": partial(_softmax, "LogSoftmax"),
}
