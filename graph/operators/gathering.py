"""Operators that read or write elements at positions which a tensor gives."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .. import arithmetic
from ..bounded import Bounded
from ..errors import UndefinedBehaviourError, require
from ..tensors import INTEGERS, SIGNED, Draw, Leaf, Shape, TensorType
from .attributes import Attribute, Attributes, at_least, axis_in, flag, integer, one_of
from .entry import Operator, common_dtype, ranks_from, require_shape
from .movement import resized
from .sampling import Proposal, Sampler, operand

INDICES = ("int32", "int64")
Combine = Callable[[Bounded, Bounded], Bounded]
REDUCTIONS: dict[str, Combine] = {
    "update": lambda _, new: new,
    "add": arithmetic.add,
    "mul": arithmetic.multiply,
    "max": lambda old, new: arithmetic.selecting(np.maximum, old, new),
    "min": lambda old, new: arithmetic.selecting(np.minimum, old, new),
}


def require_indices(*operands: TensorType, dtypes: Sequence[str] = INTEGERS) -> None:
    fits = all(each.dtype in dtypes for each in operands)
    require(fits, f"indices must be one of {', '.join(dtypes)}")


def _require_sum_defined(x: TensorType, *, is_sum: bool) -> None:
    require(not is_sum or x.dtype != "bool", "a sum of bool is not defined")


def checked(indices: Bounded, sizes: int | Sequence[int], lowest: int = 0) -> np.ndarray:
    if (indices.undefined | (indices.value < lowest) | (indices.value >= sizes)).any():
        raise UndefinedBehaviourError("an unchecked index may be out of range")
    return indices.value.astype(np.int64)


def _indices(sampler: Sampler, shape: Sequence[int], size: int) -> Leaf:
    return operand(shape, sampler.choice(INDICES), Draw(0, max(size, 1)))


def _places(x: Bounded) -> np.ndarray:
    return np.arange(x.value.size).reshape(x.value.shape)


def _scatter(x: Bounded, places: np.ndarray, updates: Bounded, reduction: str) -> Bounded:
    """`places` holds the flat position in `x` of each update."""
    value, error = x.value.flatten(), x.error.flatten()
    new, places = updates.moved(lambda v: np.broadcast_to(v, places.shape).ravel()), places.ravel()
    waiting = np.arange(places.size)
    while waiting.size:  # each round takes one update for every place that still has some
        targets, first = np.unique(places[waiting], return_index=True)
        turn, waiting = waiting[first], np.delete(waiting, first)
        old = Bounded(value[targets], error[targets], x.dtype)
        result = REDUCTIONS[reduction](old, Bounded(new.value[turn], new.error[turn], x.dtype))
        value[targets], error[targets] = result.value, result.error
    if reduction == "update":  # which of several updates wins is open
        error[np.bincount(places, minlength=value.size) > 1] = np.inf
    return Bounded(value.reshape(x.value.shape), error.reshape(x.value.shape), x.dtype)


def _infer_elements(attributes: Attributes, x: TensorType, indices: TensorType) -> TensorType:
    axis = axis_in(attributes["axis"], x.rank)
    require_indices(indices)
    require(indices.rank == x.rank, f"the indices need the rank of {x}")
    require_shape("the indices", indices, resized(x.shape, axis, indices.shape[axis]))
    require(x.shape[axis], f"cannot index the empty axis of {x}")
    return TensorType(indices.shape, x.dtype)


def _along(attributes: Attributes, x: Bounded, indices: Bounded) -> np.ndarray:
    axis = attributes["axis"]
    return np.take_along_axis(_places(x), checked(indices, x.value.shape[axis]), axis)


def _sample_elements(sampler: Sampler, x: TensorType) -> Proposal:
    axis = sampler.axis(x.rank)
    shape = resized(x.shape, axis, sampler.integer(1, 3))
    return Proposal([_indices(sampler, shape, x.shape[axis])], {"axis": axis})


def _infer_nd(attributes: Attributes, x: TensorType, indices: TensorType) -> TensorType:
    batch = attributes.get("batch_dims", 0)
    require_indices(indices)
    require(indices.rank > batch, "needs an axis of coordinates")
    end = batch + indices.shape[-1]
    fits = batch < end <= x.rank and x.shape[:batch] == indices.shape[:batch]
    require(fits and all(x.shape[batch:end]), f"{indices} cannot index {x}")
    return TensorType((*indices.shape[:-1], *x.shape[end:]), x.dtype)


def _at_coordinates(attributes: Attributes, x: Bounded, indices: Bounded) -> np.ndarray:
    batch, (*outer, depth) = attributes.get("batch_dims", 0), indices.value.shape
    coordinates = checked(indices, x.value.shape[batch : batch + depth])
    return _places(x)[(*np.indices(outer)[:batch], *np.moveaxis(coordinates, -1, 0))]


def _sample_nd(sampler: Sampler, x: TensorType, batch: int = 0) -> Proposal:
    depth = sampler.integer(1, x.rank - batch)
    shape = (*x.shape[:batch], *sampler.shape(sampler.integer(1 - batch, 2 - batch)), depth)
    draw = Draw(0, max(1, min(x.shape[batch : batch + depth])))
    return Proposal([operand(shape, "int64", draw)], {"batch_dims": batch} if batch else {})


def _gather_and_scatter(
    suffix: str,
    shared: dict[str, Attribute],
    infer: Callable[[Attributes, TensorType, TensorType], TensorType],
    places: Callable[[Attributes, Bounded, Bounded], np.ndarray],
    sample: Callable[[Sampler, TensorType], Proposal],
) -> list[Operator]:
    def infer_gather(attributes: Attributes, x: TensorType, indices: TensorType) -> TensorType:
        require_indices(indices, dtypes=SIGNED if shared else ["int64"])
        return infer(attributes, x, indices)

    def infer_scatter(attributes: Attributes, *operands: TensorType) -> TensorType:
        x, indices, updates = operands
        require_shape("the updates", updates, infer(attributes, x, indices).shape)
        _require_sum_defined(x, is_sum=attributes["reduction"] == "add")
        return TensorType(x.shape, common_dtype(x, updates))

    def sample_scatter(sampler: Sampler, x: TensorType) -> Proposal:
        read = sample(sampler, x)
        shape = read.operands[0].type.shape
        shape = shape if shared else (*shape[:-1], *x.shape[shape[-1] :])
        attrs = {**read.attrs, "reduction": sampler.choice(list(REDUCTIONS))}
        return Proposal([*read.operands, operand(shape, x.dtype)], attrs)

    def sample_batched(sampler: Sampler, x: TensorType) -> Proposal:
        return _sample_nd(sampler, x, int(x.rank > 1 and sampler.coin(0.3)))

    gather = Operator(
        name=f"gather_{suffix}",
        attributes=shared or {"batch_dims": Attribute(at_least(0), 0)},
        arity=2,
        infer=infer_gather,
        reference=lambda attributes, x, at: x.moved(lambda v: v.ravel()[places(attributes, x, at)]),
        sample=sample if shared else sample_batched,
        ranks=ranks_from(1),
    )
    scatter = Operator(
        name=f"scatter_{suffix}",
        attributes={**shared, "reduction": Attribute(one_of(*REDUCTIONS), "update")},
        arity=3,
        infer=infer_scatter,
        reference=lambda attributes, x, at, updates: _scatter(
            x, places(attributes, x, at), updates, attributes["reduction"]
        ),
        sample=sample_scatter,
        ranks=ranks_from(1),
    )
    return [gather, scatter]


def _infer_indexed(_: Attributes, x: TensorType, *indices: TensorType) -> TensorType:
    require_indices(*indices, dtypes=SIGNED)
    return _indexed(x, *indices)


def _indexed(x: TensorType, *indices: TensorType) -> TensorType:
    require(0 < len(indices) <= x.rank and all(x.shape[: len(indices)]), f"cannot index {x} so")
    require_indices(*indices)
    require(all(each.shape == indices[0].shape != () for each in indices), "indices need one shape")
    return TensorType((*indices[0].shape, *x.shape[len(indices) :]), x.dtype)


def _at_indices(x: Bounded, indices: Sequence[Bounded]) -> np.ndarray:
    return _places(x)[tuple(map(checked, indices, x.value.shape))]


def _sample_indexed(sampler: Sampler, x: TensorType, count: int, rank: int) -> list[Leaf]:
    shape, dtype = sampler.shape(rank), sampler.choice(INDICES)
    return [operand(shape, dtype, Draw(0, max(size, 1))) for size in x.shape[:count]]


def _infer_put(attributes: Attributes, x: TensorType, *others: TensorType) -> TensorType:
    require(len(others) == x.rank + 1, "needs indices for each axis, then the values")
    require_shape("the values", others[-1], _indexed(x, *others[:-1]).shape)
    _require_sum_defined(x, is_sum=attributes["accumulate"])
    return TensorType(x.shape, common_dtype(x, others[-1]))


def _sample_put(sampler: Sampler, x: TensorType) -> Proposal:
    indices = _sample_indexed(sampler, x, x.rank, 1)
    values = operand(indices[0].type.shape, x.dtype)
    return Proposal([*indices, values], {"accumulate": sampler.coin()})


def _window(attributes: Attributes, shape: Shape) -> range:
    size = shape[axis_in(attributes["axis"], len(shape))]
    require(attributes["start"] < attributes["end"] <= size, f"the slice must lie within {size}")
    return range(attributes["start"], attributes["end"], attributes["step"])


def _infer_slice(attributes: Attributes, x: TensorType, source: TensorType) -> TensorType:
    count = len(_window(attributes, x.shape))
    require_shape("the source", source, resized(x.shape, attributes["axis"], count))
    return TensorType(x.shape, common_dtype(x, source))


def _slice_scatter(attributes: Attributes, x: Bounded, source: Bounded) -> Bounded:
    places = _places(x).take(_window(attributes, x.value.shape), attributes["axis"])
    return _scatter(x, places, source, "update")


def _sample_slice(sampler: Sampler, x: TensorType) -> Proposal:
    axis, step = sampler.axis(x.rank), sampler.integer(1, 3)
    start = sampler.integer(0, x.shape[axis] - 1)
    end = sampler.integer(start + 1, x.shape[axis])
    source = operand(resized(x.shape, axis, math.ceil((end - start) / step)), x.dtype)
    return Proposal([source], {"start": start, "end": end, "step": step, "axis": axis})


def _infer_reverse(attributes: Attributes, x: TensorType, lengths: TensorType) -> TensorType:
    sequence, batch = (axis_in(attributes[name], x.rank) for name in ("seq_axis", "batch_axis"))
    require(sequence != batch and x.shape[sequence], "needs two axes, and a sequence")
    require_indices(lengths, dtypes=INDICES)
    require_shape("the lengths", lengths, [x.shape[batch]])
    return x


def _reverse(attributes: Attributes, x: Bounded, lengths: Bounded) -> Bounded:
    shape, axis = x.value.shape, attributes["seq_axis"]
    at = np.indices(shape)
    length = checked(lengths, shape[axis] + 1, lowest=1)[at[attributes["batch_axis"]]]
    source = np.where(at[axis] < length, length - 1 - at[axis], at[axis])
    return x.moved(lambda values: np.take_along_axis(values, source, axis))


def _sample_reverse(sampler: Sampler, x: TensorType) -> Proposal:
    sequence, batch = sampler.shuffled(range(x.rank))[:2]
    lengths = operand([x.shape[batch]], sampler.choice(INDICES), Draw(1, x.shape[sequence] + 1))
    return Proposal([lengths], {"seq_axis": sequence, "batch_axis": batch})


OPERATORS = [
    *_gather_and_scatter(
        "elements", {"axis": Attribute(integer, 0)}, _infer_elements, _along, _sample_elements
    ),
    *_gather_and_scatter("nd", {}, _infer_nd, _at_coordinates, _sample_nd),
    Operator(
        name="index_tensor",
        arity=None,
        infer=_infer_indexed,
        reference=lambda _, x, *indices: x.moved(lambda v: v.ravel()[_at_indices(x, indices)]),
        sample=lambda sampler, x: Proposal(
            _sample_indexed(sampler, x, sampler.integer(1, x.rank), sampler.integer(1, 2))
        ),
        ranks=ranks_from(1),
    ),
    Operator(
        name="index_put",
        attributes={"accumulate": Attribute(flag, False)},
        arity=None,
        infer=_infer_put,
        reference=lambda attributes, x, *rest: _scatter(
            x, _at_indices(x, rest[:-1]), rest[-1], "add" if attributes["accumulate"] else "update"
        ),
        sample=_sample_put,
        ranks=ranks_from(1),
    ),
    Operator(
        name="slice_scatter",
        attributes={
            "start": Attribute(at_least(0)),
            "end": Attribute(at_least(0)),
            "step": Attribute(at_least(1)),
            "axis": Attribute(integer, 0),
        },
        arity=2,
        infer=_infer_slice,
        reference=_slice_scatter,
        sample=_sample_slice,
        ranks=ranks_from(1),
        symbolic=False,
    ),
    Operator(
        name="reverse_sequence",
        attributes={"seq_axis": Attribute(integer, 1), "batch_axis": Attribute(integer, 0)},
        arity=2,
        infer=_infer_reverse,
        reference=_reverse,
        sample=_sample_reverse,
        ranks=ranks_from(2),
    ),
]
