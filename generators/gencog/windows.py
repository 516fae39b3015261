"""Samplers for convolution, pooling and slicing.

Spatial axes are independent and have few settings each, so listing an axis's solutions once
replaces the SMT solver.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from ...graph.errors import InvalidGraphError
from ...graph.model import Node
from ...graph.tensors import Shape, TensorType
from ..picking import pick
from .rule import SIZES, Solution, coin, divisors, weight

_KERNELS = (1, 2, 3)
_STRIDES = (1, 2)
_PADDINGS = tuple(product(range(3), repeat=2))
_DILATIONS = (1, 2)

# The attributes of a one-dimensional operator. For a convolution, `pool_size` is its kernel's.
_Window = Mapping[str, tuple[int, ...]]


def _halved(size: int) -> int:
    return max(1, size // 2)


def _result_size(op: str, attrs: Mapping[str, Any], *sizes: int) -> int | None:
    operands = [TensorType((1, 1, size)) for size in sizes]
    try:
        return Node(op, (), (), attrs).result_types(operands)[0].shape[2]
    except InvalidGraphError:
        return None


@cache
def _convolution_windows(size: int, transposed: bool) -> list[_Window]:
    op = "nn.conv1d_transpose" if transposed else "nn.conv1d"
    windows = []
    for kernel, stride, padding in product(_KERNELS, _STRIDES, _PADDINGS):
        name, values = ("output_padding", range(stride)) if transposed else ("dilation", _DILATIONS)
        for value in values:
            attrs = {"strides": (stride,), "padding": padding, name: (value,)}
            if _result_size(op, attrs, size, kernel) == size:
                windows.append({"pool_size": (kernel,), **attrs})
    return windows


@cache
def _pooling_windows(size: int, kind: str, ceil_mode: bool) -> list[_Window]:
    windows = [
        {"pool_size": (kernel,), "strides": (stride,), "padding": padding, "dilation": (dilation,)}
        for kernel, stride, padding, dilation in product(_KERNELS, _STRIDES, _PADDINGS, _DILATIONS)
    ]
    return [
        window
        for window in windows
        if _result_size(f"nn.{kind}_pool1d", {**window, "ceil_mode": ceil_mode}, size)
        == _halved(size)
    ]


def _joined(windows: Sequence[_Window]) -> dict[str, Any]:
    """Padding comes out as all befores and then all afters."""
    return {
        name: tuple(window[name][side] for side in range(len(values)) for window in windows)
        for name, values in windows[0].items()
    }


def sample_convolution(
    shape: Shape, random: np.random.Generator, *, transposed: bool, grouped: bool
) -> Solution:
    attrs = _joined([pick(_convolution_windows(size, transposed), random) for size in shape[2:]])
    kernel = attrs.pop("pool_size")
    counts = divisors(shape[1]) if grouped else [1]
    channels, groups = pick([(c, g) for c in SIZES for g in counts if c % g == 0], random)
    leading = (shape[1], channels // groups) if transposed else (channels, shape[1] // groups)
    fan_in = shape[1] // groups * int(np.prod(kernel))
    return Solution({**attrs, "groups": groups}, [weight((*leading, *kernel), fan_in=fan_in)])


def sample_pooling(shape: Shape, random: np.random.Generator, *, kind: str) -> Solution:
    ceil_mode = coin(random)
    attrs = _joined([pick(_pooling_windows(size, kind, ceil_mode), random) for size in shape[2:]])
    if kind == "avg":
        attrs["count_include_pad"] = coin(random)
    return Solution({**attrs, "ceil_mode": ceil_mode})


def sample_slice(shape: Shape, random: np.random.Generator) -> Solution:
    begin, end, strides = zip(*(pick(_slices(size), random) for size in shape[2:]), strict=True)
    axes = tuple(range(2, len(shape)))
    return Solution({"axes": axes, "begin": begin, "end": end, "strides": strides})


@cache
def _slices(size: int) -> list[tuple[int, int, int]]:
    return [
        (begin, end, stride)
        for begin, stride in product(range(size), _STRIDES)
        for end in range(begin + 1, size + 1)[(_halved(size) - 1) * stride :][:stride]
    ]
