"""Operators that rearrange, join or repeat whole tensors."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..bounded import Bounded, Function
from ..errors import InvalidGraphError, require
from ..tensors import DTYPES, Shape, TensorType
from .attributes import (
    Attribute,
    Attributes,
    at_least,
    axes_in,
    axis_in,
    integer,
    optional,
    several,
)
from .entry import ANY_RANK, Operator, common_dtype, ranks_from
from .sampling import Proposal, Sampler, operand

Move = Callable[[Attributes, np.ndarray], np.ndarray]


def mover(
    name: str,
    move: Move,
    attributes: Mapping[str, Attribute],
    sample: Callable[[Sampler, TensorType], Attributes],
    *,
    shape: Callable[[Attributes, Shape], Sequence[int]] | None = None,
    ranks: Sequence[int] = ANY_RANK,
    dtypes: Sequence[str] = DTYPES,
) -> Operator:
    """Without a `shape` rule, `move` must return a view: it is tried on a tensor with no memory."""

    def infer(attributes: Attributes, x: TensorType) -> TensorType:
        if shape:
            return TensorType(tuple(shape(attributes, x.shape)), x.dtype)
        try:
            return TensorType(np.shape(move(attributes, np.broadcast_to(False, x.shape))), x.dtype)
        except (ValueError, OverflowError) as error:
            raise InvalidGraphError(f"does not fit {x}: {error}") from None

    return Operator(
        name=name,
        attributes=attributes,
        infer=infer,
        reference=lambda attributes, x: x.moved(lambda values: move(attributes, values)),
        sample=lambda sampler, x: Proposal(attrs=sample(sampler, x)),
        ranks=ranks,
        dtypes=dtypes,
    )


def _reshaped(attributes: Attributes, old: Shape) -> Shape:
    new, size = attributes["shape"], math.prod(old)
    known = math.prod(each for each in new if each != -1)
    if new.count(-1) == 1 and known:
        new = tuple(size // known if each == -1 else each for each in new)
    require(-1 not in new and math.prod(new) == size, f"cannot make {list(new)} of {list(old)}")
    return new


def _sample_reshape(sampler: Sampler, x: TensorType) -> Attributes:
    shape = [1] * sampler.integer(x.size != 1, 4)
    for size in x.shape if shape else ():
        shape[sampler.integer(0, len(shape) - 1)] *= size
    if shape and x.size and sampler.coin(0.3):
        shape[sampler.integer(0, len(shape) - 1)] = -1
    return {"shape": shape}


def _sample_squeeze(sampler: Sampler, x: TensorType) -> Attributes:
    units = [axis for axis in sampler.axes(x.rank) if x.shape[axis] == 1]
    return {"axis": units or None}


def _sample_broadcast(sampler: Sampler, x: TensorType) -> Attributes:
    grown = (sampler.choice(sampler.sizes) if size == 1 else size for size in x.shape)
    return {"shape": (*sampler.shape(sampler.integer(0, 1)), *grown)}


def _tiled(attributes: Attributes, shape: Shape) -> list[int]:
    repeats = attributes["repeats"]
    require(repeats, "repeats must not be empty")
    padded = [
        (1,) * (max(len(shape), len(repeats)) - len(each)) + each for each in (shape, repeats)
    ]
    return [size * count for size, count in zip(*padded, strict=True)]


def _repeated(attributes: Attributes, shape: Shape) -> Shape:
    if attributes["axis"] is None:
        return (math.prod(shape) * attributes["repeats"],)
    axis = axis_in(attributes["axis"], len(shape))
    return resized(shape, axis, shape[axis] * attributes["repeats"])


def resized(shape: Shape, axis: int, size: int) -> Shape:
    axis %= len(shape)
    return (*shape[:axis], size, *shape[axis + 1 :])


def _infer_concat(attributes: Attributes, *parts: TensorType) -> TensorType:
    first, axis = parts[0], axis_in(attributes["axis"], parts[0].rank)
    for part in parts:
        fits = (
            part.rank == first.rank and resized(part.shape, axis, first.shape[axis]) == first.shape
        )
        require(fits, f"{first} and {part} differ off axis {axis}")
    size = sum(part.shape[axis] for part in parts)
    return TensorType(resized(first.shape, axis, size), common_dtype(*parts))


def _sample_concat(sampler: Sampler, x: TensorType) -> Proposal:
    axis, sizes = sampler.axis(x.rank), sampler.shape(sampler.integer(0, 3))
    return Proposal(
        [operand(resized(x.shape, axis, size), x.dtype) for size in sizes], {"axis": axis}
    )


def _infer_stack(attributes: Attributes, *parts: TensorType) -> TensorType:
    shape, axis = parts[0].shape, axis_in(attributes["axis"], parts[0].rank + 1)
    require(all(part.shape == shape for part in parts), "all inputs need one shape")
    return TensorType((*shape[:axis], len(parts), *shape[axis:]), common_dtype(*parts))


def _sample_stack(sampler: Sampler, x: TensorType) -> Proposal:
    others = [operand(x.shape, x.dtype)] * sampler.integer(0, 3)
    return Proposal(others, {"axis": sampler.axis(x.rank + 1)})


def _joiner(
    name: str,
    join: Function,
    infer: Callable[..., TensorType],
    sample: Callable[[Sampler, TensorType], Proposal],
) -> Operator:
    def reference(attributes: Attributes, *parts: Bounded) -> Bounded:
        value = join([part.value for part in parts], attributes["axis"])
        error = join([part.error for part in parts], attributes["axis"])
        return Bounded(value, error, parts[0].dtype)

    return Operator(
        name=name,
        attributes={"axis": Attribute(integer, 0)},
        arity=None,
        infer=infer,
        reference=reference,
        sample=sample,
        ranks=ranks_from(1),
    )


OPERATORS = [
    mover(
        "reshape",
        lambda attributes, x: x.reshape(_reshaped(attributes, x.shape)),
        {"shape": Attribute(several(at_least(-1)))},
        _sample_reshape,
        shape=_reshaped,
    ),
    mover("flatten", lambda _, x: x.reshape(x.size), {}, lambda *_: {}),
    mover(
        "nn.batch_flatten",
        lambda _, x: x.reshape(len(x), math.prod(x.shape[1:])),
        {},
        lambda *_: {},
        ranks=ranks_from(2),
    ),
    mover(
        "permute_dims",
        lambda attributes, x: x.transpose(attributes["axes"]),
        {"axes": Attribute(optional(several()), None)},
        lambda sampler, x: {"axes": sampler.shuffled(range(x.rank)) if sampler.coin(0.8) else None},
        ranks=ranks_from(1),
    ),
    mover(
        "expand_dims",
        lambda attributes, x: np.expand_dims(x, attributes["axis"]),
        {"axis": Attribute(several())},
        lambda sampler, x: {"axis": sampler.axes(x.rank + 1)[:2]},
    ),
    mover(
        "squeeze",
        lambda attributes, x: x.squeeze(attributes["axis"]),
        {"axis": Attribute(optional(several()), None)},
        _sample_squeeze,
    ),
    mover(
        "flip",
        lambda attributes, x: np.flip(x, axes_in((attributes["axis"],), x.ndim)),
        {"axis": Attribute(integer)},
        lambda sampler, x: {"axis": sampler.axis(x.rank)},
        ranks=ranks_from(1),
    ),
    mover(
        "broadcast_to",
        lambda attributes, x: np.broadcast_to(x, attributes["shape"]),
        {"shape": Attribute(several(at_least(0)))},
        _sample_broadcast,
    ),
    mover(
        "tile",
        lambda attributes, x: np.tile(x, attributes["repeats"]),
        {"repeats": Attribute(several(at_least(1)))},
        lambda sampler, x: {"repeats": sampler.integers(1, 2, sampler.integer(1, x.rank + 1))},
        shape=_tiled,
    ),
    mover(
        "repeat",
        lambda attributes, x: np.repeat(x, attributes["repeats"], attributes["axis"]),
        {"repeats": Attribute(at_least(1)), "axis": Attribute(optional(integer), None)},
        lambda sampler, x: {
            "repeats": sampler.integer(1, 3),
            "axis": sampler.axis(x.rank) if sampler.coin(0.8) else None,
        },
        shape=_repeated,
        ranks=ranks_from(1),
    ),
    _joiner("concat", np.concatenate, _infer_concat, _sample_concat),
    _joiner("stack", np.stack, _infer_stack, _sample_stack),
]
