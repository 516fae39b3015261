"""Builds a graph node by node, checking types as it goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .declarations import drawn_leaf, given_leaf
from .errors import InvalidGraphError, require
from .model import Graph, Node
from .operators import find_operator
from .symbols import Stretching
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
    """A rejected call raises `InvalidGraphError` and leaves the builder as it was."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._inputs: dict[str, Leaf] = {}
        self._constants: dict[str, Leaf] = {}
        self._results = 0
        self._declared: dict[str, TensorType] = {}
        self._symbol_sizes: dict[str, int] = {}

    def input(
        self,
        shape: Sequence[int],
        dtype: str = "float32",
        *,
        draw: Draw | None = None,
        symbols: Sequence[str | None] | None = None,
    ) -> Value:
        """`symbols` has, for each axis, `None` or a name that hides its size from the compiler."""
        leaf, sizes = drawn_leaf(shape, dtype, draw, symbols), dict(self._symbol_sizes)
        for symbol, size in zip(leaf.symbols, leaf.type.shape, strict=False):
            known = sizes.setdefault(symbol, size) if symbol else size
            require(known == size, f"the symbol {symbol!r} is both {known} and {size}")
        value = self.leaf(leaf, constant=False)
        self._symbol_sizes = sizes
        return value

    def parameter(
        self, shape: Sequence[int], dtype: str = "float32", *, draw: Draw | None = None
    ) -> Value:
        """A constant with seeded values, such as a weight."""
        return self.leaf(drawn_leaf(shape, dtype, draw), constant=True)

    def constant(self, values: Any, dtype: str | None = None) -> Value:
        return self.leaf(given_leaf(values, dtype), constant=True)

    def leaf(self, leaf: Leaf, *, constant: bool) -> Value:
        leaves, prefix = (self._constants, "c") if constant else (self._inputs, "x")
        name = f"{prefix}{len(leaves)}"
        leaves[name], self._declared[name] = leaf, leaf.type
        return Value(name, leaf.type)

    def apply(self, op: str, /, *operands: Value, **attrs: Any) -> Value:
        """Adds a node and returns its first result."""
        return self._add(op, self._own(operands, op), attrs, count=1)[0]

    def apply_all(self, op: str, /, *operands: Value, **attrs: Any) -> tuple[Value, ...]:
        return self._add(op, self._own(operands, op), attrs, count=None)

    def _add(
        self, op: str, operands: Sequence[Value], attrs: dict[str, Any], count: int | None
    ) -> tuple[Value, ...]:
        operator = find_operator(op)
        try:
            complete = operator.complete(attrs)
            types = operator.result_types([operand.type for operand in operands], complete)[:count]
        except InvalidGraphError as error:
            # Where these were drawn at random, the traceback's line does not show them.
            error.add_note(f"in {op}({', '.join(str(operand.type) for operand in operands)})")
            raise
        results = tuple(Value(f"v{self._results + at}", type_) for at, type_ in enumerate(types))
        self._results += len(results)
        self._declared.update({result.name: result.type for result in results})
        inputs = tuple(operand.name for operand in operands)
        outputs = tuple(result.name for result in results)
        self.nodes.append(Node(op, inputs, outputs, {name: complete[name] for name in attrs}))
        return results

    def build(self, outputs: Sequence[Value] | Value | None = None) -> Graph:
        """Without `outputs`, every unused result is one. Unused constants are dropped."""
        used = {name for node in self.nodes for name in node.inputs}
        if outputs is None:
            names = [name for node in self.nodes for name in node.outputs if name not in used]
        else:
            listed = [outputs] if isinstance(outputs, Value) else list(outputs)
            names = [output.name for output in self._own(listed, "build")]
        used.update(names)
        constants = {name: leaf for name, leaf in self._constants.items() if name in used}
        graph = Graph(dict(self._inputs), tuple(self.nodes), tuple(names), constants)
        if self._symbol_sizes and self.nodes:
            Stretching.of(graph)  # refuses a node that fits only the size at hand
        return graph

    def _own(self, given: Sequence[Value], taker: str) -> Sequence[Value]:
        if not isinstance(taker, str):
            raise InvalidGraphError('the operator\'s name comes first, as in apply("tanh", x)')
        for each in given:
            if not isinstance(each, Value):
                raise InvalidGraphError(
                    f"{taker} takes the builder's tensors, not {each!r:.60}; pass several one by "
                    "one, numbers through builder.constant, and attributes by name"
                )
            is_own = self._declared.get(each.name) == each.type or (
                # A caller may append to `nodes` itself.
                each.name not in self._declared and any(each.name in x.outputs for x in self.nodes)
            )
            if not is_own:
                raise InvalidGraphError(
                    f"{taker} got a {each.type} from another builder; make it anew in this one"
                )
        return given
