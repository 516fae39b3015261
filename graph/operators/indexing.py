"""Operators that cut, pad or pick elements by position."""

from typing import Any

import numpy as np

from ..bounded import Bounded, Function
from ..errors import UndefinedBehaviourError, require
from ..tensors import FLOATS, INTEGERS, Draw, TensorType
from .attributes import (
    Attribute,
    Attributes,
    at_least,
    axes_in,
    axis_in,
    flag,
    integer,
    is_list,
    one_of,
    optional,
    real,
    several,
)
from .entry import Operator, ranks_from
from .movement import mover, resized
from .sampling import Proposal, Sampler, operand

PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}
MAXIMUM_SECTIONS = 1024
BOUNDS = {
    **dict.fromkeys(("axes", "begin", "end"), Attribute(several())),
    "strides": Attribute(optional(several()), None),
}


def _slice(attributes: Attributes, x: np.ndarray) -> np.ndarray:
    axes = axes_in(attributes["axes"], x.ndim)
    strides = attributes["strides"] or (1,) * len(axes)
    bounds = attributes["begin"], attributes["end"], strides
    require(axes and all(len(each) == len(axes) for each in bounds), "needs one bound an axis")
    window = [slice(None)] * x.ndim
    for axis, begin, end, stride in zip(axes, *bounds, strict=True):
        inside = 0 <= begin <= end <= x.shape[axis] and stride > 0
        require(inside or not attributes.get("assume_inbound"), "the bounds are not inbound")
        window[axis] = slice(begin, end, stride)
    return x[tuple(window)]


def _sample_slice(sampler: Sampler, x: TensorType) -> Attributes:
    axes = sampler.axes(x.rank)
    # Half the time anything goes: negative, reversed, and out of range on either side.
    wild = sampler.coin()
    begin, end, strides = [], [], []
    for size in (x.shape[axis] for axis in axes):
        begin.append(sampler.integer(-size - 2, size + 2) if wild else sampler.integer(0, size - 1))
        end.append(sampler.integer(-size - 2 if wild else begin[-1] + 1, size + 2 * wild))
        strides.append(sampler.choice([1, 1, 2, 3, -1, -2] if wild else [1, 1, 2]))
    return {"axes": axes, "begin": begin, "end": end, "strides": strides}


def _sections(value: Any) -> int | tuple[int, ...]:
    """a number of parts, or a list of indices"""
    return several(at_least(0))(value) if is_list(value) else at_least(1)(value)


