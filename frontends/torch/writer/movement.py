"""Rules that reshape, cut, join and pad."""

import math
from typing import Any

import numpy as np

from ....graph.operators.attributes import axes_in
from ....graph.operators.indexing import PAD_MODES, pad_pairs, split_points
from .elementwise import number, own_name
from .site import Site
from .terms import F, Term, at_axis, torch, unless
from .windows import padded, widths_of
from .writer import Rule, Writer

__all__ = []  # internal


def reshaped(w: Writer, x: Term, shape: Any) -> Term:
    if not shape or w.coin():
        return w.pick(torch.reshape(x, shape), x.contiguous().view(shape))
    return x.reshape(*shape)


def _reshape(w: Writer, s: Site) -> Term:
    old, new = s.first.shape, s.shape
    if not (s.first.size and old and w.odd(1.5)):
        return reshaped(w, s.x, s["shape"] if s.first.size else new)
    strides = [math.prod(new[axis + 1 :]) for axis in range(len(new))]
    return w.pick(
        s.x.flatten().unflatten(0, new) if new else s.x.reshape(()),
        s.x.reshape_as(torch.zeros(new)),
        s.x.clone(memory_format=torch.contiguous_format).as_strided(new, strides),
    )


def _permute(w: Writer, s: Site) -> Term:
    rank = s.first.rank
    axes = s["axes"] or tuple(reversed(range(rank)))
    moved = [at for at, axis in enumerate(axes) if axis % rank != at]
    if len(moved) == 2 and not w.odd(2):
        short = s.x.t() if rank == 2 else s.x.mT if moved[0] == rank - 2 else None
        return short if short and w.coin() else w.call(w.pick("transpose", "swapaxes"), s.x, *moved)
    return w.pick(s.x.permute(*axes), torch.permute(s.x, axes), s.x.movedim(axes, range(rank)))


def _expand_dims(w: Writer, s: Site) -> Term:
    x = s.x
    for axis in sorted(axes_in(s["axis"], len(s.shape))):
        x = x[at_axis(axis, None)] if w.odd(2) else w.call("unsqueeze", x, axis)
    return x


def _squeeze(w: Writer, s: Site) -> Term:
    axes = s["axis"]
    if axes is None:
        return w.call("squeeze", s.x)
    return w.call("squeeze", s.x, dim=axes[0] if len(axes) == 1 else axes) if axes else s.x


def _broadcast(w: Writer, s: Site) -> Term:
    old = (None,) * (len(s.shape) - s.first.rank) + s.first.shape
    kept = [-1 if before == size else size for before, size in zip(old, s.shape, strict=True)]
    return w.pick(
        s.x.expand(s.shape),
        s.x.expand(kept),
        w.call("broadcast_to", s.x, s.shape),
        s.x.expand_as(torch.zeros(s.shape)),
    )


def _tile(w: Writer, s: Site) -> Term:
    repeats = s["repeats"]
    if len(repeats) >= s.first.rank and not w.coin():
        return s.x.repeat(*repeats)
    return w.call("tile", s.x, repeats)


def _join(w: Writer, s: Site) -> Term:
    name = "stack" if s.op == "stack" else w.pick("cat", "cat", "concat")
    values, named = w.arguments([s.operands], {"dim": unless(s["axis"], 0)})
    return getattr(torch, name)(*values, **named)


def _slice(w: Writer, s: Site) -> Term:
    x, strides = s.x, s["strides"] or (1,) * len(s["axes"])
    for axis, begin, end, step in zip(s["axes"], s["begin"], s["end"], strides, strict=True):
        size = s.first.shape[axis]
        taken = range(size)[begin:end:step]
        if step < 0:  # PyTorch slices only forwards
            start = size - 1 - taken[0] if taken else 0
            x = x.flip(axis)[at_axis(axis, slice(start, start - len(taken) * step, -step))]
        elif step == 1 and taken and w.odd(1.5):
            x = w.call("narrow", x, axis, taken[0], len(taken))
        else:
            x = x[at_axis(axis, slice(begin or None, None if end == size else end, step))]
    return x


def _split(w: Writer, s: Site) -> list[Term]:
    axis = s["axis"]
    points = split_points(s.attributes, s.first.shape[axis])
    sizes = np.diff(points).tolist()
    spellings = [
        w.call("split", s.x, sizes, dim=axis),
        w.call("tensor_split", s.x, points[1:-1], dim=axis),
    ]
    if isinstance(s["indices_or_sections"], int) and all(sizes):
        spellings += [
            w.call("chunk", s.x, len(sizes), dim=axis),
            w.call("split", s.x, sizes[0], dim=axis),
        ]
    return w.unpacked(w.pick(*spellings), len(sizes))


