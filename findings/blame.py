"""Finds the pass without which a failure goes away."""

from collections.abc import Sequence

from ..graph.model import Case
from ..runner.cases import Runner

__all__ = []  # internal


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
