"""Rules for ONNX's normalisation layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.errors import require
from .call import Call, Rule, dtype_name

__all__ = []  # internal


def _epsilon(call: Call) -> float:
    return call.attrs.get("epsilon", 1e-5)


def _normalise(call: Call, op: str, operands: Sequence[Value], **attrs: Any) -> Value:
    operands = [call.cast(operand, operands[0].dtype) for operand in operands]
    return call.apply(op, *operands, epsilon=_epsilon(call), **attrs)


def _stash_type(call: Call) -> str:
    return dtype_name(call.attrs.get("stash_type", 1))


def _stashed(call: Call) -> Value:
    """The data in the type of its statistics, where that is the wider one."""
    is_wider = np.dtype(_stash_type(call)).itemsize > np.dtype(call.data.dtype).itemsize
    return call.cast(call.data, _stash_type(call)) if is_wider else call.data


def _batch_norm(call: Call) -> list[Value]:
    data, scale, bias, *running = call.operands
    if data.rank == 1 or not call.attrs.get("spatial", 1):  # Each feature is then a channel.
        data = call.reshape(data, [data.shape[0], scale.type.size])
    # Before opset 14, only the number of outputs tells training from inference.
    is_training = call.attrs.get("training_mode") if call.opset >= 14 else call.has_more_outputs
    statistics, updated = running, []
    if is_training:
        axes, momentum = [0, *range(2, data.rank)], call.attrs.get("momentum", 0.9)
        data = data if data.dtype == "float64" else call.cast(data, "float32")
        statistics = [call.apply(op, data, axis=axes) for op in ("mean", "variance")]
        batch = [call.cast(call.reshape(x, scale.shape), running[0].dtype) for x in statistics]
        for old, new in zip(running, batch, strict=True):
            kept = call.apply("multiply", old, momentum)
            updated.append(call.apply("add", kept, call.apply("multiply", new, 1 - momentum)))
        # Run times disagree on whether saved_var, which would come next, is inverted.
        updated.append(batch[0])
    vectors = [call.reshape(each, [each.type.size]) for each in (scale, bias, *statistics)]
    result = _normalise(call, "nn.batch_norm", [data, *vectors], axis=1)
    return [call.cast(call.reshape(result, call.data.shape), call.data.dtype), *updated]


def _over_last_axes(call: Call, data: Value, axes: list[int], op: str, count: int) -> Value:
    """The `count` parameters may broadcast against all of the data, but the table's may not."""
    shape, given = data.shape[axes[0] :], [call.operand(at) for at in (1, 2) if call.has(at)]
    fits = np.broadcast_shapes(data.shape, *(each.shape for each in given)) == data.shape
    require(fits, "the scale and the bias must broadcast to the data")
    is_inside = all(size == 1 for each in given for size in each.shape[: -len(shape)])
    inside = [call.reshape(x, x.shape[-len(shape) :]) for x in given if is_inside]
    parameters = [call.broadcast(each, shape) for each in inside or [call.scalar(1)]]
    parameters += [call.broadcast(call.scalar(0), shape)] * (count - len(parameters))
    result = _normalise(call, op, [data, *parameters], axes=axes)
    result = call.cast(result, given[0].dtype)
    for step, parameter in zip(("multiply", "add"), [] if is_inside else given, strict=False):
        result = call.apply(step, result, parameter)
    return result


def _layer_norm(call: Call) -> list[Value]:
    data, axes = _stashed(call), list(range(call.axis(-1), call.data.rank))
    result = _over_last_axes(call, data, axes, "nn.layer_norm", 2)
    mean, variance = (call.apply(op, data, axis=axes, keepdims=True) for op in ("mean", "variance"))
    factor = call.apply("rsqrt", call.apply("add", variance, _epsilon(call)))
    return [result, *(call.cast(each, _stash_type(call)) for each in (mean, factor))]


def _rms_norm(call: Call) -> Value:
    axes = list(range(call.axis(-1), call.data.rank))
    return _over_last_axes(call, _stashed(call), axes, "nn.rms_norm", 1)


def _instance_norm(call: Call) -> Value:
    axes = list(range(2, call.data.rank))
    return _normalise(call, "nn.instance_norm", call.operands, channel_axis=1, axes=axes)


def _group_norm(call: Call) -> Value:
    data, affine = _stashed(call) if call.opset >= 21 else call.data, call.operands[1:]
    groups, axes = call.attrs["num_groups"], list(range(2, data.rank))
    if call.opset < 21 and groups != data.shape[1]:  # It has one scale and bias for each group.
        affine = [call.apply("repeat", v, repeats=data.shape[1] // groups, axis=0) for v in affine]
    attrs = {"num_groups": groups, "channel_axis": 1, "axes": axes}
    return call.cast(_normalise(call, "nn.group_norm", [data, *affine], **attrs), call.data.dtype)


def _lp_norm(call: Call) -> Value:
    is_euclidean = call.require("p", 2, 1) == 2
    sizes = call.apply("square" if is_euclidean else "abs", call.data)
    norm = call.apply("sum", sizes, axis=[call.axis(-1)], keepdims=True)
    norm = call.apply("where", call.apply("equal", norm, 0), 1, norm)  # Zeros stay zeros.
    return call.apply("divide", call.data, call.apply("sqrt", norm) if is_euclidean else norm)


def _local_response(call: Call) -> Value:
    data, size = call.data, call.attrs["size"]
    squares = call.reshape(call.apply("square", data), [data.shape[0], 1, data.shape[1], -1])
    window = {"pool_size": [size, 1], "padding": [(size - 1) // 2, 0, size // 2, 0]}
    means = call.apply("nn.avg_pool2d", squares, count_include_pad=True, **window)
    scaled = call.apply("multiply", call.reshape(means, data.shape), call.attrs.get("alpha", 1e-4))
    base = call.apply("add", scaled, call.attrs.get("bias", 1))
    return call.apply("divide", data, call.apply("power", base, call.attrs.get("beta", 0.75)))


RULES: dict[str, Rule] = {
    "BatchNormalization": _batch_norm,
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _instance_norm,
    "LayerNormalization": _layer_norm,
    "LpNormalization": _lp_norm,
    "LRN": _local_response,
    "RMSNormalization": _rms_norm,
}
