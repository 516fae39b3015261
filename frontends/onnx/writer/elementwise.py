"""Rules for elementwise operators."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ....graph.tensors import FLOATS, SIGNED, UNSIGNED
from .shapes import along, expand, reduce, stack
from .site import Rule, Site
from .steps import Value
from .writer import CARRIERS, Writer

__all__ = []  # internal

DIRECT = "abs exp log sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh erf sign"
SWAPPED = {"Less": "Greater", "Greater": "Less"}


def unchanged(w: Writer, x: Value) -> Value:
    """One of the ways to do nothing, which optimisers look for."""
    way = w.pick("Identity", "Cast", "Mul", "Div", "Add", "Sub", "Dropout")
    if way == "Cast":
        return w.convert(x, x.dtype)
    if way == "Identity" or x.dtype not in FLOATS:
        return w.add("Identity", x)
    if way == "Dropout":
        return w.add(way, x)
    if way in ("Mul", "Div") and w.coin():
        one = w.scalar(1, x.dtype)
        return w.add(way, w.convert(x, x.dtype) if w.coin() else x, w.add("Div", one, one))
    return w.with_number(way, x, int(way in ("Mul", "Div")))


def _direct(operator: str, w: Writer, s: Site) -> Value:
    return w.add(operator, *s.operands)


def _rounding(operator: str, w: Writer, s: Site) -> Value:
    return w.add(operator, s.x) if s.dtype in FLOATS else unchanged(w, s.x)


def is_negative(w: Writer, x: Value) -> Value:
    return w.test("Less", x, w.scalar(0, x.dtype))


def _truncate(w: Writer, s: Site) -> Value:
    if s.dtype not in FLOATS:
        return unchanged(w, s.x)
    if w.coin():
        return w.add("Mul", w.add("Sign", s.x), w.add("Floor", w.add("Abs", s.x)))
    return w.where(is_negative(w, s.x), w.add("Ceil", s.x), w.add("Floor", s.x))


def _negative(w: Writer, s: Site) -> Value:
    if s.dtype in UNSIGNED or w.odd(0.5):
        return w.add("Sub", w.scalar(0, s.dtype), s.x)
    return w.with_number("Mul", s.x, -1) if w.odd(0.5) else w.add("Neg", s.x)


def multiply(w: Writer, left: Value, right: Value) -> Value:
    return w.add("And" if left.dtype == "bool" else "Mul", left, right)


def square(w: Writer, x: Value) -> Value:
    if x.dtype not in FLOATS or w.coin():
        return multiply(w, x, x)
    dtype = w.pick("int64", "int32", "float32") if w.opset >= 12 and w.odd() else x.dtype
    return w.add("Pow", x, w.scalar(2, dtype))


def reciprocal(w: Writer, x: Value) -> Value:
    return w.add("Reciprocal", x) if w.coin() else w.add("Div", w.scalar(1, x.dtype), x)


def _root(exponent: float, w: Writer, s: Site) -> Value:
    if w.odd(0.5) and s.is_finite:  # a power of -inf is no NaN
        return w.with_number("Pow", s.x, exponent)
    return w.add("Sqrt", s.x) if exponent > 0 else reciprocal(w, w.add("Sqrt", s.x))


def _complement(w: Writer, x: Value) -> Value:
    if x.dtype == "bool":
        return w.add("Not", x)
    if w.has("BitwiseNot"):
        return w.add("BitwiseNot", x)
    return w.add("Sub", w.constant(-1, x.dtype), x)


def _as_float(w: Writer, x: Value) -> Value:
    return x if x.dtype in FLOATS else w.cast(x, "float32")


def _is_nan(w: Writer, x: Value) -> Value:
    if w.odd(0.5):
        return w.add("Not", w.test("Equal", x, x))
    return w.test("IsNaN", _as_float(w, x))


def _is_infinite(w: Writer, x: Value) -> Value:
    x = _as_float(w, x)
    if not w.odd():
        return w.test("IsInf", x)
    return w.add("Or", w.test("IsInf", x, detect_negative=0), w.test("IsInf", x, detect_positive=0))


def clip(w: Writer, x: Value, low: float | None, high: float | None) -> Value:
    """Without a bound, ONNX clips to the dtype's finite range."""
    if x.dtype not in FLOATS:
        w.need(12, f"Clip on {x.dtype}")
    if w.opset < 11:
        return w.add("Clip", x, min=low, max=high)
    return w.add(
        "Clip", x, *(None if end is None else w.scalar(end, x.dtype) for end in (low, high))
    )


