"""Keeps a campaign's totals, and writes them to the run folder."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ...conf.schema import Config
from ...coverage.protocol import Snapshot
from ..configuration.assembly import operator_pool
from ..store.diversity import Diversity
from ..store.journal import Entry, Journal
from ..store.run_folder import RunFolder
from ..store.totals import Totals, next_snapshot
from .execution import Execution
from .interrupts import deferred_interrupts

__all__ = []  # internal


class Ledger:
    """`state` is the run.json that was written last, and `reason` says why the run ended."""

    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        execution: Execution | None,
        notes: Callable[[], dict[str, Any]],
    ) -> None:
        self._step, self._folder, self._journal = config.step, folder, Journal(folder.path)
        self._execution, self._notes = execution, notes
        self.totals = Totals(Diversity(operator_pool(config)))
        self.state: dict[str, Any] = {}
        self.reason = ""
        self._earlier_triage = 0.0  # CPU seconds, before the run was resumed
        self._latest = Snapshot(0, 0, {})

    @property
    def is_snapshot_due(self) -> bool:
        curve = self._folder.curve
        return self.totals.vertices >= next_snapshot(curve[-1][0] if curve else -1, self._step)

    def begin(self) -> None:
        self.write_state("running")  # first, since it makes the folder one that can be resumed
        floor, lines = self._execution.floor if self._execution else [np.arange(0)] * 2
        self._journal.begin(floor, lines)
        self.totals.units, self.totals.python_lines = len(floor), len(lines)

    def restore(self, recorded: Mapping[str, Any]) -> Iterator[Entry]:
        """Counts the journal's cases as if they ran now, and yields each."""
        totals = self.totals
        # gcovr cannot say what a single case covered, so its snapshots cannot be worked out again.
        snapshots = self._folder.recorded_coverage()
        point, _, lines = next(self._journal.points_with_lines())
        totals.python_lines = len(lines)
        totals.covered = point.covered or snapshots.get(0, 0)
        self._folder.add_row(totals, 0.0)
        for entry, point in self._journal.entries():
            due = next_snapshot(totals.vertices, self._step)
            totals.add(entry)
            yield entry
            if totals.vertices >= due and (point.covered or totals.cases in snapshots):
                totals.covered = point.covered or snapshots[totals.cases]
                self._folder.add_row(totals, point.seconds)
        totals.resume_at(point, recorded["seconds"])
        self._earlier_triage = recorded.get("cpu_seconds", {}).get("triage", 0.0)

    def add(self, entry: Entry, cpu_seconds: float) -> None:
        self.totals.add(entry)
        self.totals.cpu_seconds += cpu_seconds
        self._journal.add(entry, self.totals.point)

    def sync(self) -> None:
        self._journal.sync()

    def snapshot(self, *, has_row: bool | None = None) -> bool:
        """By default it adds a row to the curve. If that row is there, it returns `False`."""
        totals, curve, started = self.totals, self._folder.curve, time.monotonic()
        if has_row is None and curve and curve[-1][1] == totals.cases:
            return False
        snapshot = self._execution.snapshot() if self._execution else Snapshot(0, 0, {})
        with deferred_interrupts():
            totals.covered, self._latest = snapshot.covered, snapshot
            if has_row is not False:
                self._folder.add_row(totals, totals.elapsed if totals.cases else 0.0)
            self._folder.write_tables(snapshot)
            totals.spend({"snapshot": time.monotonic() - started})
            self.write_state("running")
        return True

    def write_state(self, status: str) -> None:
        triage = self._execution and self._execution.triage
        fields = {
            "reason": self.reason,
            **self.totals.to_json({"findings": triage.seconds} if triage else {}),
            "total": self._latest.total,
            "notes": self._notes(),
            "findings": triage.summaries() if triage else [],
            "known": dict(triage.known) if triage else {},
        }
        if triage:
            fields["cpu_seconds"]["triage"] = round(self._earlier_triage + triage.cpu_seconds, 3)
        if self._execution and self._execution.passes_in_focus:
            fields["focus"] = self._focus(self._execution)
        if lines := self._latest.python_lines:
            fields["python_lines"] = {"covered": lines.covered, "total": lines.total}
        self.state = self._folder.write_state(status, fields)

    def _focus(self, execution: Execution) -> dict[str, Any]:
        lines = self._latest.python_lines.files if self._latest.python_lines else {}
        files = {name: [*counts, "Python lines"] for name, counts in lines.items()}
        files |= {name: [*x, execution.meter.unit] for name, x in self._latest.files.items()}
        return {
            name: self.totals.passes.of(name)
            | {"sources": {each: files[each] for each in sources if each in files}}
            for name, sources in execution.passes_in_focus.items()
        }
