"""Activation functions and layers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError
from ...graph.tensors import FLOATS
from .lowering import Lowering, Rule, require_float
from .promotion import promoted, promoting
from .runtime import import_keras
from .trace import is_built_in

Function = Callable[[Lowering, Value], Value]

_FOR_INTEGERS = ("linear", "relu", "relu6", "hard_tanh")
_SELU_ALPHA = 1.6732632423543772
_SELU_SCALE = 1.0507009873554805


def activate(graph: Lowering, activation: Any, x: Value) -> Value:
    """Applies a layer's `activation`, which is a function or itself a layer."""
    if isinstance(activation, import_keras().Layer):
        return graph.call(activation, x)[0]
    name = getattr(activation, "__name__", type(activation).__name__)
    if name not in FUNCTIONS or not is_built_in(activation):
        raise InvalidGraphError(f"the activation {name} is unsupported")
    if x.dtype not in FLOATS:
        (x,) = promoted(graph, activation, x)
    return FUNCTIONS[name](graph, x if name in _FOR_INTEGERS else require_float(x))


def _unary(op: str, **attrs: Any) -> Function:
    return lambda graph, x: graph.apply(op, x, **attrs)


def _elu(graph: Lowering, x: Value, alpha: float = 1.0) -> Value:
    below = graph.combine("subtract", graph.apply("exp", graph.combine("minimum", x, 0)), 1)
    return graph.apply("add", graph.apply("nn.relu", x), graph.combine("multiply", below, alpha))


def _hard_sigmoid(graph: Lowering, x: Value) -> Value:
    shifted = graph.apply("clip", graph.combine("add", x, 3), min=0.0, max=6.0)
    return graph.combine("divide", shifted, 6)


def _softsign(graph: Lowering, x: Value) -> Value:
    return graph.apply("divide", x, graph.combine("add", graph.apply("abs", x), 1))


def _mish(graph: Lowering, x: Value) -> Value:
    return graph.apply("multiply", x, graph.apply("tanh", graph.apply("nn.softplus", x)))


def _log_sigmoid(graph: Lowering, x: Value) -> Value:
    return graph.apply("negative", graph.apply("nn.softplus", graph.apply("negative", x)))


FUNCTIONS: dict[str, Function] = {
    "linear": lambda graph, x: x,
    "relu": _unary("nn.relu"),
    "relu6": _unary("clip", min=0.0, max=6.0),
    "leaky_relu": _unary("nn.leakyrelu", alpha=0.2),
    "sigmoid": _unary("sigmoid"),
    "tanh": _unary("tanh"),
    "exponential": _unary("exp"),
    "softmax": _unary("nn.softmax", axis=-1),
    "log_softmax": _unary("nn.log_softmax", axis=-1),
    "softplus": _unary("nn.softplus"),
    "silu": _unary("nn.silu"),
    "gelu": _unary("nn.gelu"),
    "hard_tanh": _unary("clip", min=-1.0, max=1.0),
    "elu": _elu,
    "celu": _elu,
    "selu": lambda graph, x: graph.combine("multiply", _elu(graph, x, _SELU_ALPHA), _SELU_SCALE),
    "hard_sigmoid": _hard_sigmoid,
    "hard_silu": lambda graph, x: graph.apply("multiply", x, _hard_sigmoid(graph, x)),
    "softsign": _softsign,
    "mish": _mish,
    "log_sigmoid": _log_sigmoid,
    "tanh_shrink": lambda graph, x: graph.apply("subtract", x, graph.apply("tanh", x)),
}


def _relu(graph: Lowering, layer: Any, x: Value) -> Value:
    slope, cap, threshold = float(layer.negative_slope), layer.max_value, float(layer.threshold)
    if slope or not float(cap or 0).is_integer():
        require_float(x)
    if slope and cap is None and not threshold:
        return graph.apply("nn.leakyrelu", x, alpha=slope)
    y = x
    if threshold:
        passes = graph.cast(graph.combine("greater", x, threshold), x.dtype)
        y = graph.apply("multiply", x, passes)
    if cap is not None:
        y = graph.apply("clip", y, min=0.0, max=float(cap))
    elif not threshold:
        y = graph.apply("nn.relu", y)
    if slope:
        below = graph.apply("nn.relu", graph.combine("subtract", threshold, x))
        y = graph.apply("subtract", y, graph.combine("multiply", below, slope))
    return y


def _leaky_relu(graph: Lowering, layer: Any, x: Value) -> Value:
    return graph.apply("nn.leakyrelu", require_float(x), alpha=float(layer.negative_slope))


def _prelu(graph: Lowering, layer: Any, x: Value) -> Value:
    graph.require_like(x, layer.alpha)
    own_axes = [axis for axis in range(1, x.rank) if axis not in (layer.shared_axes or ())]
    if len(own_axes) == 1:
        alpha = graph.weight(layer.alpha, x.dtype, np.ravel)
        return graph.apply("nn.prelu", x, alpha, axis=own_axes[0])
    # TVM's operator has one slope for each index of a single axis.
    alpha = graph.weight(layer.alpha, x.dtype)
    below = graph.apply("multiply", graph.combine("minimum", x, 0), alpha)
    return graph.apply("add", graph.apply("nn.relu", x), below)


def _softmax(graph: Lowering, layer: Any, x: Value) -> Value:
    axes = graph.axes(layer.axis, x)
    if len(axes) == 1:
        return graph.apply("nn.softmax", x, axis=axes[0])
    peak = graph.apply("max", x, axis=axes, keepdims=True)
    powers = graph.apply("exp", graph.apply("subtract", x, peak))
    return graph.apply("divide", powers, graph.apply("sum", powers, axis=axes, keepdims=True))


LAYERS: dict[str, Rule] = {
    "Activation": lambda graph, layer, x: activate(graph, layer.activation, x),
    "ELU": promoting(lambda graph, layer, x: _elu(graph, require_float(x), float(layer.alpha))),
    "LeakyReLU": promoting(_leaky_relu),
    "PReLU": _prelu,
    "ReLU": promoting(_relu),
    "Softmax": promoting(_softmax),
}
