"""Decides which of the programs at hand are worth a whole, checked run."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...graph.passes import KERNELS, PASSES, name_of
from ..protocol import Feedback
from .avoidance import Avoidance
from .program import Program
from .signals import is_blocked

__all__ = []  # internal

MOST_WAITING = 100
RIVALS_ALIKE = 0.6
# A whole run may not fail as the screening did: the reference may refuse it, or choose other data.
MOST_SUSPECTS = 3
# Most programs that pass a batch's limits are only slow, and expensive to run. These ones are run.
SLOW_SUSPECTS = (1, 4, 16)


@dataclass
class Promotion:
    """A new kind of failure goes first. Of the rest, one that `learns` takes the most novel.

    `tried` counts the promoted programs with each feature, and `suspected` with each symptom.
    """

    learns: bool
    overhead: float  # what the next step costs besides the vertices, in the time of one
    waiting: list[Program] = field(default_factory=list)
    suspects: deque[Program] = field(default_factory=deque)
    tried: Counter[str] = field(default_factory=Counter)
    suspected: Counter[str] = field(default_factory=Counter)
    avoidance: Avoidance = field(default_factory=Avoidance)

    @property
    def is_empty(self) -> bool:
        return not (self.waiting or self.suspects)

    def offer(self, program: Program) -> None:
        if not program.suspicion:
            self.waiting.append(program)
        elif self._is_due(program.suspicion):
            self.suspects.append(program)

    def _is_due(self, symptom: str) -> bool:
        if symptom.startswith(("timeout", "oom")):
            self.tried[symptom] += 1
            if self.tried[symptom] not in SLOW_SUSPECTS:
                return False
        is_waiting = any(each.suspicion == symptom for each in self.suspects)
        return self.suspected[symptom] < MOST_SUSPECTS and not is_waiting

    def take(self, random: np.random.Generator) -> Program | None:
        while self.suspects:
            program = self.suspects.popleft()
            if self.suspected[program.suspicion] < MOST_SUSPECTS:
                self.suspected[program.suspicion] += 1
                return program
        if not self.waiting:
            return None
        del self.waiting[:-MOST_WAITING]
        position = int(random.integers(len(self.waiting)))
        if self.learns:
            # Novelty alone would favour new operators, and starve the schedules, whose seeds
            # make them new each time.
            kind = _schedule_of(self.waiting[position]) if random.random() < RIVALS_ALIKE else None
            rivals = [at for at, x in enumerate(self.waiting) if kind in (None, _schedule_of(x))]
            position = max(rivals, key=lambda at: self._promise(self.waiting[at]))
        program = self.waiting.pop(position)
        self.tried.update(program.features.keys())
        return program

    def _promise(self, program: Program) -> float:
        tried = self.tried
        novelty = sum(x / (1 + tried.get(name, 0)) ** 2 for name, x in program.features.items())
        # What is avoided stays novel, and would otherwise win whenever it is drawn.
        chance = self.avoidance.chance(program.features)
        return chance * (novelty + program.bonus) / (self.overhead + program.case.vertices)

    def observe(self, feedback: Feedback, program: Program) -> None:
        self.suspected[feedback.symptom] = MOST_SUSPECTS
        if self.learns and not program.suspicion:
            # Refusals name the operator or the value, but are all alike in being useless.
            symptom = (
                "refused" if feedback.verdict in ("unsupported", "invalid") else feedback.symptom
            )
            blamable = [name for name, worth in program.features.items() if worth >= 1]
            self.avoidance.add(blamable, symptom if is_blocked(feedback) else "")

    def to_json(self) -> dict[str, Any]:
        return {
            "waiting": [each.to_json() for each in (*self.suspects, *self.waiting)],
            "tried": dict(self.tried),
            "suspected": dict(self.suspected),
            **self.avoidance.to_json(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        programs = list(map(Program.from_json, state["waiting"]))
        self.waiting = [each for each in programs if not each.suspicion]
        self.suspects = deque(each for each in programs if each.suspicion)
        self.tried, self.suspected = Counter(state["tried"]), Counter(state["suspected"])
        self.avoidance = Avoidance.from_json(state)


def _schedule_of(program: Program) -> str:
    last = name_of("".join(program.case.passes[-1:]))
    return last.partition(".")[0] if last and PASSES[last].phase == KERNELS else ""
