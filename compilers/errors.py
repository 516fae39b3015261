"""How a compiler's errors and crashes are read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .faults import Failure, Fault

__all__ = []  # internal


@dataclass(frozen=True, kw_only=True)
class Raised:
    """An exception that ended a script."""

    types: Sequence[str]  # its class, then that one's bases
    message: str
    frames: Sequence[tuple[str, int]]  # file and line, the innermost last


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    message: str
    is_refusal: bool = False  # the compiler declined on purpose, so the case is `unsupported`
    location: str = ""  # in the compiler's sources
    compiler_pass: str = ""  # if it is not the one that was running


class ErrorRules:
    """These fit any compiler. A subclass adds what is known of one."""

    # The lines of a dying process that say why.
    last_words = (r"what\(\):.*", r".*Assertion.*")
    # Passes with a rule for each operator, so that to blame one does not yet name a bug.
    broad_passes: Sequence[str] = ()

    def read_error(self, error: Raised) -> Diagnosis:
        return Diagnosis(message=error.message, is_refusal="NotImplementedError" in error.types)

    def read_crash(self, output: str) -> Diagnosis:
        """`output` is the end of what the process printed."""
        found = re.search(rf"^\s*({'|'.join(self.last_words)})", output, re.MULTILINE)
        return Diagnosis(message=found[1] if found else "")

    def mask_names(self, line: str) -> str:
        """Hides the names that the compiler makes up, which would split one bug into many."""
        return line

    def name_fault(self, failure: Failure) -> Fault:
        """Failures with one fault are one finding. Numbers and dtypes are taken out afterwards."""
        message = self.mask_names(failure.headline)
        return Fault(compiler_pass=failure.compiler_pass, place=failure.site, message=message)
