"""Operators that move or pick elements, and those on sequences and optionals."""

import math

import numpy as np
from onnx import helper, numpy_helper

from .....graph.errors import require
from ..sketch import code_of
from ..values import DTYPES
from .bench import Bench, Recipe

__all__ = []  # internal

LAST = 2**63 - 1


def _indices(
    b: Bench, values: np.ndarray, sizes: np.ndarray | int, *, wide: bool = False
) -> np.ndarray:
    """Some may count from the back."""
    shifted = values - sizes * (b.random.random(values.shape) < b.pick([0, 0.4]))
    return np.asarray(shifted).astype("int64" if wide or b.coin(0.7) else "int32")


def _parts(b: Bench, size: int, count: int) -> list[int]:
    low = int(size >= count and b.coin(0.85))
    cuts = sorted(b.integers(count - 1, 0, size - low * count))
    return (np.diff([0, *cuts, size - low * count]) + low).tolist()


def reshape(b: Bench) -> None:
    x = b.first()
    if not x.size:
        b.node(x, b.random.permutation(x.shape), allowzero=1)
        return
    sizes, rest = list(x.shape[: b.integer(0, x.ndim)]), x.size
    rest //= math.prod(sizes)
    for _ in range(b.integer(0, 2)):
        sizes.append(b.pick([each for each in range(1, rest + 1) if rest % each == 0]))
        rest //= sizes[-1]
    sizes += [rest] if rest > 1 or b.coin() else []
    allowzero, copied = b.maybe(1, 0.15), enumerate(zip(sizes, x.shape, strict=False))
    for at in [at for at, (new, old) in copied if new == old and not allowzero and b.coin(0.3)]:
        sizes[at] = 0
    if sizes and b.coin():
        sizes[b.axis(len(sizes))] = -1
    b.node(x, sizes, allowzero=allowzero)


def transpose(b: Bench) -> None:
    x = b.first()
    b.node(x, perm=b.maybe(b.random.permutation(x.ndim).tolist() or None, 0.85))


def squeeze(b: Bench) -> None:
    shape = list(b.shape(1))
    if 1 not in shape:
        shape[b.axis(len(shape))] = 1
    ones = [b.signed(at, len(shape)) for at, size in enumerate(shape) if size == 1]
    b.node(b.values(shape), b.maybe(b.random.permutation(ones)[: b.integer(1, len(ones))], 0.8))


def unsqueeze(b: Bench) -> None:
    x, count = b.first(0, 4), b.integer(1, 2)
    rank = x.ndim + count
    b.node(x, [b.signed(int(each), rank) for each in b.random.permutation(rank)[:count]])


def concat(b: Bench) -> None:
    x = b.first(1)
    axis, others = b.axis(x.ndim), []
    for _ in range(b.integer(0, 3)):
        shape = list(x.shape)
        shape[axis] = b.pick([0, 1, 1, 2, 2, 3, 4])
        others.append(b.values(shape))
    b.node(x, *others, axis=axis)


def split(b: Bench) -> None:
    x = b.first(1)
    axis, count = b.maybe(b.axis(x.ndim), 0.8), b.integer(1, 4)
    size = x.shape[axis or 0]
    if b.coin() or math.ceil(size / count) * (count - 1) >= size:
        b.node(x, _parts(b, size, count), results=count, axis=axis)
    else:
        b.node(x, results=count, axis=axis, num_outputs=count)


