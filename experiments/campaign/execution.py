"""The parts of a campaign that `protocol=none` does without."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...coverage.protocol import Meter, Snapshot
from ...findings.triage import Triage
from ...graph.model import Case
from ...runner.cases import Runner
from ...runner.outcome import Outcome

__all__ = []  # internal


@dataclass(frozen=True)
class Execution:
    runner: Runner
    meter: Meter
    triage: Triage
    focus: np.ndarray | None = None  # whether each unit lies within the run's focus
    passes_in_focus: Mapping[str, Sequence[str]] = field(default_factory=dict)  # with their sources

    @property
    def floor(self) -> list[np.ndarray]:
        """The units that loading the compiler covers, and the Python lines beside them."""
        return self._split(self.runner.floor)

    @property
    def units_by_case(self) -> int:
        """How many units the meter can lay to single cases. With gcovr, none."""
        return len(self.meter.tally.covered) if self.meter.tally else 0

    def restore(self, units: np.ndarray) -> None:
        self.runner.restore(units)

    def run(self, case: Case, *, check_leaks: bool) -> Outcome:
        return self.runner.run(case, check_leaks=check_leaks)

    def commit(self, outcome: Outcome) -> list[np.ndarray]:
        """The new units, and the new Python lines beside them."""
        return self._split(self.runner.commit(outcome))

    def _split(self, units: np.ndarray) -> list[np.ndarray]:
        return np.split(units, [np.count_nonzero(units < self.units_by_case)])

    def count_in_focus(self, units: np.ndarray) -> int | None:
        return None if self.focus is None else int(self.focus[units].sum())

    def snapshot(self) -> Snapshot:
        return self.meter.snapshot()

    def stop_cases(self) -> None:
        self.runner.stop()

    def finish(self, run_folder: Path) -> None:
        self.triage.wait()
        self.meter.finish(run_folder)
