"""How varied the graphs of a run are. docs/metrics.md defines each measure."""

import statistics
from collections.abc import Collection, Mapping
from typing import Any

from ...generators.gencog.instances import SPACES, Instances
from ...generators.operator_pool import OperatorPool
from ...graph.model import Graph

__all__ = []  # internal

# Each column of metrics.csv that counts every operator, with its field in run.json.
ANY_POOL = {
    "own_vertex_diversity": "own_vertex",
    "own_edge_diversity": "own_edge",
    "operators": "operators",
    "operator_pairs": "operator_pairs",
    "distinct_calls": "distinct_calls",
}


class Diversity:
    """`vertex` and `edge` are GenCoG's, over the pool's operators, or its 62 without a pool."""

    def __init__(self, pool: OperatorPool | None) -> None:
        self._pool = frozenset(SPACES if pool is None else pool.weights)
        self._instances: dict[str, Instances] = {}  # of each operator that was seen
        self._edges: set[tuple[str, str]] = set()
        self._calls: set[int] = set()

    def add(self, graph: Graph) -> None:
        """Raises `InvalidGraphError`, and records nothing, if the graph is ill-formed."""
        types = graph.types
        producers: dict[str, str] = {}
        for node in graph.nodes:
            operands = [types[name] for name in node.inputs]
            if node.op not in self._instances:
                self._instances[node.op] = Instances([node.op])
            self._instances[node.op].record(node, operands)
            choices = sorted(pair for pair in node.attributes.items() if not _is_real(pair[1]))
            self._calls.add(hash((node.op, *operands, repr(choices))))
            self._edges.update(
                (producers[name], node.op) for name in node.inputs if name in producers
            )
            producers.update(dict.fromkeys(node.outputs, node.op))

    @property
    def vertex(self) -> float:
        """The mean, over operators, of the share of their instances seen."""
        return self._vertex(self._pool)

    @property
    def edge(self) -> float:
        """The share of ordered operator pairs seen as producer and consumer."""
        return self._edge(self._pool)

    def to_json(self) -> dict[str, Any]:
        own = self._instances.keys()
        return {
            "vertex": self.vertex,
            "edge": self.edge,
            "own_vertex": self._vertex(own) if own else None,
            "own_edge": self._edge(own) if own else None,
            "operators": len(own),
            "operator_pairs": len(self._edges),
            "distinct_calls": len(self._calls),
        }

    def _vertex(self, ops: Collection[str]) -> float:
        seen = self._instances
        return statistics.fmean(seen[op].diversity(op) if op in seen else 0 for op in ops)

    def _edge(self, ops: Collection[str]) -> float:
        return sum(first in ops and second in ops for first, second in self._edges) / len(ops) ** 2


def _is_real(value: Any) -> bool:
    """Such an attribute differs in every draw, so it would make every call distinct."""
    return (
        any(map(_is_real, value)) if isinstance(value, list | tuple) else isinstance(value, float)
    )


def describe_diversity(state: Mapping[str, Any]) -> str:
    """For the summary of a run.json: over `ops` if that is set, else over the run's operators."""
    found, shares = state["diversity"], "vertex diversity {:.3g}, edge diversity {:.3g}"
    if state["config"].get("ops") is not None or "operators" not in found:
        return shares.format(found["vertex"], found["edge"])
    if not found["operators"]:
        return "no graph to measure for diversity"
    return (
        f"{shares.format(found['own_vertex'], found['own_edge'])} over the operators that it used\n"
        f"operators {found['operators']:,}, pairs of them {found['operator_pairs']:,}, "
        f"distinct calls {found['distinct_calls']:,}"
    )
