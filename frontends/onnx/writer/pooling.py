"""Rules for sliding, adaptive and global pooling."""

import math

import numpy as np

from ....graph.bounded import Bounded
from ....graph.operators import OPERATORS, windows
from ....graph.operators.pooling import adaptive_bins
from ....graph.tensors import FLOATS, Shape
from .shapes import concat, pad, reduce, sliced, transpose
from .site import Rule, Site
from .steps import Value
from .windows import (
    Pairs,
    add_same_twin,
    channels_first,
    result_order,
    same_totals,
    window_attributes,
)
from .writer import PARTIAL_CARRIERS, Writer

__all__ = []  # internal


def _reach(s: Site, sizes: Shape, counts: Shape) -> Pairs:
    """The padding that the windows really cover; after an axis it may be negative."""
    extents = windows.extents(s.attributes, s["pool_size"])
    axes = zip(sizes, counts, s["strides"], extents, s["padding"], strict=False)
    return [
        (before, (count - 1) * stride + extent - size - before)
        for size, count, stride, extent, before in axes
    ]


def _seen(s: Site, values: np.ndarray, counts: Shape, fill: float, inner: Pairs) -> np.ndarray:
    """What each window sees, along a new first axis. `values` has the `inner` padding already."""
    sizes = tuple(
        n - sum(pair) for n, pair in zip(values.shape[-len(counts) :], inner, strict=True)
    )
    pairs = zip(_reach(s, sizes, counts), inner, strict=True)
    padded = windows.pad_spatial(values, [(a - c, max(b - d, 0)) for (a, b), (c, d) in pairs], fill)
    return np.stack([padded[at] for _, at in windows.taps(s.attributes, s["pool_size"], counts)])


def _indices(s: Site, shape: Shape) -> Bounded:
    """MaxPool's second output. Among equal elements ONNX does not say which it names."""
    x = windows.to_layout(s.known[0], s["layout"], windows.data_layouts(len(shape) - 2)[0])
    counts, none = shape[2:], [(0, 0)] * (len(shape) - 2)
    values = _seen(s, x.value.astype(float), counts, -np.inf, none)
    places = _seen(s, np.arange(x.value.size).reshape(x.value.shape), counts, 0, none)
    margin = 2 * _seen(s, x.margin, counts, 0, none).max(0)
    best = values.max(0)
    is_open = ((values >= best - margin).sum(0) != 1) | ~np.isfinite(best + margin)
    return Bounded.exact(np.take_along_axis(places, values.argmax(0)[None], 0)[0]).undefined_where(
        is_open
    )


def _is_beyond_floats(s: Site) -> bool:
    """MaxPool takes wide integers only as floats."""
    return s.dtype not in FLOATS and s.magnitude() >= PARTIAL_CARRIERS["float64"]


def _padded_first(w: Writer, s: Site, x: Value, shape: Shape) -> Value:
    """Pads or crops so that whole windows fit, and pools with no padding."""
    is_max, sizes, none = "max" in s.op, x.shape[2:], [(0, 0)] * (x.rank - 2)
    lowest = -math.inf if x.dtype in FLOATS else x.dtype != "bool" and np.iinfo(x.dtype).min
    pairs = _reach(s, sizes, shape[2:])
    padded = pad(w, x, [(0, 0), (0, 0), *((a, max(b, 0)) for a, b in pairs)], is_max and lowest)
    kept = {at: range(padded.shape[at] + b) for at, (_, b) in enumerate(pairs, 2) if b < 0}
    if _is_beyond_floats(s):
        padded = sliced(w, padded, kept)
        taps = (seen[1:] for _, seen in windows.taps(s.attributes, s["pool_size"], shape[2:]))
        ranges = ({at: range(padded.shape[at])[cut] for at, cut in enumerate(x, 2)} for x in taps)
        return w.add("Max", *(sliced(w, padded, each) for each in ranges))
    attributes = window_attributes(w, s, none, None, has_dilations=False)
    operator = "MaxPool" if is_max else "AveragePool"
    x = w.add(
        operator, sliced(w, padded, kept), shape=shape, kernel_shape=s["pool_size"], **attributes
    )
    if is_max:
        return x
    inner = windows.padding_pairs(s.attributes) if s["count_include_pad"] else none
    counted = windows.pad_spatial(np.ones(sizes), inner, 1)
    factors = math.prod(s["pool_size"]) / np.maximum(
        _seen(s, counted, shape[2:], 0, inner).sum(0), 1
    )
    return x if (factors == 1).all() else w.add("Mul", x, w.constant(factors, x.dtype))


