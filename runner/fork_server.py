"""The host's end of one fork server."""

import contextlib
import json
import math
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..compilers.interpreter import Interpreter
from ..coverage.protocol import AgentSpec
from ..coverage.room import check_room
from ..graph.errors import InputError
from .disk import check_answer
from .leaks import LeakCheck
from .worker.messages import AgentSetup, Answer, Ready, Request, Setup
from .worker.signals import STOP_SIGNALS

MEBIBYTE = 2**20
WORKER_PARENT = Path(__file__).parent


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    """What one case may use."""

    timeout: float = 60.0
    memory_mb: int = 4096
    scratch_mb: int = 512
    namespaces: bool = True
    leaks: LeakCheck | None = None


class ServerLostError(Exception):
    """The fork server ended without an answer."""


@contextlib.contextmanager
def _stop_signals_blocked() -> Iterator[None]:
    """A process that starts meanwhile inherits this, so it cannot die before it has handlers."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class ForkServer:
    """Starts loading the compiler at once; `wait_until_ready` must come before `run`."""

    def __init__(
        self,
        interpreter: Interpreter,
        modules: Sequence[str],
        sandbox: Sandbox,
        agent: AgentSpec | None,
        folder: Path,
        preparation: str = "",
    ) -> None:
        self._sandbox, self._log = sandbox, folder / "log"
        self._scratch, self.floor = folder / "scratch", folder / "floor"
        self._scratch.mkdir()
        self.floor.mkdir()
        self.gaps: dict[str, str] | None = None
        self.retired = 0
        environment = interpreter.environment(self._scratch)
        if sandbox.leaks:
            environment |= sandbox.leaks.environment(folder)
        with self._log.open("wb") as log, _stop_signals_blocked():
            self._process = subprocess.Popen(
                interpreter.command("server"),
                cwd=WORKER_PARENT,
                env={**environment, **(agent.environment if agent else {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C is the host's to handle
            )
        self._send(
            Setup(
                modules=list(modules),
                hidden=[name for name in interpreter.unwanted if name not in modules],
                preparation=preparation,
                namespaces=sandbox.namespaces,
                sanitized=sandbox.leaks is not None,
                agent=agent
                and AgentSetup(
                    path=str(agent.path),
                    options=dict(agent.options),
                    grace_seconds=agent.grace_seconds,
                ),
                meter=str(self.floor),
                scratch=str(self._scratch),
            )
        )

    @property
    def process_id(self) -> int:
        return self._process.pid

    def wait_until_ready(self) -> dict[str, str]:
        """Returns what the sandbox cannot protect here, with the reason."""
        if self.gaps is None:
            try:
                ready: Ready = self._receive()
            except ServerLostError as error:
                raise InputError(
                    f"the compiler did not load; `graphcov doctor` may say why:\n{error}"
                ) from None
            self.gaps = ready["gaps"]
        return self.gaps

    def run(
        self,
        script: Path,
        meter_folder: Path,
        retire: list[int],
        *,
        check_leaks: bool,
        parts: Sequence[str] = (),
        seconds: float = math.inf,
    ) -> Answer:
        request = Request(
            script=str(script),
            meter=str(meter_folder),
            scratch=str(self._scratch),
            retire=retire,
            timeout=min(self._sandbox.timeout, seconds),
            check_leaks=check_leaks and self._sandbox.leaks is not None,
            memory_bytes=self._sandbox.memory_mb * MEBIBYTE,
            scratch_bytes=self._sandbox.scratch_mb * MEBIBYTE,
            parts=list(parts),
        )
        self._send(request)
        answer: Answer = self._receive()
        has_plain_scratch = "files" in (self.gaps or {})
        check_answer(answer, self._scratch if has_plain_scratch else None)
        if has_plain_scratch:  # else it went with the child's mounts
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch.mkdir(exist_ok=True)
        return answer

    def close(self) -> None:
        """May be called while another thread is in `run`, which then loses its server."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        try:
            self._process.wait(timeout=2 if self.gaps is not None else 0)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _send(self, message: Setup | Request) -> None:
        assert self._process.stdin
        # A server that is gone shows when its answer is read.
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def _receive(self) -> Any:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line.endswith(b"\n"):
            self._process.stdout.close()
            check_room(self._scratch)  # on a full disk, it could not even say why
            last_words = self._log.read_text(errors="replace").strip().splitlines()[-3:]
            raise ServerLostError("\n".join(last_words) or "the fork server was killed")
        return json.loads(line)