def _pad(w: Writer, s: Site) -> Term:
    pairs, mode = pad_pairs(s.attributes), s["pad_mode"]
    while len(pairs) > 1 and not any(pairs[0]):
        pairs = pairs[1:]
    if mode == "constant":
        return F.pad(s.x, widths_of(pairs), value=unless(number(s["pad_value"], s.dtype), 0))
    if len(pairs) <= 3 and s.first.size:  # it wants a batch or channels before the padded axes
        batch = s.first.shape[: -len(pairs)]
        x = s.x if 1 <= len(batch) <= 2 else s.x.reshape(-1, *s.first.shape[len(batch) :])
        result = F.pad(x, widths_of(pairs), mode=mode)
        return result if x is s.x else result.reshape(s.shape)
    x, numpy_mode = s.x.clone(), PAD_MODES[mode]
    for axis, pair in enumerate(pairs, start=-len(pairs)):
        if any(pair):
            places = np.pad(np.arange(s.first.shape[axis]), pair, numpy_mode)  # pyright: ignore
            x = x.index_select(axis, w.listed(places.tolist(), "int64"))
    return x


def _tile_axis(_: Writer, s: Site) -> Term:
    axis, factor = s["axis"] % s.first.rank, s["factor"]
    pairs = [(0, -s.first.shape[axis] % factor), *[(0, 0)] * (s.first.rank - 1 - axis)]
    return padded(s.x, pairs).unflatten(axis, (-1, factor)).movedim(axis + 1, -1)


def _pixel_shuffle(w: Writer, s: Site) -> Term:
    factor = s["upscale_factor"]
    return (
        w.module("PixelShuffle", factor)(s.x) if w.takes_module() else F.pixel_shuffle(s.x, factor)
    )


def _triangle(w: Writer, s: Site) -> Term:
    if w.overwrites(s):
        return getattr(s.x, f"{s.op}_")(s["k"])
    return w.call(s.op, s.x, diagonal=unless(s["k"], 0))


def _own(w: Writer, s: Site) -> Term:
    return w.call(own_name(s), *s.operands, **{k: unless(x, None) for k, x in s.attributes.items()})


def _select(w: Writer, s: Site) -> Term:
    unbound = w.call("unbind", s.x, s["dim"])[s["index"]]
    return unbound if w.odd() else w.pick(s.x[at_axis(s["dim"], s["index"])], _own(w, s))


def _assigned(w: Writer, s: Site, index: tuple[Any, ...], source: Term) -> Term:
    copy = w.own_copy(s)
    w.mutate(copy[index].copy_(source) if w.odd() else f"{copy[index]} = {source}")
    return copy


def _select_scatter(w: Writer, s: Site) -> Term:
    return _own(w, s) if w.coin() else _assigned(w, s, at_axis(s["dim"], s["index"]), s.operands[1])


def _slice_scatter(w: Writer, s: Site) -> Term:
    if w.coin():
        ends = {key: s[key] for key in ("start", "end", "step")}
        return w.call("slice_scatter", *s.operands, dim=s["axis"], **ends)
    index = at_axis(s["axis"], slice(s["start"], s["end"], s["step"]))
    return _assigned(w, s, index, s.operands[1])


def _diagonal_scatter(w: Writer, s: Site) -> Term:
    if not w.coin():
        return _own(w, s)
    copy = w.own_copy(s)
    w.mutate(copy.diagonal(**s.attributes).copy_(s.operands[1]))
    return copy


RULES: dict[str, Rule] = {
    "reshape": _reshape,
    "flatten": lambda w, s: w.pick(w.call("flatten", s.x), s.x.reshape(s.first.size), s.x.ravel()),
    "nn.batch_flatten": lambda w, s: w.module("Flatten")(s.x) if w.coin() else s.x.flatten(1),
    "permute_dims": _permute,
    "expand_dims": _expand_dims,
    "squeeze": _squeeze,
    "flip": lambda w, s: w.call("flip", s.x, [s["axis"]]),
    "broadcast_to": _broadcast,
    "tile": _tile,
    "repeat": lambda w, s: w.call(
        "repeat_interleave", s.x, s["repeats"], dim=unless(s["axis"], None)
    ),
    **dict.fromkeys(("concat", "stack"), _join),
    **dict.fromkeys(("strided_slice", "dynamic_strided_slice"), _slice),
    "split": _split,
    "nn.pad": _pad,
    "layout_transform": _tile_axis,
    "nn.pixel_shuffle": _pixel_shuffle,
    "meshgrid": lambda w, s: w.unpacked(
        torch.meshgrid(*s.operands, **s.attributes), len(s.tensors)
    ),
    **dict.fromkeys(("tril", "triu"), _triangle),
    **{f"torch.{name}": _own for name in ("diagonal", "roll", "rot90", "diag_embed")},
    "torch.unfold": lambda _, s: s.x.unfold(*s.attributes.values()),
    "torch.select": _select,
    "torch.select_scatter": _select_scatter,
    "torch.diagonal_scatter": _diagonal_scatter,
    "slice_scatter": _slice_scatter,
    **dict.fromkeys(("match_cast", "tuple"), lambda _, s: s.operands),
}
