"""Chooses and creates the meter for a compiler."""

import platform
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from .bitmap import BitmapMeter
from .filters import SourceFilter
from .gcov.build import InstrumentedBuild, is_instrumented, locate
from .gcov.meter import GcovMeter
from .native import find_compiler
from .paired.meter import PairedMeter
from .protocol import Meter, MeterError, Subject
from .python.meter import create_python_meter
from .tally import Tally

KINDS = ("auto", "gcov", "blocks", "python", "none")


def choose_kind(kind: str, subject: Subject, build: Path | None = None) -> str:
    """Resolves `auto`, and refuses a meter that cannot work here. It indexes nothing."""
    if kind not in KINDS:
        raise MeterError(f"unknown coverage meter {kind!r}; choose from: {', '.join(KINDS)}")
    own_build = subject.root is not None and any(map(is_instrumented, subject.libraries))
    if kind == "gcov" or (kind == "auto" and (build or own_build)):
        locate(subject, build)
        return "gcov"
    obstacle = _find_obstacle_to_blocks(subject)
    if kind == "auto":
        return "python" if obstacle else "blocks"
    if kind == "blocks" and obstacle:
        raise MeterError(f"coverage=blocks needs {obstacle}. Use coverage=python.")
    return kind


def create_meter(
    kind: str,
    subject: Subject,
    *,
    work_folder: Path,
    notify: Callable[[str], None],
    build: Path | None = None,
    engine: str = "incremental",
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    gcov: str | None = None,
    html: bool = False,
    python_lines: str = "auto",
    also_lines: Sequence[str] = (),
) -> Meter:
    """`work_folder` is private to the run, and must be readable by the fork servers.

    The lines of the Python files among `also_lines` are counted as an importer's are.
    """
    chosen = choose_kind(kind, subject, build)
    if html and chosen != "gcov":
        raise MeterError(f"coverage.html needs coverage=gcov, and this run would use {chosen}.")
    if kind == "auto" and subject.root and chosen != "gcov":
        notify(f"{subject.root} was not built with --coverage; using coverage={chosen}.")
    sources = SourceFilter(tuple(include), tuple(exclude))
    work_folder = work_folder.resolve()
    work_folder.mkdir(parents=True, exist_ok=True)

    def create_blocks() -> Meter:
        # The disassembler is installed only where this meter works.
        from .blocks.meter import create_blocks_meter

        return create_blocks_meter(
            subject.libraries[0],
            sources=sources,
            work_folder=work_folder,
            notify=notify,
            tree=subject.tree,
        )

    factories: dict[str, Callable[[], Meter]] = {
        "gcov": lambda: GcovMeter(
            InstrumentedBuild(subject, build, sources),
            sources=sources,
            work_folder=work_folder,
            notify=notify,
            engine=engine,
            gcov=gcov,
            html=html,
        ),
        "blocks": create_blocks,
        "python": lambda: create_python_meter(
            subject, sources=sources, work_folder=work_folder, notify=notify
        ),
        "none": lambda: BitmapMeter("none", "units", None, Tally([], np.arange(0))),
    }
    meter = factories[chosen]()
    package = f"python/{subject.package.name}/"
    importers = [package + path for path in subject.importers]
    paths = importers + [
        path
        for path in also_lines
        if path.startswith(package) and (subject.package / path.removeprefix(package)).exists()
    ]
    if python_lines == "none" or (python_lines == "auto" and not paths):
        return meter
    if chosen in ("python", "none") or meter.tally is None:
        if python_lines == "auto":
            return meter
        raise MeterError("coverage.python_lines=all goes beside blocks or gcov's default engine.")
    within = SourceFilter(tuple(map(re.escape, paths if python_lines == "auto" else [package])))
    lines = create_python_meter(subject, sources=within, work_folder=work_folder, notify=notify)
    return PairedMeter(meter, lines, python_lines == "auto" and paths == importers)


def _find_obstacle_to_blocks(subject: Subject) -> str | None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return "Linux on x86-64"
    if not subject.libraries:
        return "a compiler with a shared library"
    return None if find_compiler() else "a C compiler (install gcc, or name one in CC)"
