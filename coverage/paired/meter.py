"""A meter that also counts Python lines, as units numbered after its own."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..bitmap import BitmapMeter
from ..protocol import AgentSpec, Meter, Snapshot, Trace, UnitTally

__all__ = []  # internal

INNER = "python"


@dataclass(frozen=True)
class PairedMeter:
    """Its name, unit, tally and totals are those of `first`, which must have a tally."""

    first: Meter
    lines: BitmapMeter
    is_for_importer: bool = False  # whether the lines are only those of one

    @property
    def name(self) -> str:
        return self.first.name

    @property
    def unit(self) -> str:
        return self.first.unit

    @property
    def tally(self) -> UnitTally:
        assert self.first.tally
        return self.first.tally

    @property
    def _boundary(self) -> int:
        return len(self.tally.covered)

    def agent(self) -> AgentSpec:
        first, second = self.first.agent(), self.lines.agent()
        assert first and second
        agents = [(str(each.path), dict(each.options)) for each in (first, second)]
        options = {"agents": agents, "boundary": self._boundary, "inner": INNER}
        options["is_for_importer"] = self.is_for_importer
        return replace(first, path=Path(__file__).with_name("agent.py"), options=options)

    def read(self, folder: Path) -> Trace:
        trace, lines = self.first.read(folder), self.lines.read(folder / INNER)
        return replace(trace, units=np.concatenate([trace.units, lines.units + self._boundary]))

    def commit(self, trace: Trace) -> np.ndarray:
        is_line = trace.units >= self._boundary
        own = self.first.commit(replace(trace, units=trace.units[~is_line]))
        lines = self.lines.commit(
            Trace(trace.units[is_line] - self._boundary, trace.folder / INNER)
        )
        return np.concatenate([own, lines + self._boundary])

    def snapshot(self) -> Snapshot:
        return replace(self.first.snapshot(), python_lines=self.lines.snapshot())

    def keep_in(self, run_folder: Path) -> None:
        self.first.keep_in(run_folder)

    def finish(self, run_folder: Path) -> None:
        self.first.finish(run_folder)
