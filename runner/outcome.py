"""What became of a case, and how a child's end turns into a verdict."""

import posixpath
import re
import signal
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..coverage.protocol import Trace
from .fork_server import Sandbox
from .leaks import describe_leak

FAILURES = ("error", "mismatch", "crash", "timeout", "oom", "leak")
VERDICTS = ("ok", *FAILURES, "unsupported", "invalid")

OUT_OF_MEMORY = re.compile(r"bad_alloc|out of memory|cannot allocate memory", re.IGNORECASE)
NOT_IMPLEMENTED_TYPES = {"NotImplementedError", "OpNotImplemented", "OpAttributeUnImplemented"}
NOT_IMPLEMENTED = re.compile(
    r"\bnot (yet |currently )?(implemented|supported)|\bun(implemented|supported)\b"
    r"|\b(not|only|n't) support(s|ed)?\b|\bsupports? only\b|cannot handle this intrinsic"
    r"|cannot emit this Relax operator|only applies to float|\bfloat\b.* (T\.)?bfloat16"
    # How TOPI refuses a symbolic size.
    r"|expect value to be constant int|channels [a-z]\w* must divide group",
    re.IGNORECASE,
)
# How TVM 0.19 and older name a place in C++, inside the message.
OLD_LOCATION = re.compile(r'File "([^"]+\.(?:cc|h))", line (\d+)|\] (\S+\.(?:cc|h)):(\d+): ')
OPERATOR_RECORD = re.compile(r'ir\.Op\(.*?name="([\w.]+)".*?support_level=\d+\)')
OPERATOR_CODE = re.compile("/(legalize_ops|topi)/")
SOURCE_ROOT = re.compile(r".*/((?:src|include)/.*\.(?:cc|h))$|.*/(tvm/.*\.py)$")


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """`message` says what went wrong in a few lines, and `log` holds all that is known of it."""

    verdict: str
    message: str = ""
    log: str = ""
    stage: str = ""  # load, build, compile, run, check or leaks
    pipeline: str = ""
    compiler_pass: str = ""
    location: str = ""  # in TVM's source tree, as file:line
    difference: str = ""  # of a mismatch: dtype, shape, nan or value
    wrong_outputs: tuple[int, ...] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)
    tvm_cpu_seconds: float = 0.0  # of the process that ran the script
    cpu_seconds: float = 0.0  # with the reference, the script's source and the meter
    notes: Any = None  # the JSON data that the script left in a global `NOTES`
    trace: Trace | None = None

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0][:300]


def judge(answer: Mapping[str, Any], sandbox: Sandbox) -> Outcome:
    """`answer` is the fork server's."""
    exception = answer.get("exception")
    if answer["timed_out"]:
        fields: dict[str, Any] = {
            "verdict": "timeout",
            "message": f"still running after {sandbox.timeout:g} s",
        }
    elif exception:
        fields = _judge_exception(exception)
    elif answer.get("leaked"):
        message, location = describe_leak(answer["output"])
        fields = {"verdict": "leak", "message": message, "location": location, "stage": "leaks"}
    elif answer.get("stage") == "done" and not answer["signal"]:
        return Outcome(verdict="ok", seconds=answer["seconds"], notes=answer.get("notes"))
    else:
        fields = _judge_death(answer, sandbox)
    parts = [exception and exception["traceback"], exception and exception["message"]]
    log = [part.rstrip() for part in (answer["output"], *parts) if part and part.strip()]
    place: dict[str, Any] = {
        "stage": answer.get("stage", "load"),
        "pipeline": answer.get("pipeline", ""),
        "compiler_pass": next((n for n in answer.get("passes", [])[::-1] if n != "sequential"), ""),
    }
    return Outcome(
        seconds=answer.get("seconds", {}),
        notes=answer.get("notes"),
        log="\n".join(log),
        **(place | fields),
    )


def _judge_exception(exception: Mapping[str, Any]) -> dict[str, Any]:
    types = exception["types"]
    if types[0] == "Mismatch":
        difference, pipeline, outputs = exception["details"]
        return {
            "verdict": "mismatch",
            "message": exception["message"],
            "difference": difference,
            "pipeline": pipeline,
            "wrong_outputs": tuple(outputs),
        }
    text = _plain_message(exception["message"])
    verdict = "error"
    if "MemoryError" in types or OUT_OF_MEMORY.search(text):
        verdict = "oom"
    elif NOT_IMPLEMENTED_TYPES.intersection(types) or NOT_IMPLEMENTED.search(text[:500]):
        verdict = "unsupported"
    message = text if re.match(r"\w+Error: ", text) else f"{types[0]}: {text}"
    places = _places(exception)
    fields = {"verdict": verdict, "message": message, "location": places[-1] if places else ""}
    if any("/legalize_ops/" in place for place in places):
        # Other passes legalise too, and a general check such as "Divide by zero" has many causes.
        rule = next(place for place in places[::-1] if OPERATOR_CODE.search(place))
        location = " from ".join(dict.fromkeys([places[-1], rule]))
        fields |= {"compiler_pass": "LegalizeOps", "location": location}
    return fields


def _plain_message(message: str) -> str:
    """Without the C++ stack and banner of older TVMs, or the operator records of newer ones."""
    if "Traceback (most recent call last)" in message:
        starts = list(re.finditer(r"^\w*(Error|Exception)\b", message, re.MULTILINE))
        message = message[starts[-1].start() :] if starts else message
    message = re.sub(
        r"\s*-{20,}\nAn error occurred during.*?-{20,}\s*", " ", message, flags=re.DOTALL
    )
    message = OPERATOR_RECORD.sub(r"\1", message)
    # The first line serves as a headline, so it must not stop short of its subject.
    message = re.sub(
        r"(?<=intrinsic now:)\n|Run the appropriate.*\nOffending call:\n", " ", message
    )
    return message.partition("\nStack trace:")[0].strip()


def _places(exception: Mapping[str, Any]) -> list[str]:
    """Those of the traceback that lie in TVM's source tree, the innermost last."""
    quoted = [(m[1] or m[3], m[2] or m[4]) for m in OLD_LOCATION.finditer(exception["message"])]
    return [
        f"{posixpath.normpath(match[1] or match[2])}:{line}"
        for path, line in [*exception["frames"], *quoted]
        if (match := SOURCE_ROOT.match(f"/{path}")) and "ffi/" not in path
    ]


def _judge_death(answer: Mapping[str, Any], sandbox: Sandbox) -> dict[str, Any]:
    number = answer["signal"]
    # An allocation that failed unchecked crashes; the system's own OOM killer sends SIGKILL.
    at_limit = answer["memory_used"] >= 0.9
    if OUT_OF_MEMORY.search(answer["output"]) or at_limit or number == signal.SIGKILL:
        return {
            "verdict": "oom",
            "message": f"out of memory, with a limit of {sandbox.memory_mb} MB",
        }
    cause = f"exited early with status {answer['exit_code']}"
    if number:
        cause = f"killed by signal {number} ({signal.strsignal(number)})"
    last_words = re.findall(
        r"^\s*(what\(\):.*|LLVM ERROR:.*|.*Assertion.*)", answer["output"], re.M
    )
    # Newer TVMs print a stack, which names the functions that the library exports.
    function = re.search(r'^  File ".*", line \d+, in .*?(tvm::[\w:]+)', answer["output"], re.M)
    message = ": ".join([cause, *last_words[:1]])
    return {"verdict": "crash", "message": message, "location": function[1] if function else ""}
