"""Rules that read or write at positions which a tensor gives."""

import math
from collections.abc import Sequence

from .site import Site
from .terms import F, Term, at_axis, infix, torch, unless
from .writer import Rule, Writer

__all__ = []  # internal

REDUCTIONS = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}


def _take(w: Writer, s: Site) -> Term:
    table, indices = s.tensors
    axis, at = (s["axis"] or 0) % s.first.rank, w.converted(indices)
    if s["mode"] != "fast":
        size = w.size(s.x, axis)
        at = infix(at, "%", size) if s["mode"] == "wrap" else at.clamp(0, size - 1)
    if not indices.type.rank:  # as a subscript, it would be read as a number
        return s.x.index_select(axis, at[None]).squeeze(axis)
    spellings = [s.x[at_axis(axis, at)]]
    if indices.type.rank == 1:
        spellings.append(w.call("index_select", s.x, axis, at))
    if s.first.rank == 1:
        spellings.append(w.call("take", s.x, at))
    if (axis, s.first.rank) == (0, 2):
        if w.takes_module(table):
            return w.module("Embedding", *s.first.shape, weights={"weight": table})(at)
        spellings.append(F.embedding(at, s.x))
    return w.pick(*spellings)


def _gather(w: Writer, s: Site) -> Term:
    at = w.converted(s.tensors[1])
    return (
        torch.take_along_dim(s.x, at, s["axis"])
        if w.odd()
        else w.call("gather", s.x, s["axis"], at)
    )


def _scatter(w: Writer, s: Site) -> Term:
    reduction, updates = s["reduction"], s.tensors[2]
    values = [s["axis"], w.converted(s.tensors[1]), updates.term]
    if reduction == "update":
        name, values[2] = "scatter", updates.term if updates.scalar is None else updates.scalar
    elif reduction == "add" and not w.odd():
        name = "scatter_add"
    else:
        name, values = "scatter_reduce", [*values, REDUCTIONS[reduction]]
    return getattr(s.x, f"{name}_")(*values) if w.overwrites(s) else w.call(name, s.x, *values)


def _coordinates(w: Writer, s: Site) -> list[Term]:
    """With an axis before them all, since a tensor of rank 0 would be read as a number."""
    at, shape = w.let(w.converted(s.tensors[1])[None]), s.tensors[1].type.shape
    batch = [
        torch.arange(shape[axis])[(slice(None), *[None] * (len(shape) - 2 - axis))]
        for axis in range(s.attributes.get("batch_dims", 0))
    ]
    return [*batch, *(at[..., axis] for axis in range(shape[-1]))]


def _put(w: Writer, s: Site, indices: Sequence[Term], values: Term, *, adds: bool) -> Term:
    if not adds and not w.coin():
        copy = w.own_copy(s)
        w.mutate(f"{copy[tuple(indices)]} = {values}")
        return copy
    accumulate = unless(adds, False)
    if w.overwrites(s):
        return s.x.index_put_(indices, values, accumulate=accumulate)
    return w.call("index_put", s.x, indices, values, accumulate=accumulate)


def _scatter_nd(w: Writer, s: Site) -> Term:
    indices, reduction = _coordinates(w, s), s["reduction"]
    if reduction in ("update", "add"):
        return _put(w, s, indices, s.operands[2][None], adds=reduction == "add")
    shape, flat = s.first.shape, indices[0]
    for at, size in zip(indices[1:], shape[1:], strict=False):
        flat = flat * size + at
    count, width = math.prod(s.tensors[1].type.shape[:-1]), math.prod(shape[len(indices) :])
    rows = s.x.reshape(math.prod(shape[: len(indices)]), width)
    places, updates = (
        flat.reshape(count, 1).expand(count, width),
        s.operands[2].reshape(count, width),
    )
    return rows.scatter_reduce(0, places, updates, REDUCTIONS[reduction]).reshape(shape)


def _index_put(w: Writer, s: Site) -> Term:
    indices = list(map(w.converted, s.tensors[1:-1]))
    return _put(w, s, indices, s.operands[-1], adds=s["accumulate"])


def _reverse(w: Writer, s: Site) -> Term:
    def along(vector: Term, axis: int) -> Term:
        return w.let(vector[(slice(None), *[None] * (s.first.rank - 1 - axis % s.first.rank))])

    axis = s["seq_axis"]
    at, lengths = (
        along(torch.arange(w.size(s.x, axis)), axis),
        along(w.converted(s.tensors[1]), s["batch_axis"]),
    )
    return s.x.gather(
        axis, torch.where(infix(at, "<", lengths), lengths - 1 - at, at).expand_as(s.x)
    )


RULES: dict[str, Rule] = {
    "take": _take,
    "gather_elements": _gather,
    "scatter_elements": _scatter,
    "gather_nd": lambda w, s: s.x[tuple(_coordinates(w, s))][0],
    "scatter_nd": _scatter_nd,
    "index_tensor": lambda w, s: s.x[tuple(map(w.converted, s.tensors[1:]))],
    "index_put": _index_put,
    "reverse_sequence": _reverse,
}
