"""What two failures must share to count as one finding."""

import hashlib
import re
from dataclasses import dataclass

from ..graph.model import Case
from ..graph.passes import name_of
from ..runner.outcome import Outcome

# In order: the parts of a message that change with the graph rather than with the bug.
VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<![\w.])/[\w./+-]+", "PATH"),
        (r"\b(bfloat|float|uint|int)\d+(x\d+)?\b|\bbool\b", "DTYPE"),
        (r"(?<![\w.])[a-z]{1,3}\d+(_\d+)*\b", "NAME"),
        (r"\b0x[0-9a-f]+\b|(?<![\w.])-?\d+(\.\d*)?(e[+-]?\d+)?[a-z]?\d*\b", "N"),
        (r"[\[(](N|NAME)?(,\s*(N|NAME))*,?[\])]", "[N]"),
        (r"\s+", " "),
    )
]


@dataclass(frozen=True)
class Signature:
    verdict: str
    stage: str
    compiler_pass: str = ""
    location: str = ""
    message: str = ""
    culprit: str = ""
    target: str = ""  # empty if it shows on this CPU too

    def __str__(self) -> str:
        return " | ".join(filter(None, vars(self).values()))

    @property
    def identifier(self) -> str:
        return f"{self.verdict}-{hashlib.sha256(str(self).encode()).hexdigest()[:8]}"


def without_specifics(line: str) -> str:
    for pattern, replacement in VARYING:
        line = pattern.sub(replacement, line)
    return line[:160].strip()


def symptom_of(outcome: Outcome) -> Signature:
    """The signature as far as one run shows it. Reduction keeps this."""
    if outcome.verdict == "mismatch":
        return Signature("mismatch", outcome.stage, message=f"wrong {outcome.difference}")
    if outcome.verdict in ("timeout", "oom"):
        # Which pass is running when time or memory runs out is chance.
        return Signature(outcome.verdict, outcome.stage)
    is_signal = outcome.verdict == "crash" and ": " not in outcome.headline
    message = outcome.headline if is_signal else without_specifics(outcome.gist or outcome.headline)
    return Signature(
        outcome.verdict, outcome.stage, outcome.compiler_pass, outcome.location, message
    )


def needs_culprit(outcome: Outcome) -> bool:
    """A wrong result, or a fault in generated code, looks the same whatever caused it."""
    is_crash = (outcome.verdict, outcome.stage) == ("crash", "run")
    is_in_kernel = outcome.verdict in ("error", "crash") and outcome.stage == "kernels"
    return outcome.verdict == "mismatch" or is_crash or is_in_kernel


def culprit_of(case: Case) -> str:
    """The operators and passes of a case from which no node or pass can be removed."""
    operators = " + ".join(sorted(set(case.operators))) or "no operator"
    passes = ", ".join(sorted(set(map(name_of, case.passes))))
    return f"{operators} after {passes}" if passes else operators


def parts_of(culprit: str) -> set[str]:
    """The names of its operators and passes."""
    return set(re.split(r" \+ | after |, ", culprit))
