"""The running total that every meter keeps."""

from collections.abc import Sequence

import numpy as np

from .filters import SourceFilter
from .protocol import Snapshot


class Tally:
    """Which units are covered. Unit `n` lies in the source file `files[file_of_unit[n]]`."""

    def __init__(self, files: Sequence[str], file_of_unit: np.ndarray) -> None:
        self._files = files
        self._file_of_unit = file_of_unit
        self._total_by_file = np.bincount(file_of_unit, minlength=len(files))
        self._covered_by_file = np.zeros_like(self._total_by_file)
        self.covered = np.zeros(len(file_of_unit), dtype=bool)

    def add(self, units: np.ndarray) -> np.ndarray:
        """Takes distinct units and returns those that are new."""
        new = units[~self.covered[units]]
        self.covered[new] = True
        self._covered_by_file += np.bincount(self._file_of_unit[new], minlength=len(self._files))
        return new

    def within(self, sources: SourceFilter) -> np.ndarray:
        """For each unit, whether it lies in one of these files."""
        return np.array([sources.accepts(file) for file in self._files], bool)[self._file_of_unit]

    def snapshot(self) -> Snapshot:
        rows = zip(
            self._files, self._covered_by_file.tolist(), self._total_by_file.tolist(), strict=True
        )
        files = {name: (covered, total) for name, covered, total in rows if total}
        return Snapshot(int(self._covered_by_file.sum()), len(self.covered), files)
