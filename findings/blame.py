"""Finds the pass without which a failure goes away."""

import time
from collections.abc import Sequence
from dataclasses import replace

from ..compilers.blame import Blame, Trial, last_needed
from ..frontends.writing.script import Script
from ..frontends.writing.source import UnsupportedError
from ..graph.errors import InvalidGraphError
from ..graph.model import Case
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .signature import symptom_of

__all__ = []  # internal

NOT_RUN = Trial(verdict="", stage="", pipeline="", compiler_pass="")


def blame(runner: Runner, case: Case, outcome: Outcome, seconds: float) -> Blame | None:
    """`None` if no pass is proved to be at fault within so many `seconds`."""
    # Each trial of a timeout would take the whole limit, and trials are not checked for leaks.
    if outcome.verdict not in ("error", "mismatch", "crash", "oom"):
        return None
    return runner.compiler_for(case).blame(Reruns(runner, case, outcome, seconds))


def find_culprit_pass(runner: Runner, case: Case, pipeline: str) -> str:
    """Among the compiler's `removable_passes` only. Empty if no single one is needed."""

    def cures(names: Sequence[str]) -> bool:
        return runner.without_passes(names).run(case, pipeline=pipeline).verdict == "ok"

    return last_needed(runner.compiler.removable_passes(), cures) or ""


class Reruns:
    """The `Inquiry` that a compiler gets. No trial runs twice, and none outlasts the time left."""

    def __init__(self, runner: Runner, case: Case, outcome: Outcome, seconds: float) -> None:
        self._runner, self._symptom = runner, symptom_of(outcome)
        self._deadline = time.monotonic() + seconds
        self._scripts: dict[tuple[tuple[str, ...], ...], Script] = {}
        self._trials: dict[Script, Trial] = {}
        self.case, self.failure = case, self._trial_of(outcome)

    def run(
        self,
        appendix: str = "",
        *,
        passes: Sequence[str] | None = None,
        without: Sequence[str] = (),
    ) -> Trial:
        key = tuple(self.case.passes if passes is None else passes), tuple(without)
        if key not in self._scripts:
            if self._seconds_left <= 0:
                return NOT_RUN
            runner = self._runner.without_passes(without) if without else self._runner
            case = replace(self.case, passes=key[0])
            try:
                self._scripts[key] = runner.write(case, pipeline=self.failure.pipeline)
            except (InvalidGraphError, UnsupportedError):
                return NOT_RUN
        script = replace(self._scripts[key], body=f"{self._scripts[key].body}\n\n{appendix}")
        if script not in self._trials and (left := self._seconds_left) > 0:
            outcome = self._runner.pool.run_script(script, check_leaks=False, seconds=left)
            self._trials[script] = self._trial_of(outcome)
        return self._trials.get(script, NOT_RUN)

    @property
    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _trial_of(self, outcome: Outcome) -> Trial:
        # The results are right too if a pass has found nothing to work on.
        is_idle = outcome.verdict == "unsupported" and bool(outcome.not_applied)
        return Trial(
            verdict=outcome.verdict,
            stage=outcome.stage,
            pipeline=outcome.pipeline,
            compiler_pass=outcome.compiler_pass,
            is_cured=outcome.verdict == "ok" or is_idle,
            is_alike=symptom_of(outcome) == self._symptom,
            notes=outcome.notes,
        )
