"""C++ line coverage of a build with `--coverage`: distinct lines, as `gcovr --merge-lines`."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..filters import SourceFilter
from ..native import compile_library
from ..protocol import AgentSpec, MeterError, Snapshot, Trace
from ..room import check_room
from ..tally import Tally
from .build import InstrumentedBuild, counted_sources
from .formats import COUNTER_KINDS
from .gcovr_engine import GcovrEngine
from .incremental import IncrementalEngine
from .tool import find_gcov

ENGINES = ("incremental", "gcovr")
HTML_FOLDER, KEPT_FOLDER = "coverage-html", "counters"

# In a case's folder. The marker is written last, so without it the others may be torn.
COUNTERS_FILE, GCDA_FOLDER, MARKER_FILE = "counters", "gcda", "saved"
_GRACE_SECONDS = 20.0  # only a case that cannot save waits this long


class GcovMeter:
    """With `html`, both engines are fed: one for the curve, and gcovr's for the report."""

    name = "gcov"
    unit = "C++ lines"

    def __init__(
        self,
        build: InstrumentedBuild,
        *,
        sources: SourceFilter,
        work_folder: Path,
        notify: Callable[[str], None],
        engine: str = "incremental",
        gcov: str | None = None,
        html: bool = False,
    ) -> None:
        if engine not in ENGINES:
            raise MeterError(
                f"unknown coverage.engine {engine!r}; choose from: {', '.join(ENGINES)}"
            )
        if engine == "incremental" and not build.has_known_format:
            engine = "gcovr"
            notify(
                f"The incremental engine reads GCC {min(COUNTER_KINDS)} to {max(COUNTER_KINDS)}, "
                f"not this build's gcov format ({build.version}). Falling back to gcovr, whose "
                "snapshots can take minutes."
            )
        self._build, self._notify, self._html = build, notify, html
        self._discard = work_folder / "discarded-gcda"
        self._native = compile_library(Path(__file__).with_name("counters.c"))
        self._commits = self._losses = 0
        sources = counted_sources(sources, build.tree)

        self.gcovr: GcovrEngine | None = None
        self.incremental: IncrementalEngine | None = None
        if engine == "gcovr" or html:
            self.gcovr = GcovrEngine(build, sources, find_gcov(build, gcov), work_folder / "gcovr")
        elif gcov:
            find_gcov(build, gcov)  # not needed, but a wrong one hints at the wrong build
        if engine == "incremental":
            self.incremental = IncrementalEngine(build, sources, notify)

    @property
    def tally(self) -> Tally | None:
        """gcovr alone cannot say which case covered what."""
        return self.incremental.tally if self.incremental else None

    def agent(self) -> AgentSpec:
        version = self._build.version
        options = {
            "native": str(self._native),
            "libraries": [str(library) for library in self._build.libraries],
            "layout": self._build.has_known_format and [version.word, COUNTER_KINDS[version.major]],
            "gcda": self.gcovr is not None,
            "names": [COUNTERS_FILE, GCDA_FOLDER, MARKER_FILE],
        }
        # Any process that exits normally, the server included, would write into the build tree.
        environment = {"GCOV_PREFIX": str(self._discard), "GCOV_PREFIX_STRIP": "0"}
        return AgentSpec(Path(__file__).with_name("agent.py"), options, environment, _GRACE_SECONDS)

    def read(self, folder: Path) -> Trace:
        if not (folder / MARKER_FILE).exists():
            check_room(folder)  # such a case must run again, not lose its lines
        elif self.incremental:
            return Trace(self.incremental.read(folder / COUNTERS_FILE), folder)
        return Trace(np.arange(0), folder)

    def commit(self, trace: Trace) -> np.ndarray:
        if (trace.folder / MARKER_FILE).exists():
            if self.gcovr:
                self.gcovr.add(trace.folder / GCDA_FOLDER)
        elif not len(trace.units):
            self._note_loss()
        self._commits += 1
        return self.incremental.tally.add(trace.units) if self.incremental else trace.units

    def snapshot(self) -> Snapshot:
        self._build.check_unchanged()
        if self.incremental:
            return self.incremental.tally.snapshot()
        assert self.gcovr
        return self.gcovr.snapshot()

    def keep_in(self, run_folder: Path) -> None:
        if self.gcovr:
            self.gcovr.keep_in(run_folder / KEPT_FOLDER)
        if self.incremental:
            self.incremental.tally.layout.write_to(run_folder)

    def finish(self, run_folder: Path) -> None:
        if self._losses > 1:
            self._notify(f"In all, {self._losses} cases could not save their gcov counters.")
        if self._html and self.gcovr:
            page = run_folder.absolute() / HTML_FOLDER / "index.html"
            self._notify(f"gcovr is writing {page}; for a large tree that takes many minutes.")
            page.parent.mkdir(exist_ok=True)
            self.gcovr.report([f"--html-details={page}"])

    def _note_loss(self) -> None:
        if not self._commits:
            raise MeterError(
                "no gcov counters were saved after loading. Check for a full disk, and that "
                f"{self._build.libraries[0]} is a finished build."
            )
        self._losses += 1
        if self._losses == 1:
            self._notify(
                "A case ended before it could save its gcov counters (it was killed). "
                "Its lines are not counted."
            )
