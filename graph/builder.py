"""Builds a graph node by node, checking types as it goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .model import Graph, Node
from .operators import find_operator
from .tensors import Draw, Leaf, Shape, TensorType


@dataclass(frozen=True)
class Value:
    name: str
    type: TensorType

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def dtype(self) -> str:
        return self.type.dtype

    @property
    def rank(self) -> int:
        return self.type.rank


class GraphBuilder:
    """A rejected `apply` raises `InvalidGraphError` and leaves the builder as it was."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._inputs: dict[str, Leaf] = {}
        self._constants: dict[str, Leaf] = {}
        self._results = 0

    def input(
        self, shape: Sequence[int], dtype: str = "float32", *, draw: Draw | None = None
    ) -> Value:
        return self.leaf(Leaf(TensorType(tuple(shape), dtype), draw=draw), constant=False)

    def parameter(
        self, shape: Sequence[int], dtype: str = "float32", *, draw: Draw | None = None
    ) -> Value:
        """A constant with seeded values, such as a weight."""
        return self.leaf(Leaf(TensorType(tuple(shape), dtype), draw=draw), constant=True)

    def constant(self, values: Any, dtype: str | None = None) -> Value:
        return self.leaf(Leaf.of(np.array(values, dtype=dtype)), constant=True)

    def leaf(self, leaf: Leaf, *, constant: bool) -> Value:
        leaves, prefix = (self._constants, "c") if constant else (self._inputs, "x")
        name = f"{prefix}{len(leaves)}"
        leaves[name] = leaf
        return Value(name, leaf.type)

    def apply(self, op: str, /, *operands: Value, **attrs: Any) -> Value:
        """Adds a node and returns its first result."""
        return self._add(op, operands, attrs, count=1)[0]

    def apply_all(self, op: str, /, *operands: Value, **attrs: Any) -> tuple[Value, ...]:
        return self._add(op, operands, attrs, count=None)

    def _add(
        self, op: str, operands: Sequence[Value], attrs: dict[str, Any], count: int | None
    ) -> tuple[Value, ...]:
        operator = find_operator(op)
        complete = operator.complete(attrs)
        types = operator.result_types([operand.type for operand in operands], complete)[:count]
        results = tuple(Value(f"v{self._results + at}", type_) for at, type_ in enumerate(types))
        self._results += len(results)
        inputs = tuple(operand.name for operand in operands)
        outputs = tuple(result.name for result in results)
        self.nodes.append(Node(op, inputs, outputs, {name: complete[name] for name in attrs}))
        return results

    def build(self, outputs: Sequence[Value] | None = None) -> Graph:
        """Without `outputs`, every unused result is one. Unused constants are dropped."""
        used = {name for node in self.nodes for name in node.inputs}
        if outputs is None:
            names = [name for node in self.nodes for name in node.outputs if name not in used]
        else:
            names = [output.name for output in outputs]
        used.update(names)
        constants = {name: leaf for name, leaf in self._constants.items() if name in used}
        return Graph(dict(self._inputs), tuple(self.nodes), tuple(names), constants)
