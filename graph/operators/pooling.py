"""Sliding, adaptive and global pooling."""

import functools
import math
from typing import Any

import numpy as np

from ..arithmetic import divide
from ..bounded import Bounded, Function, summed
from ..tensors import DTYPES, FLOATS, Shape
from . import windows
from .attributes import Attribute, Attributes, at_least, flag, optional, several
from .entry import Operator
from .sampling import Sampler


def _pooled_sizes(attributes: Attributes, sizes: Shape) -> Shape:
    partial = attributes["ceil_mode"]
    counts = windows.window_counts(attributes, sizes, attributes["pool_size"], partial=partial)
    # As in PyTorch, ceil_mode drops a last window that would start in the padding.
    axes = zip(counts, sizes, attributes["strides"], attributes["padding"], strict=False)
    return tuple(
        count - (partial and (count - 1) * stride >= size + before)
        for count, size, stride, before in axes
    )


def _slide(
    attributes: Attributes, combine: Function, x: np.ndarray, fill: Any, beyond: Any = None
) -> np.ndarray:
    """`fill` stands in the padding; `beyond` past it, where only ceil_mode reaches."""
    window = attributes["pool_size"]
    counts = _pooled_sizes(attributes, x.shape[-len(window) :])
    padded = windows.pad_spatial(x, windows.padding_pairs(attributes), fill)
    overhang = [(0, stride - 1) for stride in attributes["strides"]]
    padded = windows.pad_spatial(padded, overhang, fill if beyond is None else beyond)
    seen = (padded[index] for _, index in windows.taps(attributes, window, counts))
    return functools.reduce(combine, seen)


def _max_pool(attributes: Attributes, x: Bounded) -> Bounded:
    lowest = -np.inf if x.is_float else x.dtype != "bool" and np.iinfo(x.dtype).min
    value = _slide(attributes, np.maximum, x.value, lowest)
    result = Bounded(value, _slide(attributes, np.maximum, x.error, 0), x.dtype)
    only_padding = _slide(attributes, np.add, np.ones(x.value.shape[2:]), 0) == 0
    return result.undefined_where(only_padding)


def _average_pool(attributes: Attributes, x: Bounded) -> Bounded:
    terms = math.prod(attributes["pool_size"])
    sums = summed(lambda values: _slide(attributes, np.add, values, 0), x, terms)
    padding_weight = int(attributes["count_include_pad"])
    counts = _slide(attributes, np.add, np.ones(x.value.shape[2:]), padding_weight, 0)
    return divide(sums, Bounded.exact(counts.astype(x.dtype))).undefined_where(counts == 0)


def _sliding(kind: str, dimensions: int) -> Operator:
    def sample(sampler: Sampler) -> Attributes:
        return {
            **windows.sample_window(sampler, dimensions),
            "pool_size": sampler.integers(1, 3, dimensions),
            "ceil_mode": sampler.coin(),
            **({"count_include_pad": sampler.coin()} if kind == "avg" else {}),
        }

    attributes = {
        "pool_size": Attribute(several(at_least(1), length=dimensions), 1),
        **windows.window_attributes(dimensions),
        **windows.layout_attributes(dimensions),
        "ceil_mode": Attribute(flag, False),
        # Relax's default really differs with the number of dimensions.
        "count_include_pad": Attribute(flag, kind == "avg" and dimensions != 2),
    }
    reference, dtypes = (_max_pool, DTYPES) if kind == "max" else (_average_pool, FLOATS)
    name = f"nn.{kind}_pool{dimensions}d"
    return windows.spatial_operator(
        name, dimensions, attributes, _pooled_sizes, reference, sample, dtypes
    )


def _adaptive_sizes(attributes: Attributes, sizes: Shape) -> Shape:
    if "output_size" not in attributes:
        return (1,) * len(sizes)
    return attributes["output_size"] or sizes


def adaptive_bins(size: int, count: int) -> list[range]:
    """The positions that each output pools. Uneven bins overlap."""
    return [range(at * size // count, -(-(at + 1) * size // count)) for at in range(count)]


def _by_bins(reduce: Function, x: np.ndarray, counts: Shape) -> np.ndarray:
    for axis, count in enumerate(counts, start=x.ndim - len(counts)):
        bins = adaptive_bins(x.shape[axis], count)
        x = np.stack([reduce(x.take(members, axis), axis) for members in bins], axis)
    return x


def _adaptive_maximum(attributes: Attributes, x: Bounded) -> Bounded:
    counts = _adaptive_sizes(attributes, x.value.shape[2:])
    return x.moved(lambda values: _by_bins(np.max, values, counts))


def _adaptive_average(attributes: Attributes, x: Bounded) -> Bounded:
    counts = _adaptive_sizes(attributes, x.value.shape[2:])
    members = _by_bins(np.sum, np.ones(x.value.shape[2:]), counts)
    sums = summed(lambda values: _by_bins(np.sum, values, counts), x, int(members.max()))
    return divide(sums, Bounded(members, np.zeros(members.shape), x.dtype))


def _adaptive(kind: str, dimensions: int, *, whole: bool = False) -> Operator:
    attributes = windows.layout_attributes(dimensions)
    if not whole:
        size = optional(several(at_least(1), length=dimensions))
        attributes["output_size"] = Attribute(size, None)
    return windows.spatial_operator(
        f"nn.{'global' if whole else 'adaptive'}_{kind}_pool{dimensions}d",
        dimensions,
        attributes,
        _adaptive_sizes,
        _adaptive_maximum if kind == "max" else _adaptive_average,
        lambda sampler: {} if whole else {"output_size": sampler.integers(1, 4, dimensions)},
        DTYPES if kind == "max" else FLOATS,
    )


OPERATORS = [
    *(_sliding(kind, dimensions) for kind in ("max", "avg") for dimensions in (1, 2, 3)),
    *(_adaptive(kind, dimensions) for kind in ("max", "avg") for dimensions in (1, 2, 3)),
    *(_adaptive(kind, 2, whole=True) for kind in ("max", "avg")),
]
