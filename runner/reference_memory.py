"""Holds the reference result to the sandbox's limit on memory.

Workers are threads of one process, which the system cannot limit one by one. So a case that might
need too much is first tried in a process of its own, which runs this module.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np

from ..frontends.writing.script import checked_script, leaf_sources
from ..graph.errors import InvalidGraphError
from ..graph.gradients import differentiated, with_loss
from ..graph.memory import least_bytes, most_bytes
from ..graph.model import Case
from ..graph.passes import PASSES, name_of
from ..graph.values import evaluate_case, is_narrowed
from .fork_server import MEBIBYTE
from .worker import isolation
from .worker.child import limit_memory

__all__ = []  # internal

OUT_OF_MEMORY = 3  # an exit status


def check_reference_fits(case: Case, memory_mb: int, seconds: float) -> None:
    """Raises `InvalidGraphError` if the reference and its script need more than `memory_mb`."""
    limit = memory_mb * MEBIBYTE
    graph = with_loss(case.graph) if _is_differentiated(case) else case.graph
    if most_bytes(graph, narrowed=is_narrowed(case)) <= limit:
        return
    if least_bytes(graph) > limit or not _fits_in_trial(case, limit, seconds):
        raise InvalidGraphError(
            f"the reference result needs more than {memory_mb} MB; raise sandbox.memory_mb"
        )


def _is_differentiated(case: Case) -> bool:
    return "Gradient" in map(name_of, case.passes) and PASSES["Gradient"].fits(case.graph)


def _fits_in_trial(case: Case, limit: int, seconds: float) -> bool:
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(limit), str(seconds)],
            input=pickle.dumps(case),
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            timeout=2 * seconds,  # it looks at its own deadline only between nodes
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InvalidGraphError("the reference result ran out of time") from None
    if trial.returncode not in (0, OUT_OF_MEMORY, -signal.SIGKILL):
        last_words = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InvalidGraphError(f"the reference ended with status {trial.returncode}: {last_words}")
    return trial.returncode == 0


def _write_reference(case: Case, deadline: float) -> str:
    evaluated, derivatives = evaluate_case(case, deadline=deadline), []
    if _is_differentiated(case):
        evaluated, derivatives = differentiated(evaluated)
    constants = leaf_sources(evaluated, case.graph.constants).values()
    program = "".join(source for _, source in constants)
    return checked_script(evaluated, program, [], further_outputs=derivatives).source


def _run_trial() -> int:
    isolation.die_with_parent()
    case = pickle.load(sys.stdin.buffer)
    np.matmul(*np.ones((2, 256, 256)))  # BLAS exits if it cannot get its buffer later
    limit_memory(int(sys.argv[1]))
    try:
        with contextlib.suppress(InvalidGraphError):  # the caller will meet it too
            _write_reference(case, time.monotonic() + float(sys.argv[2]))
    except MemoryError:
        return OUT_OF_MEMORY
    return 0


if __name__ == "__main__":
    sys.exit(_run_trial())
