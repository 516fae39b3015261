"""The host's half of a meter whose agent sets one bit a unit in a shared file mapping."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .protocol import AgentSpec, Snapshot, Trace
from .tally import Tally

HITS_FILE = "hits"


@dataclass(frozen=True)
class BitmapMeter:
    """The kernel keeps the mapping's pages, so a case that crashes or is killed loses nothing."""

    name: str
    unit: str
    spec: AgentSpec | None
    tally: Tally

    def agent(self) -> AgentSpec | None:
        return self.spec

    def read(self, folder: Path) -> Trace:
        path = folder / HITS_FILE
        # The file is missing if the process died before its case began.
        bitmap = np.frombuffer(path.read_bytes() if path.exists() else b"", dtype=np.uint8)
        used = np.flatnonzero(bitmap != 0)  # few, once the common units are retired
        rows, bits = np.nonzero(np.unpackbits(bitmap[used, None], axis=1, bitorder="little"))
        return Trace(8 * used[rows] + bits, folder)

    def commit(self, trace: Trace) -> np.ndarray:
        return self.tally.add(trace.units)

    def snapshot(self) -> Snapshot:
        return self.tally.snapshot()

    def keep_in(self, run_folder: Path) -> None:
        if len(self.tally.covered):
            self.tally.layout.write_to(run_folder)

    def finish(self, run_folder: Path) -> None:
        """These meters have no report beyond their snapshots."""
