"""Confirms a finding as a bug by a later release, in which its maintainers have fixed it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from ..graph.model import Case
from ..graph.passes import name_of
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .across_releases import as_given, is_same_failure, shows_fix
from .signature import needs_culprit

__all__ = []  # internal

FIXED = "fixed"  # the only one of these that counts as a bug
FATES = (FIXED, "open", "changed", "unsupported", "unchecked", "flaky")
RUNS = 3  # on each release, before a fix is believed
# A hang is fixed only if the later release needs less than this share of the time limit.
QUICK = 0.1


@dataclass(frozen=True, kw_only=True)
class Confirmation:
    """`parts` are the case's operators and passes, and `later` is the later release's verdict."""

    fate: str
    later: str
    message: str = ""
    parts: tuple[str, ...] = ()
    is_silent: bool = False  # whether only its parts tell it from other failures
    place: str = ""  # the line of the old release that raised it

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Raises `ValueError`, `LookupError` or `TypeError` if the data are damaged."""
        texts, parts = [data["later"], data["message"], data["place"]], data["parts"]
        is_text = isinstance(parts, list) and all(isinstance(x, str) for x in (*texts, *parts))
        if data["fate"] not in FATES or not is_text or not isinstance(data["is_silent"], bool):
            raise ValueError("a finding has a field of the wrong kind")
        fields = {name: data[name] for name in ("fate", "later", "message", "is_silent", "place")}
        return cls(**fields, parts=tuple(parts))


def confirm(case: Case, verdict: str, old: Runner, new: Runner) -> Confirmation:
    """`verdict` is the one with which the case was found on `old`."""
    case = as_given(case, old)
    before, after = old.run(case), new.run(case)
    fate = _fate(before, after, new) if before.verdict == verdict else "flaky"
    repeats = (old.run(case).failed and new.run(case).verdict == "ok" for _ in range(RUNS - 1))
    if fate == FIXED and not all(repeats):
        fate = "flaky"
    return Confirmation(
        fate=fate,
        later=after.verdict,
        message=after.headline,
        parts=tuple(sorted({*case.operators, *map(name_of, case.passes)})),
        is_silent=needs_culprit(before) or verdict in ("timeout", "oom"),
        place=before.location,
    )


def _fate(before: Outcome, after: Outcome, new: Runner) -> str:
    if after.failed:
        return "open" if is_same_failure(before, after, new.compiler.errors) else "changed"
    if after.verdict != "ok":
        return "unsupported"
    if before.verdict == "timeout" and after.cpu_seconds > QUICK * new.sandbox.timeout:
        return "changed"  # it was slow, and still is
    return FIXED if shows_fix(before, after) else "unchecked"
