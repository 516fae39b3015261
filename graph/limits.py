"""The sizes past which a case is refused, since its reference alone would exhaust a machine."""

import math

from .errors import InvalidGraphError, require
from .model import Case, Graph, Node
from .operators.einsum import largest_product
from .operators.entry import MAXIMUM_RANK
from .symbols import Stretching
from .tensors import TensorType

MAXIMUM_FILE_BYTES = 2**30
MAXIMUM_NODES = 10_000
MAXIMUM_TENSOR_ELEMENTS = 2**26
MAXIMUM_TOTAL_ELEMENTS = 2**28
MAXIMUM_WINDOW = 2**16


def check_tensor(name: str, tensor: TensorType) -> None:
    # An empty tensor still has to be indexed along its other axes.
    extent = math.prod(max(size, 1) for size in tensor.shape)
    if tensor.rank > MAXIMUM_RANK or extent > MAXIMUM_TENSOR_ELEMENTS:
        raise InvalidGraphError(
            f"{name!r} is {tensor}; the limits are rank {MAXIMUM_RANK} "
            f"and {MAXIMUM_TENSOR_ELEMENTS:,} elements"
        )


def check_case(case: Case) -> None:
    """Refuses what a case file could not hold. A model is as large as its user made it."""
    if isinstance(case.passes, str) and case.passes:
        raise InvalidGraphError(f"a case's passes are a list, such as [{case.passes!r}]")
    if not isinstance(case.graph, Graph):
        raise InvalidGraphError(
            f"a case holds a Graph, not a {type(case.graph).__name__}; pass it builder.build()"
        )
    if case.model is None:
        check_limits(case.graph)


def check_limits(graph: Graph) -> None:
    """Raises `InvalidGraphError` unless the graph is well-typed and within every limit."""
    check_sizes(graph)
    Stretching.of(graph)


def check_sizes(graph: Graph) -> None:
    """As `check_limits`, but with each symbol at the one size at which the case runs."""
    count = len(graph.nodes)
    require(count <= MAXIMUM_NODES, f"{count:,} nodes are over the limit of {MAXIMUM_NODES:,}")
    for name, tensor in graph.types.items():
        check_tensor(name, tensor)
    for node in graph.nodes:
        _check_window(node)
        if node.op == "einsum":
            held = largest_product(node.attributes, [graph.types[name] for name in node.inputs])
            require(held <= MAXIMUM_TENSOR_ELEMENTS, f"einsum has to hold {held:,} products")
    total = sum(tensor.size for tensor in graph.types.values())
    require(
        total <= MAXIMUM_TOTAL_ELEMENTS,
        f"{total:,} elements in all are over the limit of {MAXIMUM_TOTAL_ELEMENTS:,}",
    )


def _check_window(node: Node) -> None:
    if "padding" in node.attributes:
        sizes = [math.prod(node.attributes.get("pool_size", ()))]
        sizes += [max(node.attributes[name]) for name in ("padding", "strides", "dilation")]
        require(max(sizes) <= MAXIMUM_WINDOW, f"{node.op} has a window over {MAXIMUM_WINDOW:,}")
