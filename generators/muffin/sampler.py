"""Muffin's elementary random choices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

T = TypeVar("T")

# The sizes of one sample: a tensor's shape without its batch axis.
Sample = tuple[int, ...]


@dataclass(frozen=True)
class Sampler:
    random: np.random.Generator
    sizes: tuple[int, int]
    activations: Mapping[str, float]
    allows_bias: bool

    def between(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def coin(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[self.between(0, len(choices) - 1)]

    def weighted(self, weights: Mapping[str, float]) -> str:
        chances = np.array(list(weights.values()))
        return list(weights)[self.random.choice(len(chances), p=chances / chances.sum())]

    def shuffled(self, items: Sequence[int]) -> list[int]:
        return self.random.permutation(items).tolist()

    def size(self) -> int:
        return self.between(*self.sizes)

    def sample(self, rank: int | None = None) -> Sample:
        """`rank` counts the batch axis."""
        return tuple(self.size() for _ in range((rank or self.between(2, 5)) - 1))

    def bias(self) -> bool:
        return self.coin() and self.allows_bias

    def activation(self) -> str:
        return self.weighted(self.activations) if self.activations else "linear"