def clip_between(w: Writer, s: Site, low: float, high: float) -> Value:
    x = s.x
    if w.odd(0.5):
        return extreme(
            w, "Min", extreme(w, "Max", x, w.scalar(low, x.dtype)), w.scalar(high, x.dtype)
        )
    if x.dtype in FLOATS and low >= 0 and w.odd():
        x = w.add("Relu", x)
    if w.odd(0.5) and s.is_finite and math.isfinite(low) and np.isfinite(s.results[0].value).all():
        return clip(w, clip(w, x, low, None), None, high)
    return clip(w, x, low, high)


def _astype(w: Writer, s: Site) -> Value:
    x = s.x
    if x.dtype in CARRIERS and w.odd(0.5):
        x = w.cast(x, w.pick(*CARRIERS[x.dtype]))
    return w.convert(x, s.dtype)


def variadic(w: Writer, operator: str, *operands: Value) -> Value:
    if len({each.shape for each in operands}) > 1:
        w.need(8, f"{operator} with broadcasting")
    return w.add(operator, *operands)


def extreme(w: Writer, operator: str, *operands: Value) -> Value:
    repeated = [w.pick(*operands)] if w.odd(0.5) else []
    return variadic(w, operator, *operands, *repeated)


def _extreme(operator: str, w: Writer, s: Site) -> Value:
    if s.dtype == "bool" and w.coin():
        return w.add("Or" if operator == "Max" else "And", *s.operands)
    if w.odd(0.4) and s.is_finite:
        return w.where(w.test("Greater" if operator == "Max" else "Less", *s.operands), *s.operands)
    return extreme(w, operator, *s.operands)


def _add(w: Writer, s: Site) -> Value:
    if s.dtype not in FLOATS or not w.odd():
        return w.add("Add", *s.operands)
    if w.coin(0.3) and s.is_tame:
        return w.with_number("Mul", variadic(w, "Mean", *s.operands), 2)
    return variadic(w, "Sum", *s.operands)


def _subtract(w: Writer, s: Site) -> Value:
    if s.dtype in FLOATS and w.odd(0.3):
        return w.add("Add", s.x, w.add("Neg", s.operands[1]))
    return w.add("Sub", *s.operands)


def _updated(w: Writer, s: Site) -> list[Value]:
    """Whether to overwrite a tensor is left to the runtime."""
    old = w.add("Add", *s.operands[:2])
    operator = {"add": "Add", "subtract": "Sub", "multiply": "Mul"}[s["update"]]
    return [w.add(operator, old, s.operands[2]), old]


def _power(w: Writer, s: Site) -> Value:
    if s.dtype != "uint64":
        return w.add("Pow", *s.operands)
    s.leave_open(s.results[0].value >= 2**63)  # Pow takes no unsigned base
    return w.cast(w.add("Pow", w.cast(s.x, "int64"), s.operands[1]), s.dtype)


def _angle(w: Writer, s: Site) -> Value:
    y, x = s.operands
    height, width = w.add("Abs", y), w.add("Abs", x)
    slope = w.add("Div", height, width)
    if not s.is_finite:
        slope = w.where(w.test("Equal", height, width), w.scalar(1, s.dtype), slope)
    angle = w.add("Atan", slope)
    angle = w.where(is_negative(w, x), w.add("Sub", w.scalar(math.pi, s.dtype), angle), angle)
    return w.where(is_negative(w, y), w.add("Neg", angle), angle)


def _log_add_exp(w: Writer, s: Site) -> Value:
    if w.coin() and s.is_tame:
        both = stack(w, [expand(w, each, s.shape) for each in s.operands], 0)
        return reduce(w, "ReduceLogSumExp", both, [0], keepdims=False)
    return w.add("Log", w.add("Add", *(w.add("Exp", each) for each in s.operands)))


def _remainder_after(w: Writer, s: Site, quotient: Value) -> Value:
    return w.add("Sub", s.x, w.add("Mul", quotient, s.operands[1]))


def _floor_divide(w: Writer, s: Site) -> Value:
    quotient = w.add("Div", *s.operands)
    if s.dtype not in SIGNED:
        return w.add("Floor", quotient) if s.dtype in FLOATS else quotient
    # Div truncates. That differs from the floor just where the two remainders differ.
    agree = w.test("Equal", _remainder_after(w, s, quotient), w.add("Mod", *s.operands))
    return w.add("Sub", quotient, w.cast(w.add("Not", agree), s.dtype))


def _floor_mod(w: Writer, s: Site) -> Value:
    if s.dtype in FLOATS and w.opset < 28:
        return _remainder_after(w, s, _floor_divide(w, s))
    return w.add("Mod", *s.operands, fmod=0)


def _mod(w: Writer, s: Site) -> Value:
    if s.dtype in FLOATS or not (13 <= w.opset < 28 or w.odd()):  # Mod-13 has fmod for floats only
        return w.add("Mod", *s.operands, fmod=1)
    return _remainder_after(w, s, w.add("Div", *s.operands))


