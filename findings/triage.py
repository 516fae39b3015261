"""Turns a campaign's failures into findings, in order, beside the running campaign."""

import concurrent.futures
import contextlib
import math
import shutil
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..graph.case_file import read_case
from ..graph.model import Case
from ..runner.cases import Runner
from ..runner.outcome import FAILURES, Outcome
from ..runner.servers import PoolClosedError
from ..runner.verdicts import with_gist
from .finding import SUMMARY, Finding
from .known import KnownIssue, find_known
from .reduction import reducer_for
from .search import Search
from .signature import Signature, symptom_of

# A busy machine can cause these, so they count only if they happen again.
NEEDS_CONFIRMATION = ("timeout", "oom")
# With more failures than this waiting for each worker, the campaign should wait too.
BACKLOG = 16


class Triage:
    """New findings go to `findings/` in the run folder, and matches of known issues to `known/`.

    Failures are examined in parallel but recorded in order, so the findings on disk tell a
    resumed run how far triage had come. While triage has taken more than `pace` CPU seconds for
    each second of the run, it puts off the reduction of new findings.
    """

    def __init__(
        self,
        runner: Runner,
        run_folder: Path,
        issues: Sequence[KnownIssue] = (),
        reduce_seconds: float = 30,
        *,
        workers: int = 1,
        backlog: int = BACKLOG,
        pace: float = math.inf,
    ) -> None:
        self._runner, self._run_folder = runner, run_folder
        self._issues, self._reduce_seconds = issues, reduce_seconds
        self._threads, self._backlog = ThreadPoolExecutor(workers), backlog * workers
        self._waiting: deque[Future[None]] = deque()
        self._pace, self._started, self._put_off = pace, time.monotonic(), deque[Finding]()
        self._last_turn, self._is_stopped = threading.Event(), False
        self._last_turn.set()
        self.findings: dict[Signature, Finding] = {}
        self.seconds = self._own_cpu_seconds = 0.0

    @property
    def cpu_seconds(self) -> float:
        return self._own_cpu_seconds + self._runner.pool.cpu_seconds

    @property
    def known(self) -> Counter[str]:
        """How many failures matched each known issue."""
        counts: Counter[str] = Counter()
        for finding in list(self.findings.values()):
            if finding.known:
                counts[finding.known.label] += len(finding.indices)
        return counts

    def summaries(self) -> list[dict[str, Any]]:
        put_off = {finding.signature for finding in list(self._put_off)}
        return [
            {
                "id": finding.folder.name,
                "title": finding.facts["title"],
                "count": max(len(finding.indices), 1),
                **({"put_off": True} if finding.signature in put_off else {}),
            }
            for finding in list(self.findings.values())
            if not finding.known
        ]

    def submit(self, index: int, case: Case, outcome: Outcome, *, is_partial: bool = False) -> None:
        """A partial outcome stands only if the case does not fail again."""
        previous, turn = self._last_turn, threading.Event()
        self._last_turn = turn
        self._start(self._examine, index, case, outcome, is_partial, previous, turn)
        self._waiting[-1].add_done_callback(lambda _: turn.set())  # also if it is cancelled

    @property
    def is_behind(self) -> bool:
        while self._waiting and self._waiting[0].done():
            self._waiting.popleft().result()
        return len(self._waiting) > self._backlog

    def wait_for_one(self, timeout: float | None) -> None:
        concurrent.futures.wait([self._waiting[0]], timeout)

    def wait(self) -> None:
        while self._waiting:
            self._waiting.popleft().result()

    def stop(self) -> None:
        """Drops the failures that still wait. They remain in the run's cases."""
        self._is_stopped = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._runner.stop()
        self._threads.shutdown()

    def restore(self, cases: int) -> int:
        """Reads the findings of a run with so many cases. Returns how many of those it has seen."""
        found = []
        for folder in (*self._run_folder.glob("findings/*/"), *self._run_folder.glob("known/*/")):
            if (folder / SUMMARY).exists():
                found.append(Finding.read(folder))
            elif folder.name.partition("-")[0] in FAILURES:  # killed while it was being written
                shutil.rmtree(folder)
        for finding in sorted(found, key=lambda each: each.indices):
            finding.indices = [index for index in finding.indices if index < cases]
            self.findings[finding.signature] = finding
        return max((index + 1 for finding in found for index in finding.indices), default=0)

    def take_up(self, failures: Iterable[tuple[int, Case, Outcome]]) -> None:
        """After `restore`: goes on with the reductions that were cut short, then with these."""
        errors = self._runner.compiler.errors
        for finding in self.findings.values():
            if finding.awaits_reduction:
                self._start(self._reduce_further, finding)
        for index, case, outcome in failures:
            self.submit(index, case, with_gist(outcome, errors), is_partial=True)

    def _start(self, task: Callable[..., None], *arguments: Any) -> None:
        def timed() -> None:
            started, cpu_started = time.monotonic(), self._runner.thread_time()
            with contextlib.suppress(PoolClosedError):
                task(*arguments)
            self._own_cpu_seconds += self._runner.thread_time() - cpu_started
            self.seconds += time.monotonic() - started

        self._waiting.append(self._threads.submit(timed))

    def _examine(
        self,
        index: int,
        case: Case,
        outcome: Outcome,
        is_partial: bool,
        previous: threading.Event,
        turn: threading.Event,
    ) -> None:
        try:
            if is_partial:
                # An earlier version may have run a case that this one refuses.
                again = self._runner.run(case)
                outcome = again if again.failed or again.verdict == "invalid" else outcome
            symptoms = [replace(each, target="") for each in list(self.findings)]
            reducer = self._confirm(case, outcome, is_repeat=symptom_of(outcome) in symptoms)
            repeated = reducer and reducer.recognise(list(self.findings))
            signature = repeated or (reducer and reducer.identify())
            with reducer.paused() if reducer else contextlib.nullcontext():
                previous.wait()
            if not (reducer and signature) or self._is_stopped:
                return
            finding = self._record(index, case, signature, reducer, bool(repeated))
        except BaseException:
            self._is_stopped = True  # a later failure must not be recorded without this one
            raise
        finally:
            turn.set()
        has_time = self._has_time
        if finding and has_time:
            reduce_finding(finding, reducer, self._runner)
        elif finding and signature.verdict == "mismatch":
            self._put_off.appendleft(finding)  # a wrong result matters most
        elif finding:
            self._put_off.append(finding)
        elif has_time:
            self._reduce_one_put_off()

    @property
    def _has_time(self) -> bool:
        return self.cpu_seconds <= self._pace * (time.monotonic() - self._started)

    def _reduce_one_put_off(self) -> None:
        try:
            finding = self._put_off.popleft()
        except IndexError:
            return
        self._reduce_further(finding)

    def _confirm(self, case: Case, outcome: Outcome, *, is_repeat: bool = False) -> Search | None:
        is_doubtful = outcome.verdict in NEEDS_CONFIRMATION and not is_repeat
        if not outcome.failed or (
            is_doubtful and self._runner.run(case).verdict != outcome.verdict
        ):
            return None
        return reducer_for(self._runner, case, outcome, self._reduce_seconds)

    def _record(
        self, index: int, case: Case, signature: Signature, reducer: Search, is_repeat: bool
    ) -> Finding | None:
        """Returns the finding if it is new, and so worth reducing."""
        signature = signature if is_repeat else self._with_target(signature, reducer)
        if earlier := self.findings.get(signature):
            earlier.count(index, case)
            earlier.write_summary()
            return None
        known = find_known(self._issues, signature, reducer.outcome)
        folder = self._run_folder / ("known" if known else "findings") / signature.identifier
        finding = Finding(signature, folder, case, known, awaits_reduction=not known)
        finding.count(index, case)
        finding.write(reducer, self._runner, reducer.outcome)
        self.findings[signature] = finding
        return None if known else finding

    def _with_target(self, signature: Signature, reducer: Search) -> Signature:
        """One message from one place is one bug on any target. A wrong value need not be."""
        if not signature.culprit:
            for each in self.findings:
                if replace(each, target="") == signature:
                    return each
        return replace(signature, target=reducer.target_group(may_reduce=self._has_time))

    def _reduce_further(self, finding: Finding) -> None:
        case = read_case(finding.folder / "case.json")
        reducer = self._confirm(case, self._runner.run(case))
        if reducer and reducer.outcome.verdict == finding.signature.verdict:
            reduce_finding(finding, reducer, self._runner)


def reduce_finding(finding: Finding, reducer: Search, runner: Runner) -> None:
    """Writes the smallest case reached, also if the reduction is interrupted."""
    outcome = None
    try:
        reducer.minimise()
        # Reduction used one pipeline. The report should say how the others fare.
        outcome = runner.run(reducer.case) if reducer.runs and reducer.outcome.difference else None
        finding.awaits_reduction = False
    finally:
        is_alike = outcome and symptom_of(outcome) == symptom_of(reducer.outcome)
        finding.write(reducer, runner, outcome if outcome and is_alike else reducer.outcome)
