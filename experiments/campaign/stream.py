"""Gives a generator its feedback at a fixed lag, and lets a resumed run pick up where it was."""

import json
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...generators.protocol import ExhaustedError, Feedback
from ...graph.case_json import case_from_json, case_to_json
from ...graph.contents import store
from ...graph.errors import InputError, InvalidGraphError
from ...graph.model import Case
from ...graph.text_files import write_text
from ..store.journal import Entry
from ..store.screened import Screened
from .attempts import Attempt, CaseSource

__all__ = []  # internal

CHECKPOINT = "checkpoint.json"
# Checkpoints are this far apart, and further if they would take more than this share of the time.
CHECKPOINT_SECONDS, CHECKPOINT_SHARE = 5.0, 0.002

Heard = tuple[Feedback | None, list[Feedback]]  # of a case, and of the programs that went with it


class CaseStream:
    """A generator hears of a case exactly `lag` cases later, whichever worker finishes first.

    The checkpoint only saves time. A resumed run lets the generator make, and hear of, every
    committed case that the checkpoint lacks.
    """

    def __init__(self, source: CaseSource, lag: int, folder: Path) -> None:
        self.source, self.lag, self._checkpoint = source, lag, folder / CHECKPOINT
        self._delivered = 0
        self._awaiting_feedback: dict[int, Attempt] = {}
        self._feedback: deque[Heard] = deque()  # of the cases from `_delivered` on
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def take(self, index: int) -> Attempt:
        if index not in self._awaiting_feedback:
            self.deliver(before=index - self.lag + 1)
            self._awaiting_feedback[index] = self.source.attempt(index)
        return self._awaiting_feedback[index]

    def report(
        self, entry: Entry, new_in_focus: int | None, screened_in_focus: Sequence[int | None] = ()
    ) -> None:
        """Takes the committed cases in order."""
        if entry.index < self._delivered:
            return
        try:
            attempt = self.take(entry.index)
        except ExhaustedError:
            raise InputError(
                f"the generator no longer has case {entry.index}; put its files back"
            ) from None
        # With another lag, or a solver's time limit, a generator may not repeat itself.
        is_same = attempt.case is entry.case or _json(attempt.case) == _json(entry.case)
        case = attempt.original if is_same else entry.case
        own = case and _feedback(case, entry, new_in_focus)
        rows = zip(attempt.programs, entry.screened, screened_in_focus, strict=False)
        screened = [_feedback(*row) for row in rows if row[0].seed == row[1].seed]
        self._feedback.append((own, screened))

    def deliver(self, *, before: int) -> None:
        hooks = self.source.hooks
        while self._feedback and self._delivered < before:
            feedback, screened = self._feedback.popleft()
            for each in screened:
                hooks.observe_screened(each)
            if feedback:
                hooks.observe(feedback)
            del self._awaiting_feedback[self._delivered]
            self._delivered += 1

    @property
    def is_checkpoint_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self) -> None:
        """Never after an interrupt, which may have left the generator in the middle of a case."""
        started = time.monotonic()
        if (saved := self.source.hooks.save_state()) is not None:
            for each in self._awaiting_feedback.values():
                for case in filter(None, (each.case, *each.programs)):
                    store(case.contents, self._checkpoint.parent)
            awaiting = [
                vars(each)
                | {"case": _json(each.case), "original": _json(each.original)}
                | {"programs": list(map(case_to_json, each.programs))}
                for each in self._awaiting_feedback.values()
            ]
            state = {"heard": self._delivered, "unheard": awaiting, "generator": saved}
            try:
                write_text(self._checkpoint, json.dumps(state), durable=True)
            except TypeError as error:
                raise InputError(f"the generator's save_state gave no JSON data: {error}") from None
        now = time.monotonic()
        self._due = now + max(CHECKPOINT_SECONDS, (now - started) / CHECKPOINT_SHARE)

    def restore(self, committed: int) -> None:
        try:
            state = json.loads(self._checkpoint.read_bytes())
            delivered, saved = state["heard"], state["generator"]
            awaiting = {
                each["index"]: _attempt(each, self._checkpoint.parent) for each in state["unheard"]
            }
        except (FileNotFoundError, ValueError, LookupError, TypeError, InvalidGraphError):
            return
        if delivered <= committed:
            self.source.hooks.restore_state(saved)
            self._delivered, self._awaiting_feedback = delivered, awaiting


def _feedback(case: Case, result: Entry | Screened, new_in_focus: int | None) -> Feedback:
    return Feedback(
        case,
        result.verdict,
        len(result.units),
        result.seconds,
        result.symptom,
        new_in_focus,
        new_python_lines=len(result.python_lines),
        new_units=result.units.tolist(),
        new_lines=result.python_lines.tolist(),
        not_applied=tuple(result.not_applied),
        changes=result.changes,
        is_lowered=isinstance(result, Screened) and result.is_lowered,
    )


def _json(case: Case | None) -> Any:
    return case and json.loads(json.dumps(case_to_json(case)))


def _attempt(data: dict[str, Any], folder: Path) -> Attempt:
    read = partial(case_from_json, recorded=True, folder=folder)
    cases = {key: data[key] and read(data[key]) for key in ("case", "original")}
    return replace(Attempt(**data), **cases, programs=tuple(map(read, data.get("programs", ()))))
