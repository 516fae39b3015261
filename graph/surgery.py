"""Cuts a graph down while keeping it well-formed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .bounded import Bounded
from .model import Graph, Node
from .symbols import Stretching
from .tensors import Leaf

__all__ = []  # internal


def with_outputs(graph: Graph, outputs: Sequence[str]) -> Graph:
    """Only what these outputs depend on."""
    needed, nodes = set(outputs), list[Node]()
    for node in reversed(graph.nodes):
        if needed.intersection(node.outputs):
            needed.update(node.inputs)
            nodes.append(node)
    inputs, constants = (
        {name: leaf for name, leaf in leaves.items() if name in needed}
        for leaves in (graph.inputs, graph.constants)
    )
    return Graph(inputs, tuple(reversed(nodes)), tuple(outputs), constants)


def with_nodes(graph: Graph, kept: Collection[int], tensors: Mapping[str, Bounded]) -> Graph:
    """Only the nodes at these positions. What the others gave them, new leaves give them now.

    Those have the values in `tensors`, if it has them.
    A size that removed nodes computed from symbols becomes a symbol. The result is ill-typed where
    that meets the same size as a kept node computes it.
    """
    nodes = tuple(node for position, node in enumerate(graph.nodes) if position in kept)
    made = [name for node in nodes for name in node.outputs]
    used = [name for node in nodes for name in node.inputs]
    inputs, constants = dict(graph.inputs), dict(graph.constants)
    foldable, stretching = _foldable(graph), Stretching.of(graph)
    known = {*made, *graph.leaves}
    for name in dict.fromkeys(each for each in used if each not in known):
        leaf = Leaf(graph.types[name])
        if name in tensors:
            with np.errstate(all="ignore"):
                leaf = Leaf.of(np.array(tensors[name].value, tensors[name].dtype))
        symbols = stretching.symbols_of(name, graph.types[name])
        is_constant = name in foldable and not symbols
        (constants if is_constant else inputs)[name] = replace(leaf, symbols=symbols)
    # A result that fed a removed node may be the wrong one, so it stays in sight.
    exposed = {*graph.outputs}
    exposed.update(n for at, node in enumerate(graph.nodes) if at not in kept for n in node.inputs)
    seen = exposed.union(used)
    ends = {node.outputs[0] for node in nodes if seen.isdisjoint(node.outputs)}
    outputs = [name for name in made if name in exposed or name in ends]
    return with_outputs(Graph(inputs, nodes, (), constants), outputs)


def _foldable(graph: Graph) -> set[str]:
    names = set(graph.constants)
    for node in graph.nodes:
        if names.issuperset(node.inputs):
            names.update(node.outputs)
    return names


def bypassed(graph: Graph, result: str, operand: str) -> Graph:
    """Whatever used `result` uses `operand` instead."""

    def renamed(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(operand if name == result else name for name in names)

    nodes = tuple(replace(node, inputs=renamed(node.inputs)) for node in graph.nodes)
    return with_outputs(replace(graph, nodes=nodes), renamed(graph.outputs))


def with_node(graph: Graph, position: int, node: Node) -> Graph:
    nodes = (*graph.nodes[:position], node, *graph.nodes[position + 1 :])
    return with_outputs(replace(graph, nodes=nodes), graph.outputs)
