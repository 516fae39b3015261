"""GenCoG's constraints on each of its 62 operators, as direct samplers."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from ...graph.tensors import IEEE_FLOATS, Draw, Shape, TensorType
from ..picking import pick
from .instances import BINARY, MAX_RANK, REDUCTIONS, UNARY
from .rule import (
    SIZES,
    Parameter,
    Rule,
    Sampler,
    Solution,
    coin,
    divisors,
    ranks_from,
    weight,
)
from .windows import sample_convolution, sample_pooling, sample_slice

_MAX_SPLIT_RESULTS = 3
_EPSILON = 1e-5
_OFFSET = Draw(-0.5, 0.5)
_POSITIVE = Draw(0.5, 1.5)


def _choosing(**choices: Sequence[Any]) -> Sampler:
    """Attributes that depend neither on the shape nor on each other."""
    return lambda _, random: Solution({name: pick(of, random) for name, of in choices.items()})


def _per_channel(draw: Draw) -> Sampler:
    return lambda shape, _: Solution({"axis": 1}, [Parameter((shape[1],), draw)])


def _fraction(random: np.random.Generator) -> float:
    return int(random.integers(1000)) / 1000


def _subset(axes: Iterable[int], random: np.random.Generator) -> tuple[int, ...]:
    return tuple(axis for axis in axes if coin(random))


def _leaky_relu(_: Shape, random: np.random.Generator) -> Solution:
    return Solution({"alpha": _fraction(random)})


def _reduction(shape: Shape, random: np.random.Generator) -> Solution | None:
    axes = _subset(range(1, len(shape)), random)
    return Solution({"axis": axes, "keepdims": coin(random)}) if axes else None


def _squeeze(shape: Shape, random: np.random.Generator) -> Solution | None:
    axes = _subset((axis for axis in range(2, len(shape)) if shape[axis] == 1), random)
    return Solution({"axis": axes}) if axes else None


def _expand_dims(shape: Shape, random: np.random.Generator) -> Solution:
    first = pick(range(1, len(shape)), random)
    count = pick(range(MAX_RANK - len(shape) + 1), random)
    return Solution({"axis": tuple(range(first, first + count))})


def _reshape(shape: Shape, random: np.random.Generator) -> Solution | None:
    samples = _factorisations(math.prod(shape[1:]), pick(ranks_from(2), random) - 1)
    return Solution({"shape": (shape[0], *pick(samples, random))}) if samples else None


@cache
def _factorisations(size: int, count: int) -> list[Shape]:
    return [shape for shape in product(SIZES, repeat=count) if math.prod(shape) == size]


def _permute_dims(shape: Shape, random: np.random.Generator) -> Solution:
    return Solution({"axes": (0, *(random.permutation(len(shape) - 1) + 1).tolist())})


def _split(shape: Shape, random: np.random.Generator) -> Solution:
    count = pick(range(min(shape[1], _MAX_SPLIT_RESULTS)), random)
    cuts = sorted((random.permutation(shape[1] - 1)[:count] + 1).tolist())
    return Solution({"indices_or_sections": tuple(cuts) or 1, "axis": 1})


def _pad(shape: Shape, random: np.random.Generator) -> Solution:
    widths = (0, 0, 0, 0, *random.integers(3, size=2 * len(shape) - 4).tolist())
    if coin(random):
        return Solution({"pad_width": widths, "pad_mode": "replicate"})
    return Solution({"pad_width": widths, "pad_value": _fraction(random)})


def _dense(shape: Shape, random: np.random.Generator) -> Solution:
    return Solution(parameters=[weight((pick(SIZES, random), shape[1]), fan_in=shape[1])])


def _normalisation(
    placement: Callable[[Shape, np.random.Generator], dict[str, Any]], *statistics: Draw
) -> Sampler:
    def sample(shape: Shape, random: np.random.Generator) -> Solution:
        attrs = {"epsilon": _EPSILON, "center": coin(random), "scale": coin(random)}
        parameters = [Parameter((shape[1],), draw) for draw in (_POSITIVE, _OFFSET, *statistics)]
        return Solution(placement(shape, random) | attrs, parameters)

    return sample


def _over_space(shape: Shape, _: np.random.Generator) -> dict[str, Any]:
    return {"channel_axis": 1, "axes": tuple(range(2, len(shape)))}


def _over_groups(shape: Shape, random: np.random.Generator) -> dict[str, Any]:
    return {"num_groups": pick(divisors(shape[1]), random), **_over_space(shape, random)}


def _windowed_rules(axes: int, *, groups: bool) -> dict[str, Rule]:
    samplers = {
        f"nn.conv{axes}d": partial(
            sample_convolution, transposed=False, grouped=groups and axes > 1
        ),
        f"nn.conv{axes}d_transpose": partial(
            sample_convolution, transposed=True, grouped=groups and axes == 2
        ),
    }
    for kind in ("max", "avg"):
        samplers[f"nn.{kind}_pool{axes}d"] = partial(sample_pooling, kind=kind)
    adaptive = Rule(_choosing(output_size=[(1,) * axes]), [axes + 2])
    return {op: Rule(sampler, [axes + 2]) for op, sampler in samplers.items()} | {
        f"nn.adaptive_{kind}_pool{axes}d": adaptive for kind in ("max", "avg")
    }


def make_rules(*, groups: bool) -> dict[str, Rule]:
    """Without `groups`, no convolution is grouped."""
    plain, batched = _choosing(), ranks_from(2)
    upsampling = _choosing(
        scale_h=[2],
        scale_w=[2],
        method=["nearest_neighbor", "bilinear", "bicubic"],
        align_corners=[False, True],
    )
    upsampling3d = _choosing(
        scale_d=[2],
        scale_h=[2],
        scale_w=[2],
        method=["nearest_neighbor", "trilinear"],
        coordinate_transformation_mode=["half_pixel", "align_corners", "asymmetric"],
    )
    return {
        **dict.fromkeys(UNARY, Rule(plain)),
        **dict.fromkeys(BINARY, Rule(plain, batched)),
        **dict.fromkeys(REDUCTIONS, Rule(_reduction, batched)),
        "expand_dims": Rule(_expand_dims, batched),
        "squeeze": Rule(_squeeze, ranks_from(3)),
        "reshape": Rule(_reshape),
        "permute_dims": Rule(_permute_dims),
        "concat": Rule(_choosing(axis=[1]), batched),
        "split": Rule(_split, batched),
        "strided_slice": Rule(sample_slice, ranks_from(3)),
        "nn.leakyrelu": Rule(_leaky_relu),
        "nn.prelu": Rule(_per_channel(Draw(0, 1)), batched),
        "nn.bias_add": Rule(_per_channel(_OFFSET), batched),
        "nn.softmax": Rule(_choosing(axis=[1]), batched),
        **_windowed_rules(1, groups=groups),
        **_windowed_rules(2, groups=groups),
        **_windowed_rules(3, groups=groups),
        "nn.global_avg_pool2d": Rule(plain, [4]),
        "nn.upsampling": Rule(upsampling, [4]),
        "nn.upsampling3d": Rule(upsampling3d, [5]),
        "nn.pad": Rule(_pad, [3, 4]),
        "nn.batch_norm": Rule(_normalisation(lambda *_: {"axis": 1}, _OFFSET, _POSITIVE), batched),
        "nn.layer_norm": Rule(_normalisation(lambda *_: {"axes": (1,)}), batched),
        "nn.instance_norm": Rule(_normalisation(_over_space), ranks_from(3), ["float32"]),
        "nn.group_norm": Rule(_normalisation(_over_groups), batched),
        "nn.dense": Rule(_dense, [2]),
        "nn.batch_flatten": Rule(plain, batched),
    }


def sample_input(rules: Sequence[Rule], random: np.random.Generator) -> TensorType:
    """A graph's input, redrawn until one of `rules` accepts it."""
    while True:
        shape = tuple(pick(SIZES, random) for _ in range(pick(ranks_from(2), random)))
        candidate = TensorType(shape, pick(IEEE_FLOATS, random))
        if any(rule.accepts(candidate) for rule in rules):
            return candidate
