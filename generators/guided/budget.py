"""How many programs to screen and to lower for each whole case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..protocol import Conditions, Feedback
from .rewards import Record, Rewards

__all__ = []  # internal

STEPS = ("screened", "lowered")
# Of those screened, for a CPU and for a GPU, whose cases take longer to run.
LOWERED_SHARES = {False: 0.2, True: 0.35}
LOWERED_MODELS = 0.4  # after their import, models are much alike
FOCUS_SHARE = 0.3  # most programs that are made for one pass are worth running
# Batches shrink as they run out of news, since only whole cases find wrong results.
FULL_BATCHES, LEAST_BATCH = 20, 0.2
LEAST_WEIGHT, MOST_WEIGHT = 0.5, 2.0
# Programs are many and quick, where rewards are tuned to trials of a second.
MEMORY, TIME_SCALE = 0.995, 4


@dataclass
class Budget:
    """`usual` holds the size of a full batch at each step."""

    usual: Mapping[str, float] = field(default_factory=dict)
    batches: int = 0
    rewards: Rewards = field(default_factory=lambda: Rewards(memory=MEMORY))

    def plan(self, screen: int, setting: Conditions, *, has_models: bool) -> None:
        lowered = LOWERED_SHARES[setting.is_gpu] * (LOWERED_MODELS if has_models else 1)
        scale = screen * (FOCUS_SHARE if setting.focus else 1)
        self.usual = {"screened": scale, "lowered": lowered * scale}

    def size(self, step: str) -> int:
        scale = np.clip(FULL_BATCHES / max(self.batches, 1), LEAST_BATCH, 1)
        (weight,) = self.rewards.weights([step]).clip(LEAST_WEIGHT, MOST_WEIGHT)
        return max(1, round(scale * weight * self.usual[step]))

    def learn(self, feedback: Feedback, gain: float) -> None:
        self.rewards.add([STEPS[feedback.is_lowered]], gain, TIME_SCALE * feedback.seconds)

    def to_json(self) -> dict[str, Any]:
        return {"batches": self.batches, "rewards": dict(self.rewards.records)}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.batches = state["batches"]
        self.rewards.records = {key: Record(*sums) for key, sums in state["rewards"].items()}
