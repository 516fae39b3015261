"""Groups a run's `unsupported` cases, so that a wrong refusal cannot hide among them."""

from typing import Any

from .journal import Entry

__all__ = []  # internal


class Refusals:
    def __init__(self) -> None:
        self._by_symptom: dict[str, dict[str, Any]] = {}

    def add(self, entry: Entry) -> None:
        if entry.verdict == "unsupported":
            first = {"symptom": entry.symptom, "message": entry.message, "first": entry.index}
            self._by_symptom.setdefault(entry.symptom, {**first, "count": 0})["count"] += 1

    def to_json(self) -> list[dict[str, Any]]:
        """The commonest first."""
        return sorted(self._by_symptom.values(), key=lambda group: -group["count"])
