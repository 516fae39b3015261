"""What two failures must share to count as one finding."""

import hashlib
import re
from dataclasses import dataclass, replace

from ..compilers.errors import ErrorRules
from ..compilers.faults import Failure, Fault
from ..graph.model import Case
from ..graph.passes import name_of
from ..runner.outcome import Outcome
from ..runner.verdicts import LONGEST_GIST

UNREDUCED, THROUGH = "unreduced, ends in ", " through "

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
    def identity(self) -> str:
        """One message from one place is one bug on any target. A wrong value need not be."""
        return str(self if self.culprit else replace(self, target=""))

    @property
    def identifier(self) -> str:
        return f"{self.verdict}-{hashlib.sha256(self.identity.encode()).hexdigest()[:8]}"

    @property
    def is_rough(self) -> bool:
        """Whether time ran out before its culprit was known, so that it says little."""
        return self.culprit.startswith(UNREDUCED)


def without_specifics(line: str) -> str:
    for pattern, replacement in VARYING:
        line = pattern.sub(replacement, line)
    return line[:160].strip()


def symptom_of(outcome: Outcome) -> Signature:
    """All that one run shows, down to the line. Reduction keeps this."""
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


def fault_of(outcome: Outcome, errors: ErrorRules) -> Fault | None:
    """Of an error or a crash."""
    if outcome.verdict not in ("error", "crash"):
        return None
    headline = outcome.message.partition("\n")[0][:LONGEST_GIST]
    failure = Failure(
        compiler_pass=outcome.compiler_pass,
        location=outcome.location,
        headline=headline,
        log=outcome.log,
    )
    return errors.name_fault(failure)


def signature_of(outcome: Outcome, errors: ErrorRules) -> Signature:
    """The signature as far as one run shows it. Unlike the symptom, it outlasts a release."""
    symptom, fault = symptom_of(outcome), fault_of(outcome, errors)
    if fault is None:
        return symptom
    is_bare_signal = outcome.verdict == "crash" and ": " not in outcome.headline
    message = symptom.message if is_bare_signal else without_specifics(fault.message)
    return replace(
        symptom, compiler_pass=fault.compiler_pass, location=fault.place, message=message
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
    return set(re.split(r" \+ | after |, ", culprit.partition(THROUGH)[0]))
