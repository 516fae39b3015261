"""How inputs are laid out in memory, and how a module holds its constants."""

import numpy as np

from ....graph.tensors import FLOATS, Leaf
from ...writing.source import Code
from .terms import Term, nn, torch
from .widening import LIMITED
from .writer import Writer

__all__ = []  # internal

MOST_INLINE = 8


def input_term(w: Writer, leaf: Leaf, x: Term) -> Term:
    rank = leaf.type.rank
    if not (rank and leaf.type.size and w.coin(w.style.strided)):
        return x
    layouts = [Term("spaced")(x, axis=w.pick(*range(rank)), offset=w.pick(0, 1))]
    if rank > 1:
        layouts += [Term("stored_as")(x, order=w.shuffled(range(rank)))] * 2
    if rank == 4:
        layouts.append(x.to(memory_format=torch.channels_last))
    return w.pick(*layouts)


def constant_term(w: Writer, variable: Code, values: np.ndarray, made: Term) -> Term:
    """`made` is the expression for a new tensor with these values."""
    dtype, member = values.dtype.name, Term(f"self.{variable}")
    if 0 < values.size <= MOST_INLINE and dtype not in LIMITED and w.odd():
        return w.listed((values.astype(float) if dtype in FLOATS else values).tolist(), dtype)
    buffer = str(Term("self").register_buffer(str(variable), made))
    spellings = [f"{member} = {nn.Parameter(made)}"] * 3 * (dtype in FLOATS)
    w.members[variable] = [w.pick(*spellings, buffer, f"{member} = {made}")]
    return member
