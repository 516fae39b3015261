"""Runs a graph on the NumPy references."""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .bounded import Bounded
from .errors import InvalidGraphError
from .model import Graph, Node
from .operators import OPERATORS
from .operators.unary import cast


def evaluate(
    graph: Graph,
    values: Mapping[str, np.ndarray],
    *,
    deadline: float | None = None,
    narrowed: bool = False,
) -> dict[str, Bounded]:
    """The reference of every tensor. `deadline` is a time of `time.monotonic`.

    If `narrowed`, the bounds allow any float32 to be held and computed as a float16.
    """
    graph.types  # noqa: B018 - the references rely on the type rules
    with np.errstate(all="ignore"):
        tensors = leaf_tensors(graph, values, narrowed=narrowed)
        for node in graph.nodes:
            check_deadline(deadline)
            tensors |= results_of(node, tensors, narrowed=narrowed)
    if narrowed:
        return {
            name: replace(each, dtype=graph.types[name].dtype) for name, each in tensors.items()
        }
    return tensors


def check_deadline(deadline: float | None) -> None:
    if deadline is not None and time.monotonic() > deadline:
        raise InvalidGraphError("the reference result ran out of time")


def leaf_tensors(
    graph: Graph, values: Mapping[str, np.ndarray], *, narrowed: bool
) -> dict[str, Bounded]:
    tensors = (Bounded.exact(np.asarray(values[name])) for name in graph.leaves)
    return dict(zip(graph.leaves, map(_narrow, tensors) if narrowed else tensors, strict=True))


def results_of(node: Node, tensors: Mapping[str, Bounded], *, narrowed: bool) -> dict[str, Bounded]:
    operands = (tensors[name] for name in node.inputs)
    results = OPERATORS[node.op].reference(node.attributes, *operands)
    results = results if isinstance(results, tuple) else (results,)
    return dict(zip(node.outputs, map(_narrow, results) if narrowed else results, strict=False))


def _narrow(tensor: Bounded) -> Bounded:
    return cast(tensor, "float16") if tensor.dtype == "float32" else tensor
