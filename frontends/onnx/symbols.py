"""Makes a graph that was converted at one size well-typed for any size of its symbols."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...graph.errors import InvalidGraphError
from ...graph.model import Graph, Node
from ...graph.symbols import Stretching

__all__ = []  # internal

Symbols = Sequence[str | None]


def with_casts(graph: Graph) -> Graph:
    """Puts a `match_cast` before each node that needs a static size, for as few symbols as do."""
    if not graph.input_symbols:
        return graph
    caster = _Caster(graph)
    for node in graph.nodes:
        caster.add(node)
    return replace(graph, nodes=tuple(caster.nodes))


class _Caster:
    def __init__(self, graph: Graph) -> None:
        self.nodes: list[Node] = []
        self._types = dict(graph.types)
        self._casts: dict[tuple[str, Symbols], str] = {}
        self._stretching = Stretching()
        for name, leaf in graph.inputs.items():
            self._stretching.declare(name, leaf.type, leaf.symbols)

    def add(self, node: Node) -> None:
        held = {name: self._stretching.symbols_of(name, self._types[name]) for name in node.inputs}
        for kept in _choices(list(dict.fromkeys(s for each in held.values() for s in each if s))):
            wanted = {
                name: tuple(each if each in kept else None for each in symbols)
                for name, symbols in held.items()
            }
            casts = {
                name: self._cast(name, wanted[name]) for name in held if wanted[name] != held[name]
            }
            inputs = (casts[name].outputs[0] if name in casts else name for name in node.inputs)
            changed = replace(node, inputs=tuple(inputs))
            if node.op == "reshape" and any(symbols := wanted[node.inputs[0]]):
                changed = _open_reshape(changed, self._types[node.inputs[0]].shape, symbols)
            try:
                self._stretching.add(changed, self._types)
            except InvalidGraphError:
                if kept:
                    continue
                raise
            for name, cast in casts.items():
                if (name, wanted[name]) not in self._casts:
                    self._casts[name, wanted[name]] = cast.outputs[0]
                    self.nodes.append(cast)
            self.nodes.append(changed)
            return

    def _cast(self, name: str, symbols: Symbols) -> Node:
        output = self._casts.get((name, symbols), f"{name}_{len(self._types)}")
        cast = Node("match_cast", (name,), (output,), {"symbols": symbols} if any(symbols) else {})
        self._types[output] = self._types[name]
        self._stretching.add(cast, self._types)
        return cast


def _choices(symbols: list[str]) -> Iterator[list[str]]:
    """Those to keep: all, all but one, one, none. The first, often the batch, is given up last."""
    yield symbols
    if len(symbols) > 2:
        yield from ([each for each in symbols if each != lost] for lost in reversed(symbols))
    if len(symbols) > 1:
        yield from ([each] for each in symbols)
    yield []


def _open_reshape(node: Node, old: Sequence[int], symbols: Symbols) -> Node:
    """Leaves open the new axis that takes in all the symbolic ones, if there is one."""
    new, varying = list(node.attributes["shape"]), [at for at, each in enumerate(symbols) if each]
    before, after = math.prod(old[: varying[0]]), math.prod(old[varying[-1] + 1 :])
    sides = [(math.prod(new[:at]), math.prod(new[at + 1 :])) for at in range(len(new))]
    fitting = [(a, b) for a, b in sides if all(new) and before % a == 0 and after % b == 0]
    if not fitting:
        return node
    new[sides.index(max(fitting, key=math.prod))] = -1
    return replace(node, attrs={"shape": tuple(new)})
