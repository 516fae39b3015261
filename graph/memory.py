"""How much memory the reference of a graph takes, at the least and at the most, in bytes."""

import math

import numpy as np

from .model import Graph, Node
from .operators.einsum import largest_product
from .tensors import ANY_FLOATS, TensorType

__all__ = []  # internal

WIDE = 8  # the size of a float64, in which the reference holds values and bounds
# No more arrays than this are held for one tensor: two choices of inputs, or the measured runs.
# The runs share an input or constant, unless they round it to float16.
MOST_HELD, MOST_HELD_IF_SHARED = 12, 4
# Nor does an operator, or the writing of an output, take more arrays of its largest size.
MOST_IN_USE = 32


def least_bytes(graph: Graph) -> int:
    """The value of every tensor, the bound of each result, and what a script expects."""
    values = sum(map(_value_bytes, graph.types.values()))
    bounds = sum(graph.types[name].size for node in graph.nodes for name in node.outputs)
    expectations = sum(graph.types[name].size for name in graph.outputs)
    return values + WIDE * (bounds + 2 * expectations)


def most_bytes(graph: Graph, *, narrowed: bool = False) -> int:
    """Far more than most graphs take. It only tells which need no closer look."""
    sizes = [tensor.size for tensor in graph.types.values()]
    written = sum(graph.types[name].size for name in graph.outputs)
    largest = max(written, *sizes, *(_largest_inside(graph, node) for node in graph.nodes))
    shared = 0 if narrowed else sum(leaf.type.size for leaf in graph.leaves.values())
    held = MOST_HELD * (sum(sizes) - shared) + MOST_HELD_IF_SHARED * shared
    return WIDE * (held + MOST_IN_USE * largest)


def _value_bytes(tensor: TensorType) -> int:
    return tensor.size * (WIDE if tensor.dtype in ANY_FLOATS else np.dtype(tensor.dtype).itemsize)


def _largest_inside(graph: Graph, node: Node) -> int:
    """For the operators whose reference makes an array larger than any operand or result."""
    first, *others = (graph.types[name] for name in node.inputs)
    if node.op.startswith("nn.attention"):  # the scores, or a key or value for every head
        batch, queries, heads, features = first.shape
        return batch * heads * others[0].shape[1] * max(queries, features, others[1].shape[3])
    if node.op == "einsum":
        return largest_product(node.attributes, [first, *others])
    if node.op == "bucketize":
        return first.size * others[0].size
    attributes, spatial = node.attributes, first.rank - 2
    layout = attributes.get("data_layout") or attributes.get("layout")
    if not layout:
        return 0
    # Strides may skip most of a padded operand, and one axis may grow before another shrinks.
    old = _channels_first(first, layout)
    new = _channels_first(graph.types[node.outputs[0]], attributes.get("out_layout") or layout)
    padding, strides = attributes.get("padding", ()), attributes.get("strides", (1,) * spatial)
    extra = (0, 0, *(sum(padding[at::spatial]) + strides[at] - 1 for at in range(spatial)))
    return math.prod(max(*pair) + more for *pair, more in zip(old, new, extra, strict=True))


def _channels_first(tensor: TensorType, layout: str) -> tuple[int, ...]:
    shape = tensor.shape
    return (shape[0], shape[-1], *shape[1:-1]) if layout.endswith("C") else shape
