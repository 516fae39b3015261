"""Shrinks a failing case while it keeps failing in the same way."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..graph import surgery
from ..graph.errors import InvalidGraphError
from ..graph.model import Case, Graph
from ..graph.passes import name_of
from ..graph.symbols import Stretching
from ..graph.values import evaluate_case
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .candidates import DETAILS, STRUCTURE, Step, fewer_passes
from .harm import LEGALISATION
from .ordinary import OTHER_FLOATS, is_ordinary, ordinary_graphs
from .program_reduction import ProgramReducer
from .search import Search
from .signature import UNREDUCED, Signature, culprit_of, fault_of, symptom_of

DISAGREEING_DTYPES = re.compile(r"dtype|data ?type|mismatched types", re.IGNORECASE)
CHANGED_TYPE = re.compile(r"type changed|ill-formed")


class Reducer(Search):
    """Shrinks a graph."""

    @property
    def case(self) -> Case:
        return self._current.case

    def _accept(self, case: Case) -> None:
        self._current = evaluate_case(case)

    def _identify(self) -> Signature:
        fault = fault_of(self.outcome, self._runner.compiler.errors)
        is_mistyped = fault and (
            fault.may_follow or DISAGREEING_DTYPES.search(self.outcome.headline)
        )
        if self.outcome.verdict == "error" and is_mistyped and not self._is_late:
            self._find_mistyped_operand()
        if not self._needs_culprit:
            return symptom_of(self.outcome)
        self.target_group(may_reduce=False)  # reduction is quicker without an emulator
        if self.outcome.wrong_outputs and self._is_enabled:
            self._find_first_wrong_node()
        if self.outcome.difference == "mutation":
            # The outputs are right, so it does not matter which operator read that input.
            self._shrink([fewer_passes])
            passes = culprit_of(replace(self.case, graph=Graph({}, (), ())))
            blamed = self.outcome.compiler_pass
            return replace(symptom_of(self.outcome), compiler_pass=blamed, culprit=passes)
        is_complete = self._shrink(STRUCTURE)
        culprit = culprit_of(self.case) if is_complete else f"{UNREDUCED}{self._last_operator()}"
        return replace(symptom_of(self.outcome), culprit=culprit)

    def minimise(self) -> None:
        self.is_minimal = self._shrink(STRUCTURE + DETAILS)

    def _fails_sooner(self) -> bool:
        graph = self.case.graph
        if self.outcome.difference not in ("nan", "value") or len(graph.nodes) < 2 or self._is_late:
            return False
        graph = surgery.with_nodes(graph, range(len(graph.nodes) - 1), self._current.tensors)
        shorter = replace(self.case, graph=graph)
        return _is_well_typed(graph) and self._try(shorter, any_difference=True)

    def _is_ordinary(self) -> bool:
        dtypes = {each.dtype for each in self.case.graph.types.values()}
        return dtypes.isdisjoint(OTHER_FLOATS) and is_ordinary(self._current.values.values())

    def _ordinary_variants(self) -> Iterator[Case]:
        for graph in ordinary_graphs(self._current, _is_well_typed):
            yield replace(self.case, graph=graph)

    def _fails_with_only(self, names: Collection[str]) -> bool:
        graph = self.case.graph
        kept = {position for position, node in enumerate(graph.nodes) if node.op in names}
        graph = surgery.with_nodes(graph, kept, self._current.tensors)
        passes = tuple(each for each in self.case.passes if name_of(each) in names)
        return _is_well_typed(graph) and self._try(replace(self.case, graph=graph, passes=passes))

    def _first_wrong_output(self) -> int:
        # Gradients come after the graph's own outputs.
        return min(min(self.outcome.wrong_outputs, default=0), len(self.case.graph.outputs) - 1)

    def _last_operator(self) -> str:
        graph = self.case.graph
        output = graph.outputs[self._first_wrong_output()]
        return next((node.op for node in graph.nodes if output in node.outputs), "an input")

    def _find_mistyped_operand(self) -> None:
        """A result of the wrong type makes whatever uses it fail, each in its own way."""
        graph = self.case.graph
        kinds = {
            (node.op, graph.types[node.inputs[0]].dtype, str(node.attrs)): position
            for position, node in enumerate(graph.nodes)
            if node.inputs and len(graph.nodes) > 1
        }
        route = replace(self.case.route, target="")  # on a target that does not run, all is right
        singles = (surgery.with_nodes(graph, {at}, self._current.tensors) for at in kinds.values())
        cases = [Case(x, self.case.seed, route=route) for x in singles if _is_well_typed(x)]
        # Legalisation would change its type, which screening shows much sooner than a run.
        legalised = [replace(each, passes=(LEGALISATION,)) for each in cases]
        screened = self._runner.screen(legalised)
        is_dtype = DISAGREEING_DTYPES.search(self.outcome.headline)
        for alone, watched, seen in zip(cases, legalised, screened, strict=True):
            is_changed = seen.failed and CHANGED_TYPE.search(seen.headline)
            # Screening cannot tell if it fails otherwise, or if the type rule itself is at fault.
            is_untold = is_dtype and (self.outcome.stage == "build" or seen.verdict != "ok")
            # With right values, only the watch around a pass sees the wrong type.
            for case in [alone, watched] if is_changed else [alone] if is_untold else []:
                if self._is_late:
                    return
                outcome = self._run(case)
                if outcome.difference in ("dtype", "shape") or (case is watched and outcome.failed):
                    self._current, self.outcome = evaluate_case(case), outcome
                    self._pipeline, self._ordinary = outcome.pipeline, None
                    self._keeps_former = not (is_dtype and outcome.difference == "dtype")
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

    def _shrink(self, steps: Sequence[Step]) -> bool:
        def candidates(step: Step) -> Iterator[Case]:
            return (each for each in step(self._current) if _is_well_typed(each.graph))

        return self._exhaust([partial(candidates, step) for step in steps])


def reducer_for(runner: Runner, case: Case, outcome: Outcome, seconds: float) -> Search:
    """A graph that the compiler got as a model is reduced as one, so both get one signature."""
    case = replace(case, route=runner.compiler.route_of(case))
    compiler = runner.compiler_for(case)
    if case.model is None and not compiler.model_format:
        return Reducer(runner, case, outcome, seconds)
    if case.model and case.model.frontend == "torch":
        return ProgramReducer(runner, case, outcome, seconds)
    # Importing onnx takes a second, which other runs need not pay.
    from .model_reduction import ModelReducer

    model = case.model or compiler.model_of(runner.evaluate(case))
    assert model
    written = replace(Case.of_model(model, case.seed, case.passes), route=case.route)
    return ModelReducer(runner, written, outcome, seconds)


def _is_well_typed(graph: Graph) -> bool:
    try:
        return bool(graph.types and Stretching.of(graph))
    except InvalidGraphError:
        return False
