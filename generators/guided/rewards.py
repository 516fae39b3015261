"""Gives more trials to the choices that have lately found the most per second."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

# At each trial of a choice, its record so far counts for this much.
MEMORY = 0.95
# Every choice starts as if it had paid the usual rate for this long.
PRIOR_SECONDS = 2.0
# The rate is of the gains' roots and is shared among a case's choices, so it differs little.
SHARPNESS = 3
LEAST_WEIGHT, MOST_WEIGHT = 0.05, 8.0
# Most new code comes from the first few trials of an operator or a pass.
NOVELTY = 50
# While nothing pays, every choice pays this, and none stands out.
IDLE_RATE = 0.1
ALL_CASES = ""


class Record(NamedTuple):
    gain: float = 0.0
    seconds: float = 0.0
    trials: int = 0

    def after(self, gain: float, seconds: float) -> "Record":
        return Record(MEMORY * self.gain + gain, MEMORY * self.seconds + seconds, self.trials + 1)


@dataclass
class Rewards:
    """A choice's gain is counted in the seconds that other cases needed for as much just then.

    Coverage comes ever more slowly, so plain gains would favour whatever was tried first.
    """

    records: dict[str, Record] = field(default_factory=dict)

    def add(self, choices: Iterable[str], gain: float, seconds: float) -> None:
        # One case may gain a thousand times the next, and would otherwise decide everything.
        gain = math.sqrt(gain) + IDLE_RATE * seconds
        usual = self.records[ALL_CASES] = self._record(ALL_CASES).after(gain, seconds)
        worth = gain * usual.seconds / usual.gain if gain else 0.0
        for choice in choices:
            self.records[choice] = self._record(choice).after(worth, seconds)

    def weights(self, choices: Sequence[str]) -> np.ndarray:
        """1 for a choice that has often paid the usual rate."""
        gains, seconds, trials = np.array([*map(self._record, choices)]).T
        rates = (gains + PRIOR_SECONDS) / (seconds + PRIOR_SECONDS)
        novelty = 1 + NOVELTY / (1 + trials) ** 2
        return (rates**SHARPNESS).clip(LEAST_WEIGHT, MOST_WEIGHT) * novelty

    def _record(self, choice: str) -> Record:
        return self.records.get(choice, Record())
