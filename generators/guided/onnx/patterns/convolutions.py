"""Convolutions and pools with what a runtime folds into them, and in its blocked layout."""

from typing import Any

import numpy as np

from .activations import activation
from .assembly import Tensor
from .builder import Builder
from .motif import HALVES, motif
from .products import batch_norm

__all__ = []  # internal


def window(g: Builder, sizes: tuple[int, ...], *, may_dilate: bool = False) -> dict[str, Any]:
    kernel = [min(size, g.pick(1, 2, 3, 3)) for size in sizes]
    found: dict[str, Any] = {"kernel_shape": kernel}
    if g.chance(0.3):
        found["strides"] = [g.between(1, min(2, size)) for size in kernel]
    if g.chance(0.15):
        found["auto_pad"] = g.pick("VALID", "SAME_UPPER", "SAME_LOWER")
    elif g.chance(0.7):
        found["pads"] = [g.between(0, size // 2) for size in kernel * 2]
        if may_dilate and min(sizes) >= 5 and g.chance(0.3):
            found["dilations"] = [g.between(1, 2) for _ in kernel]
    return found


def convolve(g: Builder, x: Tensor, filters: int, *, keeps_size: bool = False) -> Tensor:
    channels, spatial = x.shape[1], x.rank - 2
    group = g.pick(1, 1, 1, channels, 2 - channels % 2)
    filters = filters if filters % group == 0 else channels
    attributes = window(g, x.shape[2:], may_dilate=True)
    if keeps_size or channels * filters > 256 * group:
        size = g.pick(1, 3) if channels * filters <= 256 * group else 1
        attributes = {"kernel_shape": [size] * spatial, "pads": [size // 2] * 2 * spatial}
    weights = g.values(
        [filters, channels // group, *attributes["kernel_shape"]], x.dtype, -0.5, 0.5
    )
    return g.Conv(x, weights, g.maybe(g.values([filters], x.dtype)), group=group, **attributes)


def pool(g: Builder, x: Tensor) -> Tensor:
    kind = g.pick(*["MaxPool", "AveragePool"] * 2, "GlobalMaxPool", "GlobalAveragePool")
    if kind.startswith("Global"):
        return g.apply(kind, x)
    counted = {"count_include_pad": g.pick(None, 0, 1)} if kind == "AveragePool" else {}
    return g.apply(kind, x, **window(g, x.shape[2:]), **counted)


def _image(g: Builder, channels: int) -> list[int]:
    sizes = [g.between(3, 6) for _ in range(g.usually(2, 1, 3))]
    return [
        g.pick(1, 1, 2),
        channels,
        *([channels] * 2 if 1 < channels < 5 and g.chance() else sizes),
    ]


def _by_channel(g: Builder, x: Tensor) -> Tensor:
    column = [x.shape[1]] + [1] * (x.rank - 2)
    shape = g.usually(g.pick(column, [1, *column]), [], g.broadcast(x.shape), x.shape[-1:])
    shape = shape if len(shape) <= x.rank else shape[1:]
    return g.apply(g.usually(g.pick("Add", "Mul"), "Sub"), x, g.values(shape, x.dtype))


def _residual(g: Builder, x: Tensor) -> Tensor:
    return g.Add(x, g.input(g.usually(x.shape, [*x.shape[:2]] + [1] * (x.rank - 2), [1])))


def padded(g: Builder, x: Tensor, pads: list[int]) -> Tensor:
    mode, value = g.usually(g.pick(None, "constant"), "edge"), g.usually(g.maybe(0.0), 1.0)
    named = {"constant_value" if g.opset >= 11 else "value": value}
    return g.Pad(x, pads=pads, mode=mode, **named)


@motif(HALVES, since=9)
def convolution_tail(g: Builder) -> Tensor:
    x = convolve(g, g.data(_image(g, g.between(1, 4))), g.between(2, 4))
    for _ in range(g.between(1, 3)):
        x = g.pick(batch_norm, _by_channel, _by_channel, activation, _residual)(g, x)
    return x


@motif(HALVES)
def convolution_residual(g: Builder) -> Tensor:
    x = g.data(_image(g, 3))
    weights = g.values([3, g.pick(1, 3)] + [1] * (x.rank - 2))
    y = g.Conv(x, weights, g.usually(g.values([3]), None), group=3 // weights.shape[1])
    y = g.Add(y, g.usually(x, y)) if g.chance() else _residual(g, y)
    return activation(g, y) if g.chance(0.7) else y


@motif(HALVES, since=9)
def padded_window(g: Builder) -> Tensor:
    x = g.data(_image(g, g.between(1, 3)))
    before, after = ([g.between(low, 2) for _ in x.shape[2:]] for low in (g.usually(0, -1), 0))
    x = padded(g, x, [0, g.usually(0, 1), *before, 0, 0, *after])
    x = g.cast(x, "float32") if g.rarely() else x
    return convolve(g, x, 2) if g.chance(0.4) else pool(g, x)


def _resized(g: Builder, x: Tensor) -> Tensor:
    scales = np.array([1, 1] + [g.pick(1, 2, 2, 3)] * (x.rank - 2), "float32")
    mode = g.pick("nearest", "linear")
    origin = g.pick("asymmetric", "half_pixel", "align_corners")
    return g.Resize(
        *(x, np.zeros(0, "float32"), scales),
        mode=mode,
        coordinate_transformation_mode=origin if mode == "linear" else "asymmetric",
        nearest_mode=g.usually("floor", "ceil"),
    )


@motif(HALVES)
def blocked_layout(g: Builder) -> Tensor:
    """Channels in multiples of a vector's width, or just off."""
    g.noise /= 2
    filters = g.usually(g.pick(8, 16, 16), 12, 20)
    shape = [g.pick(1, 2), g.pick(3, 8, 16, filters), g.between(2, 5), g.pick(2, 3, 5, 9)]
    if g.chance(0.2):
        x = g.Transpose(g.input([shape[0], *shape[2:], shape[1]]), perm=[0, 3, 1, 2])
    else:
        x = g.input(shape)
    x = pool(g, x) if g.chance(0.15) else convolve(g, x, filters)

    def joined(g: Builder, x: Tensor) -> Tensor:
        other = convolve(
            g, g.GlobalAveragePool(x) if g.rarely() else x, x.shape[1], keeps_size=True
        )
        if other.shape == x.shape and g.chance(0.3):
            return g.Concat(x, other, axis=g.usually(1, -3, 0, 2))
        return g.apply(g.pick("Add", "Add", "Sum", "Mul"), other, x)

    for _ in range(g.between(1, 3)):
        x = g.pick(activation, pool, joined, joined, batch_norm, _by_channel, _resized)(g, x)
    return g.Transpose(x, perm=g.usually([0, 2, 3, 1], [0, 3, 2, 1])) if g.chance(0.2) else x
