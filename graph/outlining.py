"""Decides which nodes move into the function of a `call`, or of one side of an `if`.

One pass from the last node to the first puts each into the innermost function that holds all its
uses and still has room. Its time is about that of writing the functions' bodies and parameters.
"""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from .model import Graph, Node
from .symbols import symbolic_tensors

__all__ = []  # internal

# A function passes on whatever its callees need, so unbounded nesting would make the script's
# length quadratic. A node that would lie deeper stays in `main`, and nesting starts again there.
MAXIMUM_DEPTH = 32


@dataclass
class Function:
    """`body` and `callees` hold positions of nodes. An `if` has two callees; a `call` has one."""

    results: tuple[str, ...]
    body: list[int] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    callees: dict[int, list["Function"]] = field(default_factory=dict)


@dataclass(eq=False)
class _Scope:
    """A function that is being filled. Scopes are numbered as they open, so callers come first."""

    function: Function
    caller: int = 0
    depth: int = 0
    room: int = 0  # for more nodes, its callees' included
    # The nearest scope, from this one outwards, that can fill up before all around it. 0 is `main`.
    limit: int = 0
    # The nearest scope, from this one outwards, that is `main` or a branch in line within it.
    symbolic_home: int = 0
    # The first node and operand slot that use each tensor.
    uses: dict[str, tuple[int, int]] = field(default_factory=dict)


def outline(graph: Graph) -> Function:
    """Returns `main`, from which the other functions can be reached."""
    scopes = [_Scope(Function(graph.outputs, parameters=list(graph.inputs)))]
    users = defaultdict[str, set[int]](set, {name: {0} for name in graph.outputs})
    symbolic = symbolic_tensors(graph)
    for position, node in reversed(list(enumerate(graph.nodes))):
        around = _innermost_around(scopes, {at for name in node.outputs for at in users[name]})
        if any(node.attributes.get("symbols", ())):
            around = 0  # a symbol that a branch defines would end with it
        elif not symbolic.isdisjoint(node.inputs):
            around = scopes[around].symbolic_home
        home = _take_room(scopes, around)
        scopes[home].function.body.append(position)
        places = [home] * len(node.inputs)
        for slots in _outlined_slots(node):
            callee = Function(tuple(node.inputs[slot] for slot in slots))
            scopes[home].function.callees.setdefault(position, []).append(callee)
            room, limit = node.attributes["size"], scopes[home].limit
            if not limit or room < scopes[limit].room:
                limit = len(scopes)
            for slot in slots:
                places[slot] = len(scopes)
            outer = scopes[home].symbolic_home
            own = len(scopes) if node.attributes.get("inline") and outer == home else outer
            scopes.append(_Scope(callee, home, scopes[home].depth + 1, room, limit, own))
        for slot, name in reversed(list(enumerate(node.inputs))):
            users[name].add(places[slot])
            scopes[places[slot]].uses[name] = position, slot
    for scope in reversed(scopes):
        scope.function.body.reverse()
        if scope is not scopes[0]:
            _pass_parameters(graph, scope, scopes[scope.caller])
    return scopes[0].function


def _outlined_slots(node: Node) -> list[range]:
    """For each callee, the operands that are its results."""
    if node.op == "if":
        return [range(1, 2), range(2, 3)]
    return [range(len(node.inputs))] if node.op == "call" else []


def _innermost_around(scopes: list[_Scope], users: Collection[int]) -> int:
    pending, seen = sorted(-at for at in users) or [0], set(users)
    while len(pending) > 1:
        caller = scopes[-heapq.heappop(pending)].caller
        if caller not in seen:
            seen.add(caller)
            heapq.heappush(pending, -caller)
    return -pending[0]


def _take_room(scopes: list[_Scope], wanted: int) -> int:
    """Returns the innermost scope, from `wanted` outwards, that takes one more node."""
    for scope in _limits(scopes, wanted):
        if not scope.room:
            wanted = scope.caller
    if scopes[wanted].depth > MAXIMUM_DEPTH:
        return 0
    for scope in _limits(scopes, wanted):
        scope.room -= 1
    return wanted


def _limits(scopes: list[_Scope], at: int) -> Iterator[_Scope]:
    while limit := scopes[at].limit:
        yield scopes[limit]
        at = scopes[limit].caller


def _pass_parameters(graph: Graph, scope: _Scope, caller: _Scope) -> None:
    """What a function uses and does not make, it takes from its caller, in the order of use."""
    made = {name for position in scope.function.body for name in graph.nodes[position].outputs}
    for name, use in sorted(scope.uses.items(), key=lambda item: item[1]):
        if name not in made and name not in graph.constants:
            scope.function.parameters.append(name)
            caller.uses[name] = min(use, caller.uses.get(name, use))
