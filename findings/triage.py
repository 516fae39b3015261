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
from .blame import blame
from .finding import SUMMARY, Finding, Insight
from .known import KnownIssue, digest_of, find_known, find_listed
from .reduction import reducer_for
from .reproducer import short_reproducer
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
    each second of the run, it puts off the reduction of new findings. A finding that repeats one of
    the `listed` bugs is marked so. With `former_names`, findings are named as in the first release.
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
        listed: Sequence[KnownIssue] = (),
        former_names: bool = False,
    ) -> None:
        self._listed, self._has_former_names = listed, former_names
        # To try these first takes one run each, where reduction may run out of time.
        self._foreseen = [x for each in [*issues, *listed] for x in each.wrong_results]
        self._runner, self._run_folder = runner, run_folder
        self._issues, self._reduce_seconds = issues, reduce_seconds
        self._threads, self._backlog = ThreadPoolExecutor(workers), backlog * workers
        self._waiting: deque[Future[None]] = deque()
        self._pace, self._started, self._put_off = pace, time.monotonic(), list[Finding]()
        self._choosing = threading.Lock()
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
        """Of the findings that are not known, the most harmful first."""
        put_off = {finding.signature for finding in list(self._put_off)}
        return [
            {
                "id": finding.folder.name,
                "title": finding.facts["title"],
                "count": max(len(finding.indices), 1),
                "rank": finding.rank,
                **({"harm": finding.facts["harm"]} if "harm" in finding.facts else {}),
                **({"listed": finding.listed} if finding.listed else {}),
                **({"put_off": True} if finding.signature in put_off else {}),
            }
            for finding in sorted(self.findings.copy().values(), key=_urgency)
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
            seen = [name for each in list(self.findings.values()) for name in each.names]
            is_repeat = symptom_of(outcome) in [replace(x, culprit="", target="") for x in seen]
            reducer = self._confirm(case, outcome, is_repeat=is_repeat)
            repeated = reducer and reducer.recognise([*seen, *self._foreseen])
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
        elif finding:
            with self._choosing:
                self._put_off.append(finding)
        elif has_time:
            self._reduce_one_put_off()

    @property
    def _has_time(self) -> bool:
        return self.cpu_seconds <= self._pace * (time.monotonic() - self._started)

    def _reduce_one_put_off(self) -> None:
        with self._choosing:
            if not self._put_off:
                return
            finding = min(self._put_off, key=lambda each: (bool(each.listed), each.rank))
            self._put_off[:] = [each for each in self._put_off if each is not finding]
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
        former = signature if is_repeat else reducer.former
        # An error is one bug on any target, so only a new one needs the runs that find its targets.
        if not is_repeat and (signature.culprit or not self._find_earlier(signature, former)):
            target = reducer.target_group(may_reduce=self._has_time)
            signature, former = (replace(each, target=target) for each in (signature, former))
        finding = self._find_earlier(signature, former) or self._open(
            case, signature, former, reducer.outcome
        )
        finding.count(index, case)
        finding.add_names(signature, former)
        if finding.signature in self.findings:
            finding.write_summary()
            return None
        finding.write(reducer, self._runner, reducer.outcome)
        self.findings[finding.signature] = finding
        return None if finding.known else finding

    def _find_earlier(self, signature: Signature, former: Signature) -> Finding | None:
        wanted = {signature.identity, *[former.identity] * self._has_former_names}
        found = (x for x in self.findings.values() if any(y.identity in wanted for y in x.names))
        return next(found, None)

    def _open(
        self, case: Case, signature: Signature, former: Signature, outcome: Outcome
    ) -> Finding:
        """A new finding, unless there is one for the listed bug that has this signature too."""
        known = find_known(self._issues, signature, outcome, former=former, case=digest_of(case))
        listed = find_listed(self._listed, signature, outcome)
        for each in self.findings.values() if listed and not self._has_former_names else ():
            is_alike = each.listed == listed and each.signature.verdict == signature.verdict
            if is_alike and _label(each.known) == _label(known):
                return each
        name = former if self._has_former_names else signature
        folder = self._run_folder / ("known" if known else "findings") / name.identifier
        return Finding(name, folder, case, known, awaits_reduction=not known, listed=listed)

    def _reduce_further(self, finding: Finding) -> None:
        case = read_case(finding.folder / "case.json")
        reducer = self._confirm(case, self._runner.run(case))
        if reducer and reducer.outcome.verdict == finding.signature.verdict:
            reduce_finding(finding, reducer, self._runner)


def _label(issue: KnownIssue | None) -> str:
    return issue.label if issue else ""


def _urgency(finding: Finding) -> tuple[int, bool]:
    return finding.rank, bool(finding.listed)


def reduce_finding(finding: Finding, reducer: Search, runner: Runner) -> None:
    """Writes the smallest case reached, also if the reduction is interrupted."""
    outcome, insight = None, None
    try:
        reducer.minimise()
        # Reduction used one pipeline. The report should say how the others fare.
        outcome = runner.run(reducer.case) if reducer.runs and reducer.outcome.difference else None
        insight = _examine_reduced(reducer, runner)
        finding.awaits_reduction = False
    finally:
        is_alike = outcome and symptom_of(outcome) == symptom_of(reducer.outcome)
        finding.write(
            reducer, runner, outcome if outcome and is_alike else reducer.outcome, insight
        )


def _examine_reduced(reducer: Search, runner: Runner) -> Insight:
    case, outcome = reducer.case, reducer.outcome
    if not reducer.seconds or outcome.verdict == "timeout":  # each run would take the whole limit
        return Insight()
    return Insight(
        blame(runner, case, outcome, reducer.seconds),
        reducer.find_ordinary(),
        short_reproducer(runner, case, outcome),
    )
