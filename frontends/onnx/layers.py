"""Rules for ONNX's convolutions and pools."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.errors import require
from .call import Call, Rule
from .folding import check_size


def _window(call: Call, kernel: Sequence[int], *, transposed: bool = False) -> dict[str, Any]:
    axes = len(kernel)
    require(1 <= axes <= 3, f"windows over {axes} axes are not supported")
    require(call.attrs.get("kernel_shape", [*kernel]) == [*kernel], "kernel_shape does not fit")
    strides = call.attrs.get("strides") or [1] * axes
    dilation = call.attrs.get("dilations") or [1] * axes
    automatic = call.require("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    padding = (automatic == "NOTSET" and call.attrs.get("pads")) or [0] * 2 * axes
    require(len(padding) == 2 * axes, f"pads needs {2 * axes} numbers")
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


def convolve(call: Call, data: Value, weight: Value) -> Value:
    attrs = _window(call, weight.shape[2:]) | {"groups": call.attrs.get("group", 1)}
    return call.apply(f"nn.conv{weight.rank - 2}d", data, weight, **attrs)


def _biased(call: Call, result: Value) -> Value:
    return call.apply("nn.bias_add", result, call.operand(2), axis=1) if call.has(2) else result


def _transposed_convolution(call: Call) -> Value:
    weight = call.operand(1)
    axes, attrs = weight.rank - 2, _window(call, weight.shape[2:], transposed=True)
    padding, extras = list(attrs["padding"]), list(call.attrs.get("output_padding", [0] * axes))
    for axis, stride in enumerate(attrs["strides"]):
        if extras[axis] >= stride:  # ONNX allows it up to the dilation, but the table does not.
            padding[axes + axis] -= extras[axis]
            extras[axis] = 0
    attrs |= {"padding": [max(0, amount) for amount in padding], "output_padding": extras}
    op, groups = f"nn.conv{axes}d_transpose", call.attrs.get("group", 1)
    result = call.apply(op, call.data, weight, groups=groups, **attrs)
    if min(padding) < 0:  # The result reaches past all that the windows touch.
        widths = [max(0, -padding[axis + side]) for axis in range(axes) for side in (0, axes)]
        result = call.apply("nn.pad", result, pad_width=[0] * 4 + widths)
    return _biased(call, result)


def _pool_window(call: Call) -> dict[str, Any]:
    kernel = call.attrs["kernel_shape"]
    # With auto_pad, the specification gives the same sizes in either mode.
    rounds_up = call.attrs.get("ceil_mode") and call.attrs.get("auto_pad", "NOTSET") == "NOTSET"
    return _window(call, kernel) | {"pool_size": kernel, "ceil_mode": bool(rounds_up)}


def _pool(call: Call, kind: str, data: Value, **attrs: Any) -> Value:
    return call.apply(f"nn.{kind}_pool{data.rank - 2}d", data, **_pool_window(call) | attrs)


def _max_pool(call: Call) -> list[Value]:
    result = _pool(call, "max", call.data)
    return [result, _winners(call, result)] if call.has_more_outputs else [result]


def _winners(call: Call, pooled: Value) -> Value:
    """The position of each maximum in the flattened data."""
    data, window = call.data, _pool_window(call)
    sizes, counts, taps = data.shape[2:], pooled.shape[2:], math.prod(window["pool_size"])
    check_size(max(math.prod(counts) * taps, math.prod(data.shape[:2])))
    grid = np.indices((*counts, *window["pool_size"])).reshape(2, len(sizes), -1, taps)
    steps = (np.reshape(window[name], (-1, 1, 1)) for name in ("strides", "dilation"))
    places = sum(each * step for each, step in zip(grid, steps, strict=True))
    places = places - np.reshape(window["padding"][: len(sizes)], (-1, 1, 1))
    inside = ((places >= 0) & (places < np.reshape(sizes, (-1, 1, 1)))).all(0)
    # A tap in the padding looks at the window's first element instead.
    first = np.take_along_axis(places, inside.argmax(-1)[None, :, None], -1)
    places = tuple(np.where(inside, places, first))
    looked_at = call.builder.constant(np.ravel_multi_index(places, sizes), "int64")
    flat = call.reshape(data, [*data.shape[:2], math.prod(sizes)])
    tap = call.apply("argmax", call.apply("take", flat, looked_at, axis=2), axis=3)
    order = "F" if call.require("storage_order", 0, 1) else "C"
    table = call.builder.constant(np.ravel_multi_index(places, sizes, order=order).ravel(), "int64")
    found = call.apply("take", table, call.apply("add", tap, np.arange(0, table.type.size, taps)))
    planes = np.arange(math.prod(data.shape[:2])).reshape(*data.shape[:2], 1) * math.prod(sizes)
    return call.reshape(call.apply("add", found, planes), pooled.shape)


def _lp_pool(call: Call) -> Value:
    exponent = call.attrs.get("p", 2)
    powers = call.apply("power", call.apply("abs", call.data), exponent)
    if "kernel_shape" not in call.attrs:
        sums = call.apply("sum", powers, axis=range(2, powers.rank), keepdims=True)
        return call.apply("power", sums, 1 / exponent)
    # Padding for all that ceil_mode reaches makes every average one over the whole window.
    counts, window = _pool(call, "avg", powers).shape[2:], _pool_window(call)
    padding = list(window["padding"])
    for axis, count in enumerate(counts):
        reach = (window["pool_size"][axis] - 1) * window["dilation"][axis] + 1
        end = (count - 1) * window["strides"][axis] + reach - padding[axis]
        padding[len(counts) + axis] = max(0, end - powers.shape[2 + axis])
    means = _pool(call, "avg", powers, padding=padding, ceil_mode=False, count_include_pad=True)
    sums = call.apply("multiply", means, math.prod(window["pool_size"]))
    return call.apply("power", sums, 1 / exponent)


def _global_pool(kind: str, reduction: str, call: Call) -> Value:
    if call.data.rank == 4:
        return call.apply(f"nn.global_{kind}_pool2d", call.data)
    return call.apply(reduction, call.data, axis=list(range(2, call.data.rank)), keepdims=True)


RULES: dict[str, Rule] = {
    "AveragePool": lambda call: _pool(
        call, "avg", call.data, count_include_pad=bool(call.attrs.get("count_include_pad"))
    ),
    "Conv": lambda call: _biased(call, convolve(call, call.data, call.operand(1))),
    "ConvTranspose": _transposed_convolution,
    "GlobalAveragePool": partial(_global_pool, "avg", "mean"),
    "GlobalLpPool": _lp_pool,
    "GlobalMaxPool": partial(_global_pool, "max", "max"),
    "LpPool": _lp_pool,
    "MaxPool": _max_pool,
}
