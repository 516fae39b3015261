"""Rules for ONNX's Resize and Upsample."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError, require
from ...graph.operators.resize import COORDINATES, ROUNDINGS
from ...graph.tensors import FLOATS
from .call import Call, Rule
from .folding import check_size
from .forms import resize

__all__ = []  # internal

_METHODS = {"nearest": "nearest_neighbor", "linear": "linear", "cubic": "cubic"}


@dataclass(frozen=True)
class _Axis:
    old: int
    new: int
    scale: float  # ONNX samples by this, and the table by the ratio of the sizes
    region: tuple[float, float] = (0, 1)

    @property
    def has_whole_size(self) -> bool:
        return math.isclose(self.old * self.scale, self.new, rel_tol=1e-6)

    @property
    def is_unchanged(self) -> bool:
        return (self.new, self.scale, self.region) == (self.old, 1, (0, 1))


def _mode(call: Call) -> str:
    default = "half_pixel" if call.opset >= 11 else "asymmetric"
    return call.attrs.get("coordinate_transformation_mode", default)


def _rounding(call: Call, scale: float) -> str:
    if call.opset < 11:  # The text does not say, but opset 10's own tests round up to shrink.
        return "ceil" if scale < 1 else "floor"
    return call.require("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")


def _axes(call: Call) -> list[_Axis]:
    shape = call.data.shape
    chosen = call.attrs.get("axes", range(len(shape)))
    olds, regions = [shape[axis] for axis in chosen], [(0, 1)] * len(chosen)
    if _mode(call) == "tf_crop_and_resize" and (ends := call.setting("roi", 1)):
        regions = list(zip(ends[: len(chosen)], ends[len(chosen) :], strict=True))
    if news := call.setting("sizes", 3):
        scales = [new / old for old, new in zip(olds, news, strict=True)]
        policy = call.require("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
        if policy != "stretch":
            scales = [(min if policy == "not_larger" else max)(scales)] * len(scales)
            news = [math.floor(old * scales[0] + 0.5) for old in olds]
    else:
        scales = call.setting("scales", 1 if call.opset < 11 else 2)
        # The product is a float32, so 10 times the float32 next to 0.7 is 7.
        news = [int(np.float32(old * scale)) for old, scale in zip(olds, scales, strict=True)]
    axes = [_Axis(size, size, 1) for size in shape]
    for at, new, scale, region in zip(chosen, news, scales, regions, strict=True):
        axes[at] = _Axis(shape[at], new, scale, region)
    return axes


def _places(mode: str, axis: _Axis) -> np.ndarray:
    """Where each new position lies among the old ones."""
    check_size(axis.new)
    at, width = np.arange(axis.new), axis.new if axis.has_whole_size else axis.old * axis.scale
    centres, last = (at + 0.5) * axis.old / width, axis.old - 1
    match mode:
        case "half_pixel":
            return centres - 0.5
        case "half_pixel_symmetric":
            return centres - 0.5 + axis.old / 2 * (1 - axis.new / width)
        case "pytorch_half_pixel":
            return (centres - 0.5) * (axis.new > 1)
        case "tf_half_pixel_for_nn":
            return centres
        case "asymmetric":
            return at * axis.old / width
        case "align_corners":
            return at * last / (axis.new - 1 or 1)
        case "tf_crop_and_resize":
            start, end = axis.region
            shares = at / (axis.new - 1) if axis.new > 1 else np.full(axis.new, 0.5)
            return (start + shares * (end - start)) * last
    raise InvalidGraphError(f"coordinate_transformation_mode={mode!r} is not supported")


def _taps(call: Call, axis: _Axis, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each new position, the old ones that it draws on, and their weights."""
    is_cubic = call.attrs["mode"] == "cubic"
    shrink = min(axis.scale, 1) if call.attrs.get("antialias") else 1
    reach = math.ceil((1 + is_cubic) / shrink)
    check_size(2 * reach * axis.new)
    taps = np.floor(places).astype("int64")[:, None] + np.arange(1 - reach, reach + 1)
    distance = np.abs(taps - places[:, None]) * shrink
    weights = np.maximum(1 - distance, 0)
    if is_cubic:
        alpha = call.attrs.get("cubic_coeff_a", -0.75)
        near = np.polyval([alpha + 2, -alpha - 3, 0, 1], distance)
        far = alpha * np.polyval([1, -5, 8, -4], distance)
        weights = np.select([distance <= 1, distance < 2], [near, far])
    if call.attrs.get("exclude_outside"):
        weights = weights * ((taps >= 0) & (taps < axis.old))
    totals = weights.sum(1, keepdims=True)
    return taps.clip(0, axis.old - 1), weights / np.where(totals == 0, 1, totals)


def _sampled(call: Call, axes: list[_Axis], method: str) -> Value:
    """Any resize, one axis at a time, with the positions and weights worked out here."""
    data, outside = call.data, []
    require(method == "nearest" or data.dtype in FLOATS, "ONNX does not say how to round integers")
    for at, axis in enumerate(axes):
        if axis.is_unchanged and _mode(call) != "tf_half_pixel_for_nn":
            continue
        places, trailing = _places(_mode(call), axis), (1,) * (data.rank - 1 - at)
        if method == "nearest":
            taps = ROUNDINGS[_rounding(call, axis.scale)](places).clip(0, axis.old - 1)
            data = call.apply("take", data, call.builder.constant(taps, "int64"), axis=at)
        else:
            taps, weights = _taps(call, axis, places)
            data = call.apply("take", data, call.builder.constant(taps, "int64"), axis=at)
            data = call.apply("multiply", data, weights.reshape(weights.shape + trailing))
            data = call.apply("sum", data, axis=[at + 1])
        if _mode(call) == "tf_crop_and_resize":
            outside.append(((places < 0) | (places > axis.old - 1)).reshape(-1, *trailing))
    for mask in filter(np.any, outside):
        fill = call.attrs.get("extrapolation_value", 0)
        data = call.apply("where", call.builder.constant(mask), fill, data)
    return data


def _resize(call: Call) -> Value:
    method, axes = call.require("mode", *_METHODS), _axes(call)
    roundings = {_rounding(call, axis.scale) for axis in axes if not axis.is_unchanged}
    if not (
        call.data.dtype in FLOATS
        and 3 <= len(axes) <= 5
        and all(axis.is_unchanged for axis in axes[:2])
        and all(axis.has_whole_size and axis.new for axis in axes)
        and _mode(call) in COORDINATES
        and len(roundings) <= 1
        and not call.attrs.get("antialias")
    ):
        return _sampled(call, axes, method)
    attrs: dict[str, Any] = {"coordinate_transformation_mode": _mode(call)}
    if method == "nearest":
        attrs["rounding_method"] = min(roundings, default=_rounding(call, 1))
    if method == "cubic":
        attrs["cubic_alpha"] = call.attrs.get("cubic_coeff_a", -0.75)
        attrs["cubic_exclude"] = call.attrs.get("exclude_outside", 0)
    size = [axis.new for axis in axes[2:]]
    return resize(call.builder, call.data, size, method=_METHODS[method], **attrs)


RULES: dict[str, Rule] = {"Resize": _resize, "Upsample": _resize}
