"""The campaign loop: cases are generated in order, run in parallel, and committed in order."""

import concurrent.futures
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from ...conf.schema import Config
from ...findings.signature import symptom_of
from ...generators.protocol import ExhaustedError
from ...graph.case_file import RUN_CORPUS, write_cases
from ...graph.model import Case
from ...graph.passes import name_of
from ...runner.outcome import FAILURES, Outcome
from ..configuration.assembly import count_workers, operator_pool
from ..store.journal import Entry
from ..store.run_folder import RunFolder
from ..store.screened import Screened
from .attempts import Attempt, CaseSource
from .console import Progress
from .execution import Execution
from .interrupts import deferred_interrupts
from .ledger import Ledger
from .stall import StallGuard
from .stream import CaseStream

__all__ = []  # internal

MINIMUM_LOOKAHEAD = 8
EXHAUSTED = "the generator has no more cases"

Outcomes = tuple[Outcome, list[Outcome]]  # of a case, and of the programs that go with it


class Campaign:
    def __init__(
        self,
        config: Config,
        source: CaseSource,
        execution: Execution | None,
        folder: RunFolder,
        progress: Progress,
    ) -> None:
        self._config, self._path, self._progress = config, folder.path, progress
        self._execution, self._triage = execution, execution and execution.triage
        self._pool, workers = operator_pool(config), count_workers(config)
        self._ledger = Ledger(config, folder, execution, source.hooks.notes)
        self._totals, self._stall = self._ledger.totals, StallGuard(source)
        self._threads = ThreadPoolExecutor(workers)
        # With its batches, one attempt is work for several workers, and teaches much more.
        lag = workers + 2 if source.screens else max(MINIMUM_LOOKAHEAD, 2 * workers)
        self._stream = CaseStream(source, lag, folder.path)
        self._pending: deque[tuple[Attempt, Future[Outcomes]]] = deque()
        self._is_committing = False

    @property
    def state(self) -> dict[str, Any]:
        return self._ledger.state

    def begin(self) -> None:
        self._ledger.begin()

    def restore(self, committed: int, recorded: Mapping[str, Any]) -> None:
        """Goes through the journal as if its cases ran now. `recorded` is the old run.json."""
        self._stream.restore(committed)
        examined = self._triage.restore(committed) if self._triage else committed
        unexamined = []
        for entry in self._ledger.restore(recorded):
            self._report(entry)
            if entry.case and entry.verdict in FAILURES and entry.index >= examined:
                outcome = Outcome(verdict=entry.verdict, message=entry.message)
                unexamined.append((entry.index, entry.case, outcome))
        if self._triage:
            self._triage.take_up(unexamined)

    def run(self) -> None:
        """However it ends, the run folder and `state` then hold all that was committed."""
        status = "interrupted"
        try:
            # A restored run lacks a row only if it was killed while gcovr took that snapshot.
            self._snapshot(has_row=self._ledger.is_snapshot_due)
            self._ledger.reason = self._loop()
            self._stop_cases()
            self._snapshot()
            self._ledger.sync()
            self._stream.save()
            self._stream.deliver(before=self._totals.cases)
            if self._execution:
                self._execution.finish(self._path)
            status = "finished"
        except Exception as error:
            self._ledger.reason = str(error).partition("\n")[0]
            raise
        finally:
            with deferred_interrupts():
                self._stop_cases()
                if self._triage:
                    self._triage.stop()
                if not self._is_committing:  # else the totals are ahead of the journal
                    try:
                        self._snapshot()
                        self._save_corpus()
                    finally:
                        self._ledger.write_state(status)

    def _loop(self) -> str:
        """Returns why it ended, if that was before the limit."""
        config, totals, pending, reason = self._config, self._totals, self._pending, ""
        while True:
            remaining = config.minutes * 60 - totals.elapsed if config.minutes else None
            promised = totals.vertices + sum(self._weigh(each.case) for each, _ in pending)
            has_all = config.cases is not None and totals.cases + len(pending) >= config.cases
            wants_more = not (reason or has_all or promised >= config.limit)
            if not (pending or wants_more):
                return reason
            if pending and pending[0][1].done():
                self._commit()
            elif remaining is not None and remaining <= 0:
                return f"minutes={config.minutes:g} have passed"
            elif not wants_more or len(pending) >= self._stream.lag:
                concurrent.futures.wait([pending[0][1]], timeout=remaining)
            elif self._triage and self._triage.is_behind:
                self._triage.wait_for_one(remaining)
            else:
                try:
                    attempt = self._stream.take(totals.cases + len(pending))
                    pending.append((attempt, self._threads.submit(self._execute, attempt)))
                except ExhaustedError:
                    reason = EXHAUSTED

    def _weigh(self, case: Case | None) -> int:
        if case and self._pool and not self._execution:
            # The paper's diversity runs count only the operators that they measure.
            return sum(op in self._pool for op in case.operators)
        return case.vertices if case else 0

    def _execute(self, attempt: Attempt) -> Outcomes:
        outcome, runner = self._run(attempt), self._execution and self._execution.runner
        return outcome, runner.screen(attempt.programs, lowered=attempt.lowered) if runner else []

    def _run(self, attempt: Attempt) -> Outcome:
        if attempt.case is None:
            return Outcome(verdict="invalid", message=attempt.reason)
        if self._execution is None:
            return Outcome(verdict="ok")
        check_leaks = attempt.index % self._config.leaks.every == 0
        return self._execution.run(attempt.case, check_leaks=check_leaks)

    def _commit(self) -> None:
        attempt, future = self._pending.popleft()
        outcome, screened = future.result()
        with deferred_interrupts():
            self._is_committing = True
            entry = self._with_screened(self._enter(attempt, outcome), attempt, screened)
            self._report(entry)
            own_seconds = attempt.cpu_seconds + outcome.cpu_seconds
            self._ledger.add(entry, own_seconds + sum(each.seconds for each in entry.screened))
            self._is_committing = False
            if self._triage and entry.case and outcome.failed:
                self._triage.submit(entry.index, entry.case, outcome)
        self._progress.show_case(entry)
        self._progress.update(self._totals, self._triage.known.total() if self._triage else 0)
        if self._ledger.is_snapshot_due:
            self._snapshot()
        if self._stream.is_checkpoint_due:
            self._checkpoint()
        self._stall.check(entry)

    def _enter(self, attempt: Attempt, outcome: Outcome) -> Entry:
        is_skipped = outcome.verdict == "timeout" and not self._config.count_timeouts
        stages = {"generate": attempt.seconds, **outcome.seconds}
        units, lines = self._execution.commit(outcome) if self._execution else [np.arange(0)] * 2
        return Entry(
            index=attempt.index,
            case=attempt.case,
            verdict=outcome.verdict,
            vertices=0 if is_skipped or outcome.verdict == "invalid" else self._weigh(attempt.case),
            units=units,
            python_lines=lines,
            stages={stage: round(seconds, 4) for stage, seconds in stages.items()},
            tvm_cpu_seconds=round(outcome.tvm_cpu_seconds, 4),
            message=outcome.headline,
            not_applied=outcome.not_applied,
            checked=round(outcome.checked, 4),
            symptom=_symptom(outcome),
            changes=outcome.changes,
        )

    def _with_screened(self, entry: Entry, attempt: Attempt, outcomes: list[Outcome]) -> Entry:
        if not (outcomes and self._execution):
            return entry
        screened, plain = [], len(outcomes) - attempt.lowered
        for position, (program, outcome) in enumerate(zip(attempt.programs, outcomes, strict=True)):
            units, lines = self._execution.commit(outcome)
            is_made_now = position < plain or not plain
            making = attempt.screening_seconds / (plain or len(outcomes)) * is_made_now
            screened.append(
                Screened(
                    seed=program.seed,
                    is_lowered=position >= plain,
                    verdict=outcome.verdict,
                    symptom=_symptom(outcome),
                    seconds=round(outcome.cpu_seconds + making, 4),
                    passes=list(map(name_of, program.passes)),
                    not_applied=outcome.not_applied,
                    changes=outcome.changes,
                    units=units,
                    python_lines=lines,
                )
            )
        seconds = attempt.screening_seconds + sum(sum(each.seconds.values()) for each in outcomes)
        stages = {**entry.stages, "screen": round(seconds, 4)}
        return replace(entry, screened=screened, stages=stages)

    def _report(self, entry: Entry) -> None:
        execution = self._execution
        own, *others = (
            execution and execution.count_in_focus(x.units) for x in (entry, *entry.screened)
        )
        self._stream.report(entry, own, others)

    def _stop_cases(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._execution:
            self._execution.stop_cases()
        self._threads.shutdown()

    def _checkpoint(self) -> None:
        self._ledger.sync()
        self._stream.save()
        self._save_corpus()

    def _save_corpus(self) -> None:
        if cases := self._stream.source.hooks.cases_to_keep():
            write_cases(cases, self._path / RUN_CORPUS)

    def _snapshot(self, *, has_row: bool | None = None) -> None:
        if self._ledger.snapshot(has_row=has_row):
            self._progress.show_snapshot()


def _symptom(outcome: Outcome) -> str:
    return "" if outcome.verdict == "ok" else str(symptom_of(outcome))
