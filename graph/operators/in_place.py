"""A kernel that overwrites one of its arguments."""

from .. import arithmetic
from ..bounded import Bounded
from ..errors import require
from ..tensors import NUMBERS, TensorType
from .attributes import Attribute, Attributes, flag, one_of
from .entry import Operator
from .sampling import Proposal, Sampler, operand

__all__ = []  # internal

UPDATES = {"add": arithmetic.add, "subtract": arithmetic.subtract, "multiply": arithmetic.multiply}


def _infer(attributes: Attributes, *operands: TensorType) -> tuple[TensorType, ...]:
    require(len(set(operands)) == 1, f"the types differ: {', '.join(map(str, operands))}")
    return operands[: 1 + attributes["keeps_old"]]


def _update(attributes: Attributes, a: Bounded, b: Bounded, c: Bounded) -> tuple[Bounded, ...]:
    """Nothing else may use what is overwritten, so the node makes that tensor itself."""
    old = arithmetic.add(a, b)
    return (UPDATES[attributes["update"]](old, c), old)[: 1 + attributes["keeps_old"]]


def _sample(sampler: Sampler, x: TensorType) -> Proposal:
    attrs = {"update": sampler.choice(list(UPDATES)), "keeps_old": sampler.coin(0.3)}
    return Proposal([operand(x.shape, x.dtype)] * 2, attrs)


OPERATORS = [
    Operator(
        name="call_tir_inplace",
        attributes={
            "update": Attribute(one_of(*UPDATES), "add"),
            "keeps_old": Attribute(flag, False),
        },
        arity=3,
        infer=_infer,
        reference=_update,
        sample=_sample,
        dtypes=NUMBERS,
    )
]
