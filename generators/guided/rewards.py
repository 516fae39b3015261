"""Gives more trials to the choices that have lately found the most per second."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

# At each trial of a choice, its record so far counts for this much.
MEMORY = 0.8
# No choice falls below this share of the mean rate, or rises above its inverse.
FLOOR = 0.15


@dataclass
class Rewards:
    """`records` holds the fading sums of gain and seconds for each choice that was tried."""

    records: dict[str, tuple[float, float]] = field(default_factory=dict)

    def add(self, choices: Iterable[str], gain: float, seconds: float) -> None:
        for choice in choices:
            gains, time = self.records.get(choice, (0.0, 0.0))
            # One case may gain a thousand times the next, and would otherwise decide everything.
            self.records[choice] = MEMORY * gains + math.sqrt(gain), MEMORY * time + seconds

    def weights(self, choices: Sequence[str]) -> np.ndarray:
        """Relative to the mean. A choice never tried gets the most."""
        records = np.array([self.records.get(choice, (np.nan, np.nan)) for choice in choices])
        rates = (records[:, 0] + 0.1) / (records[:, 1] + 0.1)
        tried = ~np.isnan(rates)
        relative = rates / rates[tried].mean() if tried.any() else rates
        return np.where(tried, relative.clip(FLOOR, 1 / FLOOR), 1 / FLOOR)
