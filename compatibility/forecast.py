"""The first release's prediction of new coverage, from what a case combines anew."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..generators.guided.avoidance import graph_features
from ..generators.guided.rewards import choices_of
from ..graph.model import Case
from ..graph.passes import name_of

__all__ = []  # internal

KINDS = (
    *("operator", "pass", "motif", "trait", "symbolic"),
    *("edge", "two passes", "pass and operator", "pass and motif"),
)
# A second trial of a combination brings about an eighth of the first.
FADING = 3
# Which kinds pay changes as coverage grows, so only the latest cases count.
WINDOW = 300
FITTING_STEPS = 20

Combinations = Mapping[str, Iterable[str]]


def graph_combinations(case: Case, made: Iterable[str] = ()) -> dict[str, set[str]]:
    choices, nodes = choices_of(case, made), case.graph.nodes
    traits = {each for each in graph_features(case.graph) if not each.endswith(" ")}
    symbolic = {each for each in traits if each.endswith(" symbolic")}
    makers = {name: node.op for node in nodes for name in node.outputs}
    return {
        "operator": {each for each in choices if each.startswith("operator ")},
        "motif": {each for each in choices if each.startswith("motif ")},
        "trait": traits - symbolic,
        "symbolic": symbolic,
        "edge": {f"{makers[x]} > {node.op}" for node in nodes for x in node.inputs if x in makers},
    }


def with_passes(graph: Combinations, passes: Iterable[str]) -> Combinations:
    names = sorted({f"pass {name_of(each)}" for each in passes})
    return {
        **graph,
        "pass": names,
        "two passes": [*map(" & ".join, itertools.combinations(names, 2))],
        "pass and operator": [*map(" & ".join, itertools.product(names, graph["operator"]))],
        "pass and motif": [*map(" & ".join, itertools.product(names, graph["motif"]))],
    }


class Trial(NamedTuple):
    """`gain` is unknown while the case runs."""

    seed: int
    novelty: list[float]
    gain: float | None = None


@dataclass
class Forecast:
    """`counts` includes cases that still run, or the next few would all try the same things."""

    counts: Counter[str] = field(default_factory=Counter)
    trials: list[Trial] = field(default_factory=list)

    def novelty(self, combinations: Combinations) -> list[float]:
        """For each kind. The sum is sorted, since a set's order differs between processes."""
        tried = ([self.counts.get(each, 0) for each in combinations[kind]] for kind in KINDS)
        return [sum((1 + count) ** -FADING for count in sorted(each)) for each in tried]

    def start(self, case: Case, made: Sequence[str] = ()) -> None:
        combinations = with_passes(graph_combinations(case, made), case.passes)
        self.trials = [*self.trials[1 - WINDOW :], Trial(case.seed, self.novelty(combinations))]
        self.counts.update(choices_of(case, made).union(*combinations.values()))

    def finish(self, case: Case, gain: float) -> None:
        for position, trial in enumerate(self.trials):
            if trial.seed == case.seed and trial.gain is None:
                self.trials[position] = trial._replace(gain=gain)
                return

    def worth(self) -> np.ndarray:
        """The coverage that a new combination of each kind brings."""
        finished = [each for each in self.trials if each.gain is not None]
        if not any(each.gain for each in finished):
            return np.ones(len(KINDS))
        novelty = np.array([each.novelty for each in finished], float) + 1e-9
        gains = np.array([each.gain for each in finished], float)
        # Poisson regression by expectation-maximisation, from equal shares. It keeps worth
        # positive, and is less swayed than least squares by the few very large gains.
        worth = 1 / (novelty[-30:].mean(axis=0) + 1e-3)
        for _ in range(FITTING_STEPS):
            worth *= (gains / (novelty @ worth)) @ novelty / novelty.sum(axis=0)
        return worth
