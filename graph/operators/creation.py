"""Operators whose result takes no more than its shape, or a position, from an operand."""

from collections.abc import Callable

import numpy as np

from ..bounded import Bounded
from ..errors import require
from ..tensors import DTYPES, INTEGERS, Shape, TensorType
from .attributes import Attribute, Attributes, at_least, axis_in, integer, one_of, optional
from .entry import Operator, common_dtype, ranks_from
from .sampling import Proposal, Sampler, operand


def _filled(name: str, fill: Callable[[Shape, str], np.ndarray]) -> Operator:
    return Operator(
        name=name,
        attributes={"dtype": Attribute(optional(one_of(*DTYPES)), None)},
        infer=lambda attributes, x: TensorType(x.shape, attributes["dtype"] or x.dtype),
        reference=lambda attributes, x: Bounded.exact(
            fill(x.value.shape, attributes["dtype"] or x.dtype)
        ),
        sample=lambda sampler, x: Proposal(
            attrs={"dtype": sampler.choice(DTYPES)} if sampler.coin(0.3) else {}
        ),
    )


def _infer_full(_: Attributes, x: TensorType, fill: TensorType) -> TensorType:
    require(fill.rank == 0, f"the fill value must be a scalar, not {fill}")
    return TensorType(x.shape, common_dtype(x, fill))


def _infer_one_hot(attributes: Attributes, x: TensorType) -> TensorType:
    axis = axis_in(attributes["axis"], x.rank + 1)
    return TensorType((*x.shape[:axis], attributes["depth"], *x.shape[axis:]), "int64")


def _one_hot(attributes: Attributes, x: Bounded) -> Bounded:
    """As in TensorFlow, a position out of range sets nothing."""
    is_on = x.value[..., None] == np.arange(attributes["depth"])
    values = np.where(is_on, attributes["on_value"], attributes["off_value"]).astype(np.int64)
    result = Bounded.exact(values).undefined_where((x.undefined | (x.value < 0))[..., None])
    return result.moved(lambda each: np.moveaxis(each, -1, attributes["axis"]))


def _sample_one_hot(sampler: Sampler, x: TensorType) -> Proposal:
    on, off = sampler.integers(-2, 3, 2)
    axis = sampler.choice([-1, sampler.integer(0, x.rank)])
    depth = sampler.integer(1, 4)
    return Proposal(attrs={"on_value": on, "off_value": off, "depth": depth, "axis": axis})


OPERATORS = [
    _filled("zeros_like", np.zeros),
    _filled("ones_like", np.ones),
    Operator(
        name="full_like",
        arity=2,
        infer=_infer_full,
        reference=lambda _, x, fill: fill.moved(lambda v: np.broadcast_to(v, x.value.shape)),
        sample=lambda _, x: Proposal([operand((), x.dtype)]),
    ),
    Operator(
        name="eye_like",
        attributes={"k": Attribute(integer, 0)},
        infer=lambda _, x: x,
        reference=lambda attributes, x: Bounded.exact(
            np.eye(*x.value.shape, k=attributes["k"]).astype(x.dtype)
        ),
        sample=lambda sampler, x: Proposal(attrs={"k": sampler.integer(-2, 2)}),
        ranks=(2,),
    ),
    Operator(
        name="one_hot",
        attributes={
            "on_value": Attribute(integer),
            "off_value": Attribute(integer),
            "depth": Attribute(at_least(1)),
            "axis": Attribute(integer, -1),
        },
        infer=_infer_one_hot,
        reference=_one_hot,
        sample=_sample_one_hot,
        dtypes=INTEGERS,
    ),
    Operator(
        name="shape_of",
        infer=lambda _, x: TensorType((x.rank,), "int64"),
        reference=lambda _, x: Bounded.exact(np.array(x.value.shape, np.int64)),
        ranks=ranks_from(1),
    ),
]
