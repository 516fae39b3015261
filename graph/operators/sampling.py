"""The choices from which operators draw their attributes and further operands."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from ..tensors import Draw, Leaf, Shape, TensorType
from .attributes import Attributes

Item = TypeVar("Item")


@dataclass(frozen=True)
class Proposal:
    """The operands after the first, and the attributes."""

    operands: Sequence[Leaf] = ()
    attrs: Attributes = field(default_factory=dict)


@dataclass(frozen=True)
class Sampler:
    random: np.random.Generator
    sizes: Sequence[int] = (1, 2, 3, 4, 5, 7)

    def integer(self, low: int, high: int) -> int:
        """Both ends are included."""
        return int(self.random.integers(low, max(low, high) + 1))

    def integers(self, low: int, high: int, count: int) -> Shape:
        return tuple(self.integer(low, high) for _ in range(count))

    def real(self, low: float, high: float) -> float:
        return round(float(self.random.uniform(low, high)), 3)

    def coin(self, chance: float = 0.5) -> bool:
        return bool(self.random.random() < chance)

    def choice(self, items: Sequence[Item]) -> Item:
        return items[self.integer(0, len(items) - 1)]

    def shuffled(self, items: Sequence[Item]) -> tuple[Item, ...]:
        return tuple(items[position] for position in self.random.permutation(len(items)))

    def shape(self, rank: int) -> Shape:
        return tuple(self.choice(self.sizes) for _ in range(rank))

    def axis(self, rank: int) -> int:
        return self.integer(-rank, rank - 1)

    def axes(self, rank: int) -> Shape:
        """At least one if there are any, in any order, some counted from the end."""
        chosen = self.shuffled(range(rank))[: self.integer(1, rank)]
        return tuple(axis - rank * self.coin(0.3) for axis in chosen)

    def broadcastable(self, shape: Shape) -> Shape:
        if self.coin(0.4):
            return shape
        kept = shape[self.integer(0, len(shape)) :]
        return tuple(
            self.choice(self.sizes) if size == 1 else 1 if self.coin(0.3) else size for size in kept
        )


def operand(shape: Sequence[int], dtype: str, draw: Draw | None = None) -> Leaf:
    return Leaf(TensorType(tuple(shape), dtype), draw=draw)
