"""How much a bug would hurt a user of the compiler, so that the worst is read first."""

from dataclasses import dataclass

from ..graph.model import Case
from ..graph.passes import name_of
from ..runner.outcome import Outcome

__all__ = []  # internal

# The names of the kinds, and their ranks.
SILENT, UNSAFE = ("silent wrong result", 0), ("unsafe memory access", 1)
KINDS = {"mismatch": SILENT, "crash": ("crash", 2), "error": ("error", 4)}
LEAST_HARM = 6
LEGALISATION = "LegalizeOps"  # a case may name it, but every pipeline has it
PIPELINES = {True: ("in a default pipeline", 0), None: ("", 2), False: ("in an optional pass", 3)}
DATA = {True: ("on ordinary data", 0), None: ("", 1), False: ("only on unusual data", 2)}


@dataclass(frozen=True)
class Harm:
    """`None` stands for what is not known."""

    kind: tuple[str, int]
    is_default: bool | None
    is_ordinary: bool | None

    @classmethod
    def of_verdict(cls, verdict: str) -> "Harm":
        return cls(KINDS.get(verdict, (verdict, LEAST_HARM)), None, None)

    @classmethod
    def of(cls, case: Case, outcome: Outcome, is_reduced: bool, is_ordinary: bool | None) -> "Harm":
        kind = cls.of_verdict(outcome.verdict).kind
        if (outcome.verdict, outcome.stage) == ("error", "kernels"):  # a sanitizer saw it
            kind = UNSAFE
        passes = set(map(name_of, case.passes)) - {LEGALISATION}
        is_known = is_reduced or not passes
        return cls(kind, not passes if is_known else None, is_ordinary)

    @property
    def _parts(self) -> list[tuple[str, int]]:
        return [self.kind, PIPELINES[self.is_default], DATA[self.is_ordinary]]

    @property
    def rank(self) -> int:
        """0 is the worst."""
        return sum(rank for _, rank in self._parts)

    def __str__(self) -> str:
        return " ".join(words for words, _ in self._parts if words)
