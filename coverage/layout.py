"""Which source file each unit lies in. A run keeps this, so its units can be placed later."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

__all__ = []  # internal

LAYOUT_FILE = "units.json"


@dataclass(frozen=True, eq=False)
class Layout:
    """Unit `n` lies in `files[file_of_unit[n]]`."""

    files: Sequence[str]
    file_of_unit: np.ndarray
    unsure: Sequence[int] = ()  # for each file, how many of its units may be another's

    @property
    def totals(self) -> np.ndarray:
        return np.bincount(self.file_of_unit, minlength=len(self.files))

    def count(self, units: np.ndarray) -> np.ndarray:
        """For each file, how many of these units it has. They may be numbers or flags."""
        return np.bincount(self.file_of_unit[units], minlength=len(self.files))

    def to_json(self) -> dict[str, Any]:
        starts = np.flatnonzero(np.diff(self.file_of_unit, prepend=-1))
        return {
            "files": list(self.files),
            "unsure": list(self.unsure),
            "span_files": self.file_of_unit[starts].tolist(),
            "span_lengths": np.diff(starts, append=len(self.file_of_unit)).tolist(),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any], total: int) -> Self:
        """Raises `ValueError`, `LookupError` or `TypeError` unless it places `total` units."""
        files, unsure = data["files"], data["unsure"]
        owners, lengths = data["span_files"], data["span_lengths"]
        if not all(type(each) is int and each >= 0 for each in (*unsure, *owners, *lengths)):
            raise ValueError("its counts are not whole numbers")
        if not isinstance(files, list) or not all(isinstance(each, str) for each in files):
            raise ValueError("its files are not a list of paths")
        if sum(lengths) != total:
            raise ValueError(f"it places {sum(lengths)} units, not {total}")
        if max(owners, default=-1) >= len(files) or len(unsure) not in (0, len(files)):
            raise ValueError("it lacks some files")
        return cls(files, np.repeat(np.array(owners, np.int32), np.array(lengths, int)), unsure)

    def write_to(self, run_folder: Path) -> None:
        draft = run_folder / f".{LAYOUT_FILE}.partial"
        draft.write_text(json.dumps(self.to_json(), separators=(",", ":")) + "\n")
        draft.replace(run_folder / LAYOUT_FILE)
