"""The seeded choices among spellings."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

__all__ = []  # internal

Option = TypeVar("Option")
OLDEST_OPSET = 7
USUAL_OPSET = 13  # most real models have this one or a later one


def random_for(seed: int, name: str) -> Random:
    """A stream for one name, so that a node keeps its spelling when other nodes go.

    NumPy's generators take longer to seed than a node takes to write. Only `random()` may be
    called: it is the one method whose stream Python keeps the same in every version.
    """
    return Random(zlib.crc32(f"{seed} {name!a}".encode()))


@dataclass(frozen=True)
class Style:
    """What is chosen once for a model.

    Rates vary by model, since a fusion needs several plain nodes in a row, and one run-time
    operand that an importer refuses hides the rest of its model.
    """

    opset: int
    oddity: float  # how often a choice falls on the unusual spelling
    run_time_share: float  # of operands such as axes and pads
    node_share: float  # of constants: `Constant` nodes, not initialisers
    widens: bool  # whether dtypes that few kernels take are computed in wider ones
    has_value_info: bool
    hides_output_sizes: bool
    lists_constants: bool  # as `value_ints` and the like

    @classmethod
    def draw(cls, seed: int, newest_opset: int) -> "Style":
        random = random_for(seed, "")
        age, opset, oddity, run_time, nodes, *flags = (random.random() for _ in range(9))
        is_old = age < 0.2 or newest_opset < USUAL_OPSET
        usual = range(USUAL_OPSET, newest_opset + 1)
        old = range(OLDEST_OPSET, min(USUAL_OPSET, newest_opset + 1))
        return cls(
            opset=_at(old if is_old else usual, opset),
            oddity=_at((0.04, 0.2, 0.4), oddity),
            run_time_share=1 / 3 if run_time < 0.15 else 0.0,
            node_share=_at((0.0, 0.0, 0.5, 1.0), nodes),
            widens=flags[0] < 0.5,
            has_value_info=flags[1] < 0.4,
            hides_output_sizes=flags[2] < 0.15,
            lists_constants=flags[3] < 0.15,
        )


def _at(options: Sequence[Option], fraction: float) -> Option:
    return options[int(fraction * len(options))]


class Chooser:
    def __init__(self, style: Style, random: Random) -> None:
        self.style, self.random = style, random

    def coin(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def odd(self, weight: float = 1.0) -> bool:
        """Whether to take the unusual spelling."""
        return self.random.random() < weight * self.style.oddity

    def pick(self, *options: Option) -> Option:
        return _at(options, self.random.random())

    def shuffled(self, items: Sequence[Option]) -> list[Option]:
        return sorted(items, key=lambda _: self.random.random())

    def optional(self, value: Option, *, is_default: bool) -> Option | None:
        """Most often `None`, where leaving the value out means the same."""
        return None if is_default and not self.odd(1.5) else value
