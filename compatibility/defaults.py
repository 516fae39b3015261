"""What the first release implied where a program or a run folder names no compiler."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..compilers.choices import ChoiceComparison
    from ..coverage.source_tree import SourceTree

__all__ = []  # internal

IMPLIED_COMPILER = "TVM"


def implied_tree() -> SourceTree:
    from ..compilers.tvm.sources import SOURCES

    return SOURCES


def implied_comparison(old_notes: Any, new_notes: Any) -> ChoiceComparison:
    from ..compilers.tvm.kernel_diff.comparison import compare_choices

    return compare_choices(old_notes, new_notes)
