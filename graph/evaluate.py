"""Runs a graph on the NumPy references."""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .bounded import Bounded
from .errors import InvalidGraphError
from .model import Graph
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
    tensors = {name: Bounded.exact(np.asarray(values[name])) for name in graph.leaves}
    with np.errstate(all="ignore"):
        if narrowed:
            tensors = {name: _narrow(tensor) for name, tensor in tensors.items()}
        for node in graph.nodes:
            if deadline is not None and time.monotonic() > deadline:
                raise InvalidGraphError("the reference result ran out of time")
            operands = (tensors[name] for name in node.inputs)
            results = OPERATORS[node.op].reference(node.attributes, *operands)
            results = results if isinstance(results, tuple) else (results,)
            tensors.update(
                zip(node.outputs, map(_narrow, results) if narrowed else results, strict=False)
            )
    if narrowed:
        return {
            name: replace(each, dtype=graph.types[name].dtype) for name, each in tensors.items()
        }
    return tensors


def _narrow(tensor: Bounded) -> Bounded:
    return cast(tensor, "float16") if tensor.dtype == "float32" else tensor
