"""What the host and a fork server tell each other, as a line of JSON each."""

from __future__ import annotations

from typing import Any, TypedDict

__all__ = []  # internal

# The meter's folder gets one for each part, named by its position. In that lies its `ChildReport`.
PART_REPORT = "report.json"


class AgentSetup(TypedDict):
    path: str
    options: dict[str, Any]
    grace_seconds: float


class Setup(TypedDict):
    """The host's first message. The server answers with `Ready`."""

    modules: list[str]
    hidden: list[str]  # optional packages that those must not import
    preparation: str  # source to run after importing those
    namespaces: bool
    sanitized: bool
    agent: AgentSetup | None
    meter: str  # the folder for what loading covers
    scratch: str


class Ready(TypedDict):
    gaps: dict[str, str]  # what the sandbox cannot protect, with the reason


class Request(TypedDict):
    """One script to run. The server answers with an `Answer`."""

    script: str
    meter: str
    scratch: str
    retire: list[int]  # the units committed since the last request
    timeout: float
    check_leaks: bool
    memory_bytes: int
    scratch_bytes: int
    parts: list[str]  # if any, they run in turn after the script, each with its own `main`


class ExceptionRecord(TypedDict):
    types: list[str]
    message: str
    details: list[Any]  # of a `Mismatch`: the difference, the pipeline, the wrong outputs
    frames: list[tuple[str, int]]
    traceback: str


class ChildReport(TypedDict, total=False):
    """What the child had said when it ended, which may be nothing."""

    stage: str
    pipeline: str
    passes: list[str]  # those that were running, the innermost last
    seconds: dict[str, float]
    exception: ExceptionRecord
    leaked: bool
    notes: Any  # from the script's global NOTES, or `monitor.note`
    not_applied: list[str]  # from its global NOT_APPLIED: passes that found nothing to work on
    remarks: list[str]  # from its global REMARKS, for a case that is `ok`
    checked: float  # from its global CHECKED
    changes: list[Any]  # the passes that changed the IR, each with the calls removed and added
    proc: str  # the child's folder in /proc
    fault: str  # of the sandbox or the meter, not of the script
    fault_errno: int | None


class Ending(TypedDict):
    """What the server saw of the child's end."""

    timed_out: bool
    signal: int
    job_signal: int  # one that reached the server too while the child ran
    killed_by_server: bool
    exit_code: int
    output: str
    wall_seconds: float
    cpu_seconds: float
    memory_used: float  # as a share of the limit


class Answer(ChildReport, Ending):
    pass
