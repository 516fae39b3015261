"""Writes the statements that build a graph's Relay function."""

from ...graph.model import Graph
from ..writing.source import Calls, Code, Site, bind_results, literal, site_of
from .rules import RULES

__all__ = []  # internal


def relay_statements(graph: Graph, leaves: dict[str, tuple[Code, Code]], call: Calls) -> list[str]:
    """The graph executor needs static shapes, so symbols are left out."""
    lines, names = [], {name: variable for name, (variable, _) in leaves.items()}
    for name, (variable, values) in leaves.items():
        shape, dtype = literal(graph.types[name].shape), literal(graph.types[name].dtype)
        variant = (
            f"var('{variable}', shape={shape}," if name in graph.inputs else f"const({values},"
        )
        lines.append(f"{variable} = relay.{variant} dtype={dtype})")
    for position, node in enumerate(graph.nodes):
        site = site_of(graph, node, names, call)
        expression = RULES.get(node.op, Site.direct)(site)
        is_tuple = len(site.results) > 1 or node.op == "tuple"
        lines += bind_results(node, position, expression, names, "{}", is_tuple=is_tuple)
    outputs = [names[name] for name in graph.outputs]
    body = outputs[0] if len(outputs) == 1 else f"relay.Tuple({literal(outputs)})"
    parameters = literal([names[name] for name in graph.inputs])
    return [*lines, f"return tvm.IRModule.from_expr(relay.Function({parameters}, {body}))"]
