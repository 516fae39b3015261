"""Shrinks a failing case while it keeps failing in the same way."""

import contextlib
import hashlib
import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..graph.case_json import case_to_json
from ..graph.errors import InvalidGraphError
from ..graph.model import Case, Graph
from ..graph.symbols import Stretching
from ..graph.values import evaluate_case
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from . import surgery
from .candidates import DETAILS, STRUCTURE, Step
from .signature import Signature, culprit_of, needs_culprit, symptom_of

DISAGREEING_DTYPES = re.compile(r"dtype|data ?type|mismatched types", re.IGNORECASE)


class Reducer:
    """`case` and `outcome` are always the smallest failure seen so far."""

    def __init__(self, runner: Runner, case: Case, outcome: Outcome, seconds: float) -> None:
        self._runner, self._deadline = runner, time.monotonic() + seconds
        self._current, self.outcome = evaluate_case(case), outcome
        # The time limit is for all pipelines together.
        self._pipeline = "" if outcome.verdict == "timeout" else outcome.pipeline
        self._tried = {_fingerprint(self.case)}
        self._is_enabled = seconds > 0
        self.runs = 0
        self.is_minimal = False

    @property
    def case(self) -> Case:
        return self._current.case

    def identify(self) -> Signature:
        """Reduces as far as the signature needs: for a mismatch, to the culprit."""
        if self.outcome.verdict == "error" and DISAGREEING_DTYPES.search(self.outcome.headline):
            self._find_mistyped_operand()
        if not needs_culprit(self.outcome):
            return symptom_of(self.outcome)
        if self.outcome.wrong_outputs and self._is_enabled:
            self._find_first_wrong_node()
        is_complete = self._exhaust(STRUCTURE)
        culprit = (
            culprit_of(self.case) if is_complete else f"unreduced, ends in {self._last_operator()}"
        )
        return replace(symptom_of(self.outcome), culprit=culprit)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Time spent in here does not count against the budget."""
        started = time.monotonic()
        yield
        self._deadline += time.monotonic() - started

    def minimise(self) -> None:
        self.is_minimal = self._exhaust(STRUCTURE + DETAILS)

    def _first_wrong_output(self) -> int:
        # Gradients come after the graph's own outputs.
        return min(min(self.outcome.wrong_outputs, default=0), len(self.case.graph.outputs) - 1)

    def _last_operator(self) -> str:
        graph = self.case.graph
        output = graph.outputs[self._first_wrong_output()]
        return next((node.op for node in graph.nodes if output in node.outputs), "an input")

    def _find_mistyped_operand(self) -> None:
        """A result of the wrong dtype makes whatever uses it fail, each in its own way."""
        graph = self.case.graph
        kinds = {
            (node.op, graph.types[node.inputs[0]].dtype): position
            for position, node in enumerate(graph.nodes[:-1])
        }
        for position in kinds.values():
            if time.monotonic() >= self._deadline:
                return
            alone = Case(
                surgery.with_nodes(graph, {position}, self._current.tensors), self.case.seed
            )
            if (outcome := self._run(alone)).difference == "dtype":
                self._current, self.outcome = evaluate_case(alone), outcome
                self._pipeline = outcome.pipeline
                return

    def _find_first_wrong_node(self) -> None:
        """Most mismatches start in one node. Two runs find it, whatever the graph's size."""
        graph = self.case.graph
        cone = surgery.with_outputs(graph, [graph.outputs[self._first_wrong_output()]])
        if len(cone.nodes) < 2:
            self._try(replace(self.case, graph=cone), any_difference=True)
            return
        used = {*cone.outputs, *(name for node in cone.nodes for name in node.inputs)}
        tensors = [name for node in cone.nodes for name in node.outputs if name in used]
        exposed = self._run(replace(self.case, graph=replace(cone, outputs=tuple(tensors))))
        if not exposed.wrong_outputs or exposed.wrong_outputs[0] >= len(tensors):
            return  # it takes fusion, which the new outputs have prevented
        first = surgery.with_outputs(cone, [tensors[exposed.wrong_outputs[0]]])
        alone = surgery.with_nodes(first, {len(first.nodes) - 1}, self._current.tensors)
        # A lost NaN or a wrong dtype may show further on as a wrong value.
        for candidate in (alone, first):
            if self._try(replace(self.case, graph=candidate), any_difference=True):
                return

    def _exhaust(self, steps: Sequence[Step]) -> bool:
        """Returns whether it reached a case that no step can shrink."""
        position = unchanged = 0
        while unchanged < len(steps):
            for candidate in steps[position](self._current):
                if not _is_well_typed(candidate.graph) or _fingerprint(candidate) in self._tried:
                    continue
                if time.monotonic() >= self._deadline:
                    return False
                if self._try(candidate):
                    unchanged = 0
                    break
            else:
                position, unchanged = (position + 1) % len(steps), unchanged + 1
        return True

    def _try(self, candidate: Case, *, any_difference: bool = False) -> bool:
        self._tried.add(_fingerprint(candidate))
        outcome = self._run(candidate)
        is_alike = outcome.failed and symptom_of(outcome) == symptom_of(self.outcome)
        if not (is_alike or (any_difference and outcome.verdict == "mismatch")):
            return False
        self._current, self.outcome = evaluate_case(candidate), outcome
        return True

    def _run(self, candidate: Case) -> Outcome:
        self.runs += 1
        return self._runner.run(candidate, pipeline=self._pipeline)


def _is_well_typed(graph: Graph) -> bool:
    try:
        return bool(graph.types and Stretching.of(graph))
    except InvalidGraphError:
        return False


def _fingerprint(case: Case) -> bytes:
    return hashlib.sha256(json.dumps(case_to_json(case), sort_keys=True).encode()).digest()
