"""Runs one script in a fresh child, and keeps a report that outlives a crash."""

from __future__ import annotations

import json
import mmap
import os
import re
import resource
import struct
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

from . import isolation, sanitizer

REPORT_BYTES = 2**24
TEXT_LIMIT = 20_000


class Report:
    """A small dictionary in memory that the server shares with its child."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, REPORT_BYTES)
        self._fields: dict[str, Any] = {}

    def update(self, **fields: Any) -> None:
        self._fields.update(fields)
        text = json.dumps(self._fields).encode()
        self._memory[: 4 + len(text)] = struct.pack("I", len(text)) + text

    def read(self) -> dict[str, Any]:
        try:
            return json.loads(self._memory[4 : 4 + struct.unpack("I", self._memory[:4])[0]])
        except ValueError:  # before the child's first update, or during one
            return {}


class Progress:
    """Follows the script through its stages, and TVM through its passes."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._passes: list[str] = []
        self._seconds: dict[str, float] = {}
        self._stage, self._since = "load", time.monotonic()

    def stage(self, name: str, pipeline: str = "") -> None:
        now = time.monotonic()
        self._seconds[self._stage] = self._seconds.get(self._stage, 0.0) + now - self._since
        self._stage, self._since = name, now
        self._passes.clear()
        self._report.update(stage=name, pipeline=pipeline, seconds=self._seconds, passes=[])

    def instrument(self) -> Any:
        from tvm.ir.instrument import pass_instrument

        def before(_: Any, module: Any, info: Any) -> None:
            self._passes.append(str(info.name))
            self._report.update(passes=self._passes)

        def after(_: Any, module: Any, info: Any) -> None:
            del self._passes[-1:]
            self._report.update(passes=self._passes)

        methods = {"run_before_pass": before, "run_after_pass": after}
        tracer: Any = pass_instrument(type("PassTracer", (), methods))
        return tracer()


def confine(request: dict[str, Any], *, protect_files: bool) -> None:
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


def run_script(path: str, report: Report, *, check_leaks: bool) -> None:
    progress = Progress(report)
    namespace: dict[str, Any] = {"__name__": "case"}
    try:
        exec(compile(Path(path).read_bytes(), "case.py", "exec"), namespace)
        namespace.update(stage=progress.stage, INSTRUMENTS=[progress.instrument()])
        namespace["main"]()
        if check_leaks:
            progress.stage("leaks")
            report.update(leaked=sanitizer.find_leaks())
        progress.stage("done")
    except BaseException as error:
        report.update(exception=_describe(error))
    if "NOTES" in namespace:
        report.update(notes=namespace["NOTES"])


def _describe(error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    return {
        "types": [kind.__name__ for kind in type(error).__mro__],
        "message": str(error)[-TEXT_LIMIT:],
        "details": list(error.args[1:]) if type(error).__name__ == "Mismatch" else [],
        "frames": [[frame.filename, frame.lineno] for frame in frames[-100:]],
        "traceback": "".join(traceback.format_list(frames))[-TEXT_LIMIT:],
    }
