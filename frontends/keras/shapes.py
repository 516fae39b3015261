"""Layers that only move elements."""

import math
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError
from .lowering import Lowering, Rule, data_layout, is_channels_first, require_float, spatial_axes
from .promotion import promoting


def _reshape(graph: Lowering, layer: Any, x: Value) -> Value:
    known = math.prod(size for size in layer.target_shape if size != -1)
    rest = math.prod(x.shape[1:]) // known
    shape = [rest if size == -1 else size for size in layer.target_shape]
    return graph.apply("reshape", x, shape=[x.shape[0], *shape])


def _flatten(graph: Lowering, layer: Any, x: Value) -> Value:
    if x.rank == 1:
        return graph.apply("expand_dims", x, axis=[1])
    if is_channels_first(layer):
        x = graph.move_axis(x, 1, -1)
    return graph.apply("nn.batch_flatten", x)


def _crop(graph: Lowering, layer: Any, x: Value) -> Value:
    axes = spatial_axes(layer, x)
    begin, cut = np.reshape(layer.cropping, (-1, 2)).T.tolist()
    end = [x.shape[axis] - amount for axis, amount in zip(axes, cut, strict=True)]
    return graph.apply("strided_slice", x, axes=axes, begin=begin, end=end)


def _pad(graph: Lowering, layer: Any, x: Value) -> Value:
    widths = np.zeros((x.rank, 2), int)
    widths[spatial_axes(layer, x)] = np.reshape(layer.padding, (-1, 2))
    return graph.apply("nn.pad", x, pad_width=widths.ravel().tolist())


def _upsample_2d(graph: Lowering, layer: Any, x: Value) -> Value:
    if layer.interpolation not in ("nearest", "bilinear"):
        raise InvalidGraphError(f"{layer.interpolation} interpolation is unsupported")
    height, width = layer.size
    if layer.interpolation == "bilinear":
        # Keras samples at pixel centres, which `nn.upsampling` cannot.
        rows, columns = (x.shape[axis] for axis in spatial_axes(layer, x))
        return graph.apply(
            "image.resize2d",
            require_float(x),
            size=[rows * height, columns * width],
            layout=data_layout(layer, x),
            method="linear",
            coordinate_transformation_mode="half_pixel",
        )
    return graph.apply(
        "nn.upsampling", x, scale_h=height, scale_w=width, layout=data_layout(layer, x)
    )


def _upsample_3d(graph: Lowering, layer: Any, x: Value) -> Value:
    depth, height, width = layer.size
    return graph.apply(
        "nn.upsampling3d",
        x,
        scale_d=depth,
        scale_h=height,
        scale_w=width,
        layout=data_layout(layer, x),
        coordinate_transformation_mode="asymmetric",
    )


def _repeat_vector(graph: Lowering, layer: Any, x: Value) -> Value:
    return graph.apply("repeat", graph.apply("expand_dims", x, axis=[1]), repeats=layer.n, axis=1)


LAYERS: dict[str, Rule] = {
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Permute": lambda graph, layer, x: graph.apply("permute_dims", x, axes=[0, *layer.dims]),
    "RepeatVector": _repeat_vector,
    "UpSampling1D": lambda graph, layer, x: graph.apply("repeat", x, repeats=layer.size, axis=1),
    "UpSampling2D": promoting(_upsample_2d),
    "UpSampling3D": _upsample_3d,
    **{f"Cropping{rank}D": _crop for rank in (1, 2, 3)},
    **{f"ZeroPadding{rank}D": _pad for rank in (1, 2, 3)},
}
