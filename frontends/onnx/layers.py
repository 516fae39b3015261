"""Rules for ONNX's neural network layers."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError
from .call import Call, Rule
from .forms import resize

_RESIZE_METHODS = {"nearest": "nearest_neighbor", "linear": "linear", "cubic": "cubic"}


def _window(call: Call, kernel: Sequence[int], *, transposed: bool = False) -> dict[str, Any]:
    axes = len(kernel)
    if not 1 <= axes <= 3:
        raise InvalidGraphError(f"windows over {axes} axes are not supported")
    strides = call.attrs.get("strides", [1] * axes)
    dilation = call.attrs.get("dilations", [1] * axes)
    padding = call.attrs.get("pads", [0] * 2 * axes)
    automatic = call.require("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    if automatic.startswith("SAME") or "output_shape" in call.attrs:
        totals = []
        for axis, (size, stride) in enumerate(zip(call.data.shape[2:], strides, strict=True)):
            reach = (kernel[axis] - 1) * dilation[axis] + 1
            if transposed:
                extra = call.attrs.get("output_padding", [0] * axes)[axis]
                wanted = call.attrs.get("output_shape", [size * stride] * axes)[axis - axes]
                totals.append((size - 1) * stride + reach + extra - wanted)
            else:
                totals.append(max(0, (math.ceil(size / stride) - 1) * stride + reach - size))
        small, large = [total // 2 for total in totals], [-(-total // 2) for total in totals]
        padding = small + large if automatic == "SAME_UPPER" else large + small
    return {"strides": strides, "padding": padding, "dilation": dilation}


def _convolution(call: Call, *, transposed: bool) -> Value:
    weight = call.operand(1)
    op, attrs = f"nn.conv{weight.rank - 2}d", _window(call, weight.shape[2:], transposed=transposed)
    if transposed:
        op += "_transpose"
        attrs["output_padding"] = call.attrs.get("output_padding", [0] * (weight.rank - 2))
    result = call.apply(op, call.data, weight, groups=call.attrs.get("group", 1), **attrs)
    return call.apply("nn.bias_add", result, call.operand(2), axis=1) if call.has(2) else result


def _pool(kind: str, call: Call) -> Value:
    kernel = call.attrs["kernel_shape"]
    flags = ("ceil_mode", "count_include_pad") if kind == "avg" else ("ceil_mode",)
    attrs = _window(call, kernel) | {name: bool(call.attrs.get(name)) for name in flags}
    return call.apply(f"nn.{kind}_pool{len(kernel)}d", call.data, pool_size=kernel, **attrs)


def _global_pool(kind: str, reduction: str, call: Call) -> Value:
    if call.data.rank == 4:
        return call.apply(f"nn.global_{kind}_pool2d", call.data)
    return call.apply(reduction, call.data, axis=list(range(2, call.data.rank)), keepdims=True)


def _gemm(call: Call) -> Value:
    def transposed(value: Value, needed: bool) -> Value:
        return call.apply("permute_dims", value, axes=[1, 0]) if needed else value

    def scaled(value: Value, name: str) -> Value:
        factor = call.attrs.get(name, 1)
        return value if factor == 1 else call.apply("multiply", value, call.scalar(factor))

    data = transposed(call.data, bool(call.attrs.get("transA")))
    weight = transposed(call.operand(1), not call.attrs.get("transB"))
    result = scaled(call.apply("nn.dense", data, weight), "alpha")
    return call.apply("add", result, scaled(call.operand(2), "beta")) if call.has(2) else result


def _normalise(call: Call, op: str, operands: Sequence[Value], **attrs: Any) -> Value:
    operands = [call.cast(operand, call.data.dtype) for operand in operands]
    return call.apply(op, *operands, epsilon=call.attrs.get("epsilon", 1e-5), **attrs)


def _batch_norm(call: Call) -> Value:
    call.require("training_mode", 0)
    return _normalise(call, "nn.batch_norm", call.operands, axis=1)


def _layer_norm(call: Call) -> Value:
    data = call.data
    axes = list(range(data.rank)[call.attrs.get("axis", -1) :])
    shape = data.shape[axes[0] :]
    gamma = call.reshape(call.operand(1), shape)
    beta = call.reshape(call.operand(2), shape) if call.has(2) else gamma
    return _normalise(call, "nn.layer_norm", [data, gamma, beta], axes=axes, center=call.has(2))


def _instance_norm(call: Call) -> Value:
    axes = list(range(2, call.data.rank))
    return _normalise(call, "nn.instance_norm", call.operands, channel_axis=1, axes=axes)


def _group_norm(call: Call) -> Value:
    data, *affine = call.operands
    groups, axes = call.attrs["num_groups"], list(range(2, data.rank))
    if affine[0].shape[0] != data.shape[1]:  # Opset 18 has one scale and bias for each group.
        affine = [call.apply("repeat", v, repeats=data.shape[1] // groups, axis=0) for v in affine]
    operands = [data, *affine]
    return _normalise(call, "nn.group_norm", operands, num_groups=groups, channel_axis=1, axes=axes)


def _resized_shape(call: Call) -> list[int]:
    shape = list(call.data.shape)
    axes = call.attrs.get("axes", range(len(shape)))
    sizes = call.setting("sizes", 3)
    if not sizes:
        scales = call.setting("scales", 1 if call.opset < 11 else 2)
        exact = [shape[axis] * scale for axis, scale in zip(axes, scales, strict=True)]
        sizes = [math.floor(size) for size in exact]
        # ONNX then samples by the scale, and TVM by the ratio of the sizes.
        if not all(map(partial(math.isclose, rel_tol=1e-6), exact, sizes)):
            raise InvalidGraphError(f"scales {scales} that give fractional sizes are not supported")
    for axis, size in zip(axes, sizes, strict=True):
        shape[axis] = size
    if tuple(shape[:2]) != call.data.shape[:2]:
        raise InvalidGraphError("resizing the batch or channel axis is not supported")
    return shape


def _resize(call: Call) -> Value:
    call.require("antialias", 0)
    call.require("keep_aspect_ratio_policy", "stretch")
    method = _RESIZE_METHODS[call.require("mode", *_RESIZE_METHODS)]
    modes = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    mode = call.require("coordinate_transformation_mode", *modes)
    attrs: dict[str, Any] = {}
    if method == "nearest_neighbor":
        rounding = call.attrs.get("nearest_mode", "round_prefer_floor")
        attrs["rounding_method"] = rounding if call.opset >= 11 else "floor"
    if method == "cubic":
        attrs["cubic_alpha"] = call.attrs.get("cubic_coeff_a", -0.75)
        attrs["cubic_exclude"] = call.attrs.get("exclude_outside", 0)
    attrs["coordinate_transformation_mode"] = mode if call.opset >= 11 else "asymmetric"
    return resize(call.builder, call.data, _resized_shape(call)[2:], method=method, **attrs)


RULES: dict[str, Rule] = {
    "AveragePool": partial(_pool, "avg"),
    "BatchNormalization": _batch_norm,
    "Conv": partial(_convolution, transposed=False),
    "ConvTranspose": partial(_convolution, transposed=True),
    "Gemm": _gemm,
    "GlobalAveragePool": partial(_global_pool, "avg", "mean"),
    "GlobalMaxPool": partial(_global_pool, "max", "max"),
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _instance_norm,
    "LayerNormalization": _layer_norm,
    "MaxPool": partial(_pool, "max"),
    "Resize": _resize,
    "Upsample": _resize,
}
