"""Rules for the ONNX operators that only move elements."""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.errors import require
from ...graph.operators.indexing import PAD_MODES
from ...graph.tensors import FLOATS
from .arithmetic import LARGEST_EXACT_ATTRIBUTE
from .call import Call, Rule
from .folding import check_size
from .forms import pad_or_crop

_PAD_MODES = {name: ours for ours, name in PAD_MODES.items()}


def _reshape(call: Call) -> Value:
    data, copies = call.data, not call.attrs.get("allowzero")
    shape = [
        data.shape[axis] if size == 0 and copies else size
        for axis, size in enumerate(call.setting("shape", 1))
    ]
    require(-1 not in shape or all(shape), "-1 stands for no one size beside a 0")
    shape = [data.type.size // -math.prod(shape) if size == -1 else size for size in shape]
    return call.apply("reshape", data, shape=shape)


def _flatten(call: Call) -> Value:
    shape, axis = call.data.shape, call.attrs.get("axis", 1)
    require(abs(axis) <= len(shape), f"axis {axis} is out of range for rank {len(shape)}")
    if axis == 1 and len(shape) > 1:
        return call.apply("nn.batch_flatten", call.data)
    return call.apply(
        "reshape", call.data, shape=[math.prod(shape[:axis]), math.prod(shape[axis:])]
    )


def _split(call: Call) -> tuple[Value, ...]:
    axis, count = call.attrs.get("axis", 0), len(call.node.output)
    size, sizes = call.data.shape[axis], call.setting("split", 1)
    require(call.attrs.get("num_outputs", count) == count, "num_outputs does not fit the outputs")
    if sizes:
        require((len(sizes), sum(sizes)) == (count, size), f"{sizes} are not the parts of {size}")
    else:
        require(call.opset >= 18 or size % count == 0, f"{count} parts do not divide {size}")
        sizes = [math.ceil(size / count)] * count
    cuts = list(accumulate(sizes[:-1]))
    return call.builder.apply_all("split", call.data, indices_or_sections=cuts or 1, axis=axis)


def _slice(call: Call) -> Value:
    data, starts = call.data, call.setting("starts", 1)
    axes = [range(data.rank)[axis] for axis in call.setting("axes", 3, range(len(starts)))]
    steps = call.setting("steps", 4, [1] * len(starts))
    begin, end, strides = [], [], []
    for axis, start, stop, step in zip(axes, starts, call.setting("ends", 2), steps, strict=True):
        size = data.shape[axis]
        start, stop, _ = slice(max(start, -size), stop, step).indices(size)
        if step < 0:
            data = call.apply("flip", data, axis=axis)
            start, stop = size - 1 - start, size - 1 - stop
        begin.append(start)
        end.append(stop)
        strides.append(min(abs(step), max(size, 1)))
    if not axes:
        return data
    return call.apply("strided_slice", data, axes=axes, begin=begin, end=end, strides=strides)


def _pad(call: Call) -> Value:
    mode, pads = call.require("mode", *_PAD_MODES), call.setting("pads", 1)
    axes = call.setting("axes", 3, range(call.data.rank))
    widths = [(0, 0)] * call.data.rank
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        widths[axis] = (before, after)
    if not widths:
        return call.data
    return (
        _pad_with_value(call, widths) if mode == "constant" else _pad_from_data(call, widths, mode)
    )


def _pad_with_value(call: Call, widths: list[tuple[int, int]]) -> Value:
    dtype, data = call.data.dtype, call.carried("nn.pad", call.data, "uint8")
    fixed = call.fixed(2) if call.has(2) else np.array(call.attrs.get("value", 0))
    if fixed is not None and (dtype in FLOATS or abs(fixed.item()) <= LARGEST_EXACT_ATTRIBUTE):
        padded = pad_or_crop(call.builder, data, widths, pad_value=float(fixed.item()))
        return call.cast(padded, dtype)
    padded = call.cast(pad_or_crop(call.builder, data, widths), dtype)
    inside = pad_or_crop(call.builder, call.apply("ones_like", data, dtype="uint8"), widths)
    return call.apply("where", call.cast(inside, "bool"), padded, call.reshape(call.operand(2), ()))


def _pad_from_data(call: Call, widths: list[tuple[int, int]], mode: Any) -> Value:
    """What is cropped is gone before the rest is repeated."""
    data = call.carried("nn.pad", call.data, "uint8")
    crops = [(min(before, 0), min(after, 0)) for before, after in widths]
    if any(map(any, crops)):
        data = pad_or_crop(call.builder, data, crops)
    widths = [(max(before, 0), max(after, 0)) for before, after in widths]
    for axis, (size, pair) in enumerate(zip(data.shape, widths, strict=True)):
        if mode != "edge" and max(pair) > max(0, size - (mode == "reflect")):  # Over one round.
            check_size(size + sum(pair))
            sources = call.builder.constant(np.pad(np.arange(size), pair, mode), "int64")
            data, widths[axis] = call.apply("take", data, sources, axis=axis), (0, 0)
    padded = pad_or_crop(call.builder, data, widths, pad_mode=_PAD_MODES[mode])
    return call.cast(padded, call.data.dtype)


def _expand(call: Call) -> Value:
    shape = np.broadcast_shapes(call.data.shape, call.setting("shape", 1))
    return call.apply("broadcast_to", call.data, shape=shape)


def _tile(call: Call) -> Value:
    data, repeats = call.data, call.setting("repeats", 1)
    require(len(repeats) == data.rank, "repeats needs a number for each axis")
    if empty := [axis for axis, count in enumerate(repeats) if count == 0]:
        ends = [0] * len(empty)
        data = call.apply("strided_slice", data, axes=empty, begin=ends, end=ends)
    return call.apply("tile", data, repeats=[count or 1 for count in repeats]) if repeats else data


def _transpose(call: Call) -> Value:
    data = call.data
    return call.apply("permute_dims", data, axes=call.attrs.get("perm")) if data.rank else data


def _triangle(call: Call) -> Value:
    op = "triu" if call.attrs.get("upper", 1) else "tril"
    return call.apply(op, call.data, k=call.number("k", 1, 0))


def _rearrange(call: Call, split: list[int], axes: list[int], joined: list[int]) -> Value:
    blocks = call.apply("permute_dims", call.reshape(call.data, split), axes=axes)
    return call.reshape(blocks, joined)


def _depth_to_space(call: Call) -> Value:
    (batch, channels, height, width), block = call.data.shape, call.attrs["blocksize"]
    channels //= block**2
    joined = [batch, channels, height * block, width * block]
    if call.require("mode", "DCR", "CRD") == "DCR":
        split, axes = [batch, block, block, channels, height, width], [0, 3, 4, 1, 5, 2]
    else:
        split, axes = [batch, channels, block, block, height, width], [0, 1, 4, 2, 5, 3]
    return _rearrange(call, split, axes, joined)


def _space_to_depth(call: Call) -> Value:
    (batch, channels, height, width), block = call.data.shape, call.attrs["blocksize"]
    split = [batch, channels, height // block, block, width // block, block]
    joined = [batch, channels * block**2, height // block, width // block]
    is_block_major = call.require("mode", "DCR", "CRD") == "DCR"
    axes = [0, 3, 5, 1, 2, 4] if is_block_major else [0, 1, 3, 5, 2, 4]
    return _rearrange(call, split, axes, joined)


def _dropout(call: Call) -> list[Value]:
    is_random = call.number("training_mode", 2, False) and call.number("ratio", 1, 0.5)
    require(not is_random, "training mode is not supported")
    dtype = "bool" if call.opset >= 10 else call.data.dtype
    return [call.data, call.apply("ones_like", call.data, dtype=dtype)]


RULES: dict[str, Rule] = {
    "Concat": lambda call: call.apply("concat", *call.operands, axis=call.attrs["axis"]),
    "DepthToSpace": _depth_to_space,
    "Dropout": _dropout,
    "Expand": _expand,
    "Flatten": _flatten,
    "Identity": lambda call: call.data,
    "Pad": _pad,
    "Reshape": _reshape,
    "Slice": _slice,
    "SpaceToDepth": _space_to_depth,
    "Split": _split,
    "Squeeze": lambda call: call.apply("squeeze", call.data, axis=call.setting("axes", 1)),
    "Tile": _tile,
    "Transpose": _transpose,
    "Trilu": _triangle,
    "Unsqueeze": lambda call: call.apply("expand_dims", call.data, axis=call.setting("axes", 1)),
}
