"""Turns a campaign's failures into findings, in order, beside the running campaign."""

import contextlib
import time
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..graph.model import Case
from ..runner.outcome import Outcome
from ..runner.pool import PoolClosedError
from ..runner.runner import Runner
from .finding import Finding
from .known import KnownIssue, find_known
from .reduction import Reducer
from .signature import Signature, symptom_of

# A busy machine can cause these, so they count only if they happen again.
NEEDS_CONFIRMATION = ("timeout", "oom")


class Triage:
    """New findings go to `findings/` in the run folder, and matches of known issues to `known/`."""

    def __init__(
        self,
        runner: Runner,
        run_folder: Path,
        issues: Sequence[KnownIssue] = (),
        reduce_seconds: float = 30,
    ) -> None:
        self._runner, self._run_folder = runner, run_folder
        self._issues, self._reduce_seconds = issues, reduce_seconds
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[Future[None]] = deque()
        self.findings: dict[Signature, Finding] = {}
        self.seconds = 0.0

    @property
    def known(self) -> Counter[str]:
        """How many failures matched each known issue."""
        counts: Counter[str] = Counter()
        for finding in list(self.findings.values()):
            if finding.known:
                counts[finding.known.label] += len(finding.indices)
        return counts

    def summaries(self) -> list[dict[str, Any]]:
        return [
            {
                "id": finding.folder.name,
                "title": finding.facts["title"],
                "count": len(finding.indices),
            }
            for finding in list(self.findings.values())
            if not finding.known
        ]

    def submit(self, index: int, case: Case, outcome: Outcome) -> None:
        while self._waiting and self._waiting[0].done():
            self._waiting.popleft().result()
        self._waiting.append(self._thread.submit(self._examine, index, case, outcome))

    def wait(self) -> None:
        while self._waiting:
            self._waiting.popleft().result()

    def stop(self) -> None:
        """Drops the failures that still wait. They remain in the run's cases."""
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._runner.pool.stop()
        self._thread.shutdown()

    def _examine(self, index: int, case: Case, outcome: Outcome) -> None:
        started = time.monotonic()
        with contextlib.suppress(PoolClosedError):
            is_doubtful = outcome.verdict in NEEDS_CONFIRMATION
            if not is_doubtful or self._runner.run(case).verdict == outcome.verdict:
                self._record(index, case, outcome)
        self.seconds += time.monotonic() - started

    def _record(self, index: int, case: Case, outcome: Outcome) -> None:
        reducer = Reducer(self._runner, case, outcome, self._reduce_seconds)
        signature = reducer.identify()
        if signature in self.findings:
            self.findings[signature].indices.append(index)
            self.findings[signature].write_summary()
            return
        known = find_known(self._issues, signature, reducer.outcome)
        folder = self._run_folder / ("known" if known else "findings") / signature.identifier
        finding = Finding(signature, folder, case, known, [index])
        finding.write(reducer, self._runner, reducer.outcome)
        self.findings[signature] = finding
        if not known:
            reduce_finding(finding, reducer, self._runner)


def reduce_finding(finding: Finding, reducer: Reducer, runner: Runner) -> None:
    """Writes the smallest case reached, also if the reduction is interrupted."""
    outcome = None
    try:
        reducer.minimise()
        # Reduction used one pipeline. The report should say how the others fare.
        outcome = runner.run(reducer.case) if reducer.runs and reducer.outcome.difference else None
    finally:
        is_alike = outcome and symptom_of(outcome) == symptom_of(reducer.outcome)
        finding.write(reducer, runner, outcome if outcome and is_alike else reducer.outcome)