def _pool(w: Writer, s: Site) -> Value:
    (x, shape), window, is_max = channels_first(w, s), s["pool_size"], "max" in s.op
    if is_max:
        s.leave_nan_open()
    pairs = windows.padding_pairs(s.attributes)
    floor, ceiling = (
        windows.window_counts(s.attributes, x.shape[2:], window, partial=partial)
        for partial in (False, True)
    )
    rounds_up = shape[2:] != floor
    # Only from opset 22 on does ceil_mode drop a window that starts in the padding.
    is_unsaid = rounds_up and (w.opset < 10 or (shape[2:] != ceiling and w.opset < 22))
    # Nor does it say whether what a window reaches beyond the padding counts as padding.
    is_unsaid = is_unsaid or (rounds_up and not is_max and s["count_include_pad"])
    # ONNX does not define a window of padding alone, and runtimes refuse what could make one.
    is_wide = any(max(pair) >= size for pair, size in zip(pairs, window, strict=True))
    if is_unsaid or is_wide or _is_beyond_floats(s) or w.odd(0.3):
        return transpose(w, _padded_first(w, s, x, shape), result_order(s))
    totals = None if rounds_up else same_totals(s, window)
    has_dilations = w.opset >= (10 if is_max else 19)
    attributes = window_attributes(w, s, pairs, totals, has_dilations=has_dilations)
    is_alike = s["ceil_mode"] and floor == ceiling and w.opset >= 10 and "pads" in attributes
    attributes |= {"kernel_shape": window, "ceil_mode": 1 if rounds_up or is_alike else None}
    if not is_max:
        includes = +s["count_include_pad"]
        result = w.add("AveragePool", x, shape=shape, count_include_pad=includes, **attributes)
    elif w.opset >= 8 and w.wants_extra():
        result, indices = w.add_all(
            "MaxPool", [x], [(shape, x.dtype), (shape, "int64")], **attributes
        )
        w.extras.append((indices, _indices(s, shape)))
    else:
        result = w.add("MaxPool", x, shape=shape, **attributes)
    return transpose(w, result, result_order(s))


def _sliding(w: Writer, s: Site) -> Value:
    add_same_twin(w, s, same_totals(s, s["pool_size"]), _pool, ceil_mode=False)
    return _pool(w, s)


def _adaptive(w: Writer, s: Site) -> Value:
    x, shape = channels_first(w, s)
    pool, reduction = ("MaxPool", "ReduceMax") if "max" in s.op else ("AveragePool", "ReduceMean")
    if "max" in s.op:
        s.leave_nan_open()
    axes = list(zip(x.shape[2:], shape[2:], strict=True))
    if set(shape[2:]) == {1}:
        if x.dtype in FLOATS and not w.odd():
            x = w.add(f"Global{pool}", x, shape=shape)
        else:
            x = reduce(w, reduction, x, range(2, x.rank))
    elif x.dtype in FLOATS and not any(size % count for size, count in axes):
        window = [size // count for size, count in axes]
        x = w.add(pool, x, shape=shape, kernel_shape=window, strides=window)
    else:
        for axis, (size, count) in enumerate(axes, start=2):
            if size != count:
                bins = (sliced(w, x, {axis: members}) for members in adaptive_bins(size, count))
                x = concat(w, [reduce(w, reduction, each, [axis]) for each in bins], axis)
    return transpose(w, x, result_order(s))


RULES: dict[str, Rule] = {
    name: _sliding if "pool_size" in operator.attributes else _adaptive
    for name, operator in OPERATORS.items()
    if "_pool" in name
}
