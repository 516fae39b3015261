"""The spellings of reshaping, slicing, padding and reducing, which most rules build on."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....graph.operators.movement import resized
from ....graph.tensors import FLOATS, Shape
from .steps import Value
from .writer import Writer

__all__ = []  # internal

FAR = (2**31 - 1, 2**63 - 1)  # what exporters write for "to the end"


def sizes_like(w: Writer, shape: Sequence[int], x: Value) -> Value:
    """A shape operand. As exporters do, it may read from `x` the sizes that `x` has."""
    if not (set(shape) & set(x.shape) and w.odd(0.4)):
        return w.operand(shape)
    whole, parts = shape_of(w, x), []
    if tuple(shape) == x.shape:
        return whole
    for size in shape:
        if size not in x.shape:
            parts.append(w.stored(np.array([size], "int64")))
            continue
        at = w.stored(np.array(x.shape.index(size), "int64"))
        part = w.add("Gather", whole, at, shape=())
        # ONNX's shape inference goes wrong on these sizes if the axes are computed.
        inputs, axes = ([], [0]) if w.opset < 13 else ([w.stored(np.zeros(1, "int64"))], None)
        parts.append(w.add("Unsqueeze", part, *inputs, shape=[1], axes=axes))
    return concat(w, parts, 0)


def shape_of(w: Writer, x: Value) -> Value:
    return w.add("Shape", x, shape=[x.rank], result="int64")


def reshape(w: Writer, x: Value, shape: Sequence[int], *, always: bool = False) -> Value:
    shape = tuple(shape)
    if shape == x.shape and not always:
        return x
    if len(shape) == 2 and w.coin(0.4):
        for axis in range(x.rank + 1):
            if shape == (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])):
                axis = w.axis(axis, x.rank) if axis < x.rank else axis
                return w.add("Flatten", x, shape=shape, axis=axis)
    target, keeps_zero = list(shape), None
    same = [at for at, size in enumerate(shape[: x.rank]) if size == x.shape[at]]
    if any(size == 0 and at not in same for at, size in enumerate(shape)) or (
        w.opset >= 14 and w.odd(0.5)
    ):
        keeps_zero = 1
    elif same and w.odd():
        target[w.pick(*same)] = 0  # copies the input's size
    if shape and all(shape) and w.coin(0.3):
        target[w.pick(*range(len(shape)))] = -1
    return w.add("Reshape", x, sizes_like(w, target, x), shape=shape, allowzero=keeps_zero)


def _with_axes(
    w: Writer,
    operator: str,
    x: Value,
    axes: Sequence[int] | None,
    shape: Shape,
    since: int,
    **attributes: Any,
) -> Value:
    """`axes` is an attribute before the opset `since`, and an input from it on."""
    if w.opset < since:
        return w.add(operator, x, shape=shape, axes=axes, **attributes)
    return w.add(operator, x, None if axes is None else w.operand(axes), shape=shape, **attributes)


def _spell_axes(w: Writer, axes: Sequence[int], rank: int) -> list[int]:
    in_any_order = len(axes) > 1 and w.opset >= 11 and w.odd()
    return [w.axis(axis, rank) for axis in (w.shuffled(axes) if in_any_order else sorted(axes))]


def unsqueeze(w: Writer, x: Value, axes: Sequence[int]) -> Value:
    if not axes:
        return x
    rank, sizes = x.rank + len(axes), iter(x.shape)
    axes = [axis % rank for axis in axes]
    shape = tuple(1 if axis in axes else next(sizes) for axis in range(rank))
    if w.odd(0.4):
        return reshape(w, x, shape)
    return _with_axes(w, "Unsqueeze", x, _spell_axes(w, axes, rank), shape, 13)


def squeeze(w: Writer, x: Value, axes: Sequence[int]) -> Value:
    if not axes:
        return x
    shape = tuple(size for axis, size in enumerate(x.shape) if axis not in axes)
    if w.odd(0.4):
        return reshape(w, x, shape)
    spelled = None if 1 not in shape and w.coin(0.3) else _spell_axes(w, axes, x.rank)
    return _with_axes(w, "Squeeze", x, spelled, shape, 13)


def along(w: Writer, vector: Value, axis: int, rank: int) -> Value:
    """A vector, shaped to broadcast along one axis. A scalar does so already."""
    return unsqueeze(w, vector, range(1, rank - axis % rank)) if vector.rank else vector


def transpose(w: Writer, x: Value, order: Sequence[int], *, always: bool = False) -> Value:
    order = list(order)
    if order == sorted(order) and not always:
        return x
    shape = [x.shape[axis] for axis in order]
    is_reversal = order == sorted(order, reverse=True)
    return w.add("Transpose", x, shape=shape, perm=w.optional(order, is_default=is_reversal))


def transpose_back(w: Writer, x: Value, order: Sequence[int]) -> Value:
    return transpose(w, x, [list(order).index(axis) for axis in range(x.rank)])


def concat(w: Writer, parts: Sequence[Value], axis: int) -> Value:
    shape = resized(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
    return w.add("Concat", *parts, shape=shape, axis=w.axis(axis, parts[0].rank))


def stack(w: Writer, parts: Sequence[Value], axis: int) -> Value:
    return concat(w, [unsqueeze(w, part, [axis]) for part in parts], axis)


def expand(w: Writer, x: Value, shape: Sequence[int], *, always: bool = False) -> Value:
    target = list(shape)
    if tuple(shape) == x.shape and not always:
        return x
    if w.odd():  # Expand broadcasts both ways, so a size that stays may be given as 1 or not at all
        old = (None,) * (len(shape) - x.rank) + x.shape
        target = [1 if size == was else size for size, was in zip(shape, old, strict=True)]
        while len(target) > 1 and len(target) <= x.rank and target[0] == 1 and w.coin():
            del target[0]
    return w.add("Expand", x, sizes_like(w, target, x), shape=shape)


def filled(w: Writer, number: float, shape: Sequence[int], dtype: str) -> Value:
    return w.constant(np.full(shape, number), dtype)


def gather(w: Writer, x: Value, indices: Value, axis: int) -> Value:
    axis %= x.rank
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    return w.add("Gather", x, indices, shape=shape, axis=w.axis(axis, x.rank))


def _bounds(w: Writer, kept: range, size: int) -> tuple[int, int, int]:
    """One of the many starts and ends that keep these positions."""
    if not kept:
        start = w.pick(*range(size + 1))
        if size and w.opset >= 10 and w.coin():
            return min(start, size - 1), w.pick(*FAR) if w.odd(0.5) else w.pick(size - 1, size), -1
        return start, w.pick(0, start), 1
    start, step = kept[0], kept.step
    end = kept[-1] + (1 if step > 0 else -1)
    if start == (0 if step > 0 else size - 1) and w.odd():
        start = -size - 2 if step > 0 else w.pick(size + 2, *FAR)
    elif w.odd():
        start -= size
    if end < 0:
        end = w.pick(-size - 1, -FAR[1], -FAR[1] - 1)
    elif end == size:
        end = w.pick(size, size + 1, *FAR)
    elif w.odd():
        end -= size
    return start, end, step


def sliced(w: Writer, x: Value, kept: Mapping[int, range], *, run_time: bool = False) -> Value:
    """`kept` holds the positions to keep along some axes, which count from 0."""
    for axis, positions in kept.items() if w.opset < 10 else ():
        if positions.step != 1:
            x = gather(w, x, w.constant(list(positions), "int64"), axis)
    kept = {axis: each for axis, each in kept.items() if w.opset >= 10 or each.step == 1}
    if not kept:
        return x
    shape = [len(kept[at]) if at in kept else size for at, size in enumerate(x.shape)]
    bounds = [_bounds(w, positions, x.shape[axis]) for axis, positions in kept.items()]
    starts, ends, steps = zip(*bounds, strict=True)
    axes = [w.axis(axis, x.rank) for axis in kept]
    axes = w.optional(axes, is_default=list(kept) == list(range(x.rank)))
    if w.opset < 10:
        return w.add("Slice", x, shape=shape, starts=starts, ends=ends, axes=axes)
    steps = w.optional(steps, is_default=set(steps) == {1})
    is_small = all(abs(each) < 2**31 for each in starts + ends)
    dtype = "int32" if is_small and w.odd(0.5) else "int64"
    operands = [
        None if each is None else w.operand(each, dtype, run_time=run_time)
        for each in (starts, ends, axes, steps)
    ]
    return w.add("Slice", x, *operands, shape=shape)


def flip(w: Writer, x: Value, axis: int) -> Value:
    return sliced(w, x, {axis % x.rank: range(x.shape[axis])[::-1]})


def pad(
    w: Writer, x: Value, pairs: Sequence[tuple[int, int]], fill: Any = 0, mode: str = "constant"
) -> Value:
    """A negative amount crops."""
    shape = [size + sum(pair) for size, pair in zip(x.shape, pairs, strict=True)]
    fill = w.optional(fill, is_default=fill == 0) if mode == "constant" else None
    if mode == "wrap":
        w.need(19, "wrap padding")
    if x.dtype not in FLOATS:
        w.need(11, f"Pad on {x.dtype}")
    axes = [axis for axis, pair in enumerate(pairs) if any(pair)]
    has_axes = w.opset >= 18 and axes and w.odd(1.5)
    axes = w.shuffled(axes) if has_axes else range(x.rank)
    amounts = [pairs[axis][side] for side in (0, 1) for axis in axes]
    if w.opset < 11:
        return w.add("Pad", x, shape=shape, pads=amounts, mode=mode, value=fill)
    operands = (
        w.operand(amounts),
        None if fill is None else w.scalar(fill, x.dtype),
        w.operand([w.axis(axis, x.rank) for axis in axes]) if has_axes else None,
    )
    return w.add("Pad", x, *operands, shape=shape, mode=mode)


def reduce(w: Writer, operator: str, x: Value, axes: Sequence[int], keepdims: bool = True) -> Value:
    """With no axes it reduces nothing, so `operator` must then leave an element as it is."""
    since = 13 if operator == "ReduceSum" else 18
    if not axes and x.rank:
        if w.opset < since:
            return x
        return _with_axes(w, operator, x, w.pick(None, []), x.shape, since, noop_with_empty_axes=1)
    axes = [axis % x.rank for axis in axes]
    spelled = _spell_axes(w, axes, x.rank)
    if len(axes) == x.rank and (not axes or w.coin(0.6)):
        spelled = [] if w.opset >= since and w.odd(0.5) else None
    kept = tuple(1 if at in axes else size for at, size in enumerate(x.shape))
    dropped = tuple(size for at, size in enumerate(x.shape) if at not in axes)
    keeps = keepdims != w.odd(0.2)
    result = _with_axes(w, operator, x, spelled, kept if keeps else dropped, since, keepdims=+keeps)
    if keeps == keepdims:
        return result
    return squeeze(w, result, axes) if keeps else unsqueeze(w, result, axes)
