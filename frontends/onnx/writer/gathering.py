"""Rules for operators that read or write at positions which a tensor gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .elementwise import clip
from .shapes import along, concat, expand, gather, sliced, stack, transpose, transpose_back
from .site import Rule, Site
from .steps import Value
from .writer import Writer

__all__ = []  # internal

REDUCTION_SINCE = {"add": 16, "mul": 16, "max": 18, "min": 18}


def _indices(w: Writer, indices: Value, sizes: int | Sequence[int] | None = None) -> Value:
    """In a dtype that ONNX indexes with. Given the sizes, they may count from the end."""
    if indices.dtype != "int32":
        indices = w.cast(indices, "int64")
    if sizes is not None and w.opset >= 11 and w.odd():
        return w.add("Sub", indices, w.constant(sizes, indices.dtype))
    return indices


def _take(w: Writer, s: Site) -> Value:
    axis, known = s["axis"] or 0, s.known[1]
    size = s.x.shape[axis]
    if s["mode"] == "fast":
        return gather(w, s.x, _indices(w, s.operands[1], size), axis)
    indices = _indices(w, s.operands[1])
    if s["mode"] == "clip":
        return gather(w, s.x, clip(w, indices, 0, size - 1), axis)
    positions = known.value.astype(np.int64)
    is_inside = known.is_exact and ((-size <= positions) & (positions < size)).all()
    if not (is_inside and w.opset >= 11):
        indices = w.with_number("Mod", indices, size)
    return gather(w, s.x, indices, axis)


def _gather_elements(w: Writer, s: Site) -> Value:
    indices = _indices(w, s.operands[1], s.x.shape[s["axis"]])
    return w.add("GatherElements", s.x, indices, shape=s.shape, axis=w.axis(s["axis"], s.x.rank))


def _coordinates(w: Writer, s: Site, indices: Value, batch: int = 0) -> Value:
    return _indices(w, indices, s.x.shape[batch : batch + indices.shape[-1]])


def _gather_nd(w: Writer, s: Site) -> Value:
    indices = _coordinates(w, s, s.operands[1], s["batch_dims"])
    return w.add("GatherND", s.x, indices, shape=s.shape, batch_dims=s["batch_dims"] or None)


def _stacked(w: Writer, s: Site, indices: Sequence[Value]) -> Value:
    return _coordinates(w, s, stack(w, [w.cast(each, "int64") for each in indices], -1))


def _index_tensor(w: Writer, s: Site) -> Value:
    if len(s.operands) == 2 and w.coin():
        return gather(w, s.x, _indices(w, s.operands[1], s.x.shape[0]), 0)
    return w.add("GatherND", s.x, _stacked(w, s, s.operands[1:]), shape=s.shape)


def _scatter(w: Writer, s: Site, indices: Value, reduction: str, axis: int | None = None) -> Value:
    """Along an axis, or else at coordinates."""
    x, updates = s.x, s.operands[-1]
    if reduction != "update":
        w.need(REDUCTION_SINCE[reduction], f"a scatter that takes the {reduction}")
        if x.dtype == "bool":  # ONNX defines no arithmetic on it
            x, updates = w.cast(x, "int32"), w.cast(updates, "int32")
    if reduction in ("max", "min"):
        s.leave_nan_open()
    operator = "ScatterND" if axis is None else "Scatter" if w.has("Scatter") else "ScatterElements"
    result = w.add(
        operator,
        x,
        indices,
        updates,
        shape=s.shape,
        axis=None if axis is None else w.axis(axis, x.rank),
        reduction=None if reduction == "update" else reduction,
    )
    return w.cast(result, s.dtype)


def _scatter_elements(w: Writer, s: Site) -> Value:
    indices = _indices(w, s.operands[1], s.x.shape[s["axis"]])
    return _scatter(w, s, indices, s["reduction"], s["axis"])


def _index_put(w: Writer, s: Site) -> Value:
    return _scatter(w, s, _stacked(w, s, s.operands[1:-1]), "add" if s["accumulate"] else "update")


def _slice_scatter(w: Writer, s: Site) -> Value:
    (x, source), axis = s.operands, s["axis"] % s.x.rank
    if s["step"] == 1 and w.coin():
        before = sliced(w, x, {axis: range(s["start"])})
        return concat(
            w, [before, source, sliced(w, x, {axis: range(s["end"], x.shape[axis])})], axis
        )
    bounds = s["start"], s["end"], s["step"]
    if w.has("Range") and w.coin():
        ends = (w.operand(each) for each in bounds)
        positions = w.add("Range", *ends, shape=[source.shape[axis]])
    else:
        positions = w.constant(range(*bounds), "int64")
    indices = expand(w, along(w, positions, axis, x.rank), source.shape)
    return _scatter(w, s, indices, "update", axis)


def _reverse_sequence(w: Writer, s: Site) -> Value:
    time, batch = s["seq_axis"] % s.x.rank, s["batch_axis"] % s.x.rank
    order = [*sorted((time, batch)), *(at for at in range(s.x.rank) if at not in (time, batch))]
    x = transpose(w, s.x, order)
    axes: dict[str, Any] = {"time_axis": order.index(time), "batch_axis": order.index(batch)}
    return transpose_back(
        w, w.add("ReverseSequence", x, s.operands[1], shape=x.shape, **axes), order
    )


RULES: dict[str, Rule] = {
    "take": _take,
    "gather_elements": _gather_elements,
    "gather_nd": _gather_nd,
    "index_tensor": _index_tensor,
    "scatter_elements": _scatter_elements,
    "scatter_nd": lambda w, s: _scatter(w, s, _coordinates(w, s, s.operands[1]), s["reduction"]),
    "index_put": _index_put,
    "slice_scatter": _slice_scatter,
    "reverse_sequence": _reverse_sequence,
}
