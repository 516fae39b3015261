"""Rules for pooling, resizing and sampling."""

import math
from typing import Any

import numpy as np

from ....graph.bounded import Bounded
from ....graph.operators import OPERATORS
from ....graph.operators.resize import resample, upsampling_as_resize
from ....graph.operators.windows import extents, padding_pairs
from ...writing.source import UnsupportedError
from .elementwise import own_name
from .site import Site
from .terms import F, Term, at_axis, dtype_term, torch, unless
from .windows import each_or_all, layouts_of, padded, relaid, spatial_sizes
from .writer import Rule, Writer

__all__ = []  # internal


def _in_any_layout(rule: Any) -> Rule:
    """`rule` also takes the operand with channels first, and its old and new spatial sizes."""

    def written(w: Writer, s: Site) -> Term:
        given, standard, wanted = layouts_of(s)
        if not s.first.size:  # PyTorch refuses most such
            return s.x.new_zeros(s.shape)
        sizes = spatial_sizes(s.first.shape, given), spatial_sizes(s.shape, wanted)
        return relaid(rule(w, s, relaid(s.x, given, standard), *sizes), standard, wanted)

    return written


def _layer(w: Writer, s: Site, name: str, x: Term, *values: Any, **named: Any) -> Term:
    if w.takes_module():
        return w.module(name.title().replace("_", "").replace("D", "d"), *values, **named)(x)
    if s.first.shape[0] == 1 and w.odd():  # with no batch
        return w.functional(name, x[0], *values, **named)[None]
    return w.functional(name, x, *values, **named)


def _sliding(w: Writer, s: Site, x: Term, old: list[int], new: list[int]) -> Term:
    name, window, pairs = own_name(s), s["pool_size"], padding_pairs(s.attributes)
    is_maximum, is_dilated = name.startswith("max"), max(s["dilation"]) > 1
    stride = each_or_all(s["strides"])
    dilation = {"dilation": each_or_all(s["dilation"], 1)} if is_maximum else {}
    fits = zip(pairs, window, old, strict=True)
    if (is_maximum or not is_dilated) and all(a == b <= k // 2 and k <= n for (a, b), k, n in fits):
        counting = {} if is_maximum else {"count_include_pad": unless(s["count_include_pad"], True)}
        padding = each_or_all([before for before, _ in pairs], 0)
        named = {"stride": stride, "padding": padding, **dilation}
        return _layer(
            w, s, name, x, window, **named, ceil_mode=unless(s["ceil_mode"], False), **counting
        )
    # PyTorch takes no such padding. With ceil_mode, the last window may reach beyond it.
    reaches = zip(new, s["strides"], extents(s.attributes, window), old, pairs, strict=True)
    beyond = [
        (0, max(0, (n - 1) * step + k - size - sum(pair))) for n, step, k, size, pair in reaches
    ]
    whole = [
        (before, after + more) for (before, after), (_, more) in zip(pairs, beyond, strict=True)
    ]

    def pooled(x: Term) -> Term:
        if is_maximum or not is_dilated:
            result = getattr(F, name)(x, window, stride, **dilation)
        else:
            for axis, (extent, step) in enumerate(
                zip(extents(s.attributes, window), s["strides"], strict=True), 2
            ):
                x = x.unfold(axis, extent, step)
            result = x[(..., *(slice(None, None, gap) for gap in s["dilation"]))].mean(
                range(-len(old), 0)
            )
        return result[(..., *map(slice, new))] if s["ceil_mode"] else result

    if is_maximum:
        return pooled(padded(x, whole, -math.inf))
    counted = padded(
        torch.ones(1, 1, *old, dtype=dtype_term(s.dtype)), pairs, int(s["count_include_pad"])
    )
    return pooled(padded(x, whole)) / pooled(padded(counted, beyond))


def _adaptive(w: Writer, s: Site, x: Term, _: list[int], new: list[int]) -> Term:
    return _layer(w, s, own_name(s).replace("global", "adaptive"), x, each_or_all(new))


def _interpolation(attributes: Any, new: list[int]) -> dict[str, Any] | None:
    """The arguments with which `interpolate` does the same, if there are any."""
    method, mode = attributes["method"], attributes["coordinate_transformation_mode"]
    mode = "half_pixel" if mode == "pytorch_half_pixel" and min(new) > 1 else mode
    if method == "nearest_neighbor":
        known = {
            ("asymmetric", "floor"): "nearest",
            ("half_pixel", "round_prefer_ceil"): "nearest-exact",
        }
        name = known.get((mode, attributes["rounding_method"] or "floor"))
        return {"mode": name} if name else None
    is_usual = (len(new), attributes["cubic_alpha"], attributes["cubic_exclude"]) == (2, -0.75, 0)
    if mode not in ("half_pixel", "align_corners") or (method == "cubic" and not is_usual):
        return None
    return {"mode": ("bi", "tri")[len(new) - 2] + method, "align_corners": mode == "align_corners"}


def _resize(w: Writer, s: Site, x: Term, old: list[int], new: list[int]) -> Term:
    attributes = (
        s.attributes if "size" in s.attributes else upsampling_as_resize(s.attributes, tuple(old))
    )
    is_nearest = attributes["method"] == "nearest_neighbor"
    if not (is_nearest or np.isfinite(s.tensors[0].known.value).all()):
        raise UnsupportedError("in PyTorch, a NaN or infinity also spreads by a weight of 0")
    if named := _interpolation(attributes, new):
        scales = [float(after // before) for before, after in zip(old, new, strict=True)]
        is_multiple = all(after % before == 0 for before, after in zip(old, new, strict=True))
        named = (
            {"scale_factor": each_or_all(scales)} if is_multiple and w.coin() else {"size": new}
        ) | named
        return (
            w.module("Upsample", weights=None, **named)(x)
            if w.takes_module() and "size" in named
            else F.interpolate(x, **named)
        )
    for axis, (before, after) in enumerate(zip(old, new, strict=True), start=2):
        basis = Bounded.exact(np.eye(before)[:, None])
        weights = resample({**attributes, "size": [after]}, basis).value[:, 0]
        if is_nearest:
            x = x[at_axis(axis, w.listed(weights.argmax(0).tolist(), "int64"))]
        else:
            x = x.movedim(axis, -1).matmul(w.listed(weights.tolist(), s.dtype)).movedim(-1, axis)
    return x


def _pool_with_indices(w: Writer, s: Site) -> list[Term]:
    return w.unpacked(F.max_pool2d(s.x, s["kernel_size"], s["stride"], return_indices=True), 2)


RULES: dict[str, Rule] = {
    **{
        name: _in_any_layout(_sliding if "pool_size" in operator.attributes else _adaptive)
        for name, operator in OPERATORS.items()
        if name.startswith("nn.") and "_pool" in name
    },
    **dict.fromkeys(
        ("image.resize2d", "image.resize3d", "nn.upsampling", "nn.upsampling3d"),
        _in_any_layout(_resize),
    ),
    "torch.max_pool2d_with_indices": _pool_with_indices,
    "torch.affine_grid": lambda w, s: w.functional(
        "affine_grid", s.operands[1], s.x.shape, **s.attributes
    ),
    "torch.grid_sample": lambda _, s: F.grid_sample(*s.operands, **s.attributes),
}
