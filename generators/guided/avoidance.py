"""Learns which features keep failing in one way, and so hide the code and the bugs behind them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ...graph.model import Case, Node
from ...graph.passes import name_of
from ...graph.symbols import Stretching
from ...graph.tensors import TensorType

# A feature is suspect once this share of its cases, with two more assumed good, failed alike.
SUSPECT_SHARE = 0.3
# It is never ruled out, since the guess may be wrong.
LEAST_CHANCE = 0.05


def node_features(node: Node, operands: Sequence[TensorType], is_symbolic: bool) -> set[str]:
    traits = {"", operands[0].dtype}
    traits |= {"symbolic"} if is_symbolic else set()
    traits |= {"empty"} if not all(each.size for each in operands) else set()
    traits |= {"scalar"} if not operands[0].rank else set()
    traits |= {f"{k}={v}" for k, v in node.attributes.items() if isinstance(v, str | bool)}
    return {f"{node.op} {trait}" for trait in traits}


def case_features(case: Case) -> set[str]:
    graph, symbolic = case.graph, Stretching.of(case.graph).types.keys()
    features = set(map(name_of, case.passes))
    for node in graph.nodes:
        operands = [graph.types[name] for name in node.inputs]
        features |= node_features(node, operands, not symbolic.isdisjoint(node.inputs))
    return features


@dataclass
class Avoidance:
    """`outcomes` counts, for each feature, its cases by symptom; "" is that of a good case."""

    outcomes: dict[str, Counter[str]] = field(default_factory=dict)

    def add(self, features: Iterable[str], symptom: str) -> None:
        for feature in features:
            self.outcomes.setdefault(feature, Counter())[symptom] += 1

    def chance(self, features: Iterable[str]) -> float:
        """With which something that has these features should still be generated."""
        worst = max(map(self._failing_share, features), default=0.0)
        return 1.0 if worst < SUSPECT_SHARE else max(LEAST_CHANCE, (1 - worst) ** 3)

    def _failing_share(self, feature: str) -> float:
        counts = self.outcomes.get(feature)
        if not counts:
            return 0.0
        commonest = max((count for symptom, count in counts.items() if symptom), default=0)
        return commonest / (counts.total() + 2)
