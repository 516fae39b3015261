"""Rules for resizing and upsampling."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....graph.bounded import Bounded
from ....graph.operators import windows
from ....graph.operators.resize import (
    COORDINATES,
    ROUNDINGS,
    _interpolate,
    _nearest,
    upsampling_as_resize,
)
from ....graph.tensors import Shape
from .shapes import sizes_like, sliced, transpose
from .site import Rule, Site
from .steps import Value
from .windows import channels_first, result_order, spatial_sizes
from .writer import Writer

__all__ = []  # internal

Settings = dict[str, Any]
# Coordinates this close to a whole number may round to either side of it.
NEAR = 1e-4


def _settings(s: Site) -> Settings:
    """The attributes of the graph's resize, with a rounding that ONNX has."""
    is_resize = "size" in s.attributes
    given: Settings = dict(
        s.attributes if is_resize else upsampling_as_resize(s.attributes, spatial_sizes(s))
    )
    corners = given["coordinate_transformation_mode"] == "align_corners"
    rounding = given["rounding_method"] or ("round" if corners else "floor")
    # The reference leaves ties open.
    return given | {"rounding_method": "round_prefer_floor" if rounding == "round" else rounding}


def _places(settings: Settings, old: int, new: int, length: float | None = None) -> np.ndarray:
    """`length` is the fractional size that a scale makes."""
    locate: Any = COORDINATES[settings["coordinate_transformation_mode"]]
    return locate(np.arange(new), old, length or new)


def _chosen(settings: Settings, places: np.ndarray, old: int) -> np.ndarray:
    return ROUNDINGS[settings["rounding_method"]](places).clip(0, old - 1)


def _on_edge(settings: Settings, places: np.ndarray, old: int, axis: int, rank: int) -> np.ndarray:
    """Where the rounding of a coordinate decides which element is nearest."""
    differs = _chosen(settings, places - NEAR, old) != _chosen(settings, places + NEAR, old)
    return (differs & (places != 0)).reshape(-1, *[1] * (rank - 1 - axis))


def _leave_edges_open(s: Site, settings: Settings, x: Value, shape: Shape) -> None:
    mask, ends = (
        np.zeros(shape, bool),
        settings["coordinate_transformation_mode"] == "align_corners",
    )
    for axis in range(2, x.rank):
        old, new = x.shape[axis], shape[axis]
        if not math.log2(max(old - ends, 1) / max(new - ends, 1)).is_integer() and (
            ends or new % old
        ):
            mask |= _on_edge(settings, _places(settings, old, new), old, axis, x.rank)
    s.leave_open(mask.transpose(result_order(s)))


def _attributes(w: Writer, settings: Settings) -> dict[str, Any]:
    mode = settings["method"].removesuffix("_neighbor")
    return {
        "mode": mode,
        "coordinate_transformation_mode": settings["coordinate_transformation_mode"],
        "nearest_mode": settings["rounding_method"] if mode == "nearest" or w.odd() else None,
        "cubic_coeff_a": settings["cubic_alpha"] if mode == "cubic" else None,
        "exclude_outside": int(mode == "cubic" and settings["cubic_exclude"] > 0),
    }


def _add_resize(
    w: Writer, x: Value, shape: Shape, scales: Sequence[float] | None, attributes: dict[str, Any]
) -> Value:
    """By `scales`, or else by sizes."""
    w.need(11, "Resize with a coordinate transformation")
    axes = list(range(x.rank))
    if w.opset >= 18 and w.odd(1.5):
        changed = [at for at in axes if shape[at] != x.shape[at] or (scales and scales[at] != 1)]
        axes = w.shuffled(changed or axes)
        attributes = {**attributes, "axes": [w.axis(axis, x.rank) for axis in axes]}
    # Before opset 13 the region and the scales cannot be left out, only be empty.
    nothing = w.stored(np.zeros(0, "float32")) if w.opset < 13 else None
    if scales:
        operands = nothing, w.operand([scales[axis] for axis in axes], "float32")
    else:
        operands = nothing, nothing, sizes_like(w, [shape[axis] for axis in axes], x)
    return w.add("Resize", x, *operands, shape=shape, **attributes)


def _add_fractional_twin(w: Writer, s: Site, settings: Settings, x: Value, shape: Shape) -> None:
    """An extra output by scales that make no whole size, which the graph has no way to say."""
    known = windows.to_layout(s.known[0], s["layout"], windows.data_layouts(x.rank - 2)[0])
    scales, is_nearest = [1.0, 1.0], settings["method"] == "nearest_neighbor"
    for axis in range(2, x.rank):
        old = x.shape[axis]
        scales.append(float(np.float32((shape[axis] + w.pick(0.25, 0.5, 0.75)) / old)))
        places = _places(settings, old, shape[axis], old * scales[-1])
        known: Bounded = (_nearest if is_nearest else _interpolate)(settings, known, axis, places)
        if is_nearest:
            known = known.undefined_where(_on_edge(settings, places, old, axis, x.rank))
    w.extras.append((_add_resize(w, x, shape, scales, _attributes(w, settings)), known))


def _repeats(settings: Settings, old: int, new: int) -> bool:
    """Whether it only repeats each element, which is all that the oldest operators define."""
    chosen = _chosen(settings, _places(settings, old, new), old)
    return new % old == 0 and bool((chosen == np.arange(new) // (new // old)).all())


def _resize(w: Writer, s: Site) -> Value:
    (x, shape), settings = channels_first(w, s), _settings(s)
    is_nearest = settings["method"] == "nearest_neighbor"
    transformation = settings["coordinate_transformation_mode"]
    if is_nearest:
        _leave_edges_open(s, settings, x, shape)
    elif not s.is_finite:  # ONNX does not say which neighbours of weight 0 are read
        s.leave_open(np.True_)
    has_twin = transformation in ("half_pixel", "asymmetric") and w.opset >= 11 and s.is_finite
    if has_twin and w.wants_extra(1 if shape != x.shape else 0.3):
        _add_fractional_twin(w, s, settings, x, shape)
    if transformation == "align_corners":  # its formula divides by zero for a size of 1
        x = sliced(w, x, {at: range(1) for at in range(2, x.rank) if shape[at] == 1 < x.shape[at]})
    pairs = list(zip(x.shape[2:], shape[2:], strict=True))
    scales = [1.0, 1.0, *(new / old for old, new in pairs)]
    if w.opset < 11 and is_nearest and all(_repeats(settings, *pair) for pair in pairs):
        if w.opset < 9:
            result = w.add("Upsample", x, shape=shape, scales=scales)
        else:
            operator = "Upsample" if w.has("Upsample") else "Resize"
            result = w.add(operator, x, w.operand(scales, "float32"), shape=shape)
        return transpose(w, result, result_order(s))
    attributes = _attributes(w, settings)
    if transformation == "half_pixel" and w.opset >= 19 and w.odd():
        attributes["coordinate_transformation_mode"] = "half_pixel_symmetric"  # alike if whole
    by_scales = all(float(np.float32(each)) == each for each in scales) and w.coin(0.6)
    if not all(shape) and not by_scales:  # a size of 0 makes no scale
        w.need(18, "Resize of an empty tensor")
        sizes = w.operand(shape[2:])
        axes = list(range(2, x.rank))
        result = w.add("Resize", x, None, None, sizes, shape=shape, axes=axes, **attributes)
    else:
        result = _add_resize(w, x, shape, scales if by_scales else None, attributes)
    return transpose(w, result, result_order(s))


RULES: dict[str, Rule] = dict.fromkeys(
    ("image.resize2d", "image.resize3d", "nn.upsampling", "nn.upsampling3d"), _resize
)
