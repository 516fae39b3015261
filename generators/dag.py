"""Luo et al.'s generator: a random topology first, then operators and shape repairs to fit it."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ..graph.builder import GraphBuilder, Value
from ..graph.errors import InputError, InvalidGraphError
from ..graph.model import Case
from ..graph.tensors import Shape
from .gencog.instances import BINARY
from .gencog.rules import make_rules, sample_input
from .operator_pool import OperatorPool
from .options import check_choice, check_count, check_probability
from .picking import pick, pick_weighted
from .protocol import Generator

# For each node after the input, which is node 0, the earlier nodes that feed it.
Topology = list[list[int]]

_REPAIR_ONLY = {
    "shared": ("nn.pad", "strided_slice"),
    "shared39": ("nn.pad", "strided_slice", "reshape"),
}
_MAX_ATTEMPTS = 100


def residual_network(nodes: int, probability: float, random: np.random.Generator) -> Topology:
    """A chain in which each node may also feed a later one, even the next one again."""
    feeders: Topology = [[] for _ in range(nodes + 1)]
    for node in range(nodes):
        feeders[node + 1].append(node)
        if random.random() < probability:
            feeders[random.integers(node + 1, nodes + 1)].append(node)
    return feeders[1:]


def watts_strogatz(nodes: int, probability: float, random: np.random.Generator) -> Topology:
    """A rewired ring. The input feeds its sources, and one more node joins its sinks."""
    ring = range(1, nodes + 1)
    edges = {frozenset((node, node % nodes + 1)) for node in ring}
    for node in ring:
        if random.random() < probability:
            strangers = [to for to in ring if to != node and frozenset((node, to)) not in edges]
            if strangers:
                edges.remove(frozenset((node, node % nodes + 1)))
                edges.add(frozenset((node, pick(strangers, random))))
    feeders = [sorted(min(edge) for edge in edges if max(edge) == node) or [0] for node in ring]
    return [*feeders, sorted(set(ring).difference(map(min, edges)))]


_TOPOLOGIES: dict[str, Callable[[int, float, np.random.Generator], Topology]] = {
    "ws": watts_strogatz,
    "rn": residual_network,
}


class RandomDag(Generator):
    def __init__(
        self,
        *,
        model: str = "ws",
        ops: OperatorPool | None = None,
        nodes: int = 32,
        probability: float = 0.5,
    ) -> None:
        self.model = check_choice("dag model", model, _TOPOLOGIES)
        self._topology = partial(
            _TOPOLOGIES[model],
            check_count("nodes", nodes, minimum=3),
            check_probability("probability", probability),
        )
        self._pool = pool = ops or OperatorPool.parse("shared")
        rules = make_rules(groups=False)
        pool.require_within(rules, generator="dag")
        excluded = (*BINARY, "concat", *_REPAIR_ONLY.get(pool.name or "", ()))
        self._unary = {op: rules[op] for op in pool.weights if op not in excluded}
        self._binary = [op for op in pool.weights if op in BINARY]
        if not self._unary:
            raise InputError("generator=dag needs an operator with one input in ops; add nn.relu")
        if not self._binary and "concat" not in pool:
            raise InputError(
                "generator=dag needs an operator that merges in ops; add concat or add"
            )

    def save_state(self) -> dict[str, Any]:
        return {}  # no case depends on an earlier one

    def next_case(self, random: np.random.Generator) -> Case:
        topology = self._topology(random)
        builder = GraphBuilder()
        first = sample_input(list(self._unary.values()), random)
        values = [builder.input(first.shape, first.dtype)]
        for feeders in topology:
            operands = [values[feeder] for feeder in feeders]
            add = self._add_unary if len(operands) == 1 else self._add_merge
            values.append(add(builder, operands, random))
        return Case(builder.build(), int(random.integers(2**31)), origin=f"dag {self.model}")

    def _pick(self, ops: Sequence[str], random: np.random.Generator) -> str:
        return pick_weighted(ops, [self._pool.weights[op] for op in ops], random)

    def _add_unary(
        self, builder: GraphBuilder, operands: list[Value], random: np.random.Generator
    ) -> Value:
        (data,) = operands
        ops = [op for op, rule in self._unary.items() if rule.accepts(data.type)]
        for _ in range(_MAX_ATTEMPTS if ops else 0):
            op = self._pick(ops, random)
            if solution := self._unary[op].sample(data.shape, random):
                return solution.apply(builder, op, data)[0]
        raise InvalidGraphError(f"no operator in ops takes {data.type} as its one input")

    def _add_merge(
        self, builder: GraphBuilder, operands: list[Value], random: np.random.Generator
    ) -> Value:
        first, *others = operands
        joins = "concat" in self._pool and (len(operands) > 2 or not self._binary)
        others = [self._align(builder, other, first.shape, joins=joins) for other in others]
        if joins:
            return builder.apply("concat", first, *others, axis=1)
        return reduce(partial(builder.apply, self._pick(self._binary, random)), others, first)

    def _align(self, builder: GraphBuilder, value: Value, shape: Shape, *, joins: bool) -> Value:
        """Brings `value` to `shape`, except for axis 1 if a concatenation `joins` along it."""
        rank = len(shape)
        if value.rank > rank:
            folded = (*value.shape[: rank - 1], math.prod(value.shape[rank - 1 :]))
            value = builder.apply("reshape", value, shape=folded)
        elif value.rank < rank and self._pool.name == "shared39":
            value = builder.apply("expand_dims", value, axis=tuple(range(value.rank, rank)))
        elif value.rank < rank:
            value = builder.apply("reshape", value, shape=value.shape + (1,) * (rank - value.rank))
        if joins:
            shape = (shape[0], *value.shape[1:2], *shape[2:])
        missing = [max(0, want - size) for want, size in zip(shape, value.shape, strict=True)]
        if any(missing):
            widths = tuple(width for after in missing for width in (0, after))
            value = builder.apply("nn.pad", value, pad_width=widths)
        if value.shape != shape:
            axes = tuple(range(rank))
            value = builder.apply("strided_slice", value, axes=axes, begin=(0,) * rank, end=shape)
        return value
