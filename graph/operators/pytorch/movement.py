"""Operators that pick, rearrange or lay out elements."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arithmetic import smooth
from ...bounded import Bounded, rounded
from ...errors import require
from ...tensors import FLOATS, Shape, TensorType
from ..attributes import (
    Attribute,
    Attributes,
    at_least,
    axes_in,
    axis_in,
    flag,
    integer,
    optional,
    real,
    several,
)
from ..entry import Operator, common_dtype, ranks_from, require_shape
from ..movement import Move, mover
from ..sampling import Proposal, Sampler, operand

__all__ = []  # internal

PLANE = {"dim1": Attribute(integer, 0), "dim2": Attribute(integer, 1)}
OFFSET = {"offset": Attribute(integer, 0)}
SELECTION = {"dim": Attribute(integer), "index": Attribute(integer)}


def _rolled_shape(attributes: Attributes, shape: Shape) -> Shape:
    dims = attributes["dims"]
    count = 1 if dims is None else len(axes_in(dims, len(shape)))
    require(count and len(attributes["shifts"]) == count, "needs a shift for each of dims")
    return shape


def _sample_roll(sampler: Sampler, x: TensorType) -> Attributes:
    dims = sampler.axes(x.rank)[:2] if sampler.coin(0.8) else None
    return {"shifts": sampler.integers(-4, 4, len(dims or "1")), "dims": dims}


def _diagonal(attributes: Attributes, x: np.ndarray) -> np.ndarray:
    return x.diagonal(attributes["offset"], attributes["dim1"], attributes["dim2"])


def _sample_diagonal(sampler: Sampler, x: TensorType) -> Attributes:
    dim1, dim2 = sampler.shuffled(range(x.rank))[:2]
    return {"offset": sampler.choice([0, 0, 1, -1, 2]), "dim1": dim1, "dim2": dim2}


def _embedded(attributes: Attributes, x: np.ndarray) -> np.ndarray:
    offset, at = attributes["offset"], np.arange(x.shape[-1])
    result = np.zeros(_embedded_shape(attributes, x.shape), x.dtype)
    result[..., at + max(-offset, 0), at + max(offset, 0)] = x
    return result


def _embedded_shape(attributes: Attributes, shape: Shape) -> Shape:
    return *shape[:-1], *[shape[-1] + abs(attributes["offset"])] * 2


def _select(attributes: Attributes, x: np.ndarray) -> np.ndarray:
    axis = axis_in(attributes["dim"], x.ndim)
    require(-x.shape[axis] <= attributes["index"] < x.shape[axis], "the index is out of range")
    return x[(slice(None),) * axis + (attributes["index"], ...)]


def _sample_select(sampler: Sampler, x: TensorType) -> Attributes:
    dim = sampler.axis(x.rank)
    return {"dim": dim, "index": sampler.integer(-x.shape[dim], x.shape[dim] - 1)}


def _unfold(attributes: Attributes, x: np.ndarray) -> np.ndarray:
    axis = axis_in(attributes["dimension"], x.ndim)
    windows = sliding_window_view(x, attributes["size"], axis)
    return windows[(slice(None),) * axis + (slice(None, None, attributes["step"]),)]


def _sample_unfold(sampler: Sampler, x: TensorType) -> Attributes:
    axis = sampler.axis(x.rank)
    size = sampler.integer(1, min(3, x.shape[axis]))
    return {"dimension": axis, "size": size, "step": sampler.integer(1, 3)}


def _scatterer(viewer: Operator, view: Move) -> Operator:
    """It writes its second operand into what `viewer` shows of its first."""

    def infer(attributes: Attributes, x: TensorType, source: TensorType) -> TensorType:
        require_shape("the source", source, viewer.result_types([x], attributes)[0].shape)
        return TensorType(x.shape, common_dtype(x, source))

    def reference(attributes: Attributes, x: Bounded, source: Bounded) -> Bounded:
        places = view(attributes, np.arange(x.value.size).reshape(x.value.shape))
        value, error = x.value.copy(), x.error.copy()
        np.put(value, places, source.value)
        np.put(error, places, source.error)
        return Bounded(value, error, x.dtype)

    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        attrs = viewer.sample(sampler, x).attrs
        shape = viewer.result_types([x], viewer.complete(attrs))[0].shape if x.size else ()
        return Proposal([operand(shape, x.dtype)], attrs)

    return Operator(
        name=f"{viewer.name}_scatter",
        attributes=viewer.attributes,
        arity=2,
        infer=infer,
        reference=reference,
        sample=sample,
        ranks=viewer.ranks,
    )


def _linspace(attributes: Attributes, x: Bounded) -> Bounded:
    start, end = attributes["start"], attributes["end"]
    values = np.linspace(start, end, x.value.shape[-1])
    return rounded(values, 0.0, x.dtype, 4 * (abs(start) + abs(end)))


def _hamming(attributes: Attributes, x: Bounded) -> Bounded:
    length = x.value.shape[-1]
    window = np.hamming(length + (attributes["periodic"] and length > 1))[:length]
    return smooth(lambda v: v, Bounded(window, np.zeros(length), x.dtype), absolute=True)


def _vector_like(_: Attributes, x: TensorType) -> TensorType:
    return TensorType(x.shape[-1:], x.dtype)


DIAGONAL = mover("torch.diagonal", _diagonal, OFFSET | PLANE, _sample_diagonal, ranks=ranks_from(2))
SELECT = mover("torch.select", _select, SELECTION, _sample_select, ranks=ranks_from(1))
OPERATORS = [
    DIAGONAL,
    SELECT,
    _scatterer(DIAGONAL, _diagonal),
    _scatterer(SELECT, _select),
    mover(
        "torch.roll",
        lambda attributes, x: np.roll(x, attributes["shifts"], attributes["dims"]),
        {"shifts": Attribute(several()), "dims": Attribute(optional(several()), None)},
        _sample_roll,
        shape=_rolled_shape,
        ranks=ranks_from(1),
    ),
    mover(
        "torch.rot90",
        lambda attributes, x: np.rot90(x, attributes["k"], attributes["dims"]),
        {"k": Attribute(integer, 1), "dims": Attribute(several(length=2), (0, 1))},
        lambda sampler, x: {
            "k": sampler.integer(-3, 3),
            "dims": sampler.shuffled(range(x.rank))[:2],
        },
        ranks=ranks_from(2),
    ),
    mover(
        "torch.diag_embed",
        _embedded,
        OFFSET,
        lambda sampler, _: {"offset": sampler.integer(-2, 2)},
        shape=_embedded_shape,
        ranks=range(1, 8),
    ),
    mover(
        "torch.unfold",
        _unfold,
        {
            "dimension": Attribute(integer),
            **dict.fromkeys(("size", "step"), Attribute(at_least(1))),
        },
        _sample_unfold,
        ranks=range(1, 8),
    ),
    # These take their length from the operand's last axis, and their dtype.
    Operator(
        name="torch.linspace",
        attributes={"start": Attribute(real), "end": Attribute(real)},
        infer=_vector_like,
        reference=_linspace,
        sample=lambda sampler, _: Proposal(
            attrs={"start": sampler.real(-2, 2), "end": sampler.real(-2, 2)}
        ),
        dtypes=FLOATS,
        ranks=ranks_from(1),
    ),
    Operator(
        name="torch.hamming_window",
        attributes={"periodic": Attribute(flag, True)},
        infer=_vector_like,
        reference=_hamming,
        sample=lambda sampler, _: Proposal(attrs={"periodic": sampler.coin()}),
        dtypes=("float32", "float64"),
        ranks=ranks_from(1),
    ),
]
