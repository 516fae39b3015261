"""Muffin's merge layers, each of which fixes the shapes of its operands."""

from collections.abc import Callable
from dataclasses import dataclass

from .layers import Arguments
from .sampler import Sample, Sampler

Operands = tuple[list[Sample], Arguments]


@dataclass(frozen=True)
class MergeRule:
    """`draw` gets the number of operands, and the result's shape if that is imposed."""

    draw: Callable[[Sampler, int, Sample | None], Operands]
    binary: bool = False
    takes_imposed_shape: bool = True


def _alike(sampler: Sampler, count: int, imposed: Sample | None) -> Operands:
    return [imposed or sampler.sample()] * count, {}


def _concatenated(sampler: Sampler, count: int, imposed: Sample | None) -> Operands:
    first = sampler.sample()
    return [first, *((sampler.size(), *first[1:]) for _ in range(count - 1))], {"axis": 1}


def _contracted(sampler: Sampler, count: int, imposed: Sample | None) -> Operands:
    def axis(sample: list[int]) -> int:
        return sampler.between(1, len(sample)) if sampler.coin() else -1

    samples = [list(sampler.sample()) for _ in range(count)]
    axes = list(map(axis, samples)) if sampler.coin() else [axis(min(samples, key=len))] * count
    length = sampler.size()
    for sample, chosen in zip(samples, axes, strict=True):
        sample[chosen - 1 if chosen > 0 else chosen] = length
    return list(map(tuple, samples)), {"axes": axes, "normalize": sampler.coin()}


GENCOG_MERGES = {
    **dict.fromkeys(("Add", "Multiply", "Maximum", "Minimum"), MergeRule(_alike)),
    "Subtract": MergeRule(_alike, binary=True),
    "Concatenate": MergeRule(_concatenated, takes_imposed_shape=False),
}
UPSTREAM_MERGES = {
    **GENCOG_MERGES,
    "Average": MergeRule(_alike),
    "Dot": MergeRule(_contracted, binary=True, takes_imposed_shape=False),
}
