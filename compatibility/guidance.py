"""The first release's weights for a composer's choices."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..generators.guided.avoidance import Avoidance, case_features
from ..generators.guided.rewards import Record, Rewards, choices_of
from ..generators.protocol import Feedback
from ..graph.model import Case
from .checkpoints import choices_in_origin
from .forecast import Forecast, Trial

__all__ = []  # internal

# Most new code comes from the first few trials of an operator or a pass.
NOVELTY = 50
# Not motifs, since one that the pool cannot build would stay untried for ever.
NOVEL_KINDS = ("operator", "pass", "parent")


@dataclass
class Guidance:
    """One that has heard of no case weighs all choices alike."""

    rewards: Rewards = field(default_factory=Rewards)
    avoidance: Avoidance = field(default_factory=Avoidance)
    forecast: Forecast = field(default_factory=Forecast)
    _weights: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)

    def weights(self, kind: str, names: Sequence[str]) -> np.ndarray:
        key = (kind, *names)
        if key not in self._weights:
            choices = [f"{kind} {name}" for name in names]
            weights = self.rewards.weights(choices)
            if kind in NOVEL_KINDS:
                counts = np.array([self.forecast.counts.get(choice, 0) for choice in choices])
                weights *= 1 + NOVELTY / (1 + counts) ** 2
            if kind == "pass":
                weights *= [self.avoidance.chance([name]) for name in names]
            self._weights[key] = weights
        return self._weights[key]

    def novelty_in(self, style: str, operators: Sequence[str]) -> np.ndarray:
        return np.ones(len(operators))

    def start(self, case: Case) -> None:
        self._weights.clear()
        self.forecast.start(case, choices_in_origin(case.origin))

    def finish(self, feedback: Feedback, gain: float, parent: int | None) -> None:
        """`parent` is the place that the case has taken in the corpus."""
        self._weights.clear()
        choices = choices_of(feedback.case, choices_in_origin(feedback.case.origin))
        choices |= set() if parent is None else {f"parent {parent}"}
        self.rewards.add(choices, gain, feedback.seconds)
        self.avoidance.add(case_features(feedback.case), feedback.symptom)
        self.forecast.finish(feedback.case, gain)

    def to_json(self) -> dict[str, Any]:
        forecast = {"counts": dict(self.forecast.counts), "trials": list(self.forecast.trials)}
        return {"rewards": dict(self.rewards.records), **self.avoidance.to_json(), **forecast}

    @classmethod
    def from_json(cls, state: Mapping[str, Any]) -> "Guidance":
        return cls(
            Rewards({key: Record(*sums) for key, sums in state["rewards"].items()}),
            Avoidance.from_json(state),
            Forecast(Counter(state["counts"]), [Trial(*each) for each in state["trials"]]),
        )
