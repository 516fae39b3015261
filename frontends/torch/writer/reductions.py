"""Rules for reductions, scans and sorting."""

from typing import Any

from ....graph.operators.attributes import axes_in
from ....graph.tensors import FLOATS
from .elementwise import own_name
from .promotion import TO_LONG, before_cast, uncast
from .site import Site
from .terms import OMITTED, Term, dtype_term, torch, unless
from .writer import Rule, Writer

__all__ = []  # internal


def _dims(w: Writer, s: Site) -> dict[str, Any]:
    """The arguments `dim` and `keepdim`, or none to reduce to a scalar."""
    axes: Any = s.attributes.get("axis", s.attributes.get("dim"))
    keeps = s.attributes.get("keepdims", s.attributes.get("keepdim", False)) and s.first.rank > 0
    if axes is None and not keeps:
        return {}
    axes = list(range(s.first.rank)) if axes is None else axes
    if not isinstance(axes, int) and len(axes) == 1 and not w.odd():
        (axes,) = axes
    return {"dim": axes, "keepdim": unless(keeps, False)}


def _one_by_one(s: Site, x: Term, reduce: Any) -> Term:
    """For a function that takes only one `dim`."""
    for axis in sorted(axes_in(s["axis"], s.first.rank), reverse=True):
        x = reduce(x, dim=axis, keepdim=unless(s["keepdims"], False))
    return x


def _accumulated(w: Writer, s: Site) -> tuple[Term, dict[str, Any]]:
    """The operand and the `dtype`. Without one, PyTorch accumulates every integer in int64."""
    tensor = s.tensors[0]
    if s.dtype == "int64" and (source := uncast(w, tensor, TO_LONG)).type.dtype in TO_LONG:
        return source.term, {}
    if s.dtype == s.first.dtype and (source := before_cast(w, tensor)) and w.coin():
        w.spare(tensor)
        return source.term, {"dtype": dtype_term(s.dtype)}
    is_implied = s.dtype == s.first.dtype and s.dtype in FLOATS
    return tensor.term, {} if is_implied else {"dtype": dtype_term(s.dtype)}


def _total(w: Writer, s: Site) -> Term:
    x, only = _accumulated(w, s)
    if s.op == "prod" and (s["axis"] or s["keepdims"]) and s.first.rank:
        return _one_by_one(s, x, lambda x, **named: w.call("prod", x, only=only, **named))
    return w.call(s.op, x, only=only, **_dims(w, s))


def _spread(w: Writer, s: Site) -> Term:
    name, correction = own_name(s)[:3], s.attributes.get("correction", 0)
    only = {"correction": unless(correction, 1)} if correction or w.coin() else {"unbiased": False}
    return w.call(name, s.x, only=_dims(w, s) | only)


def _extreme(w: Writer, s: Site) -> Term:
    dims = _dims(w, s)
    if not dims:
        return w.call(f"a{s.op}" if w.odd() else s.op, s.x)
    if w.coin():
        return _one_by_one(s, s.x, lambda x, **named: w.call(s.op, x, **named).values)
    return w.call(f"a{s.op}", s.x, **dims)


def _position(w: Writer, s: Site) -> Term:
    return w.call(s.op, s.x, dim=unless(s["axis"], None), keepdim=unless(s["keepdims"], False))


def _scan(w: Writer, s: Site) -> Term:
    (x, only), axis = _accumulated(w, s), s["axis"]
    if axis is None:
        x, axis = x.flatten(), 0
    if s["exclusive"] and s.shape[axis]:
        x = w.let(x)
        start = (torch.ones_like if s.op == "cumprod" else torch.zeros_like)(x.narrow(axis, 0, 1))
        x = torch.cat([start, x.narrow(axis, 0, w.size(x, axis) - 1)], axis)
    return w.call(s.op, x, dim=axis, only=only)


def _own(w: Writer, s: Site) -> Term:
    name, dims = own_name(s), _dims(w, s)
    if name == "logsumexp":
        dims = dims or {"dim": range(s.first.rank)}
    if name != "count_nonzero":
        return w.call(name, s.x, **dims)
    counts = w.call(name, s.x, dim=dims.get("dim", OMITTED))
    return counts.reshape(s.shape) if s["keepdim"] else counts


def _norm(w: Writer, s: Site) -> Term:
    if w.coin():
        return w.call("norm", s.x, p=s["ord"], **_dims(w, s))
    return torch.linalg.vector_norm(s.x, ord=s["ord"], **_dims(w, s))


def _with_positions(w: Writer, s: Site) -> list[Term]:
    return w.unpacked(w.call(own_name(s), s.x, **_dims(w, s)), 2)


def _sort(w: Writer, s: Site) -> Term:
    named = {"dim": unless(s["axis"], -1), "descending": unless(s["descending"], False)}
    if s.op == "sort":
        return w.call("sort", s.x, **named).values
    order = w.call("sort", s.x, **named)[1] if w.coin() else w.call("argsort", s.x, **named)
    return w.cast(order, "int64", s.dtype)


def _top(w: Writer, s: Site) -> list[Term]:
    named = {"dim": unless(s["axis"], -1), "largest": unless(s["largest"], True)}
    values, positions = w.unpacked(w.call("topk", s.x, s["k"], **named), 2)
    positions = w.cast(positions, "int64", s["dtype"])
    return {"both": [values, positions], "values": [values], "indices": [positions]}[s["ret_type"]]


def _bucketize(w: Writer, s: Site) -> Term:
    named = {key: unless(value, False) for key, value in s.attributes.items()}
    if w.odd():
        return torch.searchsorted(s.operands[1], s.x, **named)
    return torch.bucketize(*s.operands, **named)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("sum", "prod", "mean"), _total),
    **dict.fromkeys(("variance", "std", "torch.var", "torch.std"), _spread),
    **dict.fromkeys(("max", "min"), _extreme),
    **dict.fromkeys(("argmax", "argmin"), _position),
    **dict.fromkeys(("cumsum", "cumprod"), _scan),
    **{f"torch.{name}": _own for name in ("any", "all", "count_nonzero", "nansum", "logsumexp")},
    **dict.fromkeys(("median", "torch.max", "torch.min"), _with_positions),
    **dict.fromkeys(
        ("torch.cummax", "torch.cummin"), lambda w, s: w.call(own_name(s), s.x, s["dim"]).values
    ),
    **dict.fromkeys(("sort", "argsort"), _sort),
    "torch.logcumsumexp": lambda w, s: w.call("logcumsumexp", s.x, s["dim"]),
    "torch.vector_norm": _norm,
    "torch.masked_select_sum": lambda w, s: w.call("masked_select", *s.operands).sum(),
    "collapse_sum_to": lambda _, s: s.x.sum_to_size(s.shape).to(dtype_term(s.dtype)),
    "topk": _top,
    "bucketize": _bucketize,
}
