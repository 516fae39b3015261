"""A graph builder that can work out the tensors which decide shapes, axes and branches."""

import math
from typing import Any

import numpy as np

from ...graph.builder import GraphBuilder, Value
from ...graph.errors import require
from ...graph.evaluate import evaluate
from ...graph.model import Graph, Node
from ...graph.tensors import DTYPES, FLOATS, Draw, Leaf

__all__ = []  # internal

MAXIMUM_FOLDED_ELEMENTS = 2**24


def check_size(elements: float) -> None:
    """For a constant that a few bytes of the model can make as large as they like."""
    require(
        elements <= MAXIMUM_FOLDED_ELEMENTS,
        f"a constant of over {MAXIMUM_FOLDED_ELEMENTS} elements is too large",
    )


class FoldingBuilder(GraphBuilder):
    def __init__(self, max_stored: int | None) -> None:
        super().__init__()
        self.from_shapes: set[str] = set()  # the constants that were worked out from a shape
        self._max_stored = max_stored
        self._arrays: dict[str, np.ndarray] = {}
        self._producers: dict[str, int] = {}
        self._varying: set[str] = set()  # depends on an input
        self._unknown: set[str] = set()  # depends on an input that has no stored values

    def leaf(self, leaf: Leaf, *, constant: bool) -> Value:
        value = super().leaf(leaf, constant=constant)
        if not constant:
            self._varying.add(value.name)
        if leaf.values is not None:
            self._arrays[value.name] = leaf.values
        elif not constant:
            self._unknown.add(value.name)
        return value

    def weight(self, array: np.ndarray) -> Value:
        """A constant of the model. A large one becomes seeded values, but folds as it was."""
        require(array.dtype.name in DTYPES, f"type {array.dtype.name} is not supported")
        is_large = self._max_stored is not None and array.size > self._max_stored
        value = self.leaf(_drawn(array) if is_large else Leaf.of(array), constant=True)
        self._arrays[value.name] = array
        return value

    def apply(self, op: str, /, *operands: Value, **attrs: Any) -> Value:
        result = super().apply(op, *operands, **attrs)
        self._trace_last()
        return result

    def apply_all(self, op: str, /, *operands: Value, **attrs: Any) -> tuple[Value, ...]:
        results = super().apply_all(op, *operands, **attrs)
        self._trace_last()
        return results

    def is_constant(self, value: Value) -> bool:
        return value.name not in self._varying

    def is_known(self, value: Value) -> bool:
        return value.name not in self._unknown

    def contents(self, value: Value) -> np.ndarray:
        waiting, positions = [value.name], set()
        while waiting:
            name = waiting.pop()
            if name not in self._arrays and self._producers[name] not in positions:
                positions.add(self._producers[name])
                waiting += self.nodes[self._producers[name]].inputs
        for position in sorted(positions):
            self._fold(self.nodes[position])
        return self._arrays[value.name]

    def _trace_last(self) -> None:
        node = self.nodes[-1]
        self._producers.update(dict.fromkeys(node.outputs, len(self.nodes) - 1))
        for names in (self._varying, self._unknown):
            if not names.isdisjoint(node.inputs):
                names.update(node.outputs)

    def _fold(self, node: Node) -> None:
        """One node at a time, so that each result is rounded to its type as in the model."""
        arrays = {name: self._arrays[name] for name in node.inputs}
        graph = Graph({name: Leaf.of(x) for name, x in arrays.items()}, (node,), node.outputs)
        check_size(max(graph.types[name].size for name in node.outputs))
        tensors = evaluate(graph, arrays)
        with np.errstate(over="ignore"):
            for name in node.outputs:
                self._arrays[name] = np.asarray(tensors[name].value).astype(tensors[name].dtype)


def _drawn(array: np.ndarray) -> Leaf:
    leaf = Leaf.of(array)
    if array.dtype.name not in FLOATS or not np.isfinite(array).all():
        return leaf
    mean, reach = array.mean(dtype=float), math.sqrt(3) * array.std(dtype=float)
    # Staying inside the real range keeps a variance positive.
    low, high = np.clip([mean - reach, mean + reach], float(array.min()), float(array.max()))
    return Leaf(leaf.type, draw=Draw(float(low), float(high)))
