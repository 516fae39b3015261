"""Rules that make a tensor from numbers and sizes."""

from typing import Any

from ....graph.operators.sizes import Size, fold
from .movement import reshaped
from .site import Site
from .terms import OMITTED, F, Term, dtype_term, infix, torch, unless
from .writer import Rule, Writer

__all__ = []  # internal


def _filled(w: Writer, s: Site) -> Term:
    name, dtype = s.op.removesuffix("_like"), dtype_term(s.dtype)
    other = dtype if s.dtype != s.first.dtype else OMITTED
    value = int(name == "ones")
    if w.overwrites(s):
        return s.x.fill_(value) if value or w.coin() else s.x.zero_()
    return w.pick(
        getattr(torch, s.op)(s.x, dtype=other),
        getattr(s.x, f"new_{name}")(s.x.shape, dtype=other),
        getattr(torch, name)(s.x.shape, dtype=dtype),
        torch.full(s.x.shape, value, dtype=dtype),
    )


def _full(w: Writer, s: Site) -> Term:
    fill = s.tensors[1]
    value = fill.term if fill.scalar is None else fill.scalar
    if w.overwrites(s):
        return s.x.fill_(value)
    if fill.scalar is None:
        is_number = s.dtype == "int64" and w.odd(2)  # which only the running program knows
        return torch.full_like(s.x, value.item()) if is_number else value.expand_as(s.x).clone()
    return w.pick(
        torch.full_like(s.x, value), s.x.new_full(s.x.shape, value), torch.fill(s.x, value)
    )


def _eye(w: Writer, s: Site) -> Term:
    if s["k"]:
        return torch.ones_like(s.x).tril(s["k"]).triu(s["k"])
    return torch.eye(w.size(s.x, 0), w.size(s.x, 1), dtype=dtype_term(s.dtype))


def _one_hot(w: Writer, s: Site) -> Term:
    known, depth, x = s.tensors[0].known, s["depth"], w.converted(s.tensors[0])
    if ((known.value >= 0) & (known.value < depth) & ~known.undefined).all():
        hot = F.one_hot(x, depth)
    else:  # which that function refuses
        hot = infix(x[..., None], "==", torch.arange(depth)).long()
    if (s["on_value"], s["off_value"]) != (1, 0):
        hot = hot * (s["on_value"] - s["off_value"]) + s["off_value"]
    return hot if s["axis"] == -1 else hot.movedim(-1, s["axis"])


def _size(w: Writer, s: Site, size: Size) -> Any:
    return fold(size, lambda n: n, lambda at, axis: w.size(s.operands[at], axis), infix)


def _arange(w: Writer, s: Site) -> Term:
    start, end = (_size(w, s, s[key]) for key in ("start", "end"))
    ends = [start, end, s["step"]] if s["step"] != 1 else [end] if s["start"] == 0 else [start, end]
    if w.odd():
        return w.cast(torch.arange(*ends), "int64", s.dtype)
    return torch.arange(*ends, dtype=OMITTED if s.dtype == "int64" else dtype_term(s.dtype))


def _sizes(w: Writer, s: Site) -> list[Any]:
    return [_size(w, s, size) for size in s["shape"]]


def _is_greater(w: Writer, s: Site) -> Term:
    return infix(torch.tensor(_size(w, s, s["left"])), ">", _size(w, s, s["right"]))


RULES: dict[str, Rule] = {
    **dict.fromkeys(("zeros_like", "ones_like"), _filled),
    "full_like": _full,
    "eye_like": _eye,
    "one_hot": _one_hot,
    "shape_of": lambda _, s: torch.tensor(s.x.shape),
    "arange": _arange,
    "size_greater": _is_greater,
    **dict.fromkeys(
        ("symbolic_reshape", "dynamic_reshape"), lambda w, s: reshaped(w, s.x, _sizes(w, s))
    ),
    **dict.fromkeys(
        ("symbolic_broadcast_to", "dynamic_broadcast_to"), lambda w, s: s.x.expand(*_sizes(w, s))
    ),
    "torch.linspace": lambda _, s: torch.linspace(
        s["start"], s["end"], s.shape[0], dtype=dtype_term(s.dtype)
    ),
    "torch.hamming_window": lambda _, s: torch.hamming_window(
        s.shape[0], periodic=unless(s["periodic"], True), dtype=dtype_term(s.dtype)
    ),
}
