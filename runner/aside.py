"""Sandboxes of graphcov's own Python, in which a model's right values are worked out."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..compilers.errors import ErrorRules
from ..compilers.interpreter import Interpreter
from ..frontends.writing.script import Script
from .fork_server import Sandbox
from .servers import PoolClosedError, ServerPool

__all__ = []  # internal


class AsidePools:
    """They have no meter, and start only when a case needs them."""

    def __init__(self, sandbox: Sandbox, seconds: float, workers: int = 1) -> None:
        self._sandbox, self._workers = replace(sandbox, leaks=None, timeout=seconds), workers
        self._pools: dict[tuple[str, ...], ServerPool] = {}
        self._lock, self._is_stopped = threading.Lock(), False
        self._spent = threading.local()

    @property
    def thread_time(self) -> float:
        """The CPU seconds of all scripts that this thread has run."""
        return vars(self._spent).get("seconds", 0.0)

    def run(self, script: Script, modules: Sequence[str]) -> Any:
        """The script's notes, or else why there are none."""
        with self._lock:
            if self._is_stopped:
                raise PoolClosedError
            if (key := tuple(modules)) not in self._pools:
                self._pools[key] = ServerPool(
                    Interpreter.find(), modules, self._sandbox, ErrorRules(), workers=self._workers
                )
        outcome = self._pools[key].run_script(script, check_leaks=False)
        self._spent.seconds = self.thread_time + outcome.tvm_cpu_seconds
        return outcome.notes if outcome.verdict == "ok" else outcome.headline

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
        for pool in self._pools.values():
            pool.stop()

    def close(self) -> None:
        self.stop()
        for pool in self._pools.values():
            pool.close()
