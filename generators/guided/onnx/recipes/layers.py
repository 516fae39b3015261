"""Convolution, pooling, resizing, norms, recurrent layers and random numbers."""

import math
from typing import Any

import numpy as np

from .....graph.errors import require
from ..sketch import code_of
from .bench import Bench, Recipe

__all__ = []  # internal

# Exact in binary, so that no implementation's rounding changes a size.
SCALES = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 2.5, 3.0)
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
ACTIVATIONS = ("Relu", "Tanh", "Sigmoid", "Softsign", "Softplus")


def _window(b: Bench, sizes: tuple[int, ...]) -> dict[str, Any]:
    """It fits the input, and is longer than any padding."""
    kernel = [b.integer(1, min(size, 3)) for size in sizes]
    spreads = [b.pick([1, 2]) if 2 * k - 1 <= n else 1 for k, n in zip(kernel, sizes, strict=True)]
    mode = b.pick([None] * 2 + ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
    is_explicit, strides = mode in (None, "NOTSET"), b.integers(len(sizes), 1, 3)
    window = {
        "kernel_shape": kernel,
        "auto_pad": mode,
        # With a longer stride, the padding that SAME asks for would be negative.
        "strides": b.maybe(strides if is_explicit else list(map(min, strides, kernel)), 0.7),
        "dilations": b.maybe(spreads, 0.3),
        "pads": b.maybe([b.integer(0, k - 1) for k in kernel * 2], 0.6 * is_explicit),
    }
    return window if is_explicit else window | {"ceil_mode": None}


def pool(b: Bench) -> None:
    x = b.first(3)
    b.node(x, results=1 + (b.op == "MaxPool" and b.coin(0.2)), **_window(b, x.shape[2:]))


def convolution(b: Bench) -> None:
    x = b.first(3)
    window, channels = _window(b, x.shape[2:]), x.shape[1]
    groups = b.pick([1, *(each for each in range(1, channels + 1) if channels % each == 0)])
    each, kernel = b.pick([1, 1, 2, 3, 8, 16]), window["kernel_shape"]
    window |= {"group": groups if groups > 1 else None, "kernel_shape": b.maybe(kernel)}
    bias = b.maybe(b.values([each * groups]))
    if b.op == "ConvTranspose":
        extra = [b.integer(0, step - 1) for step in window["strides"] or [1] * len(kernel)]
        weights = b.values((channels, each, *kernel), (-1, 1))
        b.node(x, weights, bias, output_padding=b.maybe(extra, 0.4), **window)
    elif b.op == "ConvInteger":
        weights = b.values((each * groups, channels // groups, *kernel))
        b.node(x, weights, b.maybe(b.values(())), b.maybe(b.values(())), **window)
    else:
        b.node(x, b.values((each * groups, channels // groups, *kernel), (-1, 1)), bias, **window)


def resize(b: Bench) -> None:
    x = b.first(3) if b.coin(0.85) else b.first(1, 4)
    start = 2 if x.ndim > 2 and b.coin(0.9) else 0
    scales = [1.0] * start + [
        b.pick(SCALES if size > 1 else SCALES[2:]) for size in x.shape[start:]
    ]
    if b.op == "Upsample":
        b.node(x, np.maximum(scales, 1).astype("float32"), mode=b.pick([None, "linear"]))
        return
    sizes = [int(size * scale) for size, scale in zip(x.shape, scales, strict=True)]
    axes, region, more = b.maybe(list(range(start, x.ndim)), 0.15), None, {}
    if axes:
        scales, sizes, start = scales[start:], sizes[start:], 0
    if b.coin(0.15):
        bounds = [[(0, 1)] * start, [(0.25, b.pick([0.75, 1.25]))] * (len(sizes) - start)]
        region = np.array(bounds[0] + bounds[1], "float32").T.reshape(-1)
        more["coordinate_transformation_mode"] = "tf_crop_and_resize"
    if region is None and b.coin(0.6):
        b.node(x, None, np.array(scales, "float32"), axes=axes, antialias=b.maybe(1, 0.1))
    else:
        policy = b.pick([None, "not_larger", "not_smaller"]) if axes else None
        more |= {"keep_aspect_ratio_policy": policy, "antialias": b.maybe(1, 0.1)}
        b.node(x, region, None, sizes, axes=axes, **more)


def grid_sample(b: Bench) -> None:
    x = b.first(4, 5)
    shape = (x.shape[0], *b.integers(x.ndim - 2, 1, 4), x.ndim - 2)
    modes: dict[str, Any] = {"mode": b.pick(["linear", "nearest"])} if x.ndim == 5 else {}
    b.node(x, b.values(shape, (-1.3, 1.3)), **modes)


def layer_norm(b: Bench) -> None:
    *leading, last = b.shape(1, 4)
    # The deviation of one or two values would be mostly rounding.
    x = b.values((*leading, max(last, 3)))
    axis = b.maybe(b.axis(x.ndim), 0.6)
    shape = x.shape[-1 if axis is None else axis :]
    shape = b.broadcast_to(b.pick([shape, x.shape])) if b.coin(0.3) else shape
    if b.op == "RMSNormalization":
        b.node(x, b.values(shape), axis=axis)
    else:
        b.node(
            x, b.values(shape), b.maybe(b.values(shape)), axis=axis, results=b.pick([1, 1, 2, 3])
        )


def channel_norm(b: Bench) -> None:
    x = b.first(2 if b.op == "BatchNormalization" else 3)
    channels = x.shape[1:2]
    if b.op == "BatchNormalization":
        dtype = b.pick([b.dtype, "float32"])
        moments = [b.values(channels, bounds, dtype) for bounds in (None, None, None, (0.5, 2))]
        trains = x.size > 2 * x.shape[1] and b.coin(0.2)
        b.node(x, *moments, training_mode=1 if trains else None, results=3 if trains else 1)
        return
    require(math.prod(x.shape[2:]) > 2, "the deviation would be mostly rounding")
    counts = [each for each in range(1, x.shape[1] + 1) if x.shape[1] % each == 0]
    groups = b.pick(counts) if b.op == "GroupNormalization" else None
    b.node(x, b.values(channels), b.values(channels), num_groups=groups)


def recurrent(b: Bench) -> None:
    x, hidden = b.values(b.shape(3, 3), (-1, 1)), b.pick([1, 2, 3, 4, 8, 17])
    steps, batch, width = x.shape
    require(steps < 10, "rounding errors would grow from step to step")
    direction = b.pick([None, "forward", "reverse", "bidirectional"])
    ways, rows = 1 + (direction == "bidirectional"), GATES[b.op] * hidden
    weights = [b.values((ways, rows, size), (-0.5, 0.5)) for size in (width, hidden)]
    lengths = b.maybe(b.values([batch], (1, steps), "int32"), 0.3)
    states = [(ways, batch, hidden)] + [(ways, batch, hidden), (ways, 3 * hidden)] * (
        b.op == "LSTM"
    )
    count = {"RNN": 1, "GRU": 2, "LSTM": 3}[b.op]
    b.node(
        *(x, *weights, b.maybe(b.values((ways, 2 * rows), (-1, 1))), lengths),
        *(b.maybe(b.values(shape, (-1, 1))) for shape in states),
        results=b.integer(1, max(2, count)),
        hidden_size=hidden,
        direction=direction,
        activations=b.maybe([b.pick(ACTIVATIONS) for _ in range(count * ways)], 0.25),
    )


def region_pool(b: Bench) -> None:
    """No second evaluator has it. The regions divide evenly, which every rounding agrees on."""
    b.dtype, pooled, cell = np.dtype("float32"), b.integers(2, 1, 2), b.integers(2, 1, 3)
    x, regions, results = b.values((2, b.integer(1, 3), 8, 8)), [], []
    height, width = np.multiply(pooled, cell)
    for _ in range(b.integer(1, 3)):
        image, top, left = b.integer(0, 1), b.integer(0, 8 - height), b.integer(0, 8 - width)
        regions.append([image, left, top, left + width - 1, top + height - 1])
        part = x[image, :, top : top + height, left : left + width]
        results.append(part.reshape(-1, pooled[0], cell[0], pooled[1], cell[1]).max((2, 4)))
    b.node(x, np.array(regions, "float32"), pooled_shape=pooled, spatial_scale=b.maybe(1.0))
    b.expect(np.stack(results))


def random_numbers(b: Bench) -> None:
    seed, dtype = b.maybe(1.0), b.maybe(code_of(b.pick(["float32", "float64"])))
    if b.op == "Multinomial":
        b.node(b.first(2, 2), sample_size=b.integer(1, 4), seed=seed)
    elif b.op == "Bernoulli":
        b.node(b.values(b.shape(), (0, 1)), seed=seed)
    elif b.op.endswith("Like"):
        b.node(b.first(), seed=seed, dtype=code_of("float32") if b.dtype.kind != "f" else dtype)
    else:
        b.node(shape=b.shape(1), seed=seed, dtype=dtype)


RANDOM = ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")
CHANNEL_NORMS = ("BatchNormalization", "InstanceNormalization", "GroupNormalization")
RECIPES: dict[str, Recipe] = {
    **dict.fromkeys(("MaxPool", "AveragePool", "LpPool"), pool),
    **dict.fromkeys(("Conv", "ConvTranspose", "ConvInteger"), convolution),
    **dict.fromkeys(("Resize", "Upsample"), resize),
    "GridSample": grid_sample,
    **dict.fromkeys(("LayerNormalization", "RMSNormalization"), layer_norm),
    **dict.fromkeys(CHANNEL_NORMS, channel_norm),
    **dict.fromkeys(GATES, recurrent),
    "MaxRoiPool": region_pool,
    **dict.fromkeys((*RANDOM, "Multinomial", "Bernoulli"), random_numbers),
}
