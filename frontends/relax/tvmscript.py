"""Writes a graph as TVMScript, as briefly as a person would."""

import itertools
import re
from collections.abc import Mapping, Sequence

from ...graph.model import Graph
from ..writing.script import variables_of
from ..writing.short import block
from ..writing.source import Calls, Code, Site, UnsupportedError, bind_results, literal, site_of
from .rules import RULES

__all__ = []  # internal

SPELLINGS = {
    "builder.emit(": "R.emit(",
    "builder.match_cast(": "R.match_cast(",
    "tensor_type(": "R.Tensor(",
    "relax.const(": "R.const(",
}


def tvmscript(graph: Graph, constants: Mapping[str, Code], *, binds_tuple: bool) -> list[str]:
    """Paragraphs that define `Module`, for a graph that is one dataflow block.

    With `binds_tuple`, `main` returns a variable that holds a tuple, as in long scripts.
    """
    if any(node.op in ("if", "call") for node in graph.nodes):
        raise UnsupportedError("it has more than one block")
    names, call, lines = variables_of(graph), Calls("R"), []
    bound = [name for node in graph.nodes for name in node.attributes.get("symbols", ()) if name]
    symbols = {x: f"n{at}" for at, x in enumerate(dict.fromkeys([*graph.input_symbols, *bound]))}

    def type_of(name: str, own: Sequence[str | None], spell: type[str]) -> str:
        pairs = itertools.zip_longest(own, graph.types[name].shape)
        shape = literal([spell(symbols[each]) if each else size for each, size in pairs])
        return f"R.Tensor({shape}, {literal(graph.types[name].dtype)})"

    for position, node in enumerate(graph.nodes):
        if node.op == "match_cast":
            wanted = type_of(node.inputs[0], node.attributes["symbols"], Code)
            expression, is_tuple = f"R.match_cast({names[node.inputs[0]]}, {wanted})", False
        else:
            site = site_of(graph, node, names, call)
            expression = _respelled(RULES.get(node.op, Site.direct)(site))
            is_tuple = len(site.results) > 1 or node.op == "tuple"
        lines += bind_results(node, position, expression, names, "{}", is_tuple=is_tuple)
    results = [names[name] for name in graph.outputs]
    made = [names[name] for name in dict.fromkeys(graph.outputs) if name not in graph.leaves]
    if binds_tuple:
        lines.append(f"result = ({', '.join(results)}{',' * (len(results) == 1)})")
        results = made = ["result"]
    body = [f"{symbols[name]} = T.int64()" for name in dict.fromkeys(bound)]
    body += [block("with R.dataflow()", [*lines, f"R.output({', '.join(made)})"])] * bool(lines)
    parameters = (
        f"{names[x]}: {type_of(x, leaf.symbols, str)}" for x, leaf in graph.inputs.items()
    )
    main = block(f"def main({', '.join(parameters)})", [*body, f"return {', '.join(results)}"])
    definitions = (
        f"{names[name]} = R.const({values}, {literal(graph.types[name].dtype)})"
        for name, values in constants.items()
    )
    return ["\n".join(definitions), block("@I.ir_module\nclass Module", ["@R.function", main])]


def _respelled(expression: str) -> str:
    for old, new in SPELLINGS.items():
        expression = expression.replace(old, new)
    if re.search(r"\bbuilder\b", expression):
        raise UnsupportedError("it needs a BlockBuilder")
    return expression
