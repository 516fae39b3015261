"""Operators that sort, or search in what is sorted."""

import numpy as np

from ..bounded import Bounded
from ..errors import require
from ..tensors import Leaf, TensorType
from .attributes import Attribute, Attributes, at_least, axis_in, flag, integer, one_of
from .entry import Operator, common_dtype, ranks_from
from .gathering import INDICES
from .movement import resized
from .sampling import Proposal, Sampler

AXIS = Attribute(integer, -1)
INDEX_DTYPE = Attribute(one_of(*INDICES), "int32")


def _sorted(x: Bounded, axis: int, descending: bool, dtype: str) -> tuple[Bounded, Bounded]:
    """The values in order, and where each came from."""
    order = np.argsort(x.value, axis, kind="stable")
    order = np.flip(order, axis) if descending else order
    values = np.take_along_axis(x.value, order, axis)
    # No order is defined among NaNs, and no element moves further than the worst error.
    worst = np.where(np.isnan(x.value), np.inf, x.error).max(axis, keepdims=True, initial=0)
    result = Bounded(values, np.broadcast_to(worst, values.shape), x.dtype)
    gaps = np.abs(np.diff(values.astype(float), axis=axis, prepend=np.nan, append=np.nan))
    size = values.shape[axis]
    nearest = np.fmin(gaps.take(range(size), axis), gaps.take(range(1, size + 1), axis))
    unsure = (nearest <= 2 * result.margin) | result.undefined | np.isinf(values)
    return result, Bounded.exact(order.astype(dtype)).undefined_where(unsure)


def _sorter(name: str, *, positions: bool) -> Operator:
    def infer(attributes: Attributes, x: TensorType) -> TensorType:
        axis_in(attributes["axis"], x.rank)
        return TensorType(x.shape, attributes.get("dtype", x.dtype))

    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        dtype = {"dtype": sampler.choice(INDICES)} if positions else {}
        return Proposal(attrs={"axis": sampler.axis(x.rank), "descending": sampler.coin(), **dtype})

    return Operator(
        name=name,
        attributes={
            "axis": AXIS,
            "descending": Attribute(flag, False),
            **({"dtype": INDEX_DTYPE} if positions else {}),
        },
        infer=infer,
        reference=lambda attributes, x: _sorted(
            x, attributes["axis"], attributes["descending"], attributes.get("dtype", "int64")
        )[positions],
        sample=sample,
        ranks=ranks_from(1),
    )


_RETURNED = {"both": slice(2), "values": slice(1), "indices": slice(1, 2)}


def _infer_top(attributes: Attributes, x: TensorType) -> tuple[TensorType, ...]:
    axis = axis_in(attributes["axis"], x.rank)
    require(attributes["k"] <= x.shape[axis], f"k is more than {x} has")
    shape = resized(x.shape, axis, attributes["k"])
    results = TensorType(shape, x.dtype), TensorType(shape, attributes["dtype"])
    return results[_RETURNED[attributes["ret_type"]]]


def _top(attributes: Attributes, x: Bounded) -> tuple[Bounded, ...]:
    axis, first = attributes["axis"], range(attributes["k"])
    results = _sorted(x, axis, attributes["largest"], attributes["dtype"])
    kept = results[_RETURNED[attributes["ret_type"]]]
    return tuple(each.moved(lambda values: values.take(first, axis)) for each in kept)


def _sample_top(sampler: Sampler, x: TensorType) -> Proposal:
    axis = sampler.axis(x.rank)
    attrs = {
        "k": sampler.integer(1, x.shape[axis]),
        "axis": axis,
        "ret_type": sampler.choice(list(_RETURNED)),
        "largest": sampler.coin(),
        "dtype": sampler.choice(INDICES),
    }
    return Proposal(attrs=attrs)


def _infer_median(attributes: Attributes, x: TensorType) -> tuple[TensorType, ...]:
    axis = axis_in(attributes["axis"], x.rank)
    require(x.shape[axis], f"has no value over an empty axis of {x}")
    shape = (*x.shape[:axis], *[1] * attributes["keepdims"], *x.shape[axis + 1 :])
    return TensorType(shape, x.dtype), TensorType(shape, "int64")


def _median(attributes: Attributes, x: Bounded) -> tuple[Bounded, ...]:
    """As in PyTorch, the lower of two middle elements."""
    axis = attributes["axis"]
    middle = (x.value.shape[axis] - 1) // 2
    at = [middle] if attributes["keepdims"] else middle
    return tuple(
        each.moved(lambda v: v.take(at, axis)) for each in _sorted(x, axis, False, "int64")
    )


def _infer_buckets(attributes: Attributes, x: TensorType, boundaries: TensorType) -> TensorType:
    common_dtype(x, boundaries)
    require(boundaries.rank == 1, "the boundaries must be a vector")
    return TensorType(x.shape, "int32" if attributes["out_int32"] else "int64")


def _buckets(attributes: Attributes, x: Bounded, boundaries: Bounded) -> Bounded:
    column = x.moved(lambda values: values[..., None])
    below = (np.less_equal if attributes["right"] else np.less)(boundaries.value, column.value)
    margin = column.margin + boundaries.margin
    distance = np.abs(column.value.astype(float) - boundaries.value.astype(float))
    unsure = (((margin > 0) & (distance <= margin)) | np.isnan(distance)).any(-1)
    is_sorted = boundaries.is_exact and (boundaries.value[1:] >= boundaries.value[:-1]).all()
    counts = np.asarray(below.sum(-1, dtype="int32" if attributes["out_int32"] else "int64"))
    return Bounded.exact(counts).undefined_where(unsure | (not is_sorted))


def _sample_buckets(sampler: Sampler, x: TensorType) -> Proposal:
    boundaries = np.unique(np.array(sampler.integers(-2, 3, 4)).astype(x.dtype))
    attrs = {"out_int32": sampler.coin(), "right": sampler.coin()}
    return Proposal([Leaf.of(boundaries)], attrs)


OPERATORS = [
    _sorter("sort", positions=False),
    _sorter("argsort", positions=True),
    Operator(
        name="topk",
        attributes={
            "k": Attribute(at_least(1), 1),
            "axis": AXIS,
            "ret_type": Attribute(one_of(*_RETURNED), "both"),
            "largest": Attribute(flag, True),
            "dtype": INDEX_DTYPE,
        },
        infer=_infer_top,
        reference=_top,
        sample=_sample_top,
        ranks=ranks_from(1),
    ),
    Operator(
        name="median",
        attributes={"axis": Attribute(integer), "keepdims": Attribute(flag, False)},
        infer=_infer_median,
        reference=_median,
        sample=lambda sampler, x: Proposal(
            attrs={"axis": sampler.axis(x.rank), "keepdims": sampler.coin()}
        ),
        ranks=ranks_from(1),
    ),
    Operator(
        name="bucketize",
        attributes={"out_int32": Attribute(flag, False), "right": Attribute(flag, False)},
        arity=2,
        infer=_infer_buckets,
        reference=_buckets,
        sample=_sample_buckets,
        ranks=ranks_from(1),
    ),
]
