"""A graph under construction that stays small, within the pool, and typed for any symbol size."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...graph.builder import GraphBuilder, Value
from ...graph.errors import InvalidGraphError, require
from ...graph.model import Graph, Node
from ...graph.operators.sampling import Sampler
from ...graph.symbols import Stretching
from ...graph.tensors import Leaf, TensorType

MAXIMUM_ELEMENTS, MAXIMUM_RANK = 3000, 5
MAXIMUM_GPU_ELEMENTS = 20_000  # enough for more than one block of threads, and for tensor cores

# Whether a node may be added, given its operands' types and whether any is symbolic.
Admission = Callable[[Node, Sequence[TensorType], bool], bool]


class Draft(GraphBuilder):
    """`values` holds what later nodes may use, oldest first."""

    def __init__(
        self,
        sampler: Sampler,
        operators: Collection[str],
        admits: Admission,
        limit: int = MAXIMUM_ELEMENTS,
    ) -> None:
        super().__init__()
        self.limit = limit  # on a tensor's elements
        self.sampler, self.operators, self._admits = sampler, operators, admits
        self.values: list[Value] = []
        self.near: Sequence[int] = ()  # the nodes of a parent that are most worth changing
        self.stretching = Stretching()
        self._types: dict[str, TensorType] = {}

    def leaf(self, leaf: Leaf, *, constant: bool) -> Value:
        self._require_small(leaf.type)
        value = super().leaf(leaf, constant=constant and not leaf.symbols)
        self.stretching.declare(value.name, leaf.type, leaf.symbols)
        self._types[value.name] = leaf.type
        return value

    def operand(self, shape: Sequence[int], dtype: str, *, constant: float = 0.5) -> Value:
        """A new leaf, which is a constant with the given chance."""
        leaf = Leaf(TensorType(tuple(shape), dtype))
        return self.leaf(leaf, constant=self.sampler.coin(constant))

    def value(self, name: str) -> Value:
        return Value(name, self._types[name])

    def is_symbolic(self, value: Value) -> bool:
        return value.name in self.stretching.types

    def _add(
        self, op: str, operands: Sequence[Value], attrs: dict[str, Any], count: int | None
    ) -> tuple[Value, ...]:
        require(op in self.operators, f"{op} is not in the pool")
        # The type rule comes first, so that no match_cast is left behind by a hopeless node.
        trial = Node(op, tuple(each.name for each in operands), ("",), attrs)
        types = [each.type for each in operands]
        for result in trial.result_types(types):
            self._require_small(result)
        is_symbolic = any(map(self.is_symbolic, operands))
        require(self._admits(trial, types, is_symbolic), f"{op} is not wanted here")
        if is_symbolic and not self._fits_any_size(trial):
            static = {x: self.apply("match_cast", x) for x in operands if self.is_symbolic(x)}
            operands = [static.get(each, each) for each in operands]
        results = super()._add(op, operands, attrs, count)
        self.stretching.add(self.nodes[-1], self._types)
        self._types.update({each.name: each.type for each in results})
        self.values += results
        return results

    def _require_small(self, tensor: TensorType) -> None:
        require(is_small(tensor, self.limit), f"{tensor} is too large")

    def _fits_any_size(self, node: Node) -> bool:
        try:
            self.stretching.add(node, self._types)
        except InvalidGraphError:
            return False
        return True

    def like(self, leaf: Leaf, other: Value) -> Leaf:
        """The leaf with the symbols that `other` has for sizes which they share."""
        symbols = self.stretching.symbols_of(other.name, other.type)
        named: Mapping[int, str] = {
            size: symbol
            for symbol, size in zip(symbols, other.shape, strict=False)
            if symbol in self.stretching.sizes
        }
        shared = tuple(named.get(size) for size in leaf.type.shape)
        return replace(leaf, symbols=shared) if any(shared) else leaf

    def finish(self, also: Sequence[Value] = ()) -> Graph:
        """Every unused result is an output, and so is `also`. Unused inputs are dropped."""
        require(self.nodes, "no operator fits")
        graph = self.build()
        used = {name for node in graph.nodes for name in node.inputs}
        inputs = {name: leaf for name, leaf in graph.inputs.items() if name in used}
        return replace(graph, inputs=inputs, outputs=(*graph.outputs, *(x.name for x in also)))


def is_small(tensor: TensorType, limit: int = MAXIMUM_ELEMENTS) -> bool:
    return tensor.rank <= MAXIMUM_RANK and max([tensor.size, *tensor.shape]) <= limit
