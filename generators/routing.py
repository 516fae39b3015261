"""What a mixed run has learnt about its lanes and routes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from ..graph.model import Case, Route
from ..graph.passes import name_of
from .guided.rewards import FAILURES, NEW_FAILURE_WORTH, Record, Rewards, gain_of
from .picking import pick_weighted
from .protocol import Feedback

__all__ = []  # internal

# Coverage is not all that counts, so no lane starves.
LEAST_WEIGHT, MOST_WEIGHT = 0.5, 2.0
MOST_REMEMBERED = 1000
# Lowered programs are many and quick, where rewards are tuned to trials of a second.
MEMORY, TIME_SCALE = 0.995, 4


class Routing:
    """Unless it `learns`, it goes by the shares alone."""

    def __init__(self, *, learns: bool) -> None:
        self._learns = learns
        self._cases, self._batches = Rewards(), Rewards(memory=MEMORY)
        self._symptoms, self._lowered, self._turns = set[str](), Counter[str](), Counter[str]()
        self._failed_on: dict[str, Route] = {}  # by a lowered program's seed

    def lane(self, shares: Mapping[str, float], random: np.random.Generator) -> str:
        return list(shares)[_pick(self._cases, list(shares), list(shares.values()), random)]

    def lane_in_turn(self, shares: Mapping[str, float]) -> str:
        """For lanes with batches, which are so few that chance would starve one for minutes."""
        # One that joins a resumed run starts level with the others.
        level = min((n / shares[x] for x, n in self._turns.items() if x in shares), default=0)
        for each in shares.keys() - self._turns.keys():
            self._turns[each] = int(level * shares[each])
        name = min(shares, key=lambda each: (self._turns[each] + 0.5) / shares[each])
        self._turns[name] += 1
        return name

    def route_to_run(self, shares: Mapping[Route, float], random: np.random.Generator) -> Route:
        labels = list(map(label_of, shares))
        return list(shares)[_pick(self._cases, labels, list(shares.values()), random)]

    def route_to_lower(
        self, case: Case, routes: Sequence[Route], random: np.random.Generator
    ) -> Route:
        """Nothing runs, so any target will do. Those that have not met the like come first."""
        meetings = [_meetings(route, case) for route in routes]
        novelty = [sum(1 / (1 + self._lowered[x]) ** 2 for x in each) ** 2 for each in meetings]
        position = _pick(self._batches, list(map(label_of, routes)), novelty, random)
        self._lowered.update(meetings[position] if self._learns else ())
        return routes[position]

    def failed_on(self, case: Case) -> Route | None:
        """Where it failed when it was lowered."""
        return self._failed_on.get(str(case.seed))

    def observe(self, feedback: Feedback, lane: str) -> None:
        choices = [lane, label_of(feedback.case.route)]
        self._reward(self._cases, choices, feedback, feedback.seconds)

    def observe_lowered(self, feedback: Feedback) -> None:
        route = feedback.case.route
        if feedback.verdict not in ("ok", "unsupported", "invalid"):
            self._failed_on[str(feedback.case.seed)] = route
            if len(self._failed_on) > MOST_REMEMBERED:
                del self._failed_on[next(iter(self._failed_on))]
        self._reward(self._batches, [label_of(route)], feedback, TIME_SCALE * feedback.seconds)

    def _reward(
        self, rewards: Rewards, choices: Sequence[str], feedback: Feedback, seconds: float
    ) -> None:
        if self._learns:
            is_new = feedback.verdict in FAILURES and feedback.symptom not in self._symptoms
            self._symptoms.add(feedback.symptom)
            rewards.add(choices, gain_of(feedback) + NEW_FAILURE_WORTH * is_new, seconds)

    def to_json(self) -> dict[str, Any]:
        return {
            "rewards": dict(self._cases.records),
            "batches": dict(self._batches.records),
            "symptoms": sorted(self._symptoms),
            "lowered": dict(self._lowered),
            "turns": dict(self._turns),
            "failed_on": {seed: astuple(route) for seed, route in self._failed_on.items()},
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        for name, rewards in {"rewards": self._cases, "batches": self._batches}.items():
            rewards.records = {key: Record(*sums) for key, sums in state.get(name, {}).items()}
        self._symptoms = set(state.get("symptoms", ()))
        self._lowered, self._turns = (Counter(state.get(x, {})) for x in ("lowered", "turns"))
        self._failed_on = {seed: Route(*each) for seed, each in state.get("failed_on", {}).items()}


def _pick(
    rewards: Rewards, names: Sequence[str], shares: Sequence[float], random: np.random.Generator
) -> int:
    weights = rewards.weights(names).clip(LEAST_WEIGHT, MOST_WEIGHT)
    return pick_weighted(range(len(names)), weights * shares, random)


def _meetings(route: Route, case: Case) -> list[str]:
    """Of a route with what a code generator or a schedule treats in a way of its own."""
    graph, last_pass = case.graph, name_of("".join(case.passes[-1:]))
    kinds = (f"{node.op} {graph.types[node.inputs[0]].dtype}" for node in graph.nodes)
    return [f"{label_of(route)}: {last_pass} {each}" for each in dict.fromkeys(["", *kinds])]


def label_of(route: Route) -> str:
    return " to ".join(filter(None, [route.frontend, route.target]))
