"""Finds the pass without which a failure goes away."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..graph.model import Case
from ..runner.cases import Runner
from ..runner.outcome import Outcome

__all__ = []  # internal


@dataclass(frozen=True)
class Blame:
    """`before` and `after` are the IR around the pass, in the `language` of a Markdown fence.

    Either may be empty: a pass that fails leaves no IR. `evidence` is a sentence for the report.
    """

    name: str
    before: str
    after: str
    language: str
    evidence: str = ""


def blame(runner: Runner, case: Case, outcome: Outcome, seconds: float) -> Blame | None:
    """`None` if no pass is proved to be at fault within about so many `seconds`."""
    name = find_culprit_pass(runner, case, outcome.pipeline) if seconds > 0 else ""
    return Blame(name, "", "", "") if name else None


def find_culprit_pass(runner: Runner, case: Case, pipeline: str) -> str:
    """Empty if no single pass is needed. Of several, the last, as earlier ones prepare for it."""

    def is_cured_without(names: Sequence[str]) -> bool:
        return runner.without_passes(names).run(case, pipeline=pipeline).verdict == "ok"

    def search(suspects: Sequence[str]) -> str:
        if not suspects or not is_cured_without(suspects):
            return ""
        middle = len(suspects) // 2
        return (search(suspects[middle:]) or search(suspects[:middle])) if middle else suspects[0]

    return search(runner.compiler.removable_passes())
