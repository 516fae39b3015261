"""Stops a run that has ceased to make progress."""

from ...graph.errors import InputError
from ..store.journal import Entry
from .attempts import CaseSource

__all__ = []  # internal

# A run stops when this many cases in a row, or this many time limits' worth, added no vertex.
MOST_EMPTY_CASES, MOST_EMPTY_TIME_LIMITS = 100, 5


class StallGuard:
    def __init__(self, source: CaseSource) -> None:
        self._source = source
        self._cases, self._seconds = 0, 0.0

    def check(self, entry: Entry) -> None:
        """Takes the committed cases in order."""
        if entry.vertices:
            self._cases, self._seconds = 0, 0.0
            return
        self._cases += 1
        self._seconds += sum(entry.stages.values())
        is_long = self._seconds > MOST_EMPTY_TIME_LIMITS * self._source.time_limit
        if (self._cases >= MOST_EMPTY_CASES or is_long) and not self._source.hooks.finite:
            raise InputError(
                f"the generator's last {self._cases} cases added no vertex; the latest was "
                f"{entry.verdict}: {entry.message or 'it had no operator to count'}"
            )
