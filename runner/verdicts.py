"""How a child's end turns into a verdict."""

import json
import re
import signal
from dataclasses import replace
from pathlib import Path

from ..compilers.errors import ErrorRules, Raised
from ..graph.changes import changes_from_json
from ..graph.passes import name_of
from .fork_server import Sandbox
from .leaks import describe_leak
from .outcome import Outcome
from .worker.messages import PART_REPORT, Answer, ExceptionRecord

__all__ = []  # internal

OUT_OF_MEMORY = re.compile(r"bad_alloc|out of memory|cannot allocate memory", re.IGNORECASE)
LONGEST_GIST = 2000
# A failure in these stages is the program's, or its writer's.
BEFORE_THE_COMPILER = {
    "read": "it cannot be loaded",
    "eager": "it fails in eager mode",
    "baseline": "its float64 baseline, which takes six more runs, failed",
    "export": "it fails when exported",
}
UNEVENTFUL = {"timed_out": False, "signal": 0, "output": ""}


def judge(answer: Answer, sandbox: Sandbox, errors: ErrorRules) -> Outcome:
    exception, not_applied = answer.get("exception"), tuple(answer.get("not_applied", ()))
    outcome = Outcome(
        verdict="ok",
        seconds=_stage_seconds(answer),
        notes=answer.get("notes"),
        checked=answer.get("checked", 0.0),
        changes=changes_from_json(answer.get("changes", ())),
    )
    parts = [exception["traceback"], exception["message"]] if exception else []
    failure = replace(
        outcome,
        log="\n".join(part.rstrip() for part in (answer["output"], *parts) if part.strip()),
        stage=answer.get("stage", "load"),
        pipeline=answer.get("pipeline", ""),
        compiler_pass="".join(answer.get("passes", [])[-1:]),
    )
    if answer["timed_out"]:
        message = f"still running after {sandbox.timeout:g} s"
        failure = replace(failure, verdict="timeout", message=message)
    elif exception:
        failure = _judge_exception(failure, exception, errors)
    elif answer.get("leaked"):
        message, place = describe_leak(answer["output"])
        failure = replace(failure, verdict="leak", message=message, location=place, stage="leaks")
    elif answer.get("stage") != "done" or answer["signal"]:
        failure = _judge_death(failure, answer, sandbox, errors)
    elif not_applied:
        # The results are right, but not by the passes that the case is about.
        message = f"{name_of(not_applied[0])} did not apply to any kernel"
        idle = replace(outcome, verdict="unsupported", message=message, not_applied=not_applied)
        return with_gist(idle, errors)
    else:
        return replace(outcome, message="; ".join(answer.get("remarks", ())))
    if failure.stage in BEFORE_THE_COMPILER:
        message = f"{BEFORE_THE_COMPILER[failure.stage]}: {failure.message}"
        failure = replace(failure, verdict="invalid", message=message, difference="")
    if failure.failed:
        failure = replace(failure, not_applied=not_applied)
    return with_gist(failure, errors)


def judge_parts(
    answer: Answer, folder: Path, count: int, sandbox: Sandbox, errors: ErrorRules
) -> list[Outcome]:
    """Of the parts that ended, and of the one that ended the child. They share its CPU time."""
    outcomes = []
    for position in range(count):
        try:
            report = json.loads((folder / str(position) / PART_REPORT).read_bytes())
        except (FileNotFoundError, ValueError):
            is_slow = answer["timed_out"] or answer["signal"] == signal.SIGPROF
            outcome = judge({**answer, "timed_out": is_slow}, sandbox, errors)
            rest = answer["cpu_seconds"] - sum(sum(each.seconds.values()) for each in outcomes)
            outcomes.append(replace(outcome, seconds={outcome.stage: max(rest, 0.0)}))
            break
        outcomes.append(judge(UNEVENTFUL | report, sandbox, errors))
    weights = [sum(each.seconds.values()) + 1e-3 for each in outcomes]
    shares = (answer["cpu_seconds"] * weight / sum(weights) for weight in weights)
    return [replace(each, tvm_cpu_seconds=x) for each, x in zip(outcomes, shares, strict=True)]


def with_gist(outcome: Outcome, errors: ErrorRules) -> Outcome:
    line = outcome.message.partition("\n")[0][:LONGEST_GIST]
    return replace(outcome, gist=errors.mask_names(line))


def _stage_seconds(answer: Answer) -> dict[str, float]:
    """A child that hangs or crashes cannot time its last stage."""
    seconds = dict(answer.get("seconds", {}))
    if answer["timed_out"] or answer["signal"]:
        stage, rest = answer.get("stage", "load"), answer["wall_seconds"] - sum(seconds.values())
        seconds[stage] = seconds.get(stage, 0.0) + max(rest, 0.0)
    return seconds


def _judge_exception(failure: Outcome, exception: ExceptionRecord, errors: ErrorRules) -> Outcome:
    types, message = exception["types"], exception["message"]
    if types[0] == "Mismatch":
        difference, pipeline, outputs = exception["details"]
        return replace(
            failure,
            verdict="mismatch",
            message=message,
            difference=difference,
            pipeline=pipeline,
            wrong_outputs=tuple(outputs),
        )
    found = errors.read_error(Raised(types=types, message=message, frames=exception["frames"]))
    text, verdict = found.message, "unsupported" if found.is_refusal else "error"
    return replace(
        failure,
        verdict="oom" if "MemoryError" in types or OUT_OF_MEMORY.search(text) else verdict,
        message=text if re.match(r"\w+Error: ", text) else f"{types[0]}: {text}",
        location=found.location,
        compiler_pass=found.compiler_pass or failure.compiler_pass,
    )


def _judge_death(failure: Outcome, answer: Answer, sandbox: Sandbox, errors: ErrorRules) -> Outcome:
    number = answer["signal"]
    # An allocation that failed unchecked crashes; the system's own OOM killer sends SIGKILL.
    at_limit = answer["memory_used"] >= 0.9
    if OUT_OF_MEMORY.search(answer["output"]) or at_limit or number == signal.SIGKILL:
        message = f"out of memory, with a limit of {sandbox.memory_mb} MB"
        return replace(failure, verdict="oom", message=message)
    if number == signal.SIGXCPU:
        return replace(failure, verdict="timeout", message="past the system's limit on CPU time")
    cause = f"exited early with status {answer['exit_code']}"
    if number:
        cause = f"killed by signal {number} ({signal.strsignal(number)})"
    found = errors.read_crash(answer["output"])
    return replace(
        failure,
        verdict="crash",
        message=": ".join(filter(None, [cause, found.message])),
        location=found.location,
        compiler_pass=found.compiler_pass or failure.compiler_pass,
    )
