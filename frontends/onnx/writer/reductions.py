"""Rules for reductions, scans, sorting and losses."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ....graph.operators.attributes import axes_in
from ....graph.operators.movement import resized
from .elementwise import multiply, square, unchanged
from .shapes import concat, filled, flip, gather, reduce, reshape, sliced, unsqueeze
from .site import Rule, Site
from .steps import Value
from .writer import Writer

__all__ = []  # internal


def reduced_axes(s: Site) -> Sequence[int]:
    return axes_in(s["axis"], s.x.rank)


def _reduction(operator: str, w: Writer, s: Site) -> Value:
    if operator in ("ReduceMax", "ReduceMin"):
        s.leave_nan_open()
    return reduce(w, operator, s.x, reduced_axes(s), s["keepdims"])


def _mean(w: Writer, s: Site, x: Value, keepdims: bool) -> Value:
    axes = reduced_axes(s)
    count = math.prod(x.shape[axis] for axis in axes)
    if not count or w.odd(0.3):  # ReduceMean of nothing is undefined
        return w.with_number("Div", reduce(w, "ReduceSum", x, axes, keepdims), count)
    return reduce(w, "ReduceMean", x, axes, keepdims)


def _variance(w: Writer, s: Site) -> Value:
    centred = w.add("Sub", s.x, _mean(w, s, s.x, True))
    return _mean(w, s, square(w, centred), s["keepdims"])


def _position(operator: str, w: Writer, s: Site) -> Value:
    x, axis, keepdims = s.x, s["axis"], s["keepdims"]
    if s.known[0].is_float:  # ONNX does not say where a NaN ranks
        s.leave_open(np.isnan(s.known[0].value).any(axis, keepdims=keepdims))
    if axis is None:
        x, axis = reshape(w, x, [math.prod(x.shape)]), 0
    axis %= x.rank
    shape = (*x.shape[:axis], *[1] * keepdims, *x.shape[axis + 1 :])
    from_end = w.opset >= 12 and w.odd()
    result = w.add(
        operator,
        flip(w, x, axis) if from_end else x,
        shape=shape,
        result="int64",
        axis=w.axis(axis, x.rank),
        keepdims=+keepdims,
        select_last_index=1 if from_end else None,
    )
    if from_end:
        result = w.add("Sub", w.scalar(x.shape[axis] - 1, "int64"), result)
    return reshape(w, result, s.shape)


def _shifted(w: Writer, x: Value, axis: int, distance: int) -> Value:
    """Moves the elements on, with ones behind them."""
    ones = filled(w, 1, resized(x.shape, axis, distance), x.dtype)
    return concat(w, [ones, sliced(w, x, {axis: range(x.shape[axis] - distance)})], axis)


def _scan(operator: str, w: Writer, s: Site) -> Value:
    x = reshape(w, w.cast(s.x, s.dtype), s.shape)
    axis = (s["axis"] or 0) % x.rank
    if operator == "CumProd" and not w.has(operator):
        x = _shifted(w, x, axis, 1) if s["exclusive"] and x.shape[axis] else x
        for doubling in range(max(x.shape[axis] - 1, 0).bit_length()):
            x = multiply(w, x, _shifted(w, x, axis, 2**doubling))
        return x
    backwards = w.odd()
    result = w.add(
        operator,
        flip(w, x, axis) if backwards else x,
        w.operand(w.axis(axis, x.rank), w.pick("int32", "int64")),
        exclusive=+s["exclusive"],
        reverse=+backwards,
    )
    return flip(w, result, axis) if backwards else result


def _collapse(w: Writer, s: Site) -> Value:
    padded = (1,) * (s.x.rank - len(s.shape)) + s.shape
    axes = [axis for axis, size in enumerate(padded) if size == 1]
    return reshape(w, reduce(w, "ReduceSum", s.x, axes), s.shape)


def _top(w: Writer, s: Site, count: int, largest: bool) -> list[Value]:
    """The values and their positions."""
    x, axis = s.x, s["axis"]
    shape = resized(x.shape, axis, count)
    if not count:  # K must be positive
        return [unchanged(w, x), w.cast(x, "int64")]
    results = [(shape, x.dtype), (shape, "int64")]
    attributes = {"axis": w.axis(axis, x.rank), "largest": None if largest else 0}
    if w.opset < 10:
        return w.add_all("TopK", [x], results, k=count, **attributes)
    return w.add_all("TopK", [x, w.operand([count])], results, **attributes)


def _ranked(w: Writer, s: Site, count: int, largest: bool, returned: str) -> list[Value]:
    values, positions = _top(w, s, count, largest)
    if returned == "both" and len(s.results) > 1:
        return [values, w.cast(positions, s["dtype"])]
    gives_positions = returned == "indices"
    if count and w.wants_extra():
        both = s.variant("topk", k=count, axis=s["axis"], largest=largest, dtype="int64").results
        w.extras.append((values, both[0]) if gives_positions else (positions, both[1]))
    return [w.cast(positions, s["dtype"]) if gives_positions else values]


def _median(w: Writer, s: Site) -> list[Value]:
    middle = (s.x.shape[s["axis"]] - 1) // 2
    at = w.constant([middle] if s["keepdims"] else middle, "int64")
    return [gather(w, each, at, s["axis"]) for each in _top(w, s, middle + 1, largest=False)]


def _bucketize(w: Writer, s: Site) -> Value:
    column, boundaries = unsqueeze(w, s.x, [-1]), s.operands[1]
    if s["right"]:
        passed = w.add("Not", w.test("Less", column, boundaries))
    else:
        passed = w.test("Less", boundaries, column)
    return reduce(w, "ReduceSum", w.cast(passed, s.dtype), [-1], keepdims=False)


def likelihood(w: Writer, s: Site, operator: str, scores: Value) -> Value:
    ignored = s["ignore_index"]
    if s["reduction"] == "mean":
        s.leave_open(np.isnan(s.results[0].value) & s.is_finite)  # a mean of nothing
    # ONNX does not say whether what is ignored is left out or given the weight 0.
    s.leave_open(np.bool_(ignored >= 0 and not s.is_finite))
    return w.add(
        operator,
        scores,
        *s.operands[1:],
        shape=s.shape,
        reduction=s["reduction"],
        ignore_index=w.optional(ignored, is_default=ignored < 0),
    )


def _cross_entropy(w: Writer, s: Site) -> Value:
    total = reduce(w, "ReduceSum", w.add("Mul", *s.operands), range(s.x.rank), keepdims=False)
    return w.with_number("Div", w.add("Neg", total), s.x.shape[0] if s.x.rank > 1 else 1)


RULES: dict[str, Rule] = {
    **{x.lower(): partial(_reduction, f"Reduce{x}") for x in ("Sum", "Prod", "Max", "Min")},
    "mean": lambda w, s: _mean(w, s, s.x, s["keepdims"]),
    "variance": _variance,
    "std": lambda w, s: w.add("Sqrt", _variance(w, s)),
    "argmax": partial(_position, "ArgMax"),
    "argmin": partial(_position, "ArgMin"),
    "cumsum": partial(_scan, "CumSum"),
    "cumprod": partial(_scan, "CumProd"),
    "collapse_sum_to": _collapse,
    "sort": lambda w, s: _ranked(w, s, s.x.shape[s["axis"]], s["descending"], "values"),
    "argsort": lambda w, s: _ranked(w, s, s.x.shape[s["axis"]], s["descending"], "indices"),
    "topk": lambda w, s: _ranked(w, s, s["k"], s["largest"], s["ret_type"]),
    "median": _median,
    "bucketize": _bucketize,
    "nn.nll_loss": lambda w, s: likelihood(w, s, "NegativeLogLikelihoodLoss", s.x),
    "nn.cross_entropy_with_logits": _cross_entropy,
}
