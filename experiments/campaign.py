"""The campaign loop: cases are generated in order, run in parallel, and committed in order."""

import concurrent.futures
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..conf.schema import Config
from ..coverage.protocol import Meter, Snapshot
from ..findings.signature import symptom_of
from ..findings.triage import Triage
from ..generators.protocol import ExhaustedError
from ..graph.errors import InputError
from ..graph.model import Case
from ..runner.outcome import FAILURES, Outcome
from ..runner.runner import Runner
from .assembly import count_workers, operator_pool
from .attempts import Attempt, CaseSource
from .console import Progress
from .diversity import Diversity
from .interrupts import deferred_interrupts
from .journal import Entry, Journal
from .run_folder import RunFolder
from .stream import CaseStream
from .totals import Totals, next_snapshot

MINIMUM_LOOKAHEAD = 8
# A run stops when this many cases in a row, or this many time limits' worth, added no vertex.
MOST_BARREN_CASES, MOST_BARREN_TIME_LIMITS = 100, 5
EXHAUSTED = "the generator has no more cases"


@dataclass(frozen=True)
class Execution:
    """The parts that `protocol=none` does without."""

    runner: Runner
    meter: Meter
    triage: Triage
    focus: np.ndarray | None = None  # whether each unit lies within the run's focus


class Campaign:
    def __init__(
        self,
        config: Config,
        source: CaseSource,
        execution: Execution | None,
        folder: RunFolder,
        progress: Progress,
    ) -> None:
        self._config, self._execution = config, execution
        self._folder, self._progress, self._journal = folder, progress, Journal(folder.path)
        self._pool, workers = operator_pool(config), count_workers(config)
        self._totals = Totals(Diversity(self._pool))
        self._threads = ThreadPoolExecutor(workers)
        self._stream = CaseStream(source, max(MINIMUM_LOOKAHEAD, 2 * workers), folder.path)
        self._pending: deque[tuple[Attempt, Future[Outcome]]] = deque()
        self._barren: list[float] = []
        self._total_units = 0
        self._is_committing = False
        self._reason = ""
        self.state: dict[str, Any] = {}

    def begin(self) -> None:
        self._write_state("running")  # first, since it makes the folder one that can be resumed
        floor = self._execution.runner.pool.floor if self._execution else np.arange(0)
        self._journal.begin(floor)
        self._totals.units = len(floor)

    def restore(self, committed: int, recorded: Mapping[str, Any]) -> None:
        """Goes through the journal as if its cases ran now. `recorded` is the old run.json."""
        totals, triage = self._totals, self._execution and self._execution.triage
        self._stream.restore(committed)
        examined = triage.restore(committed) if triage else committed
        # gcovr cannot say what a single case covered, so its snapshots cannot be worked out again.
        snapshots = self._folder.recorded_coverage()
        point, unexamined = next(self._journal.points())[0], []
        totals.covered = point.covered or snapshots.get(0, 0)
        self._folder.add_row(totals, 0.0)
        for entry, point in self._journal.entries():
            due = next_snapshot(totals.vertices, self._config.step)
            self._count(entry)
            if entry.case and entry.verdict in FAILURES and entry.index >= examined:
                outcome = Outcome(verdict=entry.verdict, message=entry.message)
                unexamined.append((entry.index, entry.case, outcome))
            if totals.vertices >= due and (point.covered or totals.cases in snapshots):
                totals.covered = point.covered or snapshots[totals.cases]
                self._folder.add_row(totals, point.seconds)
        totals.resume_at(point, recorded["seconds"])
        if triage:
            triage.take_up(unexamined)

    def run(self) -> None:
        """However it ends, the run folder and `state` then hold all that was committed."""
        status, totals = "interrupted", self._totals
        try:
            # A restored run lacks a row only if it was killed while gcovr took that snapshot.
            last = self._folder.curve[-1][0] if self._folder.curve else -1
            self._snapshot(has_row=totals.vertices >= next_snapshot(last, self._config.step))
            self._loop()
            self._stop_cases()
            self._snapshot()
            self._checkpoint()
            self._stream.deliver(before=totals.cases)
            if self._execution:
                self._execution.triage.wait()
                self._execution.meter.finish(self._folder.path)
            status = "finished"
        except Exception as error:
            self._reason = str(error).partition("\n")[0]
            raise
        finally:
            with deferred_interrupts():
                self._stop_cases()
                if self._execution:
                    self._execution.triage.stop()
                if not self._is_committing:  # else the totals are ahead of the journal
                    try:
                        self._snapshot()
                    finally:
                        self._write_state(status)

    def _loop(self) -> None:
        config, totals, pending = self._config, self._totals, self._pending
        is_exhausted, triage = False, self._execution and self._execution.triage
        while True:
            remaining = config.minutes * 60 - totals.elapsed if config.minutes else None
            promised = totals.vertices + sum(self._weigh(each.case) for each, _ in pending)
            has_all = config.cases is not None and totals.cases + len(pending) >= config.cases
            wants_more = not (is_exhausted or has_all or promised >= config.limit)
            if not (pending or wants_more):
                return
            if pending and pending[0][1].done():
                self._commit()
            elif remaining is not None and remaining <= 0:
                self._reason = f"minutes={config.minutes:g} have passed"
                return
            elif not wants_more or len(pending) >= self._stream.lag:
                concurrent.futures.wait([pending[0][1]], timeout=remaining)
            elif triage and triage.is_behind:
                triage.wait_for_one(remaining)
            else:
                try:
                    attempt = self._stream.take(totals.cases + len(pending))
                    pending.append((attempt, self._threads.submit(self._execute, attempt)))
                except ExhaustedError:
                    is_exhausted, self._reason = True, EXHAUSTED

    def _weigh(self, case: Case | None) -> int:
        if case and self._pool and not self._execution:
            # The paper's diversity runs count only the operators that they measure.
            return sum(node.op in self._pool for node in case.graph.nodes)
        return case.vertices if case else 0

    def _execute(self, attempt: Attempt) -> Outcome:
        if attempt.case is None:
            return Outcome(verdict="invalid", message=attempt.reason)
        if self._execution is None:
            return Outcome(verdict="ok")
        check_leaks = attempt.index % self._config.leaks.every == 0
        return self._execution.runner.run(attempt.case, check_leaks=check_leaks)

    def _commit(self) -> None:
        totals, execution = self._totals, self._execution
        due = next_snapshot(totals.vertices, self._config.step)
        attempt, future = self._pending.popleft()
        outcome = future.result()
        with deferred_interrupts():
            self._is_committing = True
            entry = self._enter(attempt, outcome)
            self._count(entry)
            totals.cpu_seconds += attempt.cpu_seconds + outcome.cpu_seconds
            self._journal.add(entry, totals.point)
            self._is_committing = False
            if execution and entry.case and outcome.failed:
                execution.triage.submit(entry.index, entry.case, outcome)
        self._progress.show_case(entry)
        self._progress.update(totals, execution.triage.known.total() if execution else 0)
        if totals.vertices >= due:
            self._snapshot()
        if self._stream.is_checkpoint_due:
            self._checkpoint()
        self._barren = [] if entry.vertices else [*self._barren, sum(entry.stages.values())]
        self._stop_if_barren(outcome)

    def _enter(self, attempt: Attempt, outcome: Outcome) -> Entry:
        is_skipped = outcome.verdict == "timeout" and not self._config.count_timeouts
        units = np.arange(0)
        if self._execution and outcome.trace:
            units = self._execution.runner.pool.commit(outcome.trace)
        stages = {"generate": attempt.seconds, **outcome.seconds}
        return Entry(
            index=attempt.index,
            case=attempt.case,
            verdict=outcome.verdict,
            vertices=0 if is_skipped or outcome.verdict == "invalid" else self._weigh(attempt.case),
            units=units,
            stages={stage: round(seconds, 4) for stage, seconds in stages.items()},
            tvm_cpu_seconds=round(outcome.tvm_cpu_seconds, 4),
            message=outcome.headline,
            symptom="" if outcome.verdict == "ok" else str(symptom_of(outcome)),
        )

    def _count(self, entry: Entry) -> None:
        self._totals.add(entry)
        focus = self._execution.focus if self._execution else None
        self._stream.report(entry, None if focus is None else int(focus[entry.units].sum()))

    def _stop_if_barren(self, last: Outcome) -> None:
        source = self._stream.source
        too_long = sum(self._barren) > MOST_BARREN_TIME_LIMITS * source.time_limit
        is_finite = getattr(source.generator, "finite", False)
        if (len(self._barren) >= MOST_BARREN_CASES or too_long) and not is_finite:
            raise InputError(
                f"the generator's last {len(self._barren)} cases added no vertex; the latest was "
                f"{last.verdict}: {last.headline or 'it had no operator to count'}"
            )

    def _stop_cases(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._execution:
            self._execution.runner.pool.stop()
        self._threads.shutdown()

    def _checkpoint(self) -> None:
        self._journal.sync()
        self._stream.save()

    def _snapshot(self, *, has_row: bool | None = None) -> None:
        """By default it adds a row to the curve, and does nothing if that row is there."""
        totals, curve, started = self._totals, self._folder.curve, time.monotonic()
        if has_row is None and curve and curve[-1][1] == totals.cases:
            return
        snapshot = self._execution.meter.snapshot() if self._execution else Snapshot(0, 0, {})
        with deferred_interrupts():
            totals.covered, self._total_units = snapshot.covered, snapshot.total
            if has_row is not False:
                self._folder.add_row(totals, totals.elapsed if totals.cases else 0.0)
            self._folder.write_tables(snapshot)
            totals.spend({"snapshot": time.monotonic() - started})
            self._write_state("running")
        self._progress.show_snapshot()

    def _write_state(self, status: str) -> None:
        triage = self._execution and self._execution.triage
        fields = {
            "reason": self._reason,
            **self._totals.to_json({"findings": triage.seconds} if triage else {}),
            "total": self._total_units,
            "notes": getattr(self._stream.source.generator, "notes", dict)(),
            "findings": triage.summaries() if triage else [],
            "known": dict(triage.known) if triage else {},
        }
        self.state = self._folder.write_state(status, fields)
