"""Shares a run's cases among frontends and targets, by what each has lately paid."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..graph.case_json import case_to_json
from ..graph.errors import InvalidGraphError
from ..graph.model import Case, Route
from ..graph.passes import name_of, sample_passes
from .hooks import Hooks
from .protocol import Conditions, ExhaustedError, Feedback, Generator
from .routing import Routing, label_of

__all__ = []  # internal

# A lane's first target runs its cases. Each other one only compiles them, which adds little to
# lowering, where the generator has programs lowered.
COMPILED_SHARES = {False: 0.35, True: 0.1}
# Of cases that go through an importer, without batches and with them. They compile much as plain
# graphs do, but a batch of models takes a fifth of the time of one of graphs.
IMPORTED_SHARES = {False: 0.4, True: 1.5}
TURNS_WITHOUT_BATCH = 6  # for one with a batch, which takes about as long
IMPORTED_GPU_SHARE = 0.1  # what the importer does is the same for every target


@dataclass(frozen=True)
class Lane:
    """Routes that take the same kind of case. Their generator learns apart from the others."""

    generator: Generator
    routes: Mapping[Route, Conditions]
    is_imported: bool

    @property
    def screens(self) -> bool:
        return self.routes[self.first].screens and self.hooks.can_screen

    @property
    def share(self) -> float:
        is_gpu = self.routes[self.first].is_gpu
        if self.is_imported and is_gpu:
            return IMPORTED_GPU_SHARE
        return IMPORTED_SHARES[self.screens] if self.is_imported else 1

    @property
    def hooks(self) -> Hooks:
        return Hooks.of(self.generator)

    @property
    def first(self) -> Route:
        return next(iter(self.routes))


class Mixed(Generator):
    """`create` makes a generator for a model format, which is empty for graphs."""

    def __init__(
        self, create: Callable[[str], Generator], routes: Mapping[Route, tuple[str, Conditions]]
    ) -> None:
        groups: dict[tuple[str, str, bool], dict[Route, Conditions]] = {}
        for route, (model_format, conditions) in routes.items():
            kind = "torch" if conditions.frontend == "torch" else model_format
            groups.setdefault((kind, model_format, conditions.is_gpu), {})[route] = conditions
        self._lanes = {
            f"{kind or 'graphs'} for {'GPUs' if is_gpu else 'CPUs'}": Lane(
                create(model_format), group, bool(kind)
            )
            for (kind, model_format, is_gpu), group in groups.items()
        }
        self._names = {route: name for name, lane in self._lanes.items() for route in lane.routes}
        self._exhausted, self._counts = list[str](), Counter[str]()
        self._drawn = Route()  # for the case that is being made
        first = next(iter(self._lanes.values())).hooks
        self.model, self.finite, self.uses_coverage = first.model, first.finite, first.uses_coverage
        self._routing = Routing(learns=self.uses_coverage)

    def prepare(self, _: Conditions) -> None:
        for lane in self._lanes.values():
            supports = partial(self._supports, lane)
            lane.hooks.prepare(replace(lane.routes[lane.first], supports=supports))

    def _supports(self, lane: Lane, case: Case) -> bool:
        return lane.routes[self._route_for(lane, case)].supports(case)

    def _route_for(self, lane: Lane, case: Case) -> Route:
        """Another target than the first may lack a dtype or a pass."""
        route = self._routing.failed_on(case) or self._drawn
        is_other = route != lane.first and route in lane.routes
        return route if is_other and lane.routes[route].supports(case) else lane.first

    def next_case(self, random: np.random.Generator) -> Case:
        while lanes := {k: each for k, each in self._lanes.items() if k not in self._exhausted}:
            urgent = (name for name, lane in lanes.items() if lane.hooks.has_suspect())
            name = next(urgent, "") or self._choose_lane(lanes, random)
            try:
                return self._routed(lanes[name], random)
            except ExhaustedError:
                self._exhausted.append(name)
        raise ExhaustedError

    def _choose_lane(self, lanes: Mapping[str, Lane], random: np.random.Generator) -> str:
        shares = {name: lane.share for name, lane in lanes.items()}
        if any(lane.screens for lane in lanes.values()):
            turns = {
                name: 1 if lane.screens else TURNS_WITHOUT_BATCH for name, lane in lanes.items()
            }
            return self._routing.lane_in_turn({name: x * turns[name] for name, x in shares.items()})
        return self._routing.lane(shares, random)

    def _routed(self, lane: Lane, random: np.random.Generator) -> Case:
        shares = dict.fromkeys(lane.routes, COMPILED_SHARES[lane.screens]) | {lane.first: 1}
        self._drawn = self._routing.route_to_run(shares, random)
        case = lane.generator.next_case(random)
        if not isinstance(case, Case):
            raise InvalidGraphError(f"next_case returned a {type(case).__name__}, not a Case")
        route = self._route_for(lane, case)
        conditions = lane.routes[route]
        if conditions.passes and not case.has_chosen_passes:
            passes = sample_passes(conditions.passes, case.graph, random, conditions.focus)
            case = replace(case, passes=passes)
        return replace(case, route=route)

    def to_screen(self, random: np.random.Generator) -> list[Case]:
        """Both batches come from the lane of the latest case."""
        lane = self._lanes[self._names[self._drawn]]
        return [replace(each, route=lane.first) for each in lane.hooks.to_screen(random)]

    def to_lower(self, random: np.random.Generator) -> list[Case]:
        lane, programs = self._lanes[self._names[self._drawn]], []
        for case in lane.hooks.to_lower(random):
            names = set(map(name_of, case.passes))
            routes = [route for route, each in lane.routes.items() if names.issubset(each.passes)]
            route = self._routing.route_to_lower(case, routes or [lane.first], random)
            programs.append(replace(case, route=route))
        return programs

    def observe(self, feedback: Feedback) -> None:
        self._counts[label_of(feedback.case.route)] += 1
        # The run may have begun where other targets worked.
        if name := self._names.get(feedback.case.route):
            self._lanes[name].hooks.observe(_without_route(feedback))
            self._routing.observe(feedback, name)

    def observe_screened(self, feedback: Feedback) -> None:
        if name := self._names.get(feedback.case.route):
            self._lanes[name].hooks.observe_screened(_without_route(feedback))
            if feedback.is_lowered:  # screening is the same for every target
                self._routing.observe_lowered(feedback)

    def cases_to_keep(self) -> list[Case]:
        kept = (
            (each, lane) for lane in self._lanes.values() for each in lane.hooks.cases_to_keep()
        )
        # Every lane starts with the same seeds.
        unique = {repr(case_to_json(case)): (case, lane) for case, lane in kept}
        return [replace(case, route=lane.first) for case, lane in unique.values()]

    def notes(self) -> dict[str, Any]:
        own = (
            (f"{key} ({name})", value)
            for name, lane in self._lanes.items()
            for key, value in lane.hooks.notes().items()
        )
        return {"routes": dict(self._counts.most_common()), **dict(own)}

    def save_state(self) -> dict[str, Any] | None:
        lanes = {name: lane.hooks.save_state() for name, lane in self._lanes.items()}
        if None in lanes.values():
            return None
        own = {"lanes": lanes, "exhausted": list(self._exhausted), "counts": dict(self._counts)}
        return own | self._routing.to_json()

    def restore_state(self, state: Mapping[str, Any]) -> None:
        for name in self._lanes.keys() & state["lanes"].keys():
            self._lanes[name].hooks.restore_state(state["lanes"][name])
        self._routing.restore(state)
        self._exhausted, self._counts = list(state["exhausted"]), Counter(state["counts"])


def _without_route(feedback: Feedback) -> Feedback:
    return replace(feedback, case=replace(feedback.case, route=Route()))
