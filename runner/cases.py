"""Takes a case from its graph to its verdict."""

import copy
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from ..compilers.protocol import Compiler
from ..coverage.protocol import Meter
from ..frontends.writing.aside import Aside
from ..frontends.writing.script import Part, Script, shared_source
from ..frontends.writing.source import UnsupportedError
from ..graph.errors import InvalidGraphError
from ..graph.limits import check_limits
from ..graph.model import Case, Route
from ..graph.passes import check_passes, name_of
from ..graph.values import Evaluated, evaluate_case, is_narrowed
from .aside import AsidePools
from .fork_server import MEBIBYTE, Sandbox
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
            preparation=compiler.build.preparation,
        )
        self._set_up(workers)

    def _set_up(self, workers: int) -> None:
        self._aside_pools = AsidePools(self.sandbox, self._reference_seconds, workers)
        # A generator asks whether a case is supported shortly before it runs.
        self._written: deque[tuple[Case, Compiler, Script]] = deque(maxlen=max(16, 4 * workers))
        self._evaluated: deque[tuple[Case, Evaluated]] = deque(maxlen=1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()
        self._aside_pools.close()

    @property
    def _reference_seconds(self) -> float:
        return max(self.sandbox.timeout, MINIMUM_REFERENCE_SECONDS)

    @property
    def aside(self) -> Aside:
        return Aside(self._aside_pools.run, self.evaluate)

    def without_passes(self, names: Sequence[str]) -> Self:
        """It shares this one's servers."""
        twin = copy.copy(self)
        twin.compiler = self.compiler.without_passes(names)
        return twin

    def along(self, route: Route) -> Self:
        """It shares this one's servers, and takes every case this way."""
        twin = copy.copy(self)
        twin.compiler = self.compiler.along(route)
        return twin

    def compiler_for(self, case: Case) -> Compiler:
        return self.compiler.along(self.compiler.route_of(case))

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
        self._aside_pools.stop()

    def evaluate(self, case: Case) -> Evaluated:
        """The reference result of a graph, within the limits on time and memory."""
        for earlier, evaluated in [*self._evaluated]:
            if _is_same_data(earlier, case) and is_narrowed(earlier) == is_narrowed(case):
                return replace(evaluated, case=replace(case, graph=evaluated.case.graph))
        check_limits(case.graph)
        check_reference_fits(case, self.sandbox.memory_mb, self._reference_seconds)
        return evaluate_case(case, deadline=time.monotonic() + self._reference_seconds)

    def preview(self, case: Case) -> Evaluated:
        """Like `evaluate`, for a generator. It is not computed again if the case comes next."""
        evaluated = self.evaluate(case)
        self._evaluated.append((case, evaluated))
        return evaluated

    def write(self, case: Case, *, pipeline: str = "") -> Script:
        """Raises `InvalidGraphError`, or `UnsupportedError` if the compiler lacks what it needs."""
        check_passes(case.passes)
        compiler = self.compiler_for(case)
        try:
            if case.model:
                script = compiler.write_model_script(case, self.aside, pipeline)
            else:
                script = compiler.write_script(self.evaluate(case), pipeline)
        except MemoryError:
            raise InvalidGraphError("the reference result ran out of memory") from None
        if sum(each.size for each in set(script.stored)) >= self.sandbox.scratch_mb * MEBIBYTE:
            raise InvalidGraphError("the model is too large to unpack; raise sandbox.scratch_mb")
        _check_offered(case, compiler)
        return script

    def script(self, case: Case, *, pipeline: str = "") -> str:
        """The source that `run` runs."""
        return self.write(case, pipeline=pipeline).source

    def supports(self, case: Case) -> bool:
        """Whether a script can be written for the case. The compiler does not run."""
        try:
            if not self._recall(case, ""):
                self._written.append((case, self.compiler_for(case), self.write(case)))
        except (InvalidGraphError, UnsupportedError):
            return False
        return True

    def run(self, case: Case, *, pipeline: str = "", check_leaks: bool = True) -> Outcome:
        """Compiles with every pipeline, or with just the one named."""
        cpu_started = self.thread_time()
        outcome = self._run(case, pipeline, check_leaks)
        cpu_seconds = outcome.tvm_cpu_seconds + self.thread_time() - cpu_started
        return replace(outcome, cpu_seconds=cpu_seconds)

    def screen(
        self, cases: Sequence[Case], *, lowered: int = 0, pipeline: str = ""
    ) -> list[Outcome]:
        """Takes them through their optional passes, in one process if none ends it.

        The last `lowered` of them also go through a pipeline, or the one named. None of them runs.
        """
        if not cases:
            return []
        started, parts, outcomes = self.thread_time(), dict[int, Part](), dict[int, Outcome]()
        for position, case in enumerate(cases):
            try:
                check_passes(case.passes)
                compiler, is_lowered = self.compiler_for(case), position >= len(cases) - lowered
                _check_offered(case, compiler)
                parts[position] = compiler.write_part(case, pipeline if is_lowered else None)
            except (InvalidGraphError, UnsupportedError) as error:
                verdict = "invalid" if isinstance(error, InvalidGraphError) else "unsupported"
                outcomes[position] = Outcome(verdict=verdict, message=str(error))
        sources = [part.code for part in parts.values()]
        ran = self.pool.run_parts(shared_source([*parts.values()]), sources)
        outcomes |= dict(zip(parts, ran, strict=True))
        own = (self.thread_time() - started) / len(cases)
        ordered = (outcomes[position] for position in range(len(cases)))
        return [replace(each, cpu_seconds=each.tvm_cpu_seconds + own) for each in ordered]

    def thread_time(self) -> float:
        """The CPU seconds of this thread, with those of the evaluators that it has asked."""
        return time.thread_time() + self._aside_pools.thread_time

    def _recall(self, case: Case, pipeline: str) -> Script | None:
        for each, compiler, script in [] if pipeline else [*self._written]:
            is_same = _is_same_data(each, case) and each.passes == case.passes
            if is_same and compiler is self.compiler_for(case):
                return script
        return None

    def _run(self, case: Case, pipeline: str, check_leaks: bool) -> Outcome:
        started = time.monotonic()
        try:
            script = self._recall(case, pipeline) or self.write(case, pipeline=pipeline)
        except InvalidGraphError as error:
            return Outcome(verdict="invalid", message=str(error))
        except UnsupportedError as error:
            return Outcome(verdict="unsupported", message=str(error))
        prepared = time.monotonic() - started
        outcome = self.pool.run_script(script, check_leaks=check_leaks)
        if outcome.failed and script.excuse:
            outcome = replace(outcome, verdict="invalid", message=script.excuse, gist="")
        return replace(
            outcome,
            message=outcome.message or (script.remark if outcome.verdict == "ok" else ""),
            checked=(script.checked or outcome.checked) if _has_compared_values(outcome) else 0.0,
            seconds={"reference": prepared, **outcome.seconds},
        )


def _check_offered(case: Case, compiler: Compiler) -> None:
    # A script that silently left a pass out would pass for a test of it.
    named = set(map(name_of, case.passes))
    if named and (lacking := named.difference(compiler.passes())):
        target = compiler.route_of(case).target
        place = f" for {target}" if target else ""
        raise UnsupportedError(f"{compiler.title} has no pass {min(lacking)}{place}")


def _is_same_data(one: Case, other: Case) -> bool:
    return one.graph is other.graph and one.model is other.model and one.seed == other.seed


def _has_compared_values(outcome: Outcome) -> bool:
    if outcome.verdict == "mismatch":
        return outcome.difference not in ("dtype", "shape")
    is_idle = outcome.verdict == "unsupported" and bool(outcome.not_applied)
    return is_idle or outcome.verdict in ("ok", "leak")
