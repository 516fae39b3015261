"""What a compiler chose for each call of a case, as `graphcov diff` compares it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

__all__ = []  # internal


@dataclass(frozen=True)
class Line:
    """Lines that mean the same are equal, whatever their `text`."""

    text: str = field(compare=False)
    meaning: str


@dataclass(frozen=True, order=True)
class Call:
    op: str
    arguments: str

    def __str__(self) -> str:
        return f"{self.op}({self.arguments})"


@dataclass(frozen=True, kw_only=True)
class ChoiceChange:
    """`old` and `new` are implementations' names, a kernel's lines, or fused groups."""

    kind: str  # implementation or fusion
    call: Call
    old: tuple[Line, ...]
    new: tuple[Line, ...]
    pipelines: tuple[str, ...]
    cases: tuple[str, ...] = ()


@dataclass(frozen=True)
class ChoiceComparison:
    changes: Sequence[ChoiceChange]
    compared: frozenset[Call]
    unpaired: frozenset[Call]  # made by only one build, as when its passes rewrote them


@dataclass(frozen=True)
class ChoiceRecording:
    """`appendix` follows a script, and leaves the choices in its `NOTES`, or else a `failure`."""

    appendix: str
    compare: Callable[[Any, Any], ChoiceComparison]  # the old notes with the new
