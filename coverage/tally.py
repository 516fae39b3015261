"""The running total that every meter keeps."""

from collections.abc import Sequence

import numpy as np

from .filters import SourceFilter
from .layout import Layout
from .protocol import Snapshot


class Tally:
    """Which units are covered. Unit `n` lies in the source file `files[file_of_unit[n]]`."""

    def __init__(
        self, files: Sequence[str], file_of_unit: np.ndarray, unsure: Sequence[int] = ()
    ) -> None:
        self.layout = Layout(files, file_of_unit, unsure)
        self._total_by_file = self.layout.totals
        self._covered_by_file = np.zeros_like(self._total_by_file)
        self.covered = np.zeros(len(file_of_unit), dtype=bool)

    def add(self, units: np.ndarray) -> np.ndarray:
        """Takes distinct units and returns those that are new."""
        new = units[~self.covered[units]]
        self.covered[new] = True
        self._covered_by_file += self.layout.count(new)
        return new

    def within(self, sources: SourceFilter) -> np.ndarray:
        """For each unit, whether it lies in one of these files."""
        accepted = np.array([sources.accepts(file) for file in self.layout.files], bool)
        return accepted[self.layout.file_of_unit]

    def snapshot(self) -> Snapshot:
        counts = self._covered_by_file.tolist(), self._total_by_file.tolist()
        rows = zip(self.layout.files, *counts, strict=True)
        files = {name: (covered, total) for name, covered, total in rows if total}
        return Snapshot(int(self._covered_by_file.sum()), len(self.covered), files)
