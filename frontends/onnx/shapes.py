"""Rules for the ONNX operators that only move elements."""

import math
from itertools import accumulate

import numpy as np

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError
from .call import Call, Rule
from .forms import pad_or_crop

_PAD_MODES = {"constant": "constant", "reflect": "reflect", "edge": "replicate", "wrap": "circular"}


def _reshape(call: Call) -> Value:
    data, copies = call.data, not call.attrs.get("allowzero")
    shape = [
        data.shape[axis] if size == 0 and copies else size
        for axis, size in enumerate(call.setting("shape", 1))
    ]
    shape = [data.type.size // -math.prod(shape) if size == -1 else size for size in shape]
    return call.apply("reshape", data, shape=shape)


def _flatten(call: Call) -> Value:
    shape, axis = call.data.shape, call.attrs.get("axis", 1)
    if axis == 1 and len(shape) > 1:
        return call.apply("nn.batch_flatten", call.data)
    return call.apply(
        "reshape", call.data, shape=[math.prod(shape[:axis]), math.prod(shape[axis:])]
    )


def _split(call: Call) -> tuple[Value, ...]:
    axis, count = call.attrs.get("axis", 0), len(call.node.output)
    sizes = call.setting("split", 1) or [math.ceil(call.data.shape[axis] / count)] * count
    cuts = list(accumulate(sizes[:-1]))
    return call.builder.apply_all("split", call.data, indices_or_sections=cuts or 1, axis=axis)


def _slice(call: Call) -> Value:
    data, starts = call.data, call.setting("starts", 1)
    axes = [range(data.rank)[axis] for axis in call.setting("axes", 3, range(len(starts)))]
    steps = call.setting("steps", 4, [1] * len(starts))
    begin, end = [], []
    for axis, start, stop, step in zip(axes, starts, call.setting("ends", 2), steps, strict=True):
        size = data.shape[axis]
        start, stop, _ = slice(max(start, -size), stop, step).indices(size)
        if step < 0:
            data = call.apply("flip", data, axis=axis)
            start, stop = size - 1 - start, size - 1 - stop
        begin.append(start)
        end.append(stop)
    strides = [min(abs(step), data.shape[axis]) for axis, step in zip(axes, steps, strict=True)]
    return call.apply("strided_slice", data, axes=axes, begin=begin, end=end, strides=strides)


def _pad(call: Call) -> Value:
    mode, pads = call.require("mode", *_PAD_MODES), call.setting("pads", 1)
    axes = call.setting("axes", 3, range(call.data.rank))
    widths = [(0, 0)] * call.data.rank
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        widths[axis] = (before, after)
    value = float(call.number("value", 2, 0))
    return pad_or_crop(call.builder, call.data, widths, pad_mode=_PAD_MODES[mode], pad_value=value)


def _expand(call: Call) -> Value:
    shape = np.broadcast_shapes(call.data.shape, call.setting("shape", 1))
    return call.apply("broadcast_to", call.data, shape=shape)


def _gather(call: Call) -> Value:
    axis = call.attrs.get("axis", 0)
    size = call.data.shape[axis]
    try:
        indices = call.builder.constant(call.tensors.array(call.node.input[1]) % size)
    except InvalidGraphError:
        # This gives negative indices their meaning, and keeps drawn ones inside the table.
        indices = call.operand(1)
        indices = call.apply("floor_mod", indices, call.builder.constant(size, indices.dtype))
    return call.apply("take", call.data, indices, axis=axis)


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
    call.require("mode", "DCR")
    (batch, channels, height, width), block = call.data.shape, call.attrs["blocksize"]
    split = [batch, channels, height // block, block, width // block, block]
    joined = [batch, channels * block**2, height // block, width // block]
    return _rearrange(call, split, [0, 3, 5, 1, 2, 4], joined)


def _dropout(call: Call) -> Value:
    if call.number("training_mode", 2, False):
        raise InvalidGraphError("training mode is not supported")
    return call.data


RULES: dict[str, Rule] = {
    "Concat": lambda call: call.apply("concat", *call.operands, axis=call.attrs["axis"]),
    "DepthToSpace": _depth_to_space,
    "Dropout": _dropout,
    "Expand": _expand,
    "Flatten": _flatten,
    "Gather": _gather,
    "Identity": lambda call: call.data,
    "Pad": _pad,
    "Reshape": _reshape,
    "Slice": _slice,
    "SpaceToDepth": _space_to_depth,
    "Split": _split,
    "Squeeze": lambda call: call.apply("squeeze", call.data, axis=call.setting("axes", 1)),
    "Tile": lambda call: call.apply("tile", call.data, repeats=call.setting("repeats", 1)),
    "Transpose": lambda call: call.apply("permute_dims", call.data, axes=call.attrs.get("perm")),
    "Trilu": _triangle,
    "Unsqueeze": lambda call: call.apply("expand_dims", call.data, axis=call.setting("axes", 1)),
}
