"""Runs one script in a fresh child, and keeps a report that outlives a crash."""

from __future__ import annotations

import inspect
import json
import mmap
import os
import re
import resource
import signal
import struct
import sys
import tempfile
import time
import traceback
import types
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from . import isolation, sanitizer
from .messages import PART_REPORT, ChildReport, ExceptionRecord, Request

if TYPE_CHECKING:
    from typing import Unpack  # from Python 3.11

REPORT_BYTES = 2**28  # only the pages that are written take memory
TEXT_LIMIT = 20_000
PART_CPU_SECONDS = 4


class Report:
    """A small dictionary in memory that the server shares with its child."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, REPORT_BYTES)
        self._fields: ChildReport = {}

    def update(self, **fields: Unpack[ChildReport]) -> None:
        self._fields.update(fields)
        text = json.dumps(self._fields).encode()
        self._memory[: 4 + len(text)] = struct.pack("I", len(text)) + text

    def take(self) -> ChildReport:
        """Starts afresh."""
        fields, self._fields = self._fields, ChildReport()
        return fields

    def read(self) -> ChildReport:
        try:
            return json.loads(self._memory[4 : 4 + struct.unpack("I", self._memory[:4])[0]])
        except ValueError:  # before the child's first update, or during one
            return {}


class ReportingMonitor:
    """The monitor that a script's `main` gets in the sandbox."""

    def __init__(self, report: Report, agent: Any = None) -> None:
        self._report, self._tell_agent = report, getattr(agent, "stage", None)
        self.restart()

    def restart(self) -> None:
        self._passes: list[str] = []
        self._changes: list[Any] = []
        self._seconds: dict[str, float] = {}
        self._stage, self._since = "load", time.monotonic()

    def tick(self) -> None:
        """Counts the time of the stage so far, which an exception would leave out."""
        now = time.monotonic()
        self._seconds[self._stage] = self._seconds.get(self._stage, 0.0) + now - self._since
        self._since = now
        self._report.update(seconds=self._seconds)

    def stage(self, name: str, pipeline: str = "") -> None:
        self.tick()
        self._stage = name
        if self._tell_agent:
            self._tell_agent(name)
        self._passes.clear()
        self._report.update(stage=name, pipeline=pipeline, passes=[])

    def enter_pass(self, name: str) -> None:
        self._passes.append(name)
        self._report.update(passes=self._passes)

    def leave_pass(self) -> None:
        del self._passes[-1:]
        self._report.update(passes=self._passes)

    def note(self, notes: Any) -> None:
        """Unlike a script's global `NOTES`, these outlive a crash."""
        self._report.update(notes=notes)

    def changed(self, name: str, removed: list[str], added: list[str]) -> None:
        if [name, removed, added] not in self._changes:  # each pipeline runs the passes again
            self._changes.append([name, removed, added])
            self._report.update(changes=self._changes)


def confine(request: Request, *, protect_files: bool) -> None:
    os.setpgid(0, 0)
    isolation.die_with_parent()
    if protect_files:
        isolation.protect_files(request["scratch"], request["scratch_bytes"], request["meter"])
    os.chdir(request["scratch"])
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = request["scratch"]
    if "liblsan" in os.getenv("LD_PRELOAD", ""):
        del os.environ["LD_PRELOAD"]  # or a linker's leaks would make it fail
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_FSIZE, request["scratch_bytes"])


def limit_memory(amount: int) -> None:
    if isolation.IS_LINUX:
        # On top of what the import took. Unlike the address space, this ignores mere reservations.
        taken = re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())
        _limit(resource.RLIMIT_DATA, sum(map(int, taken)) * 1024 + amount)


def _limit(kind: int, amount: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    amount = amount if ceiling == resource.RLIM_INFINITY else min(amount, ceiling)
    resource.setrlimit(kind, (amount, amount))


def run_script(path: str, report: Report, *, check_leaks: bool, agent: Any = None) -> None:
    """Calls the script's `main`, with a monitor if it takes one, and reads what it left behind."""
    # A compiler that traces Python looks a function's globals up by the name of their module.
    namespace = vars(sys.modules.setdefault("case", types.ModuleType("case")))
    namespace["__file__"] = path
    _run(Path(path).read_bytes, namespace, report, ReportingMonitor(report, agent), check_leaks)


def run_parts(request: Request, report: Report, agent: Any) -> None:
    """Each part that ends leaves its report in a file, so a crash is that of the next one."""
    monitor, namespace = ReportingMonitor(report, agent), {"__name__": "case"}
    exec(compile(Path(request["script"]).read_bytes(), "case.py", "exec"), namespace)
    for position, source in enumerate(request["parts"]):
        folder = Path(request["meter"], str(position))
        folder.mkdir()
        report.update()  # the last part's report must not pass for this one's
        monitor.restart()
        signal.setitimer(signal.ITIMER_PROF, PART_CPU_SECONDS)
        if agent:
            agent.begin(str(folder))
        _run(source.encode, namespace, report, monitor, False)
        if agent:
            agent.end()
        (folder / PART_REPORT).write_text(json.dumps(report.take()))


def _run(
    read: Callable[[], bytes],
    namespace: dict[str, Any],
    report: Report,
    monitor: ReportingMonitor,
    check_leaks: bool,
) -> None:
    """LeakSanitizer cannot see Python's frames, so source that one held would look leaked."""
    try:
        exec(compile(read(), "case.py", "exec"), namespace)
        main = namespace["main"]
        main(monitor) if inspect.signature(main).parameters else main()
        if check_leaks:
            monitor.stage("leaks")
            report.update(leaked=sanitizer.find_leaks())
        monitor.stage("done")
    except BaseException as error:
        monitor.tick()
        report.update(exception=_describe(error))
    if namespace.get("NOT_APPLIED"):
        report.update(not_applied=sorted(namespace["NOT_APPLIED"]))
    if namespace.get("REMARKS"):
        report.update(remarks=namespace["REMARKS"])
    if namespace.get("CHECKED"):
        report.update(checked=namespace["CHECKED"][0])
    if "NOTES" in namespace:
        report.update(notes=namespace["NOTES"])


def _shortened(message: str) -> str:
    """Some compilers put the cause before a long listing, and some after it."""
    half = TEXT_LIMIT // 2
    return message if len(message) <= TEXT_LIMIT else f"{message[:half]}\n...\n{message[-half:]}"


def _describe(error: BaseException) -> ExceptionRecord:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    return {
        "types": [kind.__name__ for kind in type(error).__mro__],
        "message": _shortened(str(error)),
        "details": list(error.args[1:]) if type(error).__name__ == "Mismatch" else [],
        "frames": [(frame.filename, frame.lineno or 0) for frame in frames[-100:]],
        "traceback": "".join(traceback.format_list(frames))[-TEXT_LIMIT:],
    }
