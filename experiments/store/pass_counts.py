"""How often each optional pass ran, and how often it changed the IR."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...graph.changes import Change, names_of
from ...graph.passes import name_of
from .journal import Entry

__all__ = []  # internal

COLUMNS = ("cases", "changed", "screened", "screened_changed")


@dataclass
class PassCounts:
    counts: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, entry: Entry) -> None:
        if entry.case and entry.verdict != "invalid":
            self._count(COLUMNS[:2], entry.case.passes, entry.changes)
        for program in (each for each in entry.screened if not each.is_lowered):
            self._count(COLUMNS[2:], program.passes, program.changes)

    def _count(
        self, columns: tuple[str, ...], passes: Iterable[str], changes: Iterable[Change]
    ) -> None:
        for column, names in zip(columns, (map(name_of, passes), names_of(changes)), strict=True):
            for name in set(names):
                self.counts[name][column] += 1

    def of(self, name: str) -> dict[str, int]:
        return {column: self.counts.get(name, Counter())[column] for column in COLUMNS}

    def to_json(self) -> dict[str, dict[str, int]]:
        return {name: self.of(name) for name in sorted(self.counts)}
