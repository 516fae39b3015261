"""The default engine: gcovr's number, from each case's counters and an index of the build."""

import os
import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..filters import SourceFilter
from ..protocol import MeterError
from ..tally import Tally
from .build import InstrumentedBuild
from .formats import damaged, mark_lines
from .index import load_index
from .markers import find_excluded_lines
from .rules import line_keys

_PAIR = struct.Struct("=2I")


class IncrementalEngine:
    """Its units are the index's lines that pass the filters and markers, in order."""

    def __init__(
        self, build: InstrumentedBuild, sources: SourceFilter, notify: Callable[[str], None]
    ) -> None:
        self._build = build
        self._index = load_index(build, notify)
        self._files: list[str] = self._index.files.tolist()
        files, lines = self._index.lines.T
        if not len(lines):
            raise MeterError(
                f"the .gcno files under {build.folder} name no source under {build.root}. "
                f"Point {build.tree.root_key} at the tree that was compiled, at the path it had "
                "then."
            )
        with_code = np.unique(files)
        chosen = with_code[sources.choose([self._files[file] for file in with_code])]
        marked = [
            (file, line)
            for file in chosen
            for line in find_excluded_lines(build.root / self._files[file])
        ]
        excluded = line_keys(*np.array(marked, dtype=np.int64).reshape(-1, 2).T)
        self._counted = np.isin(files, chosen) & ~np.isin(line_keys(files, lines), excluded)
        self._objects: dict[tuple[bytes, int], np.ndarray] = {}
        self.tally = Tally(self._files, files[self._counted])

    def read(self, path: Path) -> np.ndarray:
        """The units covered by a file that `write_counters` in counters.c wrote."""
        data = path.read_bytes() if path.exists() else b""
        covered = np.zeros(len(self._counted), dtype=bool)
        position = 0
        while position + _PAIR.size <= len(data):
            stamp, length = _PAIR.unpack_from(data, position)
            if not length:
                return np.flatnonzero(covered[self._counted])
            start = position + _PAIR.size
            position = start + length + -length % 8
            if position > len(data):
                break
            entries = self._find_entries(data[start : start + length], stamp)
            index = self._index
            position = mark_lines(data, position, entries, index.edges, index.rules, covered)
            if not position:
                break
        raise damaged(path)

    def lines(self) -> dict[tuple[str, int], bool]:
        """Whether each counted line is covered."""
        rows = zip(self._index.lines[self._counted].tolist(), self.tally.covered, strict=True)
        return {(self._files[file], line): bool(covered) for (file, line), covered in rows}

    def _find_entries(self, name: bytes, stamp: int) -> np.ndarray:
        if (name, stamp) not in self._objects:
            number = self._build.find_object(Path(os.fsdecode(name)), stamp)
            first, last = self._index.first_entries[number : number + 2]
            self._objects[name, stamp] = self._index.entries[first:last]
        return self._objects[name, stamp]
