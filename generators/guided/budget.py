"""How many programs to screen and to lower for each whole case. Feedback has no say in it."""

from dataclasses import dataclass

import numpy as np

from ..protocol import Conditions

__all__ = []  # internal

# Of those screened, for a CPU and for a GPU, whose cases take longer to run.
LOWERED_SHARES = {False: 0.3, True: 0.5}
# Models are quick to run whole, and much alike after their import.
SCREENED_MODELS, LOWERED_MODELS = 0.6, 0.25
# Many programs that are made for one pass are worth running. These batches keep their size.
FOCUS_SHARE = 0.4
# Batches shrink as they run out of news, since only whole cases find wrong results.
FULL_BATCHES, LEAST_BATCH = 15, 0.2


@dataclass
class Budget:
    """`screened` and `lowered` are the sizes of a full batch."""

    screened: float = 0.0
    lowered: float = 0.0
    least: float = LEAST_BATCH
    batches: int = 0

    def plan(self, screen: int, setting: Conditions, *, has_models: bool) -> None:
        self.least = 1 if setting.focus else LEAST_BATCH
        self.screened = screen * (FOCUS_SHARE if setting.focus else 1)
        self.screened *= SCREENED_MODELS if has_models else 1
        self.lowered = self.screened * LOWERED_SHARES[setting.is_gpu]
        self.lowered *= LOWERED_MODELS if has_models else 1

    @property
    def to_screen(self) -> int:
        return self._shrunk(self.screened)

    @property
    def to_lower(self) -> int:
        return self._shrunk(self.lowered)

    def _shrunk(self, size: float) -> int:
        return max(1, round(size * np.clip(FULL_BATCHES / max(self.batches, 1), self.least, 1)))
