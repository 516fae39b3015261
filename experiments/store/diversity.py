"""GenCoG's vertex and edge diversity, accumulated over the graphs of a run."""

import statistics

from ...generators.gencog.instances import SPACES, Instances
from ...generators.operator_pool import OperatorPool
from ...graph.model import Graph

__all__ = []  # internal


class Diversity:
    """Measures the pool's operators, or GenCoG's 62 without a pool, and ignores all others."""

    def __init__(self, pool: OperatorPool | None) -> None:
        self._ops = frozenset(SPACES if pool is None else pool.weights)
        self._instances = Instances(self._ops)
        self._edges: set[tuple[str, str]] = set()

    def add(self, graph: Graph) -> None:
        """Raises `InvalidGraphError`, and records nothing, if the graph is ill-formed."""
        types = graph.types
        producers: dict[str, str] = {}
        for node in graph.nodes:
            if node.op not in self._ops:
                continue
            self._instances.record(node, [types[name] for name in node.inputs])
            self._edges.update(
                (producers[name], node.op) for name in node.inputs if name in producers
            )
            producers.update(dict.fromkeys(node.outputs, node.op))

    @property
    def vertex(self) -> float:
        """The mean, over operators, of the share of their instances seen."""
        return statistics.fmean(map(self._instances.diversity, self._ops))

    @property
    def edge(self) -> float:
        """The share of ordered operator pairs seen as producer and consumer."""
        return len(self._edges) / len(self._ops) ** 2
