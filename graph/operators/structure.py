"""Operators that compute nothing, but give a program tuples, functions, branches and symbols.

The graph stays a flat list, so references and reduction need not know of them. An emitter moves
the nodes that only a `call`, or one side of an `if`, needs into a function or a branch.
"""

from typing import Any

import numpy as np

from ..bounded import Bounded
from ..errors import require
from ..tensors import DTYPES, TensorType
from .attributes import Attribute, Attributes, at_least, flag, one_of, optional, several
from .entry import Operator
from .sampling import Proposal, Sampler, operand

CALL_KINDS = ("plain", "tuple", "spare", "closure")
SIZE = Attribute(at_least(0), 3)  # the most nodes that move into a function


def symbol(value: Any) -> str:
    """name"""
    require(isinstance(value, str) and value, f"a symbol needs a name, not {value!r}")
    return str(value)


SYMBOLS = several(optional(symbol))
MOST_GROUPS = 8


def _nesting(value: Any) -> tuple[tuple[int, ...], ...]:
    """list of [begin, end]"""
    groups = several(several(at_least(0), length=2))(value)
    require(len(groups) <= MOST_GROUPS, f"takes at most {MOST_GROUPS} groups")
    require(all(begin <= end for begin, end in groups), "a group ends before it begins")
    return groups


NESTING = Attribute(_nesting, ())


def sample_nesting(sampler: Sampler, count: int) -> list[tuple[int, int]]:
    groups = []
    for _ in range(sampler.integer(1, 3)):
        begin = sampler.integer(0, count - 1)
        end = begin if sampler.coin(0.1) else sampler.integer(begin + 1, count)
        groups.append((begin, end))
        count += 1 - (end - begin)
    return groups


def _sample_tuple(sampler: Sampler, x: TensorType) -> Proposal:
    others = [operand(x.shape, x.dtype)] * sampler.integer(0, 2)
    attrs = {"nesting": sample_nesting(sampler, len(others) + 1)} if sampler.coin() else {}
    return Proposal(others, attrs)


def _sample_call(sampler: Sampler, x: TensorType) -> Proposal:
    others = [operand(x.shape, x.dtype)] * sampler.integer(0, 1)
    attrs = {"kind": sampler.choice(CALL_KINDS), "size": sampler.integer(1, 5)}
    nesting = {"nesting": sample_nesting(sampler, len(others) + 1)} if sampler.coin(0.3) else {}
    return Proposal(others, attrs | nesting)


def _infer_cast(attributes: Attributes, x: TensorType) -> TensorType:
    require(len(attributes["symbols"]) in (0, x.rank), "needs a symbol or null for each axis")
    return x


def _sample_cast(sampler: Sampler, x: TensorType) -> Proposal:
    return Proposal(attrs={"symbols": [f"n{size}" if sampler.coin() else None for size in x.shape]})


def _infer_if(_: Attributes, test: TensorType, one: TensorType, other: TensorType) -> TensorType:
    require(one == other, f"the branches differ: {one} and {other}")
    return one


def _if(_: Attributes, test: Bounded, one: Bounded, other: Bounded) -> Bounded:
    return (one if test.value else other).undefined_where(np.any(test.undefined))


def _sample_if(sampler: Sampler, _: TensorType) -> Proposal:
    side = operand(sampler.shape(sampler.integer(0, 2)), sampler.choice(DTYPES))
    return Proposal([side] * 2, {"inline": sampler.coin()})


OPERATORS = [
    Operator(
        name="match_cast",
        attributes={"symbols": Attribute(SYMBOLS, ())},
        infer=_infer_cast,
        reference=lambda _, x: x,
        sample=_sample_cast,
    ),
    Operator(
        name="tuple",
        attributes={"nesting": NESTING},
        arity=None,
        infer=lambda _, *items: items,
        reference=lambda _, *items: items,
        sample=_sample_tuple,
    ),
    Operator(
        name="call",
        attributes={
            "kind": Attribute(one_of(*CALL_KINDS), "plain"),
            "size": SIZE,
            "nesting": NESTING,
        },
        arity=None,
        infer=lambda _, *results: results,
        reference=lambda _, *results: results,
        sample=_sample_call,
        symbolic=False,
    ),
    Operator(
        name="if",
        attributes={"size": SIZE, "inline": Attribute(flag, False)},
        arity=3,
        infer=_infer_if,
        reference=_if,
        sample=_sample_if,
        dtypes=("bool",),
        ranks=(0,),
        symbolic=False,  # unless it is `inline`
    ),
]
