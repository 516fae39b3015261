"""A cuDNN convolution call as a graph that computes the same, with `alpha` 1 and `beta` 0."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph.builder import GraphBuilder, Value
from ...graph.errors import InvalidGraphError, require
from ...graph.model import Graph
from ...graph.operators import windows
from ...graph.tensors import FLOATS, TensorType
from .log import BACKWARD_DATA, BACKWARD_FILTER, FORWARD, Convolution, Tensor

__all__ = []  # internal

# Each with the channels in one element: the log counts a vector of channels as one.
DTYPES = {
    "HALF": ("float16", 1),
    "FLOAT": ("float32", 1),
    "DOUBLE": ("float64", 1),
    "INT8": ("int8", 1),
    "INT8x4": ("int8", 4),
    "INT8x32": ("int8", 32),
    "INT32": ("int32", 1),
}


@dataclass(frozen=True)
class _Workload:
    call: Convolution
    builder: GraphBuilder
    x: TensorType
    w: TensorType
    y: TensorType

    @property
    def dimensions(self) -> int:
        return len(self.call.strides)

    @property
    def window(self) -> dict[str, Any]:
        call = self.call
        return {"strides": call.strides, "padding": call.padding * 2, "dilation": call.dilation}

    def convolve(self, x: Value, kernel: Value, suffix: str = "", **attrs: Any) -> Value:
        accumulator = _dtype(self.call.compute_type)[0]
        if accumulator != x.dtype:
            attrs["out_dtype"] = accumulator
        op = f"nn.conv{self.dimensions}d{suffix}"
        return self.builder.apply(op, x, kernel, groups=self.call.groups, **self.window | attrs)

    def oriented(self, kernel: Value, first_axis: int = 2) -> Value:
        """A true convolution is a cross-correlation with the mirrored kernel."""
        for axis in range(first_axis, first_axis + self.dimensions):
            if self.call.mode == "CONVOLUTION" and kernel.shape[axis] > 1:
                kernel = self.builder.apply("flip", kernel, axis=axis)
        return kernel

    def stored(self, result: Value, dtype: str) -> Value:
        if result.dtype == dtype:
            return result
        if dtype not in FLOATS:  # cuDNN saturates
            limits = np.iinfo(dtype)
            result = self.builder.apply("clip", result, min=limits.min, max=limits.max)
        return self.builder.apply("astype", result, dtype=dtype)


def convolution_graph(call: Convolution, *, max_batch: int | None = None) -> Graph:
    """Raises `InvalidGraphError` if the call is inconsistent, or its data type has no match."""
    x, y = _type(call.x, max_batch), _type(call.y, max_batch)
    work = _Workload(call, GraphBuilder(), x, _type(call.w), y)
    require(work.dimensions <= 3, "a convolution has at most three spatial dimensions")
    # The backward calls are built on the sizes that the forward call would have.
    trial = GraphBuilder()
    operands = trial.input(x.shape), trial.input(work.w.shape)
    made = trial.apply(f"nn.conv{work.dimensions}d", *operands, groups=call.groups, **work.window)
    require(made.shape == y.shape, f"y is {list(y.shape)}, but x and w give {list(made.shape)}")
    return work.builder.build([BUILDERS[call.function](work)])


def _dtype(name: str) -> tuple[str, int]:
    if name not in DTYPES:
        raise InvalidGraphError(f"no dtype matches CUDNN_DATA_{name}")
    return DTYPES[name]


def _type(tensor: Tensor, max_batch: int | None = None) -> TensorType:
    require(len(tensor.shape) > 2, f"{tensor} has no spatial dimension")
    (dtype, lanes), (batch, channels, *sizes) = _dtype(tensor.dtype), tensor.shape
    return TensorType((min(batch, max_batch or batch), channels * lanes, *sizes), dtype)


def _forward(work: _Workload) -> Value:
    first, last = windows.data_layouts(work.dimensions)
    letters = windows.spatial_letters(work.dimensions)
    is_last = "NHWC" in (work.call.x.layout, work.call.y.layout)
    layout, kernel_layout = (last, f"{letters}IO") if is_last else (first, f"OI{letters}")
    x = work.builder.input(windows.relaid(work.x.shape, first, layout), work.x.dtype)
    shape = windows.relaid(work.w.shape, f"OI{letters}", kernel_layout)
    kernel = work.oriented(work.builder.parameter(shape, work.w.dtype), 0 if is_last else 2)
    result = work.convolve(x, kernel, data_layout=layout, kernel_layout=kernel_layout)
    return work.stored(result, work.y.dtype)


def _backward_data(work: _Workload) -> Value:
    """The transposed convolution. Channels come first, as TVM implements no other layout."""
    gradient = work.builder.input(work.y.shape, work.y.dtype)
    kernel = work.oriented(work.builder.parameter(work.w.shape, work.w.dtype))
    extents = windows.extents(work.window, work.w.shape[2:])
    axes = zip(work.x.shape[2:], work.call.padding, extents, work.call.strides, strict=True)
    unreached = [(size + 2 * padding - extent) % stride for size, padding, extent, stride in axes]
    result = work.convolve(gradient, kernel, "_transpose", output_padding=unreached)
    return work.stored(result, work.x.dtype)


def _backward_filter(work: _Workload) -> Value:
    """A convolution of `x` with the gradient that sums over the batch instead of the channels."""
    apply, call = work.builder.apply, work.call
    x, gradient = (work.builder.input(each.shape, each.dtype) for each in (work.x, work.y))
    batch, channels, *sizes = x.shape
    spatial = list(range(2, x.rank))
    swap = [1, 0, *spatial]
    if call.groups == 1:
        x = apply("permute_dims", x, axes=swap)
    else:
        x = apply("reshape", x, shape=[batch, call.groups, channels // call.groups, *sizes])
        x = apply("permute_dims", x, axes=[2, 1, 0, *(axis + 1 for axis in spatial)])
        x = apply("reshape", x, shape=[channels // call.groups, call.groups * batch, *sizes])
    gradient = apply("permute_dims", gradient, axes=swap)
    result = work.convolve(x, gradient, strides=call.dilation, dilation=call.strides)
    result = apply("permute_dims", result, axes=swap)
    if result.shape != work.w.shape:  # the forward strides left the end of x unused
        window = work.w.shape[2:]
        result = apply("strided_slice", result, axes=spatial, begin=[0] * len(window), end=window)
    return work.stored(work.oriented(result), work.w.dtype)


BUILDERS: dict[str, Callable[[_Workload], Value]] = {
    FORWARD: _forward,
    BACKWARD_DATA: _backward_data,
    BACKWARD_FILTER: _backward_filter,
}
