"""Runs a graph on the NumPy references."""

import time
from collections.abc import Mapping

import numpy as np

from .bounded import Bounded
from .errors import InvalidGraphError
from .model import Graph
from .operators import OPERATORS


def evaluate(
    graph: Graph, values: Mapping[str, np.ndarray], *, deadline: float | None = None
) -> dict[str, Bounded]:
    """The reference of every tensor. `deadline` is a time of `time.monotonic`."""
    graph.types  # noqa: B018 - the references rely on the type rules
    tensors = {name: Bounded.exact(np.asarray(values[name])) for name in graph.leaves}
    with np.errstate(all="ignore"):
        for node in graph.nodes:
            if deadline is not None and time.monotonic() > deadline:
                raise InvalidGraphError("the reference result ran out of time")
            operands = (tensors[name] for name in node.inputs)
            results = OPERATORS[node.op].reference(node.attributes, *operands)
            results = results if isinstance(results, tuple) else (results,)
            tensors.update(zip(node.outputs, results, strict=False))
    return tensors
