"""Shares a run's cases among frontends and targets, by what each has lately paid."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..graph.errors import InvalidGraphError
from ..graph.model import Case, Route
from ..graph.passes import name_of, sample_passes
from .guided.rewards import FAILURES, NEW_FAILURE_WORTH, Record, Rewards, gain_of
from .hooks import Hooks
from .picking import pick_weighted
from .protocol import Conditions, ExhaustedError, Feedback, Generator

__all__ = []  # internal

# Coverage is not all that counts, so no lane starves.
LEAST_WEIGHT, MOST_WEIGHT = 0.5, 2.0
# A lane's first target runs its cases. Each other one only compiles them, which adds little to
# lowering, where the generator has programs lowered.
COMPILED_SHARES = {False: 0.35, True: 0.1}
# Of cases that go through an importer, for a CPU and for a GPU. They compile much as plain graphs
# do, and what the importer does is the same for every target.
IMPORTED_SHARES = {False: 0.4, True: 0.1}
LOWERED_SCALE = 4  # rewards are tuned to trials of a second
MOST_REMEMBERED = 1000


@dataclass(frozen=True)
class Lane:
    """Routes that take the same kind of case. Their generator learns apart from the others."""

    generator: Generator
    routes: Mapping[Route, Conditions]
    share: float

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
        groups: dict[tuple[str, bool], dict[Route, Conditions]] = {}
        for route, (model_format, conditions) in routes.items():
            groups.setdefault((model_format, conditions.is_gpu), {})[route] = conditions
        self._lanes = {
            f"{model_format or 'graphs'} for {'GPUs' if is_gpu else 'CPUs'}": Lane(
                create(model_format),
                group,
                IMPORTED_SHARES[is_gpu] if model_format else 1,
            )
            for (model_format, is_gpu), group in groups.items()
        }
        self._names = {route: name for name, lane in self._lanes.items() for route in lane.routes}
        self._rewards, self._exhausted, self._counts = Rewards(), list[str](), Counter[str]()
        self._drawn = Route()  # for the case that is being made
        self._lowering, self._symptoms = Rewards(), set[str]()
        self._lowered = Counter[str]()
        self._failed_on: dict[str, Route] = {}  # by a lowered program's seed, in case it runs
        first = next(iter(self._lanes.values())).hooks
        self.model, self.finite, self.uses_coverage = first.model, first.finite, first.uses_coverage

    def prepare(self, _: Conditions) -> None:
        for lane in self._lanes.values():
            first = next(iter(lane.routes.values()))
            lane.hooks.prepare(replace(first, supports=partial(self._supports, lane)))

    def _supports(self, lane: Lane, case: Case) -> bool:
        return self._route_for(lane, case) is not None

    def _route_for(self, lane: Lane, case: Case) -> Route | None:
        """The one that was drawn may lack a dtype or a pass. The first then stands in."""
        wanted = self._failed_on.get(str(case.seed), self._drawn)
        routes = [route for route in (wanted, lane.first) if route in lane.routes]
        return next((x for x in dict.fromkeys(routes) if lane.routes[x].supports(case)), None)

    def next_case(self, random: np.random.Generator) -> Case:
        while names := [name for name in self._lanes if name not in self._exhausted]:
            urgent = (name for name in names if self._lanes[name].hooks.has_suspect())
            rewards = self._lowering if self._lowering.records else self._rewards
            shares = [self._lanes[each].share for each in names]
            name = next(urgent, "") or _pick(rewards, names, shares, random)
            try:
                return self._routed(self._lanes[name], random)
            except ExhaustedError:
                self._exhausted.append(name)
        raise ExhaustedError

    def _routed(self, lane: Lane, random: np.random.Generator) -> Case:
        routes = {_label(route): route for route in lane.routes}
        lowers = lane.routes[lane.first].screens and lane.hooks.can_screen
        shares = [1, *[COMPILED_SHARES[lowers]] * (len(routes) - 1)]
        self._drawn = routes[_pick(self._rewards, list(routes), shares, random)]
        case = lane.generator.next_case(random)
        if not isinstance(case, Case):
            raise InvalidGraphError(f"next_case returned a {type(case).__name__}, not a Case")
        route = self._route_for(lane, case) or lane.first
        conditions = lane.routes[route]
        if conditions.passes and not case.has_chosen_passes:
            passes = sample_passes(conditions.passes, case.graph, random, conditions.focus)
            case = replace(case, passes=passes)
        return replace(case, route=route)

    def to_screen(self, random: np.random.Generator) -> list[Case]:
        """From the lane of the latest case."""
        lane = self._lanes[self._names[self._drawn]]
        return [replace(each, route=lane.first) for each in lane.hooks.to_screen(random)]

    def to_lower(self, random: np.random.Generator) -> list[Case]:
        """Nothing runs, so all targets are worth as much."""
        lane, programs = self._lanes[self._names[self._drawn]], []
        for case in lane.hooks.to_lower(random):
            names = set(map(name_of, case.passes))
            routes = [k for k, each in lane.routes.items() if names.issubset(each.passes)]
            labels = {_label(route): route for route in routes or [lane.first]}
            label = _pick(
                self._lowering, [*labels], [self._novelty(x, case) for x in labels], random
            )
            if self.uses_coverage:
                self._lowered.update(_meetings(label, case))
            programs.append(replace(case, route=labels[label]))
        return programs

    def _novelty(self, label: str, case: Case) -> float:
        return sum(1 / (1 + self._lowered[each]) ** 2 for each in _meetings(label, case)) ** 2 or 1

    def observe_screened(self, feedback: Feedback) -> None:
        route = feedback.case.route
        if route not in self._names:
            return
        self._lanes[self._names[route]].hooks.observe_screened(_without_route(feedback))
        if feedback.is_lowered and feedback.verdict not in ("ok", "unsupported", "invalid"):
            self._failed_on[str(feedback.case.seed)] = route
            if len(self._failed_on) > MOST_REMEMBERED:
                del self._failed_on[next(iter(self._failed_on))]
        if feedback.is_lowered:
            self._reward(self._lowering, feedback, LOWERED_SCALE * feedback.seconds)

    def _reward(self, rewards: Rewards, feedback: Feedback, seconds: float) -> None:
        is_new = feedback.verdict in FAILURES and feedback.symptom not in self._symptoms
        self._symptoms.add(feedback.symptom)
        if self.uses_coverage:
            route, gain = feedback.case.route, gain_of(feedback) + NEW_FAILURE_WORTH * is_new
            rewards.add([self._names[route], _label(route)], gain, seconds)

    def cases_to_keep(self) -> list[Case]:
        lanes = self._lanes.values()
        return [
            replace(each, route=lane.first) for lane in lanes for each in lane.hooks.cases_to_keep()
        ]

    def observe(self, feedback: Feedback) -> None:
        route = feedback.case.route
        self._counts[_label(route)] += 1
        if route not in self._names:  # the run began where other targets worked
            return
        name = self._names[route]
        self._lanes[name].hooks.observe(_without_route(feedback))
        self._reward(self._rewards, feedback, feedback.seconds)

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
        rest = {"rewards": dict(self._rewards.records), "counts": dict(self._counts)}
        rest |= {"lowering": dict(self._lowering.records), "symptoms": sorted(self._symptoms)}
        rest |= {"failed_on": {seed: astuple(route) for seed, route in self._failed_on.items()}}
        rest |= {"lowered": dict(self._lowered)}
        return {"lanes": lanes, "exhausted": list(self._exhausted), **rest}

    def restore_state(self, state: Mapping[str, Any]) -> None:
        for name in self._lanes.keys() & state["lanes"].keys():
            self._lanes[name].hooks.restore_state(state["lanes"][name])
        self._rewards, self._lowering = (
            Rewards({key: Record(*sums) for key, sums in state.get(name, {}).items()})
            for name in ("rewards", "lowering")
        )
        self._symptoms, self._lowered = (
            set(state.get("symptoms", ())),
            Counter(state.get("lowered")),
        )
        self._failed_on = {seed: Route(*each) for seed, each in state.get("failed_on", {}).items()}
        self._exhausted, self._counts = list(state["exhausted"]), Counter(state["counts"])


def _pick(
    rewards: Rewards, names: Sequence[str], shares: Sequence[float], random: np.random.Generator
) -> str:
    weights = rewards.weights(names).clip(LEAST_WEIGHT, MOST_WEIGHT)
    return pick_weighted(names, weights * shares, random)


def _meetings(label: str, case: Case) -> list[str]:
    """Of a route with what a code generator or a schedule treats in a way of its own."""
    graph, schedule = case.graph, name_of("".join(case.passes[-1:]))
    kinds = (f"{node.op} {graph.types[node.inputs[0]].dtype}" for node in graph.nodes)
    return [f"{label}: {schedule} {each}" for each in dict.fromkeys(kinds)] + [
        f"{label}: {schedule}"
    ]


def _without_route(feedback: Feedback) -> Feedback:
    return replace(feedback, case=replace(feedback.case, route=Route()))


def _label(route: Route) -> str:
    return " to ".join(filter(None, [route.frontend, route.target]))
