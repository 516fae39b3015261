"""Takes a case from its graph to its verdict."""

import time
from dataclasses import replace
from typing import Self

from ..coverage.protocol import Meter
from ..frontends.pass_rules import needs_of
from ..frontends.script import Compilation, emit_script
from ..frontends.source import UnsupportedError
from ..graph.errors import InvalidGraphError
from ..graph.limits import check_limits
from ..graph.model import Case
from ..graph.passes import PASSES, check_passes
from ..graph.values import evaluate_case
from .fork_server import Sandbox
from .installation import Installation
from .outcome import Outcome
from .pool import Pool

# The reference is NumPy's work, so a short limit that is meant for TVM does not apply to it.
MINIMUM_REFERENCE_SECONDS = 60


class Runner:
    """`run` may be called from as many threads as there are `workers`."""

    def __init__(
        self,
        tvm: Installation,
        compilation: Compilation,
        sandbox: Sandbox | None = None,
        *,
        workers: int = 1,
        meter: Meter | None = None,
    ) -> None:
        self.tvm, self.compilation = tvm, compilation
        modules = ["numpy", "tvm", f"tvm.{compilation.frontend}"]
        self.pool = Pool(
            tvm.interpreter, modules, sandbox or Sandbox(), workers=workers, meter=meter
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()

    def script(self, case: Case, *, pipeline: str = "") -> str:
        """Raises `InvalidGraphError`, or `UnsupportedError` if this TVM lacks what it needs."""
        check_limits(case.graph)
        check_passes(case.passes)
        deadline = time.monotonic() + max(self.pool.sandbox.timeout, MINIMUM_REFERENCE_SECONDS)
        compilation = (
            replace(self.compilation, pipelines=[pipeline]) if pipeline else self.compilation
        )
        try:
            script = emit_script(evaluate_case(case, deadline=deadline), compilation)
        except MemoryError:
            raise InvalidGraphError("the reference result ran out of memory") from None
        dtypes = {tensor.dtype for tensor in case.graph.types.values()}
        if missing := self.tvm.missing(self.compilation.frontend, script.needs | dtypes):
            raise UnsupportedError(f"TVM {self.tvm.version} lacks {', '.join(missing)}")
        return script.source

    def available_passes(self) -> tuple[str, ...]:
        frontend = self.compilation.frontend
        names = (name for name, entry in PASSES.items() if frontend in entry.frontends)
        return tuple(n for n in names if not self.tvm.missing(frontend, needs_of(n, frontend)))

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
            source = self.script(case, pipeline=pipeline)
        except InvalidGraphError as error:
            return Outcome(verdict="invalid", message=str(error))
        except UnsupportedError as error:
            return Outcome(verdict="unsupported", message=str(error))
        prepared = time.monotonic() - started
        outcome = self.pool.run(source, check_leaks=check_leaks)
        return replace(
            outcome,
            seconds={"reference": prepared, **outcome.seconds},
            cpu_seconds=outcome.tvm_cpu_seconds + time.thread_time() - cpu_started,
        )
