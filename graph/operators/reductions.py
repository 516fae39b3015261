"""Reductions and scans along axes."""

from collections.abc import Callable, Sequence

import numpy as np

from .. import arithmetic
from ..bounded import Bounded, Function, magnitude_of, rounded, summed, wrapped
from ..errors import require
from ..tensors import DTYPES, FLOATS, NUMBERS, Shape, TensorType, float_limits
from .attributes import (
    Attribute,
    Attributes,
    at_least,
    axes_in,
    axis_in,
    flag,
    integer,
    one_of,
    optional,
    several,
)
from .binary import broadcast
from .entry import Operator, ranks_from
from .sampling import Proposal, Sampler
from .unary import cast


def _reduced_shape(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    if keepdims:
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def _reduction(
    name: str,
    reduce: Callable[[Bounded, Shape], Bounded],
    dtypes: Sequence[str] = NUMBERS,
    *,
    needs_elements: bool = False,
    index: bool = False,
) -> Operator:
    def axes_of(attributes: Attributes, rank: int) -> Shape:
        axis = attributes["axis"]
        require(axis != (), "axis must not be empty; leave it out to reduce all axes")
        return axes_in((axis,) if isinstance(axis, int) else axis, rank)

    def infer(attributes: Attributes, x: TensorType) -> TensorType:
        axes = axes_of(attributes, x.rank)
        if needs_elements:
            require(all(x.shape[axis] for axis in axes), f"has no value over an empty axis of {x}")
        shape = _reduced_shape(x.shape, axes, attributes["keepdims"])
        return TensorType(shape, "int64" if index else x.dtype)

    def reference(attributes: Attributes, x: Bounded) -> Bounded:
        axes = axes_of(attributes, x.value.ndim)
        shape = _reduced_shape(x.value.shape, axes, attributes["keepdims"])
        return reduce(x, axes).moved(lambda values: values.reshape(shape))

    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        axis = None
        if x.rank and sampler.coin(0.8):
            axis = sampler.axis(x.rank) if index else sampler.axes(x.rank)
        return Proposal(attrs={"axis": axis, "keepdims": sampler.coin()})

    return Operator(
        name=name,
        attributes={
            "axis": Attribute(optional(integer if index else several()), None),
            "keepdims": Attribute(flag, False),
        },
        infer=infer,
        reference=reference,
        sample=sample,
        dtypes=dtypes,
        ranks=ranks_from(int(index)),
    )


def _extreme(function: Function) -> Callable[[Bounded, Shape], Bounded]:
    return lambda x, axes: Bounded(
        np.asarray(function(x.value, axes)), np.asarray(x.error.max(axes)), x.dtype
    )


def _position(function: Function) -> Callable[[Bounded, Shape], Bounded]:
    def reference(x: Bounded, axes: Shape) -> Bounded:
        x, axis = (x, axes[0]) if len(axes) == 1 else (x.moved(np.ravel), 0)
        position = function(x.value, axis, keepdims=True)
        best = x.moved(lambda values: np.take_along_axis(values, position, axis))
        margin = x.margin + best.margin
        distance = np.abs(x.value.astype(float) - best.value.astype(float))
        rivals = (margin > 0) & (distance <= margin)
        np.put_along_axis(rivals, position, False, axis)
        unsure = (rivals | x.undefined).any(axis, keepdims=True)
        return Bounded.exact(position.astype(np.int64)).undefined_where(unsure)

    return reference


def _product(function: Function, x: Bounded, terms: int) -> Bounded:
    value, size = function(x.value), magnitude_of(x.value)
    undefined = function(np.where(x.undefined, 0.0, 1.0)) == 0
    # Some order of the factors overflows or underflows if their large or their small ones do.
    peak = function(np.maximum(size, 1.0))
    if not x.is_float:
        return wrapped(value, undefined, peak, x.dtype)
    limits = float_limits(x.dtype)
    error = function(size + magnitude_of(x.error)) - function(size)
    lost = np.where(function(np.minimum(size, 1.0)) < float(limits.tiny), float(limits.tiny), 0.0)
    unsure = undefined | (peak > float(limits.max))
    unsure |= function(np.where(np.isinf(x.value), 0.0, 1.0)) == 0
    result = rounded(value, error + lost * peak, x.dtype, terms * np.abs(value))
    return result.undefined_where(unsure)


def _prod(x: Bounded, axes: Shape) -> Bounded:
    return _product(lambda values: np.prod(values, axes), x, arithmetic.count_of(x, axes))


def _deviation(x: Bounded, axes: Shape) -> Bounded:
    return arithmetic.smooth(lambda v: np.sqrt(np.maximum(v, 0)), arithmetic.variance(x, axes))


def _scan(name: str, function: Function, bound: Callable[..., Bounded], identity: int) -> Operator:
    def infer(attributes: Attributes, x: TensorType) -> TensorType:
        dtype = attributes["dtype"] or x.dtype
        require(dtype != "bool" or name == "cumprod", "a sum of bool is not defined; give a dtype")
        if attributes["axis"] is None:
            return TensorType((x.size,), dtype)
        axis_in(attributes["axis"], x.rank)
        return TensorType(x.shape, dtype)

    def reference(attributes: Attributes, x: Bounded) -> Bounded:
        x, axis = cast(x, attributes["dtype"] or x.dtype), attributes["axis"]
        if axis is None:
            x, axis = x.moved(np.ravel), 0
        if attributes["exclusive"]:
            x = x.moved(lambda values: np.roll(values, 1, axis))
            np.moveaxis(x.value, axis, 0)[:1] = identity
            np.moveaxis(x.error, axis, 0)[:1] = 0
        return bound(lambda values: function(values, axis), x, x.value.shape[axis])

    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        axis = sampler.choice([None, sampler.axis(x.rank), sampler.axis(x.rank)])
        dtype = sampler.choice([None, None, "float32", "int64"])
        return Proposal(attrs={"axis": axis, "dtype": dtype, "exclusive": sampler.coin()})

    return Operator(
        name=name,
        attributes={
            "axis": Attribute(optional(integer), None),
            "dtype": Attribute(optional(one_of(*NUMBERS)), None),
            "exclusive": Attribute(flag, False),
        },
        infer=infer,
        reference=reference,
        sample=sample,
        ranks=ranks_from(1),
    )


def _infer_collapse(attributes: Attributes, x: TensorType) -> TensorType:
    require(broadcast(attributes["shape"], x.shape) == x.shape, f"shape must broadcast to {x}")
    return TensorType(attributes["shape"], x.dtype)


def _collapse(attributes: Attributes, x: Bounded) -> Bounded:
    shape = attributes["shape"]
    padded = (1,) * (x.value.ndim - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size == 1)
    return arithmetic.total(x, axes).moved(lambda values: values.reshape(shape))


OPERATORS = [
    _reduction("sum", arithmetic.total),
    _reduction("prod", _prod, DTYPES),
    _reduction("mean", arithmetic.mean, FLOATS),
    _reduction("variance", arithmetic.variance, FLOATS),
    _reduction("std", _deviation, FLOATS),
    _reduction("max", _extreme(np.max), DTYPES, needs_elements=True),
    _reduction("min", _extreme(np.min), DTYPES, needs_elements=True),
    _reduction("argmax", _position(np.argmax), DTYPES, needs_elements=True, index=True),
    _reduction("argmin", _position(np.argmin), DTYPES, needs_elements=True, index=True),
    _scan("cumsum", np.cumsum, summed, 0),
    _scan("cumprod", np.cumprod, _product, 1),
    Operator(
        name="collapse_sum_to",
        attributes={"shape": Attribute(several(at_least(0)))},
        infer=_infer_collapse,
        reference=_collapse,
        sample=lambda sampler, x: Proposal(attrs={"shape": sampler.broadcastable(x.shape)}),
        dtypes=NUMBERS,
        ranks=ranks_from(1),
        symbolic=False,
    ),
]
