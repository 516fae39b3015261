"""Layers that rescale their input, in inference mode."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError, require
from ...graph.tensors import Draw, Shape
from .lowering import Lowering, Rule, require_float
from .promotion import promoting
from .runtime import import_keras

_EPSILON = 1e-7  # Keras's floor for a divisor.
_UNIT_EPSILON = 1e-12  # UnitNormalization has its own.


def unit_length(graph: Lowering, x: Value, axes: list[int], epsilon: float = _EPSILON) -> Value:
    squares = graph.apply("sum", graph.apply("square", x), axis=axes, keepdims=True)
    length = graph.combine("maximum", graph.apply("sqrt", squares), epsilon)
    return graph.apply("divide", x, length)


def _unit(graph: Lowering, layer: Any, x: Value) -> Value:
    return unit_length(graph, require_float(x), sorted(graph.axes(layer.axis, x)), _UNIT_EPSILON)


def _widening(rule: Callable[[Lowering, Any, Value], Value]) -> Rule:
    """Keras normalises in float32 at least, and casts the result to the layer's dtype."""

    def widened(graph: Lowering, layer: Any, x: Value) -> Value:
        x = graph.cast(x, import_keras().backend.result_type(x.dtype, "float32"))
        return graph.cast(rule(graph, layer, x), layer.compute_dtype)

    return widened


def _affine(graph: Lowering, layer: Any, shape: Shape, dtype: str) -> list[Value]:
    """Gamma and beta. TVM's operators take both even where the layer has neither."""
    return [
        graph.weight(variable, dtype, lambda values: values.reshape(shape))
        if variable is not None
        else graph.parameter(shape, dtype, draw=Draw(neutral, neutral))
        for variable, neutral in ((layer.gamma, 1.0), (layer.beta, 0.0))
    ]


def _options(layer: Any) -> dict[str, Any]:
    return {"epsilon": float(layer.epsilon), "center": layer.center, "scale": layer.scale}


def _batch(graph: Lowering, layer: Any, x: Value) -> Value:
    (axis,) = graph.axes(layer.axis, x)
    affine = _affine(graph, layer, (x.shape[axis],), x.dtype)
    moments = [
        graph.weight(moment, x.dtype) for moment in (layer.moving_mean, layer.moving_variance)
    ]
    return graph.apply("nn.batch_norm", x, *affine, *moments, axis=axis, **_options(layer))


def _layer(graph: Lowering, layer: Any, x: Value) -> Value:
    if layer.rms_scaling:
        raise InvalidGraphError("rms_scaling is unsupported")
    axes = sorted(graph.axes(layer.axis, x))
    affine = _affine(graph, layer, tuple(x.shape[axis] for axis in axes), x.dtype)
    return graph.apply("nn.layer_norm", x, *affine, axes=axes, **_options(layer))


def _group(graph: Lowering, layer: Any, x: Value) -> Value:
    axis = layer.axis % x.rank
    y = graph.apply(
        "nn.group_norm",
        graph.move_axis(x, axis, 1),
        *_affine(graph, layer, (x.shape[axis],), x.dtype),
        num_groups=x.shape[axis] if layer.groups == -1 else layer.groups,
        channel_axis=1,
        axes=list(range(2, x.rank)),
        **_options(layer),
    )
    return graph.move_axis(y, 1, axis)


def _for_floats(rule: Rule) -> Rule:
    """Keras casts the result back to the input's dtype, which leaves little of it for integers."""
    return lambda graph, layer, x: rule(graph, layer, require_float(x))


def _rescaling(graph: Lowering, layer: Any, x: Value) -> Value:
    scaled = graph.combine("multiply", graph.cast(x, layer.compute_dtype), layer.scale)
    return graph.combine("add", scaled, layer.offset)


def _normalization(graph: Lowering, layer: Any, x: Value) -> Value:
    require(layer.mean is not None, "it has no mean and variance; adapt it first")
    x = graph.cast(x, layer.compute_dtype)
    mean, deviation = np.asarray(layer.mean), np.maximum(np.sqrt(layer.variance), _EPSILON)
    if layer.invert:
        return graph.combine("add", graph.combine("multiply", x, deviation), mean)
    return graph.combine("divide", graph.combine("subtract", x, mean), deviation)


LAYERS: dict[str, Rule] = {
    "BatchNormalization": _widening(_batch),
    "LayerNormalization": _for_floats(_widening(_layer)),
    "GroupNormalization": _for_floats(_widening(_group)),
    "UnitNormalization": promoting(_unit),
    "Rescaling": _rescaling,
    "Normalization": _normalization,
}
