"""The runner of the first release, which knew only TVM."""

import math
from collections.abc import Sequence
from typing import Any

from ..compilers.interpreter import Interpreter
from ..compilers.tvm import Tvm
from ..compilers.tvm.installation import Installation
from ..compilers.tvm.script import Compilation
from ..compilers.tvm.targets import destination_of
from ..compilers.tvm.tools import Tools
from ..coverage.protocol import Meter
from ..findings.signature import without_specifics
from ..graph.errors import InputError
from ..runner import cases, verdicts
from ..runner.fork_server import Sandbox
from ..runner.outcome import Outcome
from ..runner.servers import ServerPool
from ..runner.worker.messages import Answer
from .scripts import with_released_globals

__all__ = []  # internal


class Pool(ServerPool):
    def __init__(
        self,
        interpreter: Interpreter,
        modules: Sequence[str],
        sandbox: Sandbox,
        *,
        workers: int = 1,
        meter: Meter | None = None,
    ) -> None:
        super().__init__(interpreter, modules, sandbox, Tvm.errors, workers=workers, meter=meter)

    def run(self, source: str, *, check_leaks: bool = True, seconds: float = math.inf) -> Outcome:
        return super().run(with_released_globals(source), check_leaks=check_leaks, seconds=seconds)


class Runner(cases.Runner):
    """A program may replace `tvm` or `compilation` at any time."""

    def __init__(
        self,
        tvm: Installation,
        compilation: Compilation,
        sandbox: Sandbox | None = None,
        *,
        workers: int = 1,
        meter: Meter | None = None,
    ) -> None:
        self.tvm, self.compilation, self.sandbox = tvm, compilation, sandbox or Sandbox()
        self.pool = Pool(
            tvm.interpreter, compilation.modules, self.sandbox, workers=workers, meter=meter
        )
        self._set_up(workers)

    @property
    def compiler(self) -> Tvm:  # pyright: ignore[reportIncompatibleVariableOverride]
        return Tvm.of(self.tvm, self.compilation)

    def available_passes(self) -> tuple[str, ...]:
        return self.compiler.passes()


def judge(answer: Answer, sandbox: Sandbox) -> Outcome:
    return verdicts.judge(answer, sandbox, Tvm.errors)


def normalise(message: str) -> str:
    return without_specifics(
        verdicts.with_gist(Outcome(verdict="", message=message), Tvm.errors).gist
    )


def check_target(tvm: Installation, frontend: str, target: Any) -> None:
    """Refuses one whose code this CPU cannot run."""
    tvm.compilation(frontend)
    if destination_of(tvm, Tools.find(tvm.interpreter), target).mode != "native":
        raise InputError(f"tvm.target={target} is no CPU target that this machine can run")


def was_probed(interpreter: Interpreter) -> bool:
    return interpreter.was_used()
