"""Writes the statements that build a graph's Relax functions."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...graph.model import Graph, Node
from ...graph.nesting import nested, paths
from ...graph.outlining import Function, outline
from ..writing.source import Calls, Code, Site, bind_results, item_of, literal, site_of
from .rules import RULES, static_type, tuple_of
from .sizes import condition

__all__ = []  # internal

Names = dict[str, Code]
Pack = Callable[[list[Code]], Code]  # makes one value of a function's results
EMIT = "builder.emit({})"


def relax_statements(
    graph: Graph, leaves: dict[str, tuple[Code, Code]], call: Calls, *, lifts_closures: bool = True
) -> list[str]:
    """`leaves` holds the variable and the values of each.

    Without `lifts_closures`, local functions stay, and the module needs a `LambdaLift`.
    """
    symbols = [*graph.input_symbols]
    symbols += [name for node in graph.nodes for name in node.attributes.get("symbols", ()) if name]
    writer = _Writer(
        graph, call, {name: Code(f"n{at}") for at, name in enumerate(dict.fromkeys(symbols))}
    )
    lines = [f"{each} = tvm.tirx.Var('{each}', 'int64')" for each in writer.symbols.values()]
    for name, (variable, values) in leaves.items():
        if name in graph.inputs:
            type_ = writer.type_of(name, graph.inputs[name].symbols)
            lines.append(f"{variable} = relax.Var('{variable}', {type_})")
        else:
            lines.append(f"{variable} = relax.const({values}, {literal(graph.types[name].dtype)})")
    names = {name: variable for name, (variable, _) in leaves.items()}
    parameters = [names[name] for name in graph.inputs]
    main = outline(graph)
    for name, callee, node in _callees_first(graph, main):
        writer.define_callee(name, callee, node, names)
    writer.define("main", main, names, parameters, [], tuple_of)
    # The pipelines take no local functions.
    has_closure = any(node.attributes.get("kind") == "closure" for node in graph.nodes)
    is_lifted = has_closure and lifts_closures
    module = "relax.transform.LambdaLift()(builder.get())" if is_lifted else "builder.get()"
    return [*lines, "builder = relax.BlockBuilder()", *writer.definitions, f"return {module}"]


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


@dataclass
class _Writer:
    graph: Graph
    call: Calls
    symbols: Names
    definitions: list[str] = field(default_factory=list)

    def type_of(self, name: str, symbols: Sequence[str | None] = ()) -> Code:
        tensor = self.graph.types[name]
        pairs = itertools.zip_longest(symbols, tensor.shape)
        return static_type([self.symbols[each] if each else n for each, n in pairs], tensor.dtype)

    def define(
        self,
        name: str,
        function: Function,
        names: Names,
        parameters: Sequence[Code],
        opening: Sequence[str],
        pack: Pack,
    ) -> None:
        """Adds the function to `definitions`, which must hold those that it calls."""
        lines = self._blocks(function, names, opening, pack, "builder.dataflow()")
        ending, private = ("", "") if name == "main" else (f"{name} = ", ", private=True")
        self.definitions += [
            f"with builder.function('{name}', {literal(parameters)}{private}):",
            *_indented([*lines, f"{ending}builder.emit_func_output(result)"]),
        ]

    def _blocks(
        self, function: Function, names: Names, opening: Sequence[str], pack: Pack, dataflow: str
    ) -> list[str]:
        """Statements that end by binding `result`. `dataflow` opens a dataflow block."""
        lines, block = [], list(opening)
        made = [names[each] for each in function.parameters] if opening else []
        for position in function.body:
            node = self.graph.nodes[position]
            statements = list(self._statements(position, function, names))
            if node.op != "if" and node.attributes.get("kind") != "closure":
                block += statements
                made += [names[each] for each in node.outputs]
                continue
            # A dataflow block holds no branch, and a closure may capture only what left one.
            block += [f"{each} = builder.emit_output({each})" for each in made]
            lines += [f"with {dataflow}:", *_indented(block)] if block else []
            lines += statements
            block, made = [], []
        block.append(f"result = builder.emit_output({pack([names[x] for x in function.results])})")
        return [*lines, f"with {dataflow}:", *_indented(block)]

    def define_callee(self, name: str, callee: Function, caller: Node, leaves: Names) -> None:
        own = {each: Code(f"{name}_x{at}") for at, each in enumerate(callee.parameters)}
        types = [self.type_of(each) for each in callee.parameters]
        parameters, opening, kind = list(own.values()), [], caller.attributes.get("kind")
        if kind == "tuple":
            nesting, whole = caller.attributes["nesting"], Code(f"{name}_all")
            items = zip(parameters, paths(len(parameters), nesting), strict=True)
            opening = [f"{x} = {item_of(whole, path, EMIT)}" for x, path in items]
            parameters, types = [whole], [nested(types, nesting, _tuple_type)]
        elif kind == "spare" and own:
            parameters.append(Code(f"{name}_unused"))
            types.append(types[0])
        pairs = zip(parameters, types, strict=True)
        self.definitions += [f"{each} = relax.Var('{each}', {type_})" for each, type_ in pairs]
        constants = {x: leaves[x] for x in _used(self.graph, callee) if x in self.graph.constants}
        self.define(name, callee, own | constants, parameters, opening, _packing(caller, tuple_of))

    def _statements(self, position: int, function: Function, names: Names) -> Iterator[str]:
        node, is_tuple = self.graph.nodes[position], False
        if node.op == "if":
            sides = []
            for at, callee in enumerate(function.callees[position]):
                name = f"f{position}_{at}"
                if not callee.body:
                    sides.append(names[callee.results[0]])
                elif node.attributes["inline"]:
                    yield from self._branch(name, callee, names)
                    sides.append(name)
                else:
                    sides.append(_invocation(name, callee, names, node))
            expression = f"relax.If({self._condition(node, names)}, {sides[0]}, {sides[1]})"
        elif node.op == "call":
            (callee,), is_tuple = function.callees[position], _returns_tuple(node)
            expression = _invocation(f"f{position}", callee, names, node)
            if node.attributes["kind"] == "closure" and callee.parameters:
                first, local = callee.parameters[0], f"q{position}"
                yield f"{local} = relax.Var('{local}', {self.type_of(first)})"
                body = expression.replace(f"({names[first]}", f"({local}", 1)
                types = [self.type_of(each) for each in node.inputs]
                returned = _packing(node, _tuple_type)(types)
                yield f"local = builder.emit(relax.Function([{local}], {body}, {returned}))"
                expression = f"local({names[first]})"
        elif node.op == "match_cast":
            wanted = self.type_of(node.inputs[0], node.attributes["symbols"])
            expression = f"builder.match_cast({names[node.inputs[0]]}, {wanted})"
        else:
            site = site_of(self.graph, node, names, self.call)
            expression = RULES.get(node.op, Site.direct)(site)
            is_tuple = len(site.results) > 1 or node.op == "tuple"
        bind = "{}" if expression.startswith("builder.match_cast(") else EMIT
        yield from bind_results(node, position, expression, names, bind, is_tuple=is_tuple)

    def _branch(self, name: str, side: Function, names: Names) -> Iterator[str]:
        """Not a `with` statement, of which Python nests only 20."""
        yield f"{name} = Branch(builder)"
        yield from self._blocks(side, names, [], _only, f"{name}.dataflow()")
        yield f"{name} = {name}.closed(result)"

    def _condition(self, node: Node, names: Names) -> Code:
        """A comparison of sizes needs no tensor, if its operands are in this function."""
        maker = self._comparisons.get(node.inputs[0])
        if maker and node.attributes["inline"] and all(each in names for each in maker.inputs):
            return condition(site_of(self.graph, maker, names, self.call))
        return names[node.inputs[0]]

    @cached_property
    def _comparisons(self) -> dict[str, Node]:
        return {node.outputs[0]: node for node in self.graph.nodes if node.op == "size_greater"}


def _only(items: list[Code]) -> Code:
    return items[0]


def _tuple_type(types: list[Code]) -> Code:
    return Code(f"tuple_type({literal(types)})")


def _returns_tuple(node: Node) -> bool:
    return node.op == "call" and bool(node.inputs[1:] or node.attributes["nesting"])


def _packing(node: Node, group: Pack) -> Pack:
    if not _returns_tuple(node):
        return _only
    return lambda items: nested(items, node.attributes["nesting"], group)


def _used(graph: Graph, function: Function) -> Iterator[str]:
    """The tensors that it reads, with those of its branches in line."""
    yield from function.results
    for position in function.body:
        yield from graph.nodes[position].inputs
        if graph.nodes[position].attributes.get("inline"):
            for side in function.callees[position]:
                yield from _used(graph, side)


def _callees_first(graph: Graph, main: Function) -> list[tuple[str, Function, Node]]:
    """The name, the function and the calling node of each that `main` needs, however deep."""
    found: list[tuple[str, Function, Node]] = []
    pending: list[tuple[str, Function, Node | None]] = [("main", main, None)]
    while pending:
        name, function, caller = pending.pop()
        if caller and not caller.attributes.get("inline"):
            found.append((name, function, caller))
        for position, callees in sorted(function.callees.items()):
            node = graph.nodes[position]
            for at, callee in enumerate(callees):
                if node.op == "call":
                    pending.append((f"f{position}", callee, node))
                elif callee.body:
                    pending.append((f"f{position}_{at}", callee, node))
    return found[::-1]


def _invocation(name: str, callee: Function, names: Names, caller: Node) -> str:
    arguments, kind = [names[each] for each in callee.parameters], caller.attributes.get("kind")
    if kind == "tuple":
        return f"{name}({nested(arguments, caller.attributes['nesting'], tuple_of)})"
    return f"{name}({', '.join(arguments + arguments[:1] if kind == 'spare' else arguments)})"
