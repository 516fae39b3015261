"""Layers that slide a window: convolutions and pooling."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...graph.builder import Value
from .activations import activate
from .lowering import (
    Lowering,
    Rule,
    channel_axis,
    data_layout,
    is_channels_first,
    require_float,
    spatial_axes,
)
from .promotion import promoting


def convolve(
    graph: Lowering,
    layer: Any,
    x: Value,
    variable: Any,
    *,
    groups: int = 1,
    padding: str | None = None,
) -> Value:
    """One convolution with the layer's window. With `padding`, one that keeps every position."""
    graph.require_like(x, variable)
    rank = x.rank - 2
    strides = [1] * rank if padding else list(layer.strides)
    dilation = [1] * rank if padding else list(layer.dilation_rate)
    window = tuple(variable.shape[:rank])
    first = is_channels_first(layer)

    def arrange(kernel: np.ndarray) -> np.ndarray:
        # A depthwise kernel's last two axes, channel and multiplier, together are its outputs.
        kernel = kernel.reshape(*window, x.shape[channel_axis(layer, x)] // groups, -1)
        return np.moveaxis(kernel, (-1, -2), (0, 1)) if first else kernel

    spatial = "DHW"[-rank:]
    return graph.apply(
        f"nn.conv{rank}d",
        x,
        graph.weight(variable, x.dtype, arrange, unit_axis=0 if first else rank + 1),
        strides=strides,
        padding=_padding(padding or layer.padding, _sizes(layer, x), window, strides, dilation),
        dilation=dilation,
        groups=groups,
        data_layout=data_layout(layer, x),
        kernel_layout=f"OI{spatial}" if first else f"{spatial}IO",
    )


def add_bias(graph: Lowering, layer: Any, x: Value) -> Value:
    if not layer.use_bias:
        return x
    bias = graph.cast(graph.weight(layer.bias, graph.dtype_of(layer.bias)), x.dtype)
    return graph.apply("nn.bias_add", x, bias, axis=channel_axis(layer, x))


def finish(graph: Lowering, layer: Any, x: Value) -> Value:
    """The bias and the activation that end a dense or convolution layer."""
    return activate(graph, layer.activation, add_bias(graph, layer, x))


def _sizes(layer: Any, x: Value) -> list[int]:
    return [x.shape[axis] for axis in spatial_axes(layer, x)]


def _padding(
    mode: str,
    sizes: Sequence[int],
    window: Sequence[int],
    strides: Sequence[int],
    dilation: Sequence[int],
) -> list[int]:
    """All amounts before, then all after. An odd total leaves the extra element at the end."""
    reach = np.multiply(np.subtract(window, 1), dilation)
    if mode == "causal":
        return [int(reach[0]), 0]
    total = np.maximum(reach - np.subtract(sizes, 1) % strides, 0) * (mode == "same")
    return [*(total // 2).tolist(), *(total - total // 2).tolist()]


def _convolution(graph: Lowering, layer: Any, x: Value) -> Value:
    return finish(graph, layer, convolve(graph, layer, x, layer.kernel, groups=layer.groups))


def _depthwise(graph: Lowering, layer: Any, x: Value) -> Value:
    channels = x.shape[channel_axis(layer, x)]
    return finish(graph, layer, convolve(graph, layer, x, layer.kernel, groups=channels))


def _separable(graph: Lowering, layer: Any, x: Value) -> Value:
    channels = x.shape[channel_axis(layer, x)]
    x = convolve(graph, layer, x, layer.depthwise_kernel, groups=channels)
    return finish(graph, layer, convolve(graph, layer, x, layer.pointwise_kernel, padding="valid"))


def _transposed(graph: Lowering, layer: Any, x: Value) -> Value:
    graph.require_like(x, layer.kernel)
    shape = layer.compute_output_shape(x.shape)
    wanted = [shape[axis] for axis in spatial_axes(layer, x)]
    window, strides, dilation = layer.kernel_size, layer.strides, layer.dilation_rate
    # The layer is the gradient of a convolution from the wanted size, and is padded like that.
    padding = _padding(layer.padding, wanted, window, strides, dilation)
    reached = (
        np.subtract(_sizes(layer, x), 1) * strides
        + np.subtract(window, 1) * dilation
        + 1
        - np.reshape(padding, (2, -1)).sum(axis=0)
    )
    kernel = graph.weight(
        layer.kernel, x.dtype, lambda values: np.moveaxis(values, (-1, -2), (0, 1)), unit_axis=1
    )
    # TVM implements transposed convolutions for channels-first data only.
    channels = channel_axis(layer, x)
    y = graph.apply(
        f"nn.conv{x.rank - 2}d_transpose",
        graph.move_axis(x, channels, 1),
        kernel,
        strides=list(strides),
        padding=padding,
        output_padding=np.subtract(wanted, reached).tolist(),
        dilation=list(dilation),
    )
    return finish(graph, layer, graph.move_axis(y, 1, channels))


def _pooling(kind: str, graph: Lowering, layer: Any, x: Value) -> Value:
    rank = x.rank - 2
    window, strides = list(layer.pool_size), list(layer.strides)
    return graph.apply(
        f"nn.{kind}_pool{rank}d",
        require_float(x) if kind == "avg" else x,
        pool_size=window,
        strides=strides,
        padding=_padding(layer.padding, _sizes(layer, x), window, strides, [1] * rank),
        layout=data_layout(layer, x),
        **({"count_include_pad": False} if kind == "avg" else {}),
    )


def _global_pooling(kind: str, graph: Lowering, layer: Any, x: Value) -> Value:
    rank = x.rank - 2
    op = f"nn.adaptive_{kind}_pool{rank}d"
    pooled = graph.apply(op, x, output_size=[1] * rank, layout=data_layout(layer, x))
    return pooled if layer.keepdims else graph.apply("nn.batch_flatten", pooled)


_RULES: dict[str, Rule] = {
    "Conv{}D": _convolution,
    "Conv{}DTranspose": _transposed,
    "MaxPooling{}D": promoting(partial(_pooling, "max")),
    "AveragePooling{}D": promoting(partial(_pooling, "avg")),
    "GlobalMaxPooling{}D": promoting(partial(_global_pooling, "max")),
    "GlobalAveragePooling{}D": promoting(partial(_global_pooling, "avg")),
}
LAYERS: dict[str, Rule] = {
    **{name.format(rank): rule for name, rule in _RULES.items() for rank in (1, 2, 3)},
    **{f"DepthwiseConv{rank}D": _depthwise for rank in (1, 2)},
    **{f"SeparableConv{rank}D": _separable for rank in (1, 2)},
}
