"""What a model has that may be new to a compiler, or the reason why it fails."""

import itertools

import onnx

from ....frontends.onnx.loading import nodes_in
from . import roles
from .sketch import INPUT, Sketch
from .values import kind_of

__all__ = []  # internal

# A long model shows little about any one of its nodes.
MOST_DETAILED = 6


def features_of(sketch: Sketch) -> tuple[set[str], set[str]]:
    """Those that stand alone, and the pairs of them that meet in one node."""
    features, pairs = {node.op_type for node in nodes_in(sketch.nodes)}, set[str]()
    features |= {f"opset {domain} {version}" for domain, version in sketch.opsets.items()}
    features |= {f"dtype {leaf.value.dtype.name}" for leaf in sketch.leaves.values()}
    features |= {"container"} if sketch.containers else set()
    for node in sketch.nodes[-MOST_DETAILED:]:
        traits = _traits(sketch, node)
        features |= {f"{node.op_type} {each}" for each in traits | _operands(sketch, node)}
        if len(sketch.nodes) == 1:
            pairs = {
                f"{node.op_type} {a} {b}" for a, b in itertools.combinations(sorted(traits), 2)
            }
    makers = {name: node.op_type for node in sketch.nodes for name in node.output}
    for node in sketch.nodes[-1:]:
        operands = enumerate(node.input)
        pairs |= {f"{node.op_type} {at} from {makers[x]}" for at, x in operands if x in makers}
    return features, pairs


def _traits(sketch: Sketch, node: onnx.NodeProto) -> set[str]:
    traits = {f"{len(node.output)} outputs"}
    for each in node.attribute:
        number = "negative" if each.i < 0 else each.i if each.i < 25 else ""
        value = f"{each.f:.1g}" if each.type == each.FLOAT else each.s.decode(errors="replace")[:20]
        traits.add(f"{each.name}={value or number}")
    leaves = [sketch.leaves.get(name) for name in node.input if name]
    if all(leaf and leaf.place != INPUT for leaf in leaves):
        traits.add("folded")
    for position, leaf in enumerate(leaves):
        if leaf:
            value = leaf.value
            flags = {
                kind_of(value.dtype.name): not position,
                "symbolic": leaf.symbols,
                "empty": not value.size,
                f"{position} broadcast": position and value.ndim > 1 and 1 in value.shape,
                "special": roles.has_special_values(value),
                f"{position} negative": position and value.dtype == "int64" and (value < 0).any(),
            }
            traits |= {name for name, holds in flags.items() if holds}
    return traits


def _operands(sketch: Sketch, node: onnx.NodeProto) -> set[str]:
    schema, dtypes = roles.schema_of(sketch, node), []
    traits = {f"since {schema.since_version}" if schema else node.domain}
    traits.add(f"{len(node.input)} inputs")
    for position, name in enumerate(node.input[:6]):
        if leaf := sketch.leaves.get(name):
            dtypes.append(leaf.value.dtype.name)
            traits.add(f"{position} {'at run time' if leaf.place == INPUT else 'constant'}")
            traits |= set() if position else {f"rank {leaf.value.ndim}"}
        else:
            traits.add(f"{position} {'computed' if name else 'absent'}")
    return traits | {" ".join(dict.fromkeys(dtypes))}
