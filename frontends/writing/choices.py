"""The seeded choices among spellings."""

import zlib
from collections.abc import Sequence
from random import Random
from typing import TypeVar

__all__ = []  # internal

Option = TypeVar("Option")


def random_for(seed: int, name: str) -> Random:
    """A stream for one name, so that a node keeps its spelling when other nodes go.

    NumPy's generators take longer to seed than a node takes to write. Only `random()` may be
    called: it is the one method whose stream Python keeps the same in every version.
    """
    return Random(zlib.crc32(f"{seed} {name!a}".encode()))


def option_at(options: Sequence[Option], fraction: float) -> Option:
    return options[int(fraction * len(options))]


class Chooser:
    """`oddity` is how often a choice falls on the unusual spelling."""

    def __init__(self, oddity: float, random: Random) -> None:
        self.oddity, self.random = oddity, random

    def coin(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def odd(self, weight: float = 1.0) -> bool:
        """Whether to take the unusual spelling."""
        return self.coin(weight * self.oddity)

    def pick(self, *options: Option) -> Option:
        return option_at(options, self.random.random())

    def shuffled(self, items: Sequence[Option]) -> list[Option]:
        return sorted(items, key=lambda _: self.random.random())

    def optional(self, value: Option, *, is_default: bool) -> Option | None:
        """Most often `None`, where leaving the value out means the same."""
        return None if is_default and not self.odd(1.5) else value
