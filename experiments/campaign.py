"""The campaign loop: cases are generated in order, run in parallel, and committed in order."""

import concurrent.futures
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..conf.schema import Config
from ..coverage.protocol import Meter, Snapshot
from ..findings.signature import symptom_of
from ..findings.triage import Triage
from ..generators.protocol import ExhaustedError, Feedback
from ..graph.errors import InputError
from ..graph.model import Case
from ..runner.outcome import Outcome
from ..runner.runner import Runner
from .assembly import count_workers, operator_pool
from .attempts import Attempt, CaseSource
from .console import Progress
from .diversity import Diversity
from .interrupts import deferred_interrupts
from .run_folder import RunFolder
from .totals import Totals, next_snapshot

# A generator hears of a case exactly this many cases later, so timing cannot change what it makes.
MINIMUM_LOOKAHEAD = 8
# A run stops when this many cases in a row, or this many time limits' worth, added no vertex.
MOST_BARREN_CASES, MOST_BARREN_TIME_LIMITS = 100, 5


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
        self._config, self._source, self._execution = config, source, execution
        self._folder, self._progress = folder, progress
        self._pool = operator_pool(config)
        self._totals = Totals(Diversity(self._pool))
        self._threads = ThreadPoolExecutor(count_workers(config))
        self._lookahead = max(MINIMUM_LOOKAHEAD, 2 * count_workers(config))
        self._pending: deque[tuple[Attempt, Future[Outcome]]] = deque()
        self._feedback: deque[tuple[int, Feedback]] = deque()
        self._barren: list[float] = []
        self._total_units = self._leak_checks = 0
        self._reason = ""
        self.state: dict[str, Any] = {}

    def run(self) -> None:
        """However it ends, the run folder and `state` then hold all that was committed."""
        status = "interrupted"
        try:
            self._snapshot()
            self._loop()
            self._stop_cases()
            self._snapshot()
            self._deliver_feedback(before=self._totals.cases)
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
                try:
                    self._snapshot()
                finally:
                    self._write_state(status)

    def _loop(self) -> None:
        config, totals, pending = self._config, self._totals, self._pending
        is_exhausted = False
        while pending or (not is_exhausted and totals.vertices < config.limit):
            remaining = config.minutes * 60 - totals.elapsed if config.minutes else None
            promised = totals.vertices + sum(self._weigh(each.case) for each, _ in pending)
            if pending and pending[0][1].done():
                self._commit()
            elif remaining is not None and remaining <= 0:
                self._reason = f"minutes={config.minutes:g} have passed"
                return
            elif not is_exhausted and promised < config.limit and len(pending) < self._lookahead:
                try:
                    self._launch(totals.cases + len(pending))
                except ExhaustedError:
                    is_exhausted, self._reason = True, "the generator has no more cases"
            else:
                concurrent.futures.wait([pending[0][1]], timeout=remaining)

    def _weigh(self, case: Case | None) -> int:
        if case and self._pool and not self._execution:
            # The paper's diversity runs count only the operators that they measure.
            return sum(node.op in self._pool for node in case.graph.nodes)
        return case.vertices if case else 0

    def _launch(self, index: int) -> None:
        self._deliver_feedback(before=index - self._lookahead + 1)
        attempt = self._source.attempt(index)
        self._pending.append((attempt, self._threads.submit(self._execute, attempt)))

    def _execute(self, attempt: Attempt) -> Outcome:
        if attempt.case is None:
            return Outcome(verdict="invalid", message=attempt.reason)
        if self._execution is None:
            return Outcome(verdict="ok")
        check_leaks = attempt.index % self._config.leaks.every == 0
        return self._execution.runner.run(attempt.case, check_leaks=check_leaks)

    def _deliver_feedback(self, *, before: int) -> None:
        observe = getattr(self._source.generator, "observe", lambda _: None)
        while self._feedback and self._feedback[0][0] < before:
            observe(self._feedback.popleft()[1])

    def _commit(self) -> None:
        totals, execution = self._totals, self._execution
        due = next_snapshot(totals.vertices, self._config.step)
        with deferred_interrupts():
            attempt, future = self._pending.popleft()
            index, case, outcome = attempt.index, attempt.case, future.result()
            skipped = outcome.verdict == "timeout" and not self._config.count_timeouts
            vertices = 0 if skipped or outcome.verdict == "invalid" else self._weigh(case)
            units = np.arange(0)
            if execution and outcome.trace:
                units = execution.runner.pool.commit(outcome.trace)
            new = len(units)
            self._folder.add_case(index, case, outcome, vertices=vertices, new_coverage=new)
            totals.spend({"generate": attempt.seconds})
            totals.add(index, case, outcome, vertices)
            totals.covered += new
            self._leak_checks += "leaks" in outcome.seconds
            if execution and case and outcome.failed:
                execution.triage.submit(index, case, outcome)
        seconds = sum(outcome.seconds.values())
        if attempt.original:
            symptom = "" if outcome.verdict == "ok" else str(symptom_of(outcome))
            focus = execution.focus if execution else None
            focused = None if focus is None else int(focus[units].sum())
            feedback = Feedback(attempt.original, outcome.verdict, new, seconds, symptom, focused)
            self._feedback.append((index, feedback))
        self._progress.show_case(index, outcome, vertices=vertices, new_coverage=new)
        self._progress.update(totals, execution.triage.known.total() if execution else 0)
        if totals.vertices >= due:
            self._snapshot()
        self._barren = [] if vertices else [*self._barren, attempt.seconds + seconds]
        self._stop_if_barren(outcome)

    def _stop_if_barren(self, last: Outcome) -> None:
        too_long = sum(self._barren) > MOST_BARREN_TIME_LIMITS * self._source.time_limit
        is_finite = getattr(self._source.generator, "finite", False)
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

    def _snapshot(self) -> None:
        totals, curve, started = self._totals, self._folder.curve, time.monotonic()
        if curve and curve[-1][1] == totals.cases:
            return
        snapshot = self._execution.meter.snapshot() if self._execution else Snapshot(0, 0, {})
        with deferred_interrupts():
            totals.covered, self._total_units = snapshot.covered, snapshot.total
            self._folder.add_snapshot(totals, snapshot)
            totals.spend({"snapshot": time.monotonic() - started})
            self._write_state("running")
        self._progress.show_snapshot()

    def _write_state(self, status: str) -> None:
        totals, triage = self._totals, self._execution and self._execution.triage
        fields = {
            "reason": self._reason,
            **totals.to_json(),
            "total": self._total_units,
            "notes": getattr(self._source.generator, "notes", dict)(),
            "findings": triage.summaries() if triage else [],
            "known": dict(triage.known) if triage else {},
        }
        if triage:
            fields["seconds"]["findings"] = round(triage.seconds, 3)
        if self._leak_checks:
            stages = ("load", "build", "compile", "run", "check", "leaks")
            share = totals.seconds["leaks"] / sum(totals.seconds[stage] for stage in stages)
            fields["leaks"] = {
                "checks": self._leak_checks,
                "seconds": totals.seconds["leaks"],
                "share": share,
            }
        self.state = self._folder.write_state(status, fields)
