"""What a compiler needs to name the pass at fault, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from ..graph.model import Case

__all__ = []  # internal

Suspect = TypeVar("Suspect")


@dataclass(frozen=True)
class Blame:
    """`before` and `after` are the IR around the pass, in the `language` of a Markdown fence.

    Either may be empty: a pass that fails leaves no IR. `evidence` is a sentence for the report.
    """

    name: str
    before: str = ""
    after: str = ""
    language: str = ""
    evidence: str = ""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """How one run of a failing case ended."""

    verdict: str
    stage: str
    pipeline: str
    compiler_pass: str
    is_cured: bool = False
    is_alike: bool = False  # whether it failed as the case does
    notes: Any = None  # what the script last gave to `monitor.note`, even if it then crashed


class Inquiry(Protocol):
    """A failing case, which can be run again with changes."""

    case: Case
    failure: Trial

    def run(
        self,
        appendix: str = "",
        *,
        passes: Sequence[str] | None = None,
        without: Sequence[str] = (),
    ) -> Trial:
        """With source added to its script, other optional `passes`, or `without` removable ones.

        Once time is up, nothing runs, and each trial is neither cured nor alike.
        """
        ...


def last_needed(
    suspects: Sequence[Suspect], cures: Callable[[Sequence[Suspect]], bool | None]
) -> Suspect | None:
    """The last whose removal alone `cures` a failure, since earlier ones prepare for it.

    `cures` gives `None` if another failure is in the way, which clears none of those removed.
    """
    if not suspects or (is_cured := cures(suspects)) is False:
        return None
    if not (middle := len(suspects) // 2):
        return suspects[0] if is_cured else None
    later = last_needed(suspects[middle:], cures)
    return last_needed(suspects[:middle], cures) if later is None else later


def removable_culprit(inquiry: Inquiry, suspects: Sequence[str]) -> str:
    return last_needed(suspects, lambda names: inquiry.run(without=names).is_cured) or ""
