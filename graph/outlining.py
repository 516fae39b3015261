"""Decides which nodes move into the function of a `call`, or of one side of an `if`."""

from collections import defaultdict
from dataclasses import dataclass, field

from .model import Graph
from .symbols import Stretching

__all__ = []  # internal


@dataclass
class Function:
    """`body` and `callees` hold positions of nodes. An `if` has two callees; a `call` has one."""

    results: tuple[str, ...]
    body: list[int] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    callees: dict[int, list["Function"]] = field(default_factory=dict)


def outline(graph: Graph) -> Function:
    """Returns `main`, from which the other functions can be reached."""
    main = Function(graph.outputs, list(range(len(graph.nodes))), list(graph.inputs))
    if any(node.op in ("call", "if") for node in graph.nodes):
        _divide(graph, main, set(Stretching.of(graph).types))
    return main


def _divide(graph: Graph, function: Function, symbolic: set[str]) -> None:
    uses = defaultdict[str, set[tuple[int, int]]](set)  # by which node, as which operand
    for position in function.body:
        for slot, name in enumerate(graph.nodes[position].inputs):
            uses[name].add((position, slot))
    for position in function.body[::-1]:
        node = graph.nodes[position]
        if node.op not in ("call", "if") or position not in function.body:
            continue
        function.callees[position] = []
        for slots in [[1], [2]] if node.op == "if" else [range(len(node.inputs))]:
            callee = Function(tuple(node.inputs[slot] for slot in slots))
            inside = {(position, slot) for slot in slots}
            for earlier in (at for at in function.body[::-1] if at < position):
                other = graph.nodes[earlier]
                users = set[tuple[int, int]]().union(*(uses[name] for name in other.outputs))
                must_stay = symbolic.intersection(other.inputs + other.outputs) or set(
                    function.results
                ).intersection(other.outputs)
                if users and users <= inside and not must_stay:
                    if len(callee.body) == node.attributes["size"]:
                        break
                    callee.body.insert(0, earlier)
                    inside.update((earlier, slot) for slot in range(len(other.inputs)))
            function.body = [at for at in function.body if at not in callee.body]
            callee.parameters = _free_tensors(graph, callee)
            _divide(graph, callee, symbolic)
            function.callees[position].append(callee)


def _free_tensors(graph: Graph, function: Function) -> list[str]:
    nodes = [graph.nodes[position] for position in function.body]
    known = {*graph.constants, *(name for node in nodes for name in node.outputs)}
    used = [*(name for node in nodes for name in node.inputs), *function.results]
    return [name for name in dict.fromkeys(used) if name not in known]
