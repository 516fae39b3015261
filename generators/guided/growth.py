"""Adds single operators to a draft, with operands that are new or shared."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...graph import draws
from ...graph.builder import Value
from ...graph.errors import InvalidGraphError, require
from ...graph.operators import OPERATORS
from ...graph.tensors import FLOATS, IEEE_FLOATS, Leaf, TensorType
from .draft import Draft

SIZES = (1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 13, 16)
# Around a warp, a tile, and the limits on a block's threads.
LONG_SIZES = (31, 32, 33, 50, 63, 64, 65, 127, 128, 129, 255, 256, 257, 512, 1023, 1024, 1025)
RANKS = (0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5)
SPECIAL_VALUES = (np.nan, np.nan, np.inf, -np.inf, 0.0, 1.0, -1.0)

# These take other dtypes too, but would then seldom meet the ones that they are made for.
USUAL_DTYPES = {
    **{f"logical_{name}": ("bool",) for name in ("and", "or", "xor", "not")},
    **dict.fromkeys(("isnan", "isinf", "isfinite", "power"), IEEE_FLOATS),
}
UNUSUAL_SHARE = 0.2


@dataclass(frozen=True)
class Style:
    """What the new leaves of one graph are like. The numbers are chances."""

    dtypes: Sequence[str]
    symbolic: float = 0.0
    empty: float = 0.0
    special: float = 0.0
    constant: float = 0.4
    long: float = 0.0


def new_tensor(draft: Draft, style: Style, rank: int, dtype: str) -> Value:
    sampler = draft.sampler
    shape = [sampler.choice(SIZES if rank < 4 else SIZES[:-3]) for _ in range(rank)]
    if rank and style.long and sampler.coin(style.long):
        fitting = [size for size in LONG_SIZES if size * math.prod(shape) <= draft.limit]
        shape[sampler.axis(rank)] = sampler.choice(fitting or SIZES)
    if rank and sampler.coin(style.empty):
        shape[sampler.axis(rank)] = 0
    leaf = Leaf(TensorType(tuple(shape), dtype))
    if rank and sampler.coin(style.symbolic):
        leaf = with_symbols(draft, leaf)
    return draft.leaf(_flavoured(draft, style, leaf), constant=sampler.coin(style.constant / 4))


def with_symbols(draft: Draft, leaf: Leaf) -> Leaf:
    """Equal sizes get one symbol, which lets tensors be combined."""
    hidden = [draft.sampler.coin(0.3 if axis else 0.8) for axis in range(leaf.type.rank)]
    symbols = (
        f"n{n}" if is_hidden else None for n, is_hidden in zip(leaf.type.shape, hidden, strict=True)
    )
    return replace(leaf, symbols=tuple(symbols) if any(hidden) else ())


def _flavoured(draft: Draft, style: Style, leaf: Leaf) -> Leaf:
    sampler, tensor = draft.sampler, leaf.type
    if not (
        _is_open(leaf) and tensor.dtype in FLOATS and tensor.size and sampler.coin(style.special)
    ):
        return leaf
    values = draws.draw(tensor.shape, tensor.dtype, 0.1, 2, sampler.integer(0, 2**31))
    values.flat[sampler.integer(0, values.size - 1)] = sampler.choice(SPECIAL_VALUES)
    return replace(leaf, values=values)


def _is_open(leaf: Leaf) -> bool:
    return leaf.draw is None and leaf.values is None


def pick(draft: Draft, style: Style, ranks: Sequence[int], dtypes: Sequence[str]) -> Value:
    """A tensor of such a rank and dtype: a recent one if there is any, else one made to fit."""
    sampler = draft.sampler
    fitting = [x for x in draft.values if x.rank in ranks and x.dtype in dtypes]
    if fitting and sampler.coin(0.9):
        return fitting[-1] if sampler.coin(0.6) else sampler.choice(fitting)
    wanted = [dtype for dtype in style.dtypes if dtype in dtypes] or dtypes
    other = [x for x in draft.values if x.rank in ranks]
    if other and not fitting and sampler.coin(0.3):
        with contextlib.suppress(InvalidGraphError):
            return draft.apply("astype", other[-1], dtype=sampler.choice(wanted))
    rank = sampler.choice([rank for rank in RANKS if rank in ranks] or ranks)
    return new_tensor(draft, style, rank, sampler.choice(wanted))


def add_operator(
    draft: Draft, style: Style, op: str, first: Value | None = None
) -> tuple[Value, ...]:
    """Raises `InvalidGraphError` if a few samples of its attributes and operands all fail."""
    operator, sampler = OPERATORS[op], draft.sampler
    is_usual = op in USUAL_DTYPES and not sampler.coin(UNUSUAL_SHARE)
    x = first or pick(
        draft, style, operator.ranks, USUAL_DTYPES[op] if is_usual else operator.dtypes
    )
    require(x.rank in operator.ranks and x.dtype in operator.dtypes, f"{op} does not take {x.type}")
    for _ in range(4):
        with contextlib.suppress(InvalidGraphError):
            proposal = operator.sample(sampler, x.type)
            operands = [_operand(draft, style, leaf, x) for leaf in proposal.operands]
            # Results that are not named are never taken from their tuple.
            if sampler.coin(0.3):
                return (draft.apply(op, x, *operands, **proposal.attrs),)
            return draft.apply_all(op, x, *operands, **proposal.attrs)
    raise InvalidGraphError(f"no instance of {op} fits {x.type}")


def _operand(draft: Draft, style: Style, leaf: Leaf, first: Value) -> Value:
    sampler = draft.sampler
    shared = [x for x in [first, *draft.values] if x.type == leaf.type] if _is_open(leaf) else []
    if shared and sampler.coin(0.5):
        return sampler.choice(shared)
    leaf = draft.like(leaf, first) if sampler.coin(0.8) else leaf
    return draft.leaf(_flavoured(draft, style, leaf), constant=sampler.coin(style.constant))