def _dividing(rule: Rule, w: Writer, s: Site) -> Value | Sequence[Value]:
    """An integer divisor may hold a zero only if the result is empty; ONNX may still refuse it."""
    if s.dtype not in FLOATS and not s.known[1].value.all():
        return w.add("Mul", *s.operands)
    return rule(w, s)


def _not_equal(w: Writer, s: Site) -> Value:
    if s.x.dtype == "bool" and w.coin():
        return w.add("Xor", *s.operands)
    return w.add("Not", w.test("Equal", *s.operands))


def _compare(operator: str, or_equal: bool, w: Writer, s: Site) -> Value:
    operands = s.operands
    if w.odd():
        operator, operands = SWAPPED[operator], operands[::-1]
    if not or_equal:
        return w.test(operator, *operands)
    if w.has(f"{operator}OrEqual") and not w.odd(0.5):
        return w.test(f"{operator}OrEqual", *operands)
    if w.coin() and s.is_finite:
        return w.add("Not", w.test(SWAPPED[operator], *operands))
    return w.add("Or", w.test(operator, *operands), w.test("Equal", *operands))


def _logical(operator: str, w: Writer, s: Site) -> Value:
    return w.cast(w.add(operator, *(w.cast(each, "bool") for each in s.operands)), s.dtype)


def _bitwise(operator: str, w: Writer, s: Site) -> Value:
    return w.add(operator if s.dtype == "bool" else f"Bitwise{operator}", *s.operands)


def _shift(direction: str, w: Writer, s: Site) -> Value:
    if s.dtype in UNSIGNED or w.opset >= 28:
        return w.add("BitShift", *s.operands, direction=direction)

    def shifted(x: Value) -> Value:
        operands = (w.cast(each, f"u{s.dtype}") for each in (x, s.operands[1]))
        return w.cast(w.add("BitShift", *operands, direction=direction), s.dtype)

    if direction == "LEFT":
        return shifted(s.x)
    keeping_sign = _complement(w, shifted(_complement(w, s.x)))
    return w.where(is_negative(w, s.x), keeping_sign, shifted(s.x))


def _where(w: Writer, s: Site) -> Value:
    condition, one, other = s.operands
    return w.where(w.add("Not", condition), other, one) if w.odd() else w.where(*s.operands)


RULES: dict[str, Rule] = {
    **{name: partial(_direct, name.title()) for name in DIRECT.split()},
    **{name: partial(_rounding, name.title()) for name in ("round", "ceil", "floor")},
    **{f"logical_{x.lower()}": partial(_logical, x) for x in ("Not", "And", "Or", "Xor")},
    **{f"bitwise_{x.lower()}": partial(_bitwise, x) for x in ("And", "Or", "Xor")},
    "trunc": _truncate,
    "negative": _negative,
    "square": lambda w, s: square(w, s.x),
    "sqrt": partial(_root, 0.5),
    "rsqrt": partial(_root, -0.5),
    "bitwise_not": lambda w, s: _complement(w, s.x),
    "isnan": lambda w, s: _is_nan(w, s.x),
    "isinf": lambda w, s: _is_infinite(w, s.x),
    "isfinite": lambda w, s: w.add("Not", w.add("Or", _is_nan(w, s.x), _is_infinite(w, s.x))),
    "clip": lambda w, s: clip_between(w, s, s["min"], s["max"]),
    "astype": _astype,
    "add": _add,
    "call_tir_inplace": _updated,
    "subtract": _subtract,
    "multiply": lambda w, s: multiply(w, *s.operands),
    "divide": partial(_dividing, partial(_direct, "Div")),
    "power": _power,
    "maximum": partial(_extreme, "Max"),
    "minimum": partial(_extreme, "Min"),
    "atan2": _angle,
    "log_add_exp": _log_add_exp,
    "floor_divide": partial(_dividing, _floor_divide),
    "floor_mod": partial(_dividing, _floor_mod),
    "mod": partial(_dividing, _mod),
    "equal": lambda w, s: w.test("Equal", *s.operands),
    "not_equal": _not_equal,
    "less": partial(_compare, "Less", False),
    "less_equal": partial(_compare, "Less", True),
    "greater": partial(_compare, "Greater", False),
    "greater_equal": partial(_compare, "Greater", True),
    "left_shift": partial(_shift, "LEFT"),
    "right_shift": partial(_shift, "RIGHT"),
    "where": _where,
    "nn.bias_add": lambda w, s: w.add("Add", s.x, along(w, s.operands[1], s["axis"], s.x.rank)),
}
