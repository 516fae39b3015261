"""Rules for convolutions and their transposes."""

import math

import numpy as np

from ....graph.bounded import Bounded
from ....graph.operators import OPERATORS, windows
from ....graph.operators.convolution import standard_layouts
from ....graph.tensors import FLOATS
from .matrix import BYTES
from .shapes import filled, pad, transpose
from .site import Rule, Site
from .steps import Value
from .windows import (
    add_same_twin,
    channels_first,
    halved,
    result_order,
    same_totals,
    spatial_sizes,
    window_attributes,
)
from .writer import PARTIAL_CARRIERS, Writer

__all__ = []  # internal


def _kernel_order(s: Site) -> tuple[int, ...]:
    return windows.permutation(s["kernel_layout"], standard_layouts(s.attributes)[1])


def _totals(w: Writer, s: Site) -> list[int] | None:
    """The padding under `auto_pad`. Before opset 11 its text holds only for a plain convolution."""
    window = [s.operands[1].shape[axis] for axis in _kernel_order(s)[2:]]
    is_transposed = s.op.endswith("transpose")
    if w.opset < 11 and (is_transposed or set(s["strides"]) != {1}):
        return None
    if not is_transposed:
        return same_totals(s, window)
    if any(s["output_padding"]):  # the specification and its shape inference disagree on it
        return None
    axes = zip(windows.extents(s.attributes, window), s["strides"], strict=True)
    return [extent - stride for extent, stride in axes]


def _exact_float(s: Site) -> str:
    """A float for the sums, with unsigned operands read as signed. What none holds is open."""
    signed = s.dtype.removeprefix("u")
    x, kernel = (np.abs(each.value.astype(signed).astype(float)) for each in s.known)
    highest = x.max(initial=0) * kernel.sum()
    if highest >= PARTIAL_CARRIERS["float64"]:
        attributes = {**s.attributes, "out_dtype": None}
        sums = OPERATORS[s.op].reference(attributes, Bounded.exact(x), Bounded.exact(kernel))
        assert isinstance(sums, Bounded)
        s.leave_open(sums.value >= PARTIAL_CARRIERS["float64"])
    return "float32" if highest < PARTIAL_CARRIERS["float32"] else "float64"


def convolve(w: Writer, s: Site, bias: Value | None = None) -> Value:
    """`bias` is a vector, and only for floats."""
    (x, shape), is_transposed = channels_first(w, s), s.op.endswith("transpose")
    kernel = transpose(w, s.operands[1], _kernel_order(s))
    operator, dtype = "ConvTranspose" if is_transposed else "Conv", s.dtype
    if dtype in FLOATS:
        x, kernel = w.cast(x, dtype), w.cast(kernel, dtype)
        if not bias and w.odd(0.5):
            bias = filled(w, 0, shape[1:2], dtype)
    elif x.dtype in BYTES and not is_transposed and math.prod(kernel.shape[1:]) < 2**15:
        operator, dtype = "ConvInteger", "int32"
    else:
        dtype = _exact_float(s)
        x, kernel = (w.cast(w.cast(y, s.dtype.removeprefix("u")), dtype) for y in (x, kernel))
    pairs, totals = windows.padding_pairs(s.attributes), _totals(w, s)
    if not is_transposed and any(s["padding"]) and w.odd(0.5):
        x, pairs, totals = pad(w, x, [(0, 0), (0, 0), *pairs]), [(0, 0)] * len(pairs), None
    attributes = window_attributes(w, s, pairs, totals)
    if is_transposed:
        extra = s["output_padding"]
        attributes["output_padding"] = w.optional(extra, is_default=not any(extra))
        implied = halved([sum(pair) for pair in pairs], "SAME_LOWER")
        # ONNX's shape inference gives up on an output_shape below the input's.
        grows = all(new >= old for new, old in zip(shape[2:], x.shape[2:], strict=True))
        if "pads" in attributes and w.opset >= 11 and implied == pairs and grows and w.coin():
            attributes |= {"pads": None, "output_shape": shape[2:]}
    attributes |= {"group": s["groups"], "kernel_shape": kernel.shape[2:] if w.coin(0.7) else None}
    result = w.add(operator, x, kernel, bias, shape=shape, result=dtype, **attributes)
    if dtype in FLOATS and s.dtype not in FLOATS:
        result = w.cast(result, "int64")  # only a cast between integers wraps
    return transpose(w, w.cast(result, s.dtype), result_order(s))


def _convolution(w: Writer, s: Site) -> Value:
    if (totals := _totals(w, s)) and all(spatial_sizes(s)):
        add_same_twin(w, s, totals, convolve)
    return convolve(w, s)


RULES: dict[str, Rule] = {name: _convolution for name in OPERATORS if name.startswith("nn.conv")}
