"""Dense and embedding layers, and those that do nothing at inference."""

import math
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError
from .lowering import Lowering, Rule
from .runtime import import_keras
from .windows import finish


def multiply_by(graph: Lowering, x: Value, kernel: Any) -> Value:
    weight = graph.weight(kernel, graph.dtype_of(kernel), np.transpose)
    dtype = import_keras().backend.result_type(x.dtype, weight.dtype)
    return graph.apply("nn.dense", graph.cast(x, dtype), graph.cast(weight, dtype))


def _dense(graph: Lowering, layer: Any, x: Value) -> Value:
    # Relay compiles `nn.dense` for matrices only.
    rows = graph.reshape(x, (math.prod(x.shape[:-1]), x.shape[-1]))
    product = graph.reshape(multiply_by(graph, rows, layer.kernel), (*x.shape[:-1], layer.units))
    return finish(graph, layer, product)


def _embedding(graph: Lowering, layer: Any, x: Value) -> Value:
    if layer.mask_zero:
        raise InvalidGraphError("mask_zero is unsupported")
    source = x.name
    for node in reversed(graph.nodes):
        source = node.inputs[0] if node.op == "astype" and source in node.outputs else source
    graph.index_bounds[source] = min(
        layer.input_dim, graph.index_bounds.get(source, layer.input_dim)
    )
    if any(x.name in node.outputs for node in graph.nodes):
        # Inputs are drawn within the table. A computed index outside it would be undefined.
        x = x if x.dtype in ("float32", "float64", "int64") else graph.cast(x, "int32")
        x = graph.apply("clip", x, min=0, max=layer.input_dim - 1)
    indices = x if x.dtype == "int64" else graph.cast(x, "int32")
    table = graph.weight(layer.embeddings, layer.compute_dtype, unit_axis=1)
    return graph.apply("take", table, indices, axis=0)


_IDLE = (
    *("Identity", "ActivityRegularization", "Dropout", "AlphaDropout", "GaussianDropout"),
    *("GaussianNoise", "SpatialDropout1D", "SpatialDropout2D", "SpatialDropout3D"),
)
LAYERS: dict[str, Rule] = {
    "Dense": _dense,
    "Embedding": _embedding,
    **dict.fromkeys(_IDLE, lambda graph, layer, x: x),
}
