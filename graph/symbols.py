"""Symbolic dimensions. A case runs at one size, but must be well-typed as a program for any.

That is checked by typing the graph a second time, with every symbol stretched to another size.
"""

from collections.abc import Mapping, Sequence

from .errors import InvalidGraphError, require
from .model import Graph, Node
from .operators import OPERATORS
from .operators.attributes import axes_in
from .tensors import TensorType

# Stretched sizes lie this far apart, so that no two agree by chance, and divide as before.
SPACING = 120


class Stretching:
    """`types` holds the stretched type of each tensor whose shape may hold a symbol."""

    def __init__(self) -> None:
        self.types: dict[str, TensorType] = {}
        self.sizes: dict[str, tuple[int, int]] = {}  # of each symbol: real and stretched
        self._count = 0

    @classmethod
    def of(cls, graph: Graph) -> "Stretching":
        """Raises `InvalidGraphError` if the graph relies on the size of a symbol."""
        stretching = cls()
        require(
            not any(leaf.symbols for leaf in graph.constants.values()), "a constant has symbols"
        )
        for name, leaf in graph.inputs.items():
            stretching.declare(name, leaf.type, leaf.symbols)
        for position, node in enumerate(graph.nodes):
            try:
                stretching.add(node, graph.types)
            except InvalidGraphError as error:
                raise InvalidGraphError(
                    f"node {position} ({node.op}) fits only some sizes of a symbol ({error}); "
                    "put a match_cast before it"
                ) from None
        return stretching

    def declare(self, name: str, tensor: TensorType, symbols: Sequence[str | None]) -> None:
        if not any(symbols):
            return
        shape = []
        for symbol, size in zip(symbols, tensor.shape, strict=True):
            if symbol and symbol not in self.sizes:
                self.sizes[symbol] = size, self._stretch(size)
            real, stretched = self.sizes[symbol] if symbol else (size, size)
            require(real == size, f"the symbol {symbol!r} is both {real} and {size}")
            shape.append(stretched)
        self.types[name] = TensorType(tuple(shape), tensor.dtype)

    def add(self, node: Node, types: Mapping[str, TensorType]) -> None:
        """`types` holds the real types of the node's operands."""
        real = [types[name] for name in node.inputs]
        if node.op == "match_cast":
            self.declare(node.outputs[0], real[0], node.attributes["symbols"])
            return
        if not any(name in self.types for name in node.inputs):
            return
        require(OPERATORS[node.op].symbolic, "it needs static shapes")
        operands = [self.types.get(name, types[name]) for name in node.inputs]
        pairs = list(zip(node.result_types(operands), node.result_types(real), strict=True))
        require(all(one.rank == other.rank for one, other in pairs), "its rank varies")
        opaque = _opaque_axes(node, operands[0], real[0])
        for name, (result, _) in zip(node.outputs, pairs, strict=False):
            shape = (self._stretch(n) if at in opaque else n for at, n in enumerate(result.shape))
            self.types[name] = TensorType(tuple(shape), result.dtype)

    def symbols_of(self, name: str, tensor: TensorType) -> tuple[str | None, ...]:
        """A name for each axis that varies: its symbol, or a new one if it is an expression."""
        named = {stretched: symbol for symbol, (_, stretched) in self.sizes.items()}
        pairs = zip(tensor.shape, self.types.get(name, tensor).shape, strict=True)
        symbols = tuple(None if n == big else named.get(big, f"n{n}_{big}") for n, big in pairs)
        return symbols if any(symbols) else ()

    def _stretch(self, size: int) -> int:
        self._count += 1
        return size + SPACING * self._count


def _opaque_axes(node: Node, stretched: TensorType, real: TensorType) -> set[int]:
    """The axes whose size is a minimum or a condition, which no compiler need see through."""
    attributes = node.attributes
    varying = {at for at in range(real.rank) if stretched.shape[at] != real.shape[at]}
    if "begin" in attributes:
        return varying & set(axes_in(attributes["axes"], real.rank))
    if node.op == "split":
        return varying & {attributes["axis"] % real.rank}
    if attributes.get("ceil_mode"):
        letters = {attributes["layout"][at] for at in varying} - set("NC")
        return set(map((attributes["out_layout"] or attributes["layout"]).index, letters))
    return set()
