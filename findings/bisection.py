"""Finds the releases at which a case's verdict changes, by trying few of them."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from packaging.version import Version

from ..compilers.errors import ErrorRules
from ..graph.errors import InputError
from ..graph.model import Case
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .across_releases import as_given, is_same_failure, shows_fix

__all__ = []  # internal

RUNS = 2  # on each release, so that chance does not pass for a change


@dataclass(frozen=True)
class Attempt:
    """If the runs differed, `outcome` is one that failed."""

    outcome: Outcome
    is_stable: bool = True


@dataclass(frozen=True, kw_only=True)
class History:
    """Of the one failure that is followed. What the releases do not show is `None`."""

    first_failing: Version | None = None
    last_failing: Version | None = None
    brought_by: Version | None = None  # the release before it was right
    fixed_in: Version | None = None


class Bisection:
    """`open_release` raises `InputError` for a release that cannot be installed or started.

    It follows the failure on `start`, or else on the first release that it sees fail.
    """

    def __init__(
        self,
        case: Case,
        releases: Sequence[Version],
        open_release: Callable[[Version], AbstractContextManager[Runner]],
        errors: ErrorRules,
        start: Version | None = None,
    ) -> None:
        self._case, self._open_release, self._errors = case, open_release, errors
        self._start, self.releases = start, sorted(releases)
        self.failure: Outcome | None = None
        self.attempts: dict[Version, Attempt] = {}
        self.unavailable: dict[Version, str] = {}

    def run(self, *, tries_all: bool = False) -> None:
        while release := self._next(tries_all):
            try:
                with self._open_release(release) as runner:
                    self._try(release, runner)
            except InputError as error:
                self.unavailable[release] = str(error)

    def _next(self, tries_all: bool) -> Version | None:
        usable = [each for each in self.releases if each not in self.unavailable]
        for each in (self._start, *usable[-1:], *usable[:1]):
            if each in usable and each not in self.attempts:
                return each
        tried = [place for place, each in enumerate(usable) if each in self.attempts]
        # Until one fails, the failure may lie in any gap.
        gaps = [
            (low, high)
            for low, high in itertools.pairwise(tried)
            if high - low > 1
            and (tries_all or not self.failure or self._differ(usable[low], usable[high]))
        ]
        return usable[sum(max(gaps, key=lambda gap: gap[1] - gap[0])) // 2] if gaps else None

    def _differ(self, one: Version, other: Version) -> bool:
        return self.state(one) != self.state(other)

    def _try(self, release: Version, runner: Runner) -> None:
        outcomes = [runner.run(self._case) for _ in range(RUNS)]
        outcome = next((each for each in outcomes if each.failed), outcomes[0])
        if outcome.failed and not self.failure:
            self.failure = outcome
            if (given := as_given(self._case, runner)) is not self._case:
                self._case, self.attempts = given, {}  # the others may have had another model
        is_stable = all(each.verdict == outcome.verdict for each in outcomes)
        self.attempts[release] = Attempt(outcome, is_stable)

    def state(self, release: Version) -> str:
        """`fails`, `fails differently`, `ok`, `unchecked`, `unsupported` or `invalid`."""
        outcome, failure = self.attempts[release].outcome, self.failure
        if failure and outcome.failed:
            is_same = is_same_failure(failure, outcome, self._errors)
            return "fails" if is_same else "fails differently"
        if failure and outcome.verdict == "ok" and not shows_fix(failure, outcome):
            return "unchecked"
        return outcome.verdict

    def history(self) -> History:
        states = {each: self.state(each) for each in sorted(self.attempts)}
        failing = [each for each, state in states.items() if state == "fails"]
        if not failing:
            return History()
        earlier = [state for each, state in states.items() if each < failing[0]]
        later = [each for each, state in states.items() if each > failing[-1] and state == "ok"]
        return History(
            first_failing=failing[0],
            last_failing=failing[-1],
            brought_by=failing[0] if earlier[-1:] == ["ok"] else None,
            fixed_in=later[0] if later else None,
        )
