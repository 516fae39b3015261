"""What feedback has taught about models, and about their share of all cases."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ...protocol import Feedback
from ..avoidance import Avoidance
from ..rewards import FAILURES, NEW_FAILURE_WORTH, Record, Rewards

__all__ = []  # internal

# Rewards are tuned to cases of this length. Those of a quick compiler are scaled up to it.
USUAL_SECONDS = 1.0
PACE_MEMORY = 0.98
# A case that hangs costs as much as hundreds of others, so it counts as this many failures.
STALL_WEIGHT = 4


@dataclass
class Lessons:
    """`counts` are of choices and features. `running` has both for each case, by its seed."""

    rewards: Rewards = field(default_factory=Rewards)
    avoidance: Avoidance = field(default_factory=Avoidance)
    counts: Counter[str] = field(default_factory=Counter)
    running: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)
    pace: float = 0.0  # the seconds that a case has lately taken

    def weights(self, kind: str, names: Sequence[str]) -> np.ndarray:
        """Flatter than for graphs, since most bugs of an importer lie in code already reached."""
        return np.sqrt(self.rewards.weights([f"{kind} {name}" for name in names]))

    def novelty(self, features: Collection[str]) -> float:
        return math.fsum(1 / (1 + self.counts[each]) ** 2 for each in features)

    def start(
        self, seed: int, choices: Collection[str], features: Collection[str], pairs: Collection[str]
    ) -> None:
        """`pairs` are too many to be blamed for failures, and only count as tried."""
        self.running[str(seed)] = sorted(choices), sorted(features)
        self.counts.update({*choices, *features, *pairs})

    def finish(self, feedback: Feedback, gain: float) -> None:
        choices, features = self.running.pop(str(feedback.case.seed), ([], []))
        seconds = max(feedback.seconds, 1e-3)
        self.pace = PACE_MEMORY * (self.pace or seconds) + (1 - PACE_MEMORY) * seconds
        if feedback.verdict in FAILURES and not self.counts[f"symptom {feedback.symptom}"]:
            gain += NEW_FAILURE_WORTH
            self.counts[f"symptom {feedback.symptom}"] = 1
        self.rewards.add(choices, gain, USUAL_SECONDS * seconds / self.pace)
        # Refusals name the operator or the value, but are all alike in being useless.
        is_refused = feedback.verdict in ("unsupported", "invalid")
        for _ in range(STALL_WEIGHT if feedback.verdict in ("timeout", "oom") else 1):
            self.avoidance.add(features, "refused" if is_refused else feedback.symptom)

    def to_json(self) -> dict[str, Any]:
        return {
            "rewards": dict(self.rewards.records),
            **self.avoidance.to_json(),
            "counts": dict(self.counts),
            "running": dict(self.running),
            "pace": self.pace,
        }

    @classmethod
    def from_json(cls, state: Mapping[str, Any]) -> Self:
        rewards = Rewards({key: Record(*sums) for key, sums in state["rewards"].items()})
        learnt = rewards, Avoidance.from_json(state), Counter(state["counts"])
        return cls(*learnt, dict(state["running"]), state["pace"])
