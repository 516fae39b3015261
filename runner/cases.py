"""Takes a case from its graph to its verdict."""

import time
from dataclasses import replace
from typing import Self

import numpy as np

from ..compilers.protocol import Compiler
from ..coverage.protocol import Meter
from ..frontends.writing.script import Script
from ..frontends.writing.source import UnsupportedError
from ..graph.errors import InvalidGraphError
from ..graph.limits import check_limits
from ..graph.model import Case
from ..graph.passes import check_passes, name_of
from ..graph.values import evaluate_case
from .fork_server import Sandbox
from .outcome import Outcome
from .reference_memory import check_reference_fits
from .servers import ServerPool

__all__ = []  # internal

# The reference is NumPy's work, so a short limit that is meant for a compiler does not apply to it.
MINIMUM_REFERENCE_SECONDS = 60


class Runner:
    """`run` may be called from as many threads as there are `workers`."""

    def __init__(
        self,
        compiler: Compiler,
        sandbox: Sandbox | None = None,
        *,
        workers: int = 1,
        meter: Meter | None = None,
    ) -> None:
        self.compiler, self.sandbox = compiler, sandbox or Sandbox()
        self.pool = ServerPool(
            compiler.interpreter,
            compiler.build.modules,
            self.sandbox,
            compiler.errors,
            workers=workers,
            meter=meter,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()

    @property
    def floor(self) -> np.ndarray:
        """After `start`: the units that loading the compiler covers."""
        return self.pool.floor

    def restore(self, units: np.ndarray) -> None:
        """Before `start`: commits what an earlier process of the run covered."""
        self.pool.restore(units)

    def start(self) -> dict[str, str]:
        """Loads the compiler now. Returns what the sandbox cannot protect, with the reason."""
        return self.pool.start()

    def commit(self, outcome: Outcome) -> np.ndarray:
        """Adds a case's coverage to the meter's total, and returns the units that are new."""
        return self.pool.commit(outcome.trace) if outcome.trace else np.arange(0)

    def stop(self) -> None:
        """Ends every case. Threads in `run` get `PoolClosedError`."""
        self.pool.stop()

    def write(self, case: Case, *, pipeline: str = "") -> Script:
        """Raises `InvalidGraphError`, or `UnsupportedError` if the compiler lacks what it needs."""
        check_limits(case.graph)
        check_passes(case.passes)
        seconds = max(self.sandbox.timeout, MINIMUM_REFERENCE_SECONDS)
        check_reference_fits(case, self.sandbox.memory_mb, seconds)
        deadline = time.monotonic() + seconds
        try:
            script = self.compiler.write_script(evaluate_case(case, deadline=deadline), pipeline)
        except MemoryError:
            raise InvalidGraphError("the reference result ran out of memory") from None
        # A script that silently left a pass out would pass for a test of it.
        named = set(map(name_of, case.passes))
        if named and (lacking := named.difference(self.compiler.passes())):
            raise UnsupportedError(f"{self.compiler.title} has no pass {min(lacking)}")
        return script

    def script(self, case: Case, *, pipeline: str = "") -> str:
        """The source that `run` runs."""
        return self.write(case, pipeline=pipeline).source

    def supports(self, case: Case) -> bool:
        """Whether a script can be written for the case. It runs nothing."""
        try:
            return bool(self.script(case))
        except (InvalidGraphError, UnsupportedError):
            return False

    def run(self, case: Case, *, pipeline: str = "", check_leaks: bool = True) -> Outcome:
        """Compiles with every pipeline, or with just the one named."""
        started, cpu_started = time.monotonic(), time.thread_time()
        try:
            script = self.write(case, pipeline=pipeline)
        except InvalidGraphError as error:
            return Outcome(verdict="invalid", message=str(error))
        except UnsupportedError as error:
            return Outcome(verdict="unsupported", message=str(error))
        prepared = time.monotonic() - started
        outcome = self.pool.run(script.source, check_leaks=check_leaks)
        return replace(
            outcome,
            checked=script.checked if _has_compared_values(outcome) else 0.0,
            seconds={"reference": prepared, **outcome.seconds},
            cpu_seconds=outcome.tvm_cpu_seconds + time.thread_time() - cpu_started,
        )


def _has_compared_values(outcome: Outcome) -> bool:
    if outcome.verdict == "mismatch":
        return outcome.difference not in ("dtype", "shape")
    is_idle = outcome.verdict == "unsupported" and bool(outcome.not_applied)
    return is_idle or outcome.verdict in ("ok", "leak")
