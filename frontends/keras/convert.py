"""Turns a whole Keras model into a graph."""

from dataclasses import replace
from typing import Any

from ...graph.errors import InvalidGraphError
from ...graph.model import Graph
from ...graph.tensors import Draw
from . import activations, core, merges, normalization, recurrent, shapes, windows
from .lowering import Lowering, Rule, require_dtype
from .operations import FITTINGS, OPERATIONS
from .trace import input_types, trace
from .weights import WeightSource, stored_weights

LAYERS: dict[str, Rule] = {
    name: rule
    for family in (core, windows, shapes, normalization, activations, merges, recurrent)
    for name, rule in family.LAYERS.items()
}


def convert_model(
    model: Any,
    *,
    batch_size: int = 1,
    unknown_size: int | None = None,
    weights: WeightSource = stored_weights,
) -> Graph:
    """The graph of a Sequential or Functional model at inference, inputs and outputs in order.

    `batch_size` and `unknown_size` fill the first and the other axes that the model's inputs leave
    open. Raises `InvalidGraphError`, which names the layer, for what cannot be converted.
    """
    lowering = Lowering(LAYERS, OPERATIONS | FITTINGS, weights)
    types = input_types(model, batch_size=batch_size, unknown_size=unknown_size)
    inputs = [lowering.input(type_.shape, require_dtype(type_.dtype)) for type_ in types]
    outputs = trace(model, inputs, lowering.call, type_of=lambda x: x.type, inside=lowering.inside)
    graph = lowering.build(outputs)
    if not graph.nodes:
        raise InvalidGraphError(f"the model {model.name!r} computes nothing at inference")
    # The half keeps a float index that rounds up inside its table.
    indices = {
        name: replace(graph.inputs[name], draw=Draw(0.0, bound - 0.5))
        for name, bound in lowering.index_bounds.items()
        if name in graph.inputs
    }
    return replace(graph, inputs={**graph.inputs, **indices})
