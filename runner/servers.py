"""A pool of fork servers that runs scripts, from any number of threads."""

import math
import queue
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from ..compilers.errors import ErrorRules
from ..compilers.interpreter import Interpreter
from ..coverage.protocol import Meter, Trace
from ..frontends.writing.script import Script
from ..graph.contents import STORE, Content, store
from ..graph.errors import InputError
from .disk import writing_temporary_files
from .fork_server import ForkServer, Sandbox, ServerLostError
from .leaks import DELIBERATE_LEAK
from .outcome import Outcome
from .verdicts import judge, judge_parts
from .worker.messages import Answer
from .worker.signals import FAULT_SIGNALS

__all__ = []  # internal

# A case or a server that alone is ended from outside gets more chances. If that keeps happening,
# the case is the cause, as when the system kills it for its memory.
MOST_DOUBTS = 2
MOST_ATTEMPTS = 20


class PoolClosedError(Exception):
    """The pool was closed under a running script, which therefore has no verdict."""


class ServerPool:
    """Servers start when first needed, and one that is lost is replaced."""

    def __init__(
        self,
        interpreter: Interpreter,
        modules: Sequence[str],
        sandbox: Sandbox,
        errors: ErrorRules,
        *,
        workers: int = 1,
        meter: Meter | None = None,
        preparation: str = "",
    ) -> None:
        self.sandbox, self._errors, self._meter = sandbox, errors, meter
        self._preparation = preparation
        self._settings = interpreter, modules, sandbox, meter.agent() if meter else None
        self._folder = Path(tempfile.mkdtemp(prefix="graphcov-"))
        self._servers: list[ForkServer] = []
        self._idle: queue.LifoQueue[ForkServer | None] = queue.LifoQueue()
        for _ in range(workers):
            self._idle.put(None)
        self._committed: list[int] = []
        self._held: Counter[Content] = Counter()
        self.floor = np.arange(0)
        self.cpu_seconds = 0.0  # of all its scripts
        self._lock, self._closed = threading.Lock(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @writing_temporary_files()
    def start(self) -> dict[str, str]:
        """Commits what loading alone covers, and returns the gaps in the sandbox."""
        server = self._idle.get() or self._start_server()
        try:
            gaps = server.wait_until_ready()
            if self._meter and not self._committed:
                self.floor = self.commit(self._meter.read(server.floor))
        finally:
            self._idle.put(server)
        if self.sandbox.leaks:
            self._verify_leak_check()
        return gaps

    def restore(self, units: np.ndarray) -> None:
        """Before `start`: commits what an earlier process of the run covered, with its floor."""
        if len(units):
            self.commit(Trace(units, self._folder / "restored"))

    def _verify_leak_check(self) -> None:
        """Where the sanitizer cannot work, every case would pass or every case would fail."""
        for source, verdict in ((DELIBERATE_LEAK, "leak"), ("def main(): pass", "ok")):
            outcome = self.run(source)
            if outcome.verdict != verdict:
                raise InputError(
                    f"LeakSanitizer does not work here: a trial that should be {verdict} was "
                    f"{outcome.verdict}. It needs ptrace and /proc; try sandbox.namespaces=false.\n"
                    f"{outcome.log[-500:]}"
                )

    @writing_temporary_files()
    def run(self, source: str, *, check_leaks: bool = True, seconds: float = math.inf) -> Outcome:
        """Calls the script's `main`. With a meter, the outcome's trace awaits `commit`.

        `seconds` may shorten the sandbox's time limit.
        """
        try:
            outcome, folder = self._run_undisturbed(source, check_leaks, seconds)
        except ServerLostError as error:
            return Outcome(verdict="crash", message=f"the fork server died: {error}")
        if not self._meter:
            shutil.rmtree(folder)
            return outcome
        started = time.monotonic()
        trace = self._meter.read(folder)
        times = {**outcome.seconds, "coverage": time.monotonic() - started}
        return replace(outcome, trace=trace, seconds=times)

    def run_script(
        self, script: Script, *, check_leaks: bool = True, seconds: float = math.inf
    ) -> Outcome:
        """Like `run`, for a script that may read stored files."""
        contents = set(script.stored)
        try:
            with self._lock:
                self._held.update(contents)
                store(contents, self._folder)
            return self.run(script.source, check_leaks=check_leaks, seconds=seconds)
        finally:
            with self._lock:
                self._held -= Counter(contents)
                for content in contents - self._held.keys():
                    (self._folder / STORE / content.digest).unlink(missing_ok=True)

    @writing_temporary_files()
    def run_parts(self, shared: str, parts: Sequence[str]) -> list[Outcome]:
        """Runs them in one process, and in a new one after each that ends it.

        An earlier part may have harmed that process, so a failure here is only a suspicion.
        """
        outcomes, agent = list[Outcome](), self._settings[3]
        while rest := parts[len(outcomes) :]:
            try:
                taken = rest if not agent or agent.restarts else rest[:1]
                outcomes += self._read_parts(*self._attempt(shared, False, taken), len(taken))
            except ServerLostError as error:
                outcomes.append(Outcome(verdict="crash", message=f"the fork server died: {error}"))
        return outcomes

    def _read_parts(self, answer: Answer, folder: Path, count: int) -> list[Outcome]:
        _check_fault(answer)
        outcomes = judge_parts(answer, folder, count, self.sandbox, self._errors)
        for position, outcome in enumerate(outcomes):
            own = folder.with_name(f"{folder.name}-{position}")
            if self._meter and (folder / str(position)).exists():
                trace = self._meter.read((folder / str(position)).rename(own))
                outcomes[position] = replace(outcome, trace=trace)
        shutil.rmtree(folder)
        return outcomes

    def _run_undisturbed(
        self, source: str, check_leaks: bool, seconds: float
    ) -> tuple[Outcome, Path]:
        """Runs a script again if something outside may have caused its failure."""
        doubts = 0
        for _ in range(MOST_ATTEMPTS):
            try:
                answer, folder = self._attempt(source, check_leaks, seconds=seconds)
            except ServerLostError:
                doubts += 1
                if doubts > MOST_DOUBTS:
                    raise
                continue
            _check_fault(answer)
            is_doubtful = answer["signal"] not in (0, *FAULT_SIGNALS)
            is_doubtful &= not answer["killed_by_server"]
            doubts += is_doubtful and not answer["job_signal"]
            is_disturbed = answer["job_signal"] or (is_doubtful and doubts <= MOST_DOUBTS)
            has_ended = answer.get("stage") == "done" and not answer["signal"]
            if has_ended or not is_disturbed:
                outcome = judge(answer, self.sandbox, self._errors)
                return replace(outcome, tvm_cpu_seconds=answer["cpu_seconds"]), folder
            shutil.rmtree(folder)
        raise InputError(
            f"signals from outside ended one case {MOST_ATTEMPTS} times, so it has no verdict. "
            "Stop what sends them, and go on with `graphcov resume`."
        )

    def commit(self, trace: Trace) -> np.ndarray:
        """Returns the new units. Only these are dropped from the servers, so order stays exact."""
        assert self._meter
        new = self._meter.commit(trace)
        with self._lock:
            self._committed += new.tolist()
        shutil.rmtree(trace.folder, ignore_errors=True)
        return new

    def stop(self) -> None:
        """Ends every server and script. Threads in `run` get `PoolClosedError`."""
        with self._lock:
            self._closed = True
        for server in list(self._servers):
            server.close()

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start_server(self) -> ForkServer:
        with self._lock:
            if self._closed:
                raise PoolClosedError
            server = ForkServer(
                *self._settings, Path(tempfile.mkdtemp(dir=self._folder)), self._preparation
            )
            self._servers.append(server)
            return server

    def _attempt(
        self, source: str, check_leaks: bool, parts: Sequence[str] = (), seconds: float = math.inf
    ) -> tuple[Answer, Path]:
        server = self._idle.get()
        try:
            server = server or self._start_server()
            server.wait_until_ready()
            folder = Path(tempfile.mkdtemp(dir=self._folder))
            script = folder.with_suffix(".py")
            script.write_text(source, encoding="utf-8")
            with self._lock:
                retire, server.retired = self._committed[server.retired :], len(self._committed)
            answer = server.run(
                script, folder, retire, check_leaks=check_leaks, parts=parts, seconds=seconds
            )
            script.unlink()
            with self._lock:
                self.cpu_seconds += answer["cpu_seconds"]
            return answer, folder
        except (ServerLostError, InputError, OSError):
            if self._closed:
                raise PoolClosedError from None
            if server:
                server.close()
                self._servers.remove(server)
            server = None
            raise
        finally:
            self._idle.put(server)


def _check_fault(answer: Answer) -> None:
    if "fault" in answer:
        raise InputError(f"the sandbox or the meter failed around a case:\n{answer['fault']}")
