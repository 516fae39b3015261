"""What a model has that may be new to a compiler, or the reason why it fails."""

from ....frontends.onnx.loading import nodes_in
from . import roles
from .sketch import INPUT, Sketch

__all__ = []  # internal

# A long model shows little about any one of its nodes.
MOST_DETAILED = 6


def features_of(sketch: Sketch) -> set[str]:
    features = {node.op_type for node in nodes_in(sketch.nodes)}
    features |= {f"opset {domain} {version}" for domain, version in sketch.opsets.items()}
    features |= {f"dtype {leaf.value.dtype.name}" for leaf in sketch.leaves.values()}
    features |= {"container"} if sketch.containers else set()
    for node in sketch.nodes[-MOST_DETAILED:]:
        schema = roles.schema_of(sketch, node)
        traits = {f"since {schema.since_version}" if schema else node.domain}
        traits |= {f"{len(node.input)} inputs", f"{len(node.output)} outputs"}
        for each in node.attribute:
            value = each.s.decode(errors="replace")[:20] or (each.i if each.i < 25 else "")
            traits.add(f"{each.name}={'negative' if each.i < 0 else value}")
        leaves = [sketch.leaves.get(name) for name in node.input]
        if all(leaf and leaf.place != INPUT for leaf in leaves):
            traits.add("folded")
        for position, leaf in enumerate(leaves[:6]):
            if leaf is None:
                traits.add(f"{position} {'computed' if node.input[position] else 'absent'}")
                continue
            value = leaf.value
            traits.add(f"{position} {value.dtype.name}")
            traits.add(f"{position} {'at run time' if leaf.place == INPUT else 'constant'}")
            flags = {
                f"rank {value.ndim}": not position,
                "symbolic": leaf.symbols,
                "empty": not value.size,
                "special": roles.has_special_values(value),
                "negative": position and value.dtype == "int64" and (value < 0).any(),
            }
            traits |= {name for name, holds in flags.items() if holds}
        features |= {f"{node.op_type} {trait}" for trait in traits}
    return features
