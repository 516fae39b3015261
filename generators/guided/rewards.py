"""Gives more trials to the choices that have lately found the most per second."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...graph.model import Case
from ...graph.passes import name_of
from ..protocol import Feedback

# At each trial of a choice, its record so far counts for this much.
MEMORY = 0.95
# Every choice starts as if it had paid the usual rate for this long.
PRIOR_SECONDS = 8.0
# The rate is of the gains' roots and is shared among a case's choices, so it differs little.
SHARPNESS = 3
LEAST_WEIGHT, MOST_WEIGHT = 0.05, 8.0
# While nothing pays, every choice pays this, and none stands out.
IDLE_RATE = 0.1
ALL_CASES = ""
# With `focus`, coverage elsewhere still counts a little, since it may lead there.
UNFOCUSED_SHARE = 0.01
# In blocks. A compiler has some hundred times as many of those as its importer has lines.
LINE_WORTH = 50
FAILURES, NEW_FAILURE_WORTH = ("error", "crash", "mismatch"), 400


def gain_of(feedback: Feedback) -> float:
    gain = float(feedback.new_coverage)
    if feedback.new_in_focus is not None:
        gain = feedback.new_in_focus + UNFOCUSED_SHARE * gain
    return gain + LINE_WORTH * feedback.new_python_lines


def choices_of(case: Case, made: Iterable[str] = ()) -> set[str]:
    """`made` are the composer's choices, which the case does not show."""
    choices = {f"operator {node.op}" for node in case.graph.nodes}
    choices |= {f"pass {name_of(each)}" for each in case.passes}
    return choices.union(made)


class Record(NamedTuple):
    gain: float = 0.0
    seconds: float = 0.0

    def after(self, gain: float, seconds: float, memory: float = MEMORY) -> "Record":
        return Record(memory * self.gain + gain, memory * self.seconds + seconds)


@dataclass
class Rewards:
    """A choice's gain is counted in the seconds that other cases needed for as much just then.

    Coverage comes ever more slowly, so plain gains would favour whatever was tried first.
    """

    records: dict[str, Record] = field(default_factory=dict)
    memory: float = MEMORY

    def add(self, choices: Iterable[str], gain: float, seconds: float) -> None:
        # One case may gain a thousand times the next, and would otherwise decide everything.
        gain = math.sqrt(gain) + IDLE_RATE * seconds
        usual = self.records[ALL_CASES] = self._record(ALL_CASES).after(gain, seconds, self.memory)
        worth = gain * usual.seconds / usual.gain if gain else 0.0
        for choice in choices:
            self.records[choice] = self._record(choice).after(worth, seconds, self.memory)

    def weights(self, choices: Sequence[str]) -> np.ndarray:
        """1 for a choice that has often paid the usual rate."""
        gains, seconds = np.array([*map(self._record, choices)]).T
        rates = (gains + PRIOR_SECONDS) / (seconds + PRIOR_SECONDS)
        return (rates**SHARPNESS).clip(LEAST_WEIGHT, MOST_WEIGHT)

    def _record(self, choice: str) -> Record:
        return self.records.get(choice, Record())
