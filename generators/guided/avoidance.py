"""Learns which features keep failing in one way, and so hide the code and the bugs behind them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from ...graph.model import Case, Graph, Node
from ...graph.passes import name_of
from ...graph.symbols import symbolic_tensors
from ...graph.tensors import TensorType

# A feature is suspect once this share of its cases, with two more assumed good, failed alike.
SUSPECT_SHARE = 0.3
# It is never ruled out, since the guess may be wrong.
LEAST_CHANCE = 0.05
FREE_TEXTS = ("subscripts", "start", "end", "left", "right")  # these attributes would seldom repeat


def node_features(node: Node, operands: Sequence[TensorType], is_symbolic: bool) -> set[str]:
    traits = {"", operands[0].dtype}
    traits |= {"symbolic"} if is_symbolic else set()
    traits |= {"empty"} if not all(each.size for each in operands) else set()
    traits |= {"scalar"} if not operands[0].rank else set()
    chosen = ((k, v) for k, v in node.attributes.items() if k not in FREE_TEXTS)
    traits |= {f"{k}={v}" for k, v in chosen if isinstance(v, str | bool)}
    return {f"{node.op} {trait}" for trait in traits}


def graph_features(graph: Graph) -> set[str]:
    features, symbolic = set[str](), symbolic_tensors(graph)
    for node in graph.nodes:
        operands = [graph.types[name] for name in node.inputs]
        features |= node_features(node, operands, not symbolic.isdisjoint(node.inputs))
    return features


def case_features(case: Case) -> set[str]:
    return graph_features(case.graph).union(map(name_of, case.passes))


@dataclass
class Avoidance:
    """`outcomes` counts, for each feature, its cases by symptom; "" is that of a good case.

    A failure is blamed only on the features that explain it best, and only once it has recurred.
    Otherwise every operator that happened to stand beside a bug would be tried less.
    """

    outcomes: dict[str, Counter[str]] = field(default_factory=dict)
    blamed: dict[str, set[str]] = field(default_factory=dict)  # the symptoms of each feature

    def add(self, features: Collection[str], symptom: str) -> None:
        for feature in features:
            self.outcomes.setdefault(feature, Counter())[symptom] += 1
        if not symptom:
            return
        repeated = [feature for feature in features if self.outcomes[feature][symptom] > 1]
        likeliest = max((self._share(feature, symptom) for feature in repeated), default=0.0)
        for feature in repeated:
            if self._share(feature, symptom) == likeliest:
                self.blamed.setdefault(feature, set()).add(symptom)
            elif feature in self.blamed:
                self.blamed[feature].discard(symptom)

    def chance(self, features: Iterable[str]) -> float:
        """With which something that has these features should still be generated."""
        shares = [self._share(x, symptom) for x in features for symptom in self.blamed.get(x, ())]
        worst = max(shares, default=0.0)
        return 1.0 if worst < SUSPECT_SHARE else max(LEAST_CHANCE, (1 - worst) ** 3)

    def to_json(self) -> dict[str, Any]:
        return {
            "outcomes": {key: dict(counts) for key, counts in self.outcomes.items()},
            "blamed": {key: sorted(symptoms) for key, symptoms in self.blamed.items()},
        }

    @classmethod
    def from_json(cls, state: Mapping[str, Any]) -> Self:
        outcomes = {key: Counter(counts) for key, counts in state["outcomes"].items()}
        return cls(outcomes, {key: set(symptoms) for key, symptoms in state["blamed"].items()})

    def _share(self, feature: str, symptom: str) -> float:
        counts = self.outcomes[feature]
        return counts[symptom] / (counts.total() + 2)
