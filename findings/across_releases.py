"""What one case's outcomes on different releases say about one failure."""

import difflib
from dataclasses import replace

from ..compilers.errors import ErrorRules
from ..frontends.writing.source import UnsupportedError
from ..graph.errors import InvalidGraphError
from ..graph.model import Case
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .signature import signature_of
from .version_diff import Pair

__all__ = []  # internal

REWORDED = 0.8  # two messages that are at least this alike are one


def is_same_failure(one: Outcome, other: Outcome, errors: ErrorRules) -> bool:
    """Between releases, a check may move to another file or get other words, but rarely both."""
    if not one.failed or (one.verdict, one.stage) != (other.verdict, other.stage):
        return False
    if one.verdict == "mismatch":
        # Memory that was never written may hold a NaN in one run, and a number in the next.
        kinds = {one.difference, other.difference}
        return len(kinds) == 1 or kinds == {"value", "nan"}
    first, second = signature_of(one, errors), signature_of(other, errors)
    if first.message == second.message:
        return True
    likeness = difflib.SequenceMatcher(None, first.message, second.message).ratio()
    return first.location == second.location and likeness >= REWORDED


def shows_fix(failure: Outcome, later: Outcome) -> bool:
    """`ok` proves nothing if the code that failed did not run, or no value was compared."""
    is_unchecked = failure.verdict == "mismatch" and not later.checked
    return Pair("", failure, later).kind == "fixed" and not is_unchecked


def as_given(case: Case, runner: Runner) -> Case:
    """The model that this release got, if any. Another may get the graph in a newer opset."""
    try:
        compiler = runner.compiler_for(case)
        is_written = case.model is None and compiler.model_format
        model = compiler.model_of(runner.evaluate(case)) if is_written else None
    except (InvalidGraphError, UnsupportedError):
        return case
    if model is None:
        return case
    return replace(Case.of_model(model, case.seed, case.passes), route=case.route)
