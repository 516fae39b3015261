"""The fork server: imports the compiler once, then runs each requested script in a fresh child.

It reads a `Setup`, then a `Request` for each case, and answers each with one line. When its
standard input closes, it kills the running case and exits.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import runpy
import select
import signal
import sys
import time
import traceback
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NoReturn

from . import child, isolation, sanitizer, signals
from .messages import Answer, Ending, Ready, Request, Setup

OUTPUT_LIMIT = 64_000
MEMORY_POLL_SECONDS = 0.02
CLOCK_POLL_SECONDS = 0.25


class Server:
    def __init__(self, settings: Setup) -> None:
        self.witness = signals.Witness()
        self.answers = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        self.gaps: dict[str, str] = {}
        self._isolate(settings)
        agent = settings["agent"]
        self.agent: Any = agent and runpy.run_path(agent["path"])["Agent"](agent["options"])
        self.grace_seconds = agent["grace_seconds"] if agent else 0
        self.is_sanitized = settings["sanitized"]
        with sanitizer.ignoring_leaks() if self.is_sanitized else contextlib.nullcontext():
            _import(settings["modules"], settings["hidden"])
            if hasattr(self.agent, "imported"):
                self.agent.imported()
            exec(settings["preparation"], {"__name__": "preparation"})
        if self.agent:
            self.agent.loaded(settings["meter"])
        gc.freeze()  # or each child's first collection copies every page of objects
        self.wakeup, alarm = os.pipe()
        os.set_blocking(alarm, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)

    def _isolate(self, settings: Setup) -> None:
        try:
            if not settings["namespaces"]:
                raise OSError("sandbox.namespaces is false")
            isolation.enter_namespaces()
        except OSError as error:
            self.gaps = dict.fromkeys(["network", "files"], str(error))
            return
        trial = os.fork()
        if not trial:
            with contextlib.suppress(OSError):
                isolation.protect_files(settings["scratch"], 2**20, settings["meter"])
                os._exit(0)
            os._exit(1)
        if os.waitpid(trial, 0)[1]:
            self.gaps["files"] = "read-only mounts need Linux 5.12 and the right to mount"

    def answer(self, message: Ready | Answer) -> None:
        print(json.dumps(message), file=self.answers, flush=True)

    def run(self, request: Request) -> Answer:
        if self.agent and request["retire"]:
            self.agent.retire(request["retire"])
        report, (output, sink) = child.Report(), os.pipe()
        self.witness.seen = 0
        process = os.fork()
        if not process:
            self._be_child(request, report, sink)
        os.close(sink)
        try:
            ending = self._watch(process, output, request, report)
        finally:
            os.close(output)
            self._kill_descendants(process)
        return {**report.read(), **ending}

    def _be_child(self, request: Request, report: child.Report, sink: int) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signals.restore_defaults()
            self.answers.close()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(sink, 1)
            os.dup2(sink, 2)
            if self.is_sanitized:
                report.update(proc=os.path.realpath("/proc/self"))
            child.confine(request, protect_files="files" not in self.gaps)
            if not self.is_sanitized:  # the sanitizer maps terabytes, so `_watch` does this
                child.limit_memory(request["memory_bytes"])
            if request.get("parts"):
                child.run_parts(request, report, self.agent)
            else:
                self._run_script(request, report)
        except BaseException as error:
            report.update(
                fault=traceback.format_exc()[-child.TEXT_LIMIT :],
                fault_errno=error.errno if isinstance(error, OSError) else None,
            )
        finally:
            os._exit(0)

    def _run_script(self, request: Request, report: child.Report) -> None:
        if self.agent:
            self.agent.begin(request["meter"])
        child.run_script(
            request["script"], report, check_leaks=request["check_leaks"], agent=self.agent
        )
        if self.agent:
            self.agent.end()

    def _watch(self, process: int, output: int, request: Request, report: child.Report) -> Ending:
        remaining, timed_out, is_too_large = request["timeout"], False, False
        tail, watched, elapsed = b"", [0, self.wakeup, output], 0.0
        memory_limit = _resident_bytes("/proc/self") + request["memory_bytes"]
        while True:
            started = time.monotonic()
            ended, status, usage = os.wait4(process, os.WNOHANG)
            patience = 0 if ended else min(remaining, CLOCK_POLL_SECONDS)
            if self.is_sanitized and not ended:
                patience = min(patience, MEMORY_POLL_SECONDS)
                if _resident_bytes(report.read().get("proc")) > memory_limit:
                    os.kill(process, signal.SIGKILL)
                    is_too_large = True
            ready = select.select(watched, [], [], patience)[0]
            if 0 in ready:
                raise EOFError
            if self.wakeup in ready:
                os.read(self.wakeup, 4096)
            if output in ready:
                chunk = os.read(output, 2**20)
                tail = (tail + chunk)[-OUTPUT_LIMIT:]
                if not chunk:
                    watched.remove(output)
            if ended:
                break
            # A turn that took much longer was suspended, and the case with it.
            turn = min(time.monotonic() - started, 2 * CLOCK_POLL_SECONDS)
            remaining, elapsed = remaining - turn, elapsed + turn
            if remaining <= 0:
                gently = self.grace_seconds and not timed_out
                os.kill(process, signal.SIGTERM if gently else signal.SIGKILL)
                remaining, timed_out = self.grace_seconds or 1, True
        peak_bytes = usage.ru_maxrss * (1024 if isolation.IS_LINUX else 1)
        return {
            "timed_out": timed_out,
            "signal": os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0,
            "job_signal": self.witness.seen,
            "killed_by_server": timed_out or is_too_large,
            "exit_code": os.WEXITSTATUS(status),
            "output": tail.decode(errors="replace"),
            "wall_seconds": elapsed,
            "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "memory_used": peak_bytes / memory_limit,
        }

    def _kill_descendants(self, process: int) -> None:
        # In its own namespace the server also reaches what has left the child's process group.
        alone = "network" not in self.gaps and os.getpid() == 1
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(-1 if alone else -process, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while True:
                os.waitpid(-1 if alone else -process, 0)


def _import(modules: list[str], hidden: list[str]) -> None:
    # A None in `sys.modules` would hide a package too, but SciPy takes it for the package.
    class Finder(PathFinder):
        @classmethod
        def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> Any:
            return None if fullname in hidden else super().find_spec(fullname, path, target)

    finders: list[Any] = sys.meta_path
    finders[finders.index(PathFinder)] = Finder
    for name in modules:
        importlib.import_module(name)
    finders[finders.index(Finder)] = PathFinder


def _resident_bytes(proc: str | None) -> int:
    try:
        return int(Path(f"{proc}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except (OSError, IndexError):
        return 0


def main() -> NoReturn:
    del sys.path[0]  # graphcov's own folder must not shadow anything that a compiler imports
    try:
        server = Server(json.loads(sys.stdin.readline()))
        server.answer({"gaps": server.gaps})
        for line in sys.stdin:
            server.answer(server.run(json.loads(line)))
    except (EOFError, BrokenPipeError):
        pass
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # the compiler's destructors would hit breakpoints and write counters


if __name__ == "__main__":
    main()