def slice_of(b: Bench) -> None:
    x = b.first(1)
    axes = b.maybe(b.axes(x.ndim), 0.8)
    sizes = [x.shape[each] for each in axes or range(b.integer(1, x.ndim))]
    steps = b.maybe([b.pick([1, 1, 2, 3, -1, -1, -2]) for _ in sizes], 0.7)
    starts, ends = [], []
    for size, step in zip(sizes, steps or [1] * len(sizes), strict=True):
        if b.coin(0.35):  # any order, and out of range
            start, end = b.integers(2, -size - 2, size + 2)
        else:
            start, end = sorted(b.integers(2, 0, size), reverse=step < 0)
            end = b.pick(
                [end, end + step // abs(step) if end else end, LAST if step > 0 else -LAST]
            )
        starts.append(start)
        ends.append(end)
    b.node(x, starts, ends, axes, steps)


def pad(b: Bench) -> None:
    x, mode = b.first(1, 4), b.pick([None, "constant", "reflect", "edge", "wrap"])
    axes, crops = b.maybe(b.axes(x.ndim), 0.3), b.coin(0.35)
    pairs = []
    for size in (x.shape[each] for each in (axes or range(x.ndim))):
        cropped = b.integer(0, size - 1) if crops else 0
        most = {"reflect": size - cropped - 1, "wrap": size - cropped}.get(mode or "", 3)
        pair = [-cropped or b.integer(0, min(most, 3)), b.integer(0, min(most, 3))]
        pairs.append(pair[:: b.pick([1, -1])])
    value = b.maybe(b.values(())) if mode in (None, "constant") else None
    b.node(x, np.array(pairs).T.reshape(-1), value, axes, mode=mode)


def expand(b: Bench) -> None:
    x = b.first(0, 4)
    sizes = [b.integer(1, 3) if size == 1 else b.pick([size, size, 1]) for size in x.shape]
    shorter = sizes[b.integer(0, len(sizes)) :]
    b.node(x, shorter if b.coin(0.2) else [*b.integers(b.integer(0, 2), 1, 3), *sizes])


def tile(b: Bench) -> None:
    x = b.first(1, 4)
    b.node(x, b.integers(x.ndim, int(b.coin(0.9)), 3))


def constant_of_shape(b: Bench) -> None:
    value = numpy_helper.from_array(b.values([1], dtype=b.pick(DTYPES)))
    b.node(b.shape(0, 3), value=b.maybe(value, 0.8))


def triangle(b: Bench) -> None:
    b.node(b.first(2, 4), b.maybe(b.integer(-5, 5), 0.8))


def gather(b: Bench) -> None:
    x = b.first(1, 4)
    axis = b.maybe(b.axis(x.ndim), 0.8)
    size, shape = x.shape[axis or 0], b.integers(b.integer(0, 2), 1, 3)
    b.node(x, _indices(b, b.values(shape, (0, size - 1), "int64"), size), axis=axis)


def by_elements(b: Bench) -> None:
    """The indices differ along the axis, so no two updates meet."""
    x = b.first(1, 4)
    axis = b.maybe(b.axis(x.ndim), 0.8)
    part = tuple(slice(size if b.coin(0.6) else b.integer(1, size)) for size in x.shape)
    places = b.random.random(x.shape).argsort(axis or 0)[part]
    if b.op == "Scatter":
        b.node(x, places, b.values(places.shape), axis=axis and axis % x.ndim)
        return
    indices = _indices(b, places, x.shape[axis or 0])
    if b.op == "GatherElements":
        b.node(x, indices, axis=axis)
    else:
        b.node(x, indices, b.values(places.shape), axis=axis, reduction=_reduction(b))


def _reduction(b: Bench) -> str | None:
    return None if b.dtype == bool else b.pick([None, "none", "add", "mul", "max", "min"])


def by_coordinates(b: Bench) -> None:
    x = b.first(1, 4)
    batch = b.integer(0, x.ndim - 1) if b.op == "GatherND" and b.coin(0.4) else 0
    sizes = x.shape[batch : b.integer(batch + 1, x.ndim)]
    count = b.integer(1, min(4, math.prod(sizes)))
    places = b.random.random((*x.shape[:batch], math.prod(sizes))).argsort()[..., :count]
    indices = _indices(b, np.stack(np.unravel_index(places, sizes), -1), np.array(sizes), wide=True)
    if b.op == "GatherND":
        b.node(x, indices, batch_dims=batch or None)
    else:
        b.node(x, indices, b.values((count, *x.shape[len(sizes) :])), reduction=_reduction(b))


def compress(b: Bench) -> None:
    x = b.first(1, 4)
    axis = b.maybe(b.axis(x.ndim), 0.7)
    size = x.size if axis is None else x.shape[axis]
    b.node(x, b.values([b.pick([size, b.integer(1, size)])], dtype="bool"), axis=axis)


def one_hot(b: Bench) -> None:
    depth, dtype = b.integer(1, 6), b.pick(["int64", "int64", "int32", "float32"])
    indices = b.values(b.shape(1, 3), (-depth * b.coin(), depth), "int64").astype(dtype)
    values = b.values([2], dtype=b.pick(["float32", "float32", "int64", "int32"]))
    b.node(indices, np.array(depth, b.pick(["int64", dtype])), values)


def blocks(b: Bench) -> None:
    size, (batch, channels, *plane) = b.integer(1, 3), b.integers(4, 1, 3)
    if b.op == "DepthToSpace":
        b.node(b.values((batch, channels * size**2, *plane)), blocksize=size)
    else:
        b.node(b.values((batch, channels, *(size * each for each in plane))), blocksize=size)


def sequence(b: Bench) -> None:
    """Makes one, changes it and reads it, with the recipe's operator among the steps."""
    shape = b.shape(1, 3)
    rank = len(shape)
    require(all(shape), "it is empty")
    makers = ("SequenceConstruct", "SplitToSequence", "SequenceEmpty")
    maker, axis = b.op if b.op in makers else b.pick(makers), b.axis(len(shape))
    if maker == "SequenceEmpty":
        (items,), count = b.node(op=maker, dtype=code_of(b.dtype)), 0
    elif maker == "SequenceConstruct":
        count = b.integer(1, 3)
        (items,) = b.node(*(b.values(shape) for _ in range(count)), op=maker)
    else:
        size, length = shape[axis], b.integer(1, 3)
        parts = b.pick([None, length, _parts(b, size, min(size, length))])
        count = (
            size if parts is None else len(parts) if isinstance(parts, list) else -(-size // length)
        )
        keeps = b.maybe(0) if parts is None else None
        (items,) = b.node(b.values(shape), parts, op=maker, axis=axis, keepdims=keeps)
        shape = tuple(np.delete(shape, axis)) if keeps == 0 else shape
    is_flattened = len(shape) < rank
    if not count or b.op == "SequenceInsert" or b.coin(0.3):
        position = b.maybe(b.integer(-count, count), 0.7)
        (items,), count = b.node(items, b.values(shape), position, op="SequenceInsert"), count + 1
    if b.op == "SequenceErase" or (count > 1 and b.coin(0.3)):
        if count == 1:
            (items,), count = b.node(items, b.values(shape), op="SequenceInsert"), 2
        (items,), count = b.node(items, b.maybe(b.axis(count), 0.7), op="SequenceErase"), count - 1
    readers = ("SequenceAt", "SequenceLength", "ConcatFromSequence")
    reader = b.op if b.op in readers else b.pick(readers)
    if reader == "ConcatFromSequence":
        stacks = b.maybe(1) if maker != "SplitToSequence" else None
        b.node(items, op=reader, axis=0 if is_flattened else axis, new_axis=stacks)
    else:
        b.node(items, b.axis(count) if reader == "SequenceAt" else None, op=reader)


def optional(b: Bench) -> None:
    x = b.first()
    if b.op != "OptionalGetElement" and b.coin(0.4):
        kind = helper.make_tensor_type_proto(code_of(x), x.shape)
        b.node(*b.node(op="Optional", type=kind), op="OptionalHasElement")
    else:
        reader = b.pick(["OptionalHasElement", "OptionalGetElement"]) if b.op == "Optional" else ""
        b.node(*b.node(x, op="Optional"), op=reader)


SEQUENCES = ("Construct", "Empty", "Insert", "Erase", "At", "Length")
RECIPES: dict[str, Recipe] = {
    "Reshape": reshape,
    "Transpose": transpose,
    "Squeeze": squeeze,
    "Unsqueeze": unsqueeze,
    "Concat": concat,
    "Split": split,
    "Slice": slice_of,
    "Pad": pad,
    "Expand": expand,
    "Tile": tile,
    "ConstantOfShape": constant_of_shape,
    "Trilu": triangle,
    "Gather": gather,
    **dict.fromkeys(("GatherElements", "ScatterElements", "Scatter"), by_elements),
    **dict.fromkeys(("GatherND", "ScatterND"), by_coordinates),
    "Compress": compress,
    "OneHot": one_hot,
    **dict.fromkeys(("DepthToSpace", "SpaceToDepth"), blocks),
    **dict.fromkeys((f"Sequence{each}" for each in SEQUENCES), sequence),
    **dict.fromkeys(("SplitToSequence", "ConcatFromSequence"), sequence),
    **dict.fromkeys(("Optional", "OptionalHasElement", "OptionalGetElement"), optional),
}
