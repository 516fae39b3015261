"""Writes the statements that build a graph's Relax functions."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...graph.model import Graph
from ..writing.source import Calls, Code, Site, bind_results, literal, site_of
from .outlining import Function, outline
from .rules import RULES, static_type

__all__ = []  # internal

Names = dict[str, Code]


def relax_statements(graph: Graph, leaves: dict[str, tuple[Code, Code]], call: Calls) -> list[str]:
    """`leaves` holds the variable and the values of each."""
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
    for name, callee, kind in _callees_first(graph, main):
        writer.define_callee(name, callee, kind, names)
    writer.define("main", main, names, parameters, [], is_tuple=True)
    # The pipelines take no local functions.
    has_closure = any(node.attributes.get("kind") == "closure" for node in graph.nodes)
    module = "relax.transform.LambdaLift()(builder.get())" if has_closure else "builder.get()"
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
        *,
        is_tuple: bool,
    ) -> None:
        """Adds the function to `definitions`, which must hold those that it calls."""
        lines, block, made = [], list(opening), [names[each] for each in function.parameters]
        made = made if opening else []
        for position in function.body:
            node = self.graph.nodes[position]
            statements = list(self._statements(position, function, names))
            if node.op != "if" and node.attributes.get("kind") != "closure":
                block += statements
                made += [names[each] for each in node.outputs]
                continue
            # A dataflow block holds no branch, and a closure may capture only what left one.
            block += [f"{each} = builder.emit_output({each})" for each in made]
            lines += ["with builder.dataflow():", *_indented(block)] if block else []
            lines += statements
            block, made = [], []
        results = [names[each] for each in function.results]
        result = f"relax.Tuple({literal(results)})" if is_tuple else results[0]
        block.append(f"result = builder.emit_output({result})")
        lines += ["with builder.dataflow():", *_indented(block)]
        ending, private = ("", "") if name == "main" else (f"{name} = ", ", private=True")
        self.definitions += [
            f"with builder.function('{name}', {literal(parameters)}{private}):",
            *_indented([*lines, f"{ending}builder.emit_func_output(result)"]),
        ]

    def define_callee(self, name: str, callee: Function, kind: str, leaves: Names) -> None:
        own = {each: Code(f"{name}_x{at}") for at, each in enumerate(callee.parameters)}
        types = [self.type_of(each) for each in callee.parameters]
        parameters, opening = list(own.values()), []
        if kind == "tuple":
            opening = [f"{x} = builder.emit({name}_all[{at}])" for at, x in enumerate(parameters)]
            parameters, types = [Code(f"{name}_all")], [f"tuple_type({literal(types)})"]
        elif kind == "spare" and own:
            parameters.append(Code(f"{name}_unused"))
            types.append(types[0])
        pairs = zip(parameters, types, strict=True)
        self.definitions += [f"{each} = relax.Var('{each}', {type_})" for each, type_ in pairs]
        used = [*callee.results, *(x for at in callee.body for x in self.graph.nodes[at].inputs)]
        names = own | {each: leaves[each] for each in used if each in self.graph.constants}
        self.define(name, callee, names, parameters, opening, is_tuple=len(callee.results) > 1)

    def _statements(self, position: int, function: Function, names: Names) -> Iterator[str]:
        node, is_tuple = self.graph.nodes[position], False
        if node.op == "if":
            sides = [
                _invocation(f"f{position}_{at}", callee, names, "branch")
                for at, callee in enumerate(function.callees[position])
            ]
            expression = f"relax.If({names[node.inputs[0]]}, {sides[0]}, {sides[1]})"
        elif node.op == "call":
            (callee,), is_tuple = function.callees[position], len(node.inputs) > 1
            expression = _invocation(f"f{position}", callee, names, node.attributes["kind"])
            if node.attributes["kind"] == "closure" and callee.parameters:
                first, local = callee.parameters[0], f"q{position}"
                yield f"{local} = relax.Var('{local}', {self.type_of(first)})"
                body = expression.replace(f"({names[first]}", f"({local}", 1)
                types = [self.type_of(each) for each in node.inputs]
                returned = f"tuple_type({literal(types)})" if is_tuple else types[0]
                yield f"local = builder.emit(relax.Function([{local}], {body}, {returned}))"
                expression = f"local({names[first]})"
        elif node.op == "match_cast":
            wanted = self.type_of(node.inputs[0], node.attributes["symbols"])
            expression = f"builder.match_cast({names[node.inputs[0]]}, {wanted})"
        else:
            site = site_of(self.graph, node, names, self.call)
            expression = RULES.get(node.op, Site.direct)(site)
            is_tuple = len(site.results) > 1 or node.op == "tuple"
        bind = "{}" if expression.startswith("builder.match_cast(") else "builder.emit({})"
        yield from bind_results(node, position, expression, names, bind, is_tuple=is_tuple)


def _callees_first(graph: Graph, main: Function) -> list[tuple[str, Function, str]]:
    """The name, the function and the kind of call of each that `main` needs, however deep."""
    found, pending = [], [("main", main, "")]
    while pending:
        found.append(pending.pop())
        for position, callees in sorted(found[-1][1].callees.items()):
            kind = graph.nodes[position].attributes.get("kind", "branch")
            for at, callee in enumerate(callees):
                if kind != "branch":
                    pending.append((f"f{position}", callee, kind))
                elif callee.body:
                    pending.append((f"f{position}_{at}", callee, kind))
    return found[:0:-1]


def _invocation(name: str, callee: Function, names: Names, kind: str) -> str:
    if kind == "branch" and not callee.body:
        return names[callee.results[0]]
    arguments = [names[each] for each in callee.parameters]
    if kind == "tuple":
        return f"{name}(relax.Tuple({literal(arguments)}))"
    return f"{name}({', '.join(arguments + arguments[:1] if kind == 'spare' else arguments)})"
