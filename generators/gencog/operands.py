"""Draws operands among a graph's values, the less used the likelier, in logarithmic time."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ...graph.builder import Value
from ...graph.tensors import Shape, TensorType
from .instances import MAX_RANK, MAX_SIZE

__all__ = []  # internal

# Each use takes this much off the logarithm of a value's weight.
USE_PENALTY = 4


class Urn:
    """Values in the order of their making, as the leaves of a binary tree of summed weights.

    The tree holds logarithms, since the weight of a much-used value is too small for a float.
    """

    def __init__(self) -> None:
        self._values: list[Value] = []
        self._places: dict[str, int] = {}
        self._levels: list[list[float]] = [[]]  # the leaves first

    def __len__(self) -> int:
        return len(self._values)

    def add(self, value: Value) -> None:
        self._places[value.name] = place = len(self._values)
        self._values.append(value)
        self._levels[0].append(0.0)
        if place == 2 ** (len(self._levels) - 1):
            self._levels.append([])
        self._sum_up(place)

    def use(self, value: Value, times: int = 1) -> None:
        if (place := self._places.get(value.name)) is not None:
            self._levels[0][place] -= USE_PENALTY * times
            self._sum_up(place)

    def pick(self, taken: Sequence[Value], random: np.random.Generator) -> Value:
        """`taken` counts as used, for this draw only."""
        for value in taken:
            self.use(value)
        share, total, place = random.random(), self._levels[-1][0], 0
        for level in self._levels[-2::-1]:
            place *= 2
            left = math.exp(level[place] - total)
            if share >= left and place + 1 < len(level):
                share, place = share - left, place + 1
        for value in taken:
            self.use(value, -1)
        return self._values[place]

    def _sum_up(self, place: int) -> None:
        weight = self._levels[0][place]
        for level, above in zip(self._levels, self._levels[1:], strict=False):
            if place ^ 1 < len(level):
                other = level[place ^ 1]
                weight = max(weight, other) + math.log1p(math.exp(-abs(weight - other)))
            place //= 2
            above[place : place + 1] = (weight,)


class Operands:
    """An urn for each role that a value can play. `first` has those that an operator accepts."""

    def __init__(self, is_accepted: Callable[[TensorType], bool]) -> None:
        self.first, self._is_accepted = Urn(), is_accepted
        self._by_rank = defaultdict[int, Urn](Urn)
        self._by_other_axes = defaultdict[Shape, Urn](Urn)

    def up_to_rank(self, rank: int) -> Urn:
        """From rank 2."""
        return self._by_rank[rank]

    def stacking_on(self, value: Value) -> Urn:
        """The values with few channels that differ from this one in their channels at most."""
        return self._by_other_axes[value.shape[0], *value.shape[2:]]

    def add(self, value: Value) -> None:
        for urn in self._urns_of(value):
            urn.add(value)

    def use(self, value: Value) -> None:
        for urn in self._urns_of(value):
            urn.use(value)

    def _urns_of(self, value: Value) -> list[Urn]:
        urns = [self.first] if self._is_accepted(value.type) else []
        if value.rank >= 2:
            urns += map(self.up_to_rank, range(value.rank, MAX_RANK + 1))
            urns += [self.stacking_on(value)] if value.shape[1] <= MAX_SIZE else []
        return urns
