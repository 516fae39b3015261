"""What became of a case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..coverage.protocol import Trace
from ..graph.changes import Change

FAILURES = ("error", "mismatch", "crash", "timeout", "oom", "leak")
VERDICTS = ("ok", *FAILURES, "unsupported", "invalid")


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """`message` says what went wrong in a few lines, and `log` holds all that is known of it."""

    verdict: str
    message: str = ""
    log: str = ""
    stage: str = ""  # such as load, eager, build, compile, source, run, kernels, check or leaks
    pipeline: str = ""
    compiler_pass: str = ""
    location: str = ""  # in the compiler's source tree, as file:line
    difference: str = ""  # of a mismatch: dtype, shape, nan, value, gradient or mutation
    not_applied: tuple[str, ...] = ()  # the case's passes that the compiler took nowhere
    wrong_outputs: tuple[int, ...] = ()
    checked: float = 0.0  # the share of output values that were compared within a useful bound
    seconds: Mapping[str, float] = field(default_factory=dict)
    tvm_cpu_seconds: float = 0.0  # of the process that ran the script, whatever the compiler
    cpu_seconds: float = 0.0  # with the reference, the script's source and the meter
    notes: Any = None  # the JSON data that the script left in a global `NOTES`
    trace: Trace | None = None
    gist: str = ""  # the message's first line, with the names that the compiler made up masked
    changes: tuple[Change, ...] = ()  # by the case's optional passes

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0][:300]
