"""Changes one thing in a graph, then rebuilds it and resamples whatever no longer fits."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError
from ...graph.model import Graph, Node
from ...graph.operators import OPERATORS
from ...graph.tensors import Leaf, TensorType
from .draft import Draft
from .growth import SIZES, Style, add_operator, with_symbols

NEAR_SHARE = 0.8


@dataclass(frozen=True)
class Change:
    """The node at `position` is drawn again as `op`, or left out if that is `None`."""

    leaves: Mapping[str, Leaf] = field(default_factory=dict)
    position: int = -1
    op: str | None = None
    flipped: str = ""  # an input that becomes a constant, or the reverse


def rebuild(draft: Draft, style: Style, graph: Graph, change: Change) -> None:
    """Where the draft holds nodes already, their results may take the place of inputs."""
    sampler, hosts, values = draft.sampler, list(draft.values), dict[str, Value]()
    for name, leaf in {**graph.leaves, **change.leaves}.items():
        fitting = [x for x in hosts if x.dtype == leaf.type.dtype and x.rank == leaf.type.rank]
        if fitting and name in graph.inputs and leaf.draw is None and sampler.coin(0.7):
            values[name] = sampler.choice(fitting)
        else:
            is_constant = (name in graph.constants) != (name == change.flipped)
            values[name] = draft.leaf(leaf, constant=is_constant)
    for position, node in enumerate(graph.nodes):
        operands, results = [values[name] for name in node.inputs], ()
        if position != change.position:
            results = _copy(draft, node, operands)
        if not results and (op := change.op if position == change.position else node.op):
            with contextlib.suppress(InvalidGraphError):
                results = add_operator(draft, style, op, operands[0])
        # What used a result that is gone uses the operand instead.
        values.update(dict.fromkeys(node.outputs, (*results, *operands)[0]))
        values.update(zip(node.outputs, results, strict=False))


def _copy(draft: Draft, node: Node, operands: list[Value]) -> tuple[Value, ...]:
    attrs = dict(node.attrs)
    if attrs.get("symbols") and len(attrs["symbols"]) == operands[0].rank:
        pairs = zip(attrs["symbols"], operands[0].shape, strict=True)
        attrs["symbols"] = [symbol and f"n{size}" for symbol, size in pairs]
    try:
        if len(node.outputs) == 1:
            return (draft.apply(node.op, *operands, **attrs),)
        return draft.apply_all(node.op, *operands, **attrs)
    except InvalidGraphError:
        return ()


def renamed_symbols(graph: Graph) -> dict[str, Leaf]:
    """The inputs, with each symbol named after its size, as a draft's own are."""
    return {name: _resized(leaf, leaf.type) for name, leaf in graph.inputs.items()}


def _resized(leaf: Leaf, tensor: TensorType) -> Leaf:
    pairs = zip(leaf.symbols, tensor.shape, strict=False)
    symbols = tuple(symbol and f"n{size}" for symbol, size in pairs)
    kept = leaf if tensor == leaf.type else Leaf(tensor, draw=leaf.draw)
    return replace(kept, symbols=symbols)


def _any_position(draft: Draft, graph: Graph) -> int:
    is_near = draft.near and draft.sampler.coin(NEAR_SHARE)
    return draft.sampler.choice(draft.near if is_near else range(len(graph.nodes)))


def _attribute(draft: Draft, _: Style, graph: Graph) -> Change:
    varied = [at for at, node in enumerate(graph.nodes) if node.attributes] or [0]
    near = [at for at in varied if at in draft.near and draft.sampler.coin(NEAR_SHARE)]
    position = draft.sampler.choice(near or varied)
    return Change(position=position, op=graph.nodes[position].op)


def _operator(draft: Draft, _: Style, graph: Graph) -> Change:
    position = _any_position(draft, graph)
    x = graph.types[graph.nodes[position].inputs[0]]
    allowed = [OPERATORS[op] for op in draft.operators]
    ops = [each.name for each in allowed if x.rank in each.ranks and x.dtype in each.dtypes]
    return Change(position=position, op=draft.sampler.choice(ops or [None]))


def _dtype(draft: Draft, style: Style, graph: Graph) -> Change:
    old = draft.sampler.choice(list(graph.leaves.values())).type.dtype
    new = draft.sampler.choice(style.dtypes)
    changed = {name: leaf for name, leaf in graph.leaves.items() if leaf.type.dtype == old}
    return Change({name: _resized(x, TensorType(x.type.shape, new)) for name, x in changed.items()})


def _shape(draft: Draft, _: Style, graph: Graph) -> Change:
    """Sizes are tied by broadcasting and contraction, so all axes of one size change together."""
    sizes = [size for leaf in graph.leaves.values() for size in leaf.type.shape]
    old, new = draft.sampler.choice(sizes or [1]), draft.sampler.choice((0, *SIZES))

    def changed(leaf: Leaf) -> Leaf:
        shape = tuple(new if size == old else size for size in leaf.type.shape)
        return _resized(leaf, replace(leaf.type, shape=shape))

    return Change({name: changed(leaf) for name, leaf in graph.leaves.items()})


def _symbols(draft: Draft, _: Style, graph: Graph) -> Change:
    return Change({name: with_symbols(draft, leaf) for name, leaf in graph.inputs.items()})


MUTATIONS: dict[str, Callable[[Draft, Style, Graph], Change]] = {
    "attribute": _attribute,
    "operator": _operator,
    "dtype": _dtype,
    "shape": _shape,
    "symbols": _symbols,
    "removal": lambda draft, _, graph: Change(position=_any_position(draft, graph)),
    "constant": lambda draft, _, graph: Change(flipped=draft.sampler.choice(list(graph.leaves))),
}
