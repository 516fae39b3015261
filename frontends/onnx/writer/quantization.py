"""Rules for quantisation."""

import numpy as np

from ....graph.tensors import FLOATS
from .elementwise import clip
from .shapes import along, expand
from .site import Rule, Site
from .steps import Value
from .writer import Writer

__all__ = []  # internal


def _linear(w: Writer, s: Site, operator: str, x: Value, whole: str, real: str) -> Value | None:
    """QuantizeLinear or DequantizeLinear, if they can take these parameters."""
    scale, zero, known = *s.operands[1:], s.known[2]
    limits, is_per_axis = np.iinfo(whole), bool(scale.rank or zero.rank)
    points = known.value.astype(float)
    fits = (
        known.is_exact
        and ((points % 1 == 0) & (limits.min <= points) & (points <= limits.max)).all()
    )
    since = 21 if limits.bits == 16 else 13 if is_per_axis else 10
    # On a vector, ONNX quantises per tensor. An int32 has no zero point.
    if not fits or w.opset < since or (is_per_axis and x.rank == 1) or w.odd(0.3):
        return None
    if whole == "int32" and points.any():
        return None
    shape = [x.shape[s["axis"]]] * is_per_axis
    is_implied = not points.any() and (whole == "uint8" or operator == "DequantizeLinear")
    return w.add(
        operator,
        x,
        expand(w, w.cast(scale, real), shape),
        None if is_implied and w.coin() else expand(w, w.cast(zero, whole), shape),
        shape=s.shape,
        result=whole if operator == "QuantizeLinear" else real,
        axis=w.axis(s["axis"], x.rank) if is_per_axis else None,
    )


def _along_axis(w: Writer, s: Site, parameter: Value, dtype: str) -> Value:
    return along(w, w.cast(parameter, dtype), s["axis"], s.x.rank)


def _quantize(w: Writer, s: Site) -> Value:
    real = s.x.dtype if w.opset >= 19 else "float32"
    if result := _linear(w, s, "QuantizeLinear", w.cast(s.x, real), s.dtype, real):
        return result
    scale, zero = (_along_axis(w, s, each, "float32") for each in s.operands[1:])
    shifted = w.add("Add", w.add("Round", w.add("Div", w.cast(s.x, "float32"), scale)), zero)
    return w.cast(clip(w, shifted, np.iinfo(s.dtype).min, np.iinfo(s.dtype).max), s.dtype)


def _dequantize(w: Writer, s: Site) -> Value:
    x, scale, zero = s.operands
    if x.dtype not in FLOATS:
        is_half = w.opset >= 19 and scale.dtype == s.dtype and x.dtype.endswith("8")
        if result := _linear(
            w, s, "DequantizeLinear", x, x.dtype, s.dtype if is_half else "float32"
        ):
            return w.cast(result, s.dtype)
    exact = "float32" if x.dtype in FLOATS or zero.dtype in FLOATS else "int64"
    centred = w.cast(w.add("Sub", w.cast(x, exact), _along_axis(w, s, zero, exact)), "float32")
    return w.cast(w.add("Mul", centred, _along_axis(w, s, scale, "float32")), s.dtype)


RULES: dict[str, Rule] = {"quantize": _quantize, "dequantize": _dequantize}
