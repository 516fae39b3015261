"""Rules for operators that rearrange, cut, pad or make tensors."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from ....graph.operators.attributes import axes_in
from ....graph.operators.indexing import PAD_MODES, pad_pairs, split_points
from ....graph.operators.movement import resized
from ....graph.tensors import FLOATS
from .elementwise import unchanged
from .schemas import ELEMENT_TYPES
from .shapes import (
    along,
    concat,
    expand,
    filled,
    flip,
    gather,
    pad,
    reshape,
    shape_of,
    sliced,
    squeeze,
    stack,
    transpose,
    unsqueeze,
)
from .site import Rule, Site
from .steps import Value
from .writer import Writer

__all__ = []  # internal


def _reshape(w: Writer, s: Site) -> Value:
    return reshape(w, s.x, s.shape, always=True)


def _permute(w: Writer, s: Site) -> Value:
    order = range(s.x.rank)[::-1] if s["axes"] is None else axes_in(s["axes"], s.x.rank)
    return transpose(w, s.x, order, always=True)


def _squeeze(w: Writer, s: Site) -> Value:
    return squeeze(w, s.x, [axis for axis in axes_in(s["axis"], s.x.rank) if s.x.shape[axis] == 1])


def _tiled(w: Writer, x: Value, repeats: Sequence[int]) -> Value:
    shape = [size * count for size, count in zip(x.shape, repeats, strict=True)]
    return w.add("Tile", x, w.operand(repeats), shape=shape)


def _tile(w: Writer, s: Site) -> Value:
    x = unsqueeze(w, s.x, range(len(s.shape) - s.x.rank))
    return _tiled(w, x, (1,) * (x.rank - len(s["repeats"])) + s["repeats"])


def _repeat(w: Writer, s: Site) -> Value:
    x = reshape(w, s.x, [math.prod(s.x.shape)]) if s["axis"] is None else s.x
    axis, count = (s["axis"] or 0) % x.rank, s["repeats"]
    if w.coin(0.3):
        return gather(w, x, w.constant(np.arange(x.shape[axis]).repeat(count), "int64"), axis)
    x = unsqueeze(w, x, [axis + 1])
    if w.has("Expand") and w.coin():
        return reshape(w, expand(w, x, resized(x.shape, axis + 1, count)), s.shape)
    return reshape(w, _tiled(w, x, resized((1,) * x.rank, axis + 1, count)), s.shape)


def _slice(w: Writer, s: Site) -> Value:
    x, axes = s.x, axes_in(s["axes"], s.x.rank)
    bounds = zip(axes, s["begin"], s["end"], s["strides"] or (1,) * len(axes), strict=True)
    kept = {axis: range(x.shape[axis])[begin:end:step] for axis, begin, end, step in bounds}
    if all(each and each.step == 1 for each in kept.values()) and w.odd(0.4):
        whole = [(kept.get(axis, range(size)), size) for axis, size in enumerate(x.shape)]
        return pad(w, x, [(-each.start, each.stop - size) for each, size in whole])
    return sliced(w, x, kept, run_time=s.op == "dynamic_strided_slice" and w.coin(0.3))


def _split(w: Writer, s: Site) -> list[Value]:
    x, axis = s.x, s["axis"] % s.x.rank
    parts = [range(*ends) for ends in pairwise(split_points(s.attributes, x.shape[axis]))]
    if w.odd(0.4):
        return [sliced(w, x, {axis: part}) for part in parts[: len(s.results)]]
    sizes = [len(part) for part in parts]
    results = [(resized(x.shape, axis, size), x.dtype) for size in sizes]
    split = partial(w.add_all, "Split", results=results, axis=w.axis(axis, x.rank))
    longest = -(-x.shape[axis] // len(sizes))
    if all(sizes) and set(sizes[:-1]) <= {longest} and w.coin(0.7):
        if w.opset >= 18:
            return split([x], num_outputs=len(sizes))
        if sizes[-1] == longest:
            return split([x])
    return split([x], split=sizes) if w.opset < 13 else split([x, w.operand(sizes)])


def _pad(w: Writer, s: Site) -> Value:
    x, pairs, mode = s.x, pad_pairs(s.attributes), PAD_MODES[s["pad_mode"]]
    if mode != "constant" and (w.odd(0.3) or (mode == "wrap" and w.opset < 19)):
        for axis, pair in enumerate(pairs):
            if any(pair):
                positions = np.pad(np.arange(x.shape[axis]), pair, mode)  # type: ignore[call-overload]
                x = gather(w, x, w.constant(positions, "int64"), axis)
        return x
    if all(x.shape) and w.odd():  # where it adds nothing, it crops what was put there for that
        spare = [
            (w.pick(0, 1, 2) * (not before), +(not after and w.coin())) for before, after in pairs
        ]
        x = pad(w, x, spare, 1)
        pairs = [(a - c, b - d) for (a, b), (c, d) in zip(pairs, spare, strict=True)]
    return pad(w, x, pairs, s["pad_value"], mode)


def _triangle(w: Writer, s: Site) -> Value:
    if w.has("Trilu") and not w.odd(0.3):
        diagonal = w.optional(s["k"], is_default=s["k"] == 0)
        diagonal = None if diagonal is None else w.operand(diagonal)
        return w.add("Trilu", s.x, diagonal, upper=+(s.op == "triu"))
    kept = getattr(np, s.op)(np.ones(s.shape[-2:], bool), s["k"])
    return w.where(w.constant(kept, "bool"), s.x, w.scalar(0, s.dtype))


def _filled_like(number: int, w: Writer, s: Site) -> Value:
    if not w.has("ConstantOfShape") or w.odd():
        return w.add("Expand", w.scalar(number, s.dtype), shape_of(w, s.x), shape=s.shape)
    dtype = "float32" if s.dtype == "bfloat16" and w.opset < 20 else s.dtype
    value = w.optional(np.full(1, number, dtype), is_default=(number, dtype) == (0, "float32"))
    result = w.add("ConstantOfShape", shape_of(w, s.x), shape=s.shape, result=dtype, value=value)
    return w.cast(result, s.dtype)


def _eye(w: Writer, s: Site) -> Value:
    dtype = "float32" if s.dtype == "bfloat16" or w.odd() else s.dtype
    is_same = dtype == s.dtype and not w.style.widens
    element = w.optional(ELEMENT_TYPES[dtype], is_default=is_same)
    return w.cast(w.add("EyeLike", s.x, result=dtype, k=s["k"], dtype=element), s.dtype)


def _one_hot(w: Writer, s: Site) -> Value:
    depth = w.operand([s["depth"]] if w.odd() else s["depth"], w.pick("int64", "int64", "float32"))
    values = w.constant([s["off_value"], s["on_value"]], "int64")
    indices = w.cast(s.x, "int64") if s.x.dtype != "uint64" and w.coin(0.7) else s.x
    shape = s.shape if indices.rank else (1, s["depth"])  # OneHot takes no scalar
    axis = w.axis(s["axis"] if indices.rank else 1, len(shape))
    operands = reshape(w, indices, indices.shape or [1]), depth, values
    return reshape(w, w.add("OneHot", *operands, shape=shape, result="int64", axis=axis), s.shape)


def _shape(w: Writer, s: Site) -> Value:
    if w.opset < 15 or not w.odd(1.5):
        return shape_of(w, s.x)
    rank, cut = s.x.rank, w.pick(*range(s.x.rank))
    part = partial(w.add, "Shape", s.x, result="int64")
    front = part(shape=[cut], start=w.pick(0, -rank, -rank - 1), end=w.axis(cut, rank))
    back = part(shape=[rank - cut], start=w.axis(cut, rank), end=w.pick(None, rank, rank + 1))
    return concat(w, [front, back], 0)


def _layout_transform(w: Writer, s: Site) -> Value:
    x, axis, factor = s.x, s["axis"] % s.x.rank, s["factor"]
    if spare := -x.shape[axis] % factor:
        if x.dtype in FLOATS or w.opset >= 11:
            x = pad(w, x, [(0, spare * (at == axis)) for at in range(x.rank)])
        else:
            x = concat(w, [x, filled(w, 0, resized(x.shape, axis, spare), x.dtype)], axis)
    x = reshape(w, x, (*s.shape[: axis + 1], factor, *x.shape[axis + 1 :]))
    return transpose(w, x, [*range(axis + 1), *range(axis + 2, x.rank), axis + 1])


def _pixel_shuffle(w: Writer, s: Site) -> Value:
    factor, (*outer, channels, height, width) = s["upscale_factor"], s.x.shape
    batch, made = math.prod(outer), s.shape[-3]
    if w.coin(0.3):
        x = reshape(w, s.x, (batch, made, factor, factor, height, width))
        return reshape(w, transpose(w, x, (0, 1, 4, 2, 5, 3)), s.shape)
    x, mode = reshape(w, s.x, (batch, channels, height, width)), "CRD"
    if w.opset < 11 or w.odd():  # the default mode, DCR, has the channels in another order
        order = np.arange(channels).reshape(made, factor**2).T.ravel()
        x, mode = gather(w, x, w.constant(order, "int64"), 1), None
    result = w.add("DepthToSpace", x, shape=(batch, *s.shape[-3:]), blocksize=factor, mode=mode)
    return reshape(w, result, s.shape)


def _meshgrid(w: Writer, s: Site) -> list[Value]:
    axes = (1, 0, 2, 3) if s["indexing"] == "xy" else range(4)
    pairs = zip(s.operands[: len(s.results)], axes, strict=False)
    return [expand(w, along(w, x, axis, len(s.shape)), s.shape) for x, axis in pairs]


RULES: dict[str, Rule] = {
    **dict.fromkeys(("reshape", "flatten", "nn.batch_flatten"), _reshape),
    **dict.fromkeys(("strided_slice", "dynamic_strided_slice"), _slice),
    **dict.fromkeys(("tril", "triu"), _triangle),
    "permute_dims": _permute,
    "expand_dims": lambda w, s: unsqueeze(w, s.x, s["axis"]),
    "squeeze": _squeeze,
    "flip": lambda w, s: flip(w, s.x, s["axis"]),
    "broadcast_to": lambda w, s: expand(w, s.x, s.shape, always=True),
    "tile": _tile,
    "repeat": _repeat,
    "concat": lambda w, s: concat(w, s.operands, s["axis"]),
    "stack": lambda w, s: stack(w, s.operands, s["axis"]),
    "split": _split,
    "nn.pad": _pad,
    "zeros_like": partial(_filled_like, 0),
    "ones_like": partial(_filled_like, 1),
    "full_like": lambda w, s: w.add("Expand", s.operands[1], shape_of(w, s.x), shape=s.shape),
    "eye_like": _eye,
    "one_hot": _one_hot,
    "shape_of": _shape,
    "layout_transform": _layout_transform,
    "nn.pixel_shuffle": _pixel_shuffle,
    "meshgrid": _meshgrid,
    "match_cast": lambda w, s: unchanged(w, s.x) if w.coin() else s.x,
    "tuple": lambda w, s: [unchanged(w, x) if w.coin() else x for x in s.operands],
}
