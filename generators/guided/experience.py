"""What feedback has taught, as weights for a composer's choices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ..protocol import Feedback
from .avoidance import Avoidance, case_features
from .rewards import Record, Rewards, choices_of
from .signals import idle_passes, is_blocked

__all__ = []  # internal

# Most new code comes from the first few trials of an operator or a pass.
NOVELTY = 50
# Not motifs, since one that the pool cannot build would stay untried for ever.
NOVEL_KINDS = ("operator", "pass")
IDLE_TRIAL = 0.1  # what it counts for if the pass changed nothing
MEMORY = PACE_MEMORY = 0.99  # programs are many, and few of them gain anything


@dataclass
class Experience:
    """One that has heard of nothing weighs all choices alike."""

    rewards: Rewards = field(default_factory=lambda: Rewards(memory=MEMORY))
    avoidance: Avoidance = field(default_factory=Avoidance)
    trials: dict[str, float] = field(default_factory=dict)
    pace: float = 0.0  # the seconds that a program has lately taken
    _weights: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)

    def weights(self, kind: str, names: Sequence[str]) -> np.ndarray:
        key = (kind, *names)
        if key not in self._weights:
            choices = [f"{kind} {name}" for name in names]
            weights = self.rewards.weights(choices)
            if kind in NOVEL_KINDS:
                counts = np.array([self.trials.get(choice, 0) for choice in choices])
                weights *= 1 + NOVELTY / (1 + counts) ** 2
            if kind == "pass":
                weights *= [self.avoidance.chance([name]) for name in names]
            self._weights[key] = weights
        return self._weights[key]

    def novelty_in(self, style: str, operators: Sequence[str]) -> np.ndarray:
        """Most faults of an operator show on one kind of tensor, and at the first try."""
        key = (style, *operators)
        if key not in self._weights:
            counts = np.array([self.trials.get(f"{op} in style {style}", 0) for op in operators])
            self._weights[key] = 1 / (1 + counts) ** 2
        return self._weights[key]

    def learn(self, feedback: Feedback, made: Sequence[str], gain: float) -> None:
        """`made` are the composer's choices. A pass that changed nothing gets no credit."""
        self._weights.clear()
        idle = {f"pass {name}" for name in idle_passes(feedback)}
        choices, seconds = choices_of(feedback.case, made), max(feedback.seconds, 1e-3)
        for choice in choices:
            self.trials[choice] = self.trials.get(choice, 0) + (IDLE_TRIAL if choice in idle else 1)
        has_kernels = feedback.is_lowered or "LegalizeOps" in feedback.changed_by
        for style in (each for each in made if each.startswith("style ")):
            for key in (f"{op} in {style}" for op in dict.fromkeys(feedback.case.operators)):
                self.trials[key] = self.trials.get(key, 0) + (1 if has_kernels else IDLE_TRIAL)
        # Rewards are tuned to trials of a second.
        self.pace = PACE_MEMORY * (self.pace or seconds) + (1 - PACE_MEMORY) * seconds
        self.rewards.add(choices - idle, gain, seconds / self.pace)
        features = case_features(feedback.case)
        self.avoidance.add(features, feedback.symptom if is_blocked(feedback) else "")

    def to_json(self) -> dict[str, Any]:
        own = {"trials": dict(self.trials), "pace": self.pace}
        return {"rewards": dict(self.rewards.records), **self.avoidance.to_json(), **own}

    @classmethod
    def from_json(cls, state: Mapping[str, Any]) -> Self:
        rewards = Rewards({key: Record(*sums) for key, sums in state["rewards"].items()}, MEMORY)
        return cls(rewards, Avoidance.from_json(state), dict(state["trials"]), state["pace"])
