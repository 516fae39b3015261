"""Finds a model's attention masks, for which only 0 and 1 make sense."""

from dataclasses import replace

from .model import Graph
from .tensors import FLOATS, INTEGERS, Draw, Leaf

__all__ = []  # internal

# Transformers multiply a mask by -10,000, or by the lowest value of their dtype.
LEAST_PENALTY = 1e4


def with_mask_ranges(graph: Graph) -> Graph:
    """Any other value in a mask would overflow, and leave nothing to check."""
    masks: set[str] = set()
    for node in reversed(graph.nodes):
        factors = [graph.constants[name] for name in node.inputs if name in graph.constants]
        if node.op == "multiply" and any(map(_is_penalty, factors)):
            masks.update(node.inputs)
        elif masks.intersection(node.outputs):
            masks.update(node.inputs[:1] if node.op == "take" else node.inputs)

    def narrowed(name: str, leaf: Leaf) -> Leaf:
        is_open = leaf.values is None and leaf.draw is None
        is_mask = is_open and name in masks and leaf.type.dtype in INTEGERS
        return replace(leaf, draw=Draw(0, 2)) if is_mask else leaf

    return graph.with_leaves(narrowed)


def _is_penalty(leaf: Leaf) -> bool:
    if leaf.values is None or leaf.type.size != 1 or leaf.type.dtype not in FLOATS:
        return False
    return float(leaf.values.item()) <= -LEAST_PENALTY
