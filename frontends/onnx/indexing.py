"""Rules for the ONNX operators that read or write at positions which a tensor gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.errors import require
from ...graph.tensors import FLOATS
from .call import Call, Rule
from .folding import check_size

__all__ = []  # internal


def _positions(call: Call, sizes: int | Sequence[int], position: int = 1) -> Value:
    """An operand of indices, with the negative ones counted from the end."""
    indices, fixed = call.operand(position), call.fixed(position)
    limits = np.array(sizes, indices.dtype)
    if fixed is None:
        # This also keeps drawn indices in range.
        return call.apply("floor_mod", indices, limits)
    require(((-limits <= fixed) & (fixed < limits)).all(), "an index is out of range")
    return call.builder.constant(fixed % limits)


def _gather(call: Call) -> Value:
    axis = call.attrs.get("axis", 0)
    return call.apply("take", call.data, _positions(call, call.data.shape[axis]), axis=axis)


def _reached(call: Call) -> list[int]:
    """Off the axis, the indices may be smaller than the data, and reach only a corner of it."""
    shape, axis = list(call.operand(1).shape), call.axis(0)
    shape[axis] = call.data.shape[axis]
    pairs = zip(shape, call.data.shape, strict=True)
    require(all(size <= limit for size, limit in pairs), "the indices are larger than the data")
    return shape


def _gather_elements(call: Call) -> Value:
    data, axis, end = call.data, call.axis(0), _reached(call)
    if tuple(end) != data.shape:
        data = call.apply(
            "strided_slice", data, axes=range(data.rank), begin=[0] * data.rank, end=end
        )
    return call.apply("gather_elements", data, _positions(call, data.shape[axis]), axis=axis)


def _gather_nd(call: Call) -> Value:
    batch, depth = call.attrs.get("batch_dims", 0), call.operand(1).shape[-1]
    indices = call.cast(_positions(call, call.data.shape[batch : batch + depth]), "int64")
    return call.apply("gather_nd", call.data, indices, batch_dims=batch)


def _scatter(call: Call, op: str, indices: Value, **attrs: Any) -> Value:
    reduction = call.require("reduction", "none", "add", "mul", "max", "min", "mean")
    data, updates = call.data, call.operand(2)
    if data.dtype == "bool":
        data, updates = call.cast(data, "uint8"), call.cast(updates, "uint8")
        reduction = "max" if reduction == "add" else reduction
    kind = {"none": "update", "mean": "add"}.get(reduction, reduction)
    if reduction == "mean":  # Only the mean has to fit the type, not the sum.
        wide = "float64" if data.dtype in FLOATS else data.dtype.rstrip("0123456789") + "64"
        data, updates = call.cast(data, wide), call.cast(updates, wide)
    result = call.apply(op, data, indices, updates, reduction=kind, **attrs)
    if reduction == "mean":
        ones = [call.apply("ones_like", each) for each in (data, updates)]
        counts = call.apply(op, ones[0], indices, ones[1], reduction=kind, **attrs)
        result = call.apply("divide" if data.dtype in FLOATS else "floor_divide", result, counts)
    return call.cast(result, call.data.dtype)


def _scatter_elements(call: Call) -> Value:
    axis = call.axis(0)
    indices = _positions(call, call.data.shape[axis])
    if tuple(_reached(call)) == call.data.shape:
        return _scatter(call, "scatter_elements", indices, axis=axis)
    check_size(indices.type.size * indices.rank)
    coordinates = [call.builder.constant(each, "int64") for each in np.indices(indices.shape)]
    coordinates[axis] = call.cast(indices, "int64")
    return _scatter(call, "scatter_nd", call.apply("stack", *coordinates, axis=indices.rank))


def _scatter_nd(call: Call) -> Value:
    indices = _positions(call, call.data.shape[: call.operand(1).shape[-1]])
    return _scatter(call, "scatter_nd", call.cast(indices, "int64"))


def _one_hot(call: Call) -> Value:
    indices, depth = call.cast(call.data, "int64"), int(call.number("depth", 1))
    is_negative = call.apply("less", indices, 0)
    if call.opset >= 11:
        indices = call.apply("where", is_negative, call.apply("add", indices, depth), indices)
        is_negative = call.apply("less", indices, 0)
    # Out of range, nothing is set. The table defines that only past the end.
    indices = call.apply("where", is_negative, depth, indices)
    axis = call.attrs.get("axis", -1)
    marks = call.apply("one_hot", indices, on_value=1, off_value=0, depth=depth, axis=axis)
    return call.apply("take", call.operand(2), marks, axis=0)


def _reverse_sequence(call: Call) -> Value:
    axes = {
        "seq_axis": call.attrs.get("time_axis", 0),
        "batch_axis": call.attrs.get("batch_axis", 1),
    }
    # Reversing no element is reversing one, and drawn lengths must stay in range.
    lengths = call.apply("clip", call.operand(1), min=1, max=call.data.shape[axes["seq_axis"]])
    return call.apply("reverse_sequence", call.data, lengths, **axes)


RULES: dict[str, Rule] = {
    "Gather": _gather,
    "GatherElements": _gather_elements,
    "GatherND": _gather_nd,
    "OneHot": _one_hot,
    "ReverseSequence": _reverse_sequence,
    "Scatter": _scatter_elements,
    "ScatterElements": _scatter_elements,
    "ScatterND": _scatter_nd,
}