def split_points(attributes: Attributes, size: int) -> list[int]:
    """Where each part begins, and where the last one ends. Equal sections round up."""
    sections = attributes["indices_or_sections"]
    if isinstance(sections, int):
        require(sections <= min(max(size, 1), MAXIMUM_SECTIONS), "has too many sections")
        sections = [part * -(-size // sections) for part in range(1, sections)]
    require(list(sections) == sorted(sections), "the indices must not fall")
    return [0, *(min(point, size) for point in sections), size]


def _infer_split(attributes: Attributes, x: TensorType) -> tuple[TensorType, ...]:
    axis = axis_in(attributes["axis"], x.rank)
    sizes = np.diff(split_points(attributes, x.shape[axis])).tolist()
    return tuple(TensorType(resized(x.shape, axis, size), x.dtype) for size in sizes)


def _split(attributes: Attributes, x: Bounded) -> tuple[Bounded, ...]:
    axis = attributes["axis"]
    points = split_points(attributes, x.value.shape[axis])[1:-1]
    parts = zip(np.split(x.value, points, axis), np.split(x.error, points, axis), strict=True)
    return tuple(Bounded(value, error, x.dtype) for value, error in parts)


def _sample_split(sampler: Sampler, x: TensorType) -> Proposal:
    axis = sampler.axis(x.rank)
    points = sorted(set(sampler.integers(1, x.shape[axis] - 1 + 2 * sampler.coin(0.2), 2)))
    sections = sampler.choice([sampler.integer(1, 3), points])
    return Proposal(attrs={"indices_or_sections": sections, "axis": axis})


def pad_pairs(attributes: Attributes) -> list[tuple[int, int]]:
    widths = attributes["pad_width"]
    return list(zip(widths[::2], widths[1::2], strict=True))


def _infer_pad(attributes: Attributes, x: TensorType) -> TensorType:
    require(len(attributes["pad_width"]) == 2 * x.rank, "pad_width needs two numbers an axis")
    mode, fill, shape = attributes["pad_mode"], attributes["pad_value"], []
    require(x.dtype != "bool" or fill in (0, 1), "pad_value must be 0 or 1 for bool")
    if x.dtype in INTEGERS:
        limits = np.iinfo(x.dtype)
        require(limits.min <= fill <= limits.max, f"pad_value must be a value of {x.dtype}")
    for size, pair in zip(x.shape, pad_pairs(attributes), strict=True):
        widest = {"reflect": size - 1, "circular": size, "replicate": size and max(pair)}
        require(max(pair) <= max(0, widest.get(mode, max(pair))), f"too wide to {mode} {x}")
        shape.append(size + sum(pair))
    return TensorType(tuple(shape), x.dtype)


def _pad(attributes: Attributes, x: Bounded) -> Bounded:
    pairs, mode = pad_pairs(attributes), attributes["pad_mode"]
    if mode != "constant":
        numpy_mode: Any = PAD_MODES[mode]
        return x.moved(lambda values: np.pad(values, pairs, numpy_mode))
    fill = Bounded.scalar(attributes["pad_value"], x.dtype)
    value = np.pad(x.value, pairs, constant_values=fill.value)
    return Bounded(value, np.pad(x.error, pairs, constant_values=fill.error), x.dtype)


def _sample_pad(sampler: Sampler, x: TensorType) -> Proposal:
    mode = sampler.choice(list(PAD_MODES))
    limits = [2 if mode in ("constant", "replicate") else min(2, size - 1) for size in x.shape]
    widths = [width for limit in limits for width in sampler.integers(0, limit, 2)]
    fill = sampler.real(-2, 2) if x.dtype in FLOATS else sampler.integer(0, 3)
    return Proposal(attrs={"pad_width": widths, "pad_mode": mode, "pad_value": fill})


def _infer_take(attributes: Attributes, x: TensorType, indices: TensorType) -> TensorType:
    require(indices.dtype in INTEGERS, f"the indices must be integers, not {indices}")
    require(attributes["axis"] is not None or x.rank == 1, "needs an axis above rank 1")
    axis = axis_in(attributes["axis"] or 0, x.rank)
    require(x.shape[axis], f"cannot take from the empty axis of {x}")
    return TensorType((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]), x.dtype)


def _take(attributes: Attributes, x: Bounded, indices: Bounded) -> Bounded:
    axis = (attributes["axis"] or 0) % x.value.ndim
    size, positions = x.value.shape[axis], indices.value.astype(np.int64)
    outside = (positions < 0) | (positions >= size) | indices.undefined
    if attributes["mode"] == "fast" and outside.any():
        raise UndefinedBehaviourError("an unchecked index may be out of range")
    positions = positions % size if attributes["mode"] == "wrap" else positions.clip(0, size - 1)
    unsure = indices.undefined.reshape(positions.shape + (1,) * (x.value.ndim - axis - 1))
    return x.moved(lambda values: np.take(values, positions, axis)).undefined_where(unsure)


def _sample_take(sampler: Sampler, x: TensorType) -> Proposal:
    axis, mode = sampler.axis(x.rank), sampler.choice(["fast", "wrap", "clip"])
    beyond = 0 if mode == "fast" else 3
    indices = operand(
        sampler.shape(sampler.integer(0, 2)),
        sampler.choice(["int32", "int64"]),
        Draw(-beyond, max(1, x.shape[axis] + beyond)),
    )
    return Proposal([indices], {"axis": axis, "mode": mode})


def _triangle(name: str, function: Function) -> Operator:
    return mover(
        name,
        lambda attributes, x: function(x, attributes["k"]),
        {"k": Attribute(integer, 0)},
        lambda sampler, x: {"k": sampler.integer(-4, 4)},
        shape=lambda _, shape: shape,
        ranks=ranks_from(2),
    )


OPERATORS = [
    mover(
        "strided_slice",
        _slice,
        {**BOUNDS, "assume_inbound": Attribute(flag, False)},
        _sample_slice,
        ranks=ranks_from(1),
    ),
    # Its bounds reach TVM as tensors, so the result's shape is computed at run time.
    mover("dynamic_strided_slice", _slice, BOUNDS, _sample_slice, ranks=ranks_from(1)),
    Operator(
        name="split",
        attributes={"indices_or_sections": Attribute(_sections), "axis": Attribute(integer, 0)},
        infer=_infer_split,
        reference=_split,
        sample=_sample_split,
        ranks=ranks_from(1),
    ),
    Operator(
        name="nn.pad",
        attributes={
            "pad_width": Attribute(several(at_least(0))),
            "pad_mode": Attribute(one_of(*PAD_MODES), "constant"),
            "pad_value": Attribute(real, 0.0),
        },
        infer=_infer_pad,
        reference=_pad,
        sample=_sample_pad,
        ranks=ranks_from(1),
    ),
    Operator(
        name="take",
        attributes={
            "axis": Attribute(optional(integer), None),
            "mode": Attribute(one_of("fast", "wrap", "clip"), "fast"),
        },
        arity=2,
        infer=_infer_take,
        reference=_take,
        sample=_sample_take,
        ranks=ranks_from(1),
    ),
    _triangle("tril", np.tril),
    _triangle("triu", np.triu),
]
