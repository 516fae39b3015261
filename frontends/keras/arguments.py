"""How Keras matches the arguments of a call to a layer's parameters, or to a model's inputs."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from ...graph.errors import InvalidGraphError, require
from ...graph.tensors import TensorType
from .runtime import import_keras

__all__ = []  # internal


def standard_arguments(
    layer: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The required arguments by position and the others by name, however the call spelled them."""
    parameters = inspect.signature(layer.call).parameters.values()
    declared = [each for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    named = {each.name: value for each, value in zip(declared, args, strict=False)} | dict(kwargs)
    if named.pop("training", None):
        raise InvalidGraphError(f"the layer {layer.name!r} is fixed in training mode")
    if any(mask is not None for mask in import_keras().tree.flatten(named.pop("mask", None))):
        raise InvalidGraphError(f"the layer {layer.name!r} takes a mask, which is unsupported")
    required = [each.name for each in declared if each.default is each.empty]
    return (*(named.pop(name) for name in required if name in named), *args[len(declared) :]), named


def flat_inputs(model: Any, given: Any) -> list[Any]:
    """What a Functional model was called with, in the order of `model.inputs`."""
    tree, values = import_keras().tree, []
    if isinstance(given, Mapping) and not isinstance(model.input, Mapping):
        values = [given.get(tensor.name) for tensor in model.inputs]
    elif tree.is_nested(given):
        # Keys that the model does not have are ignored.
        by_path = dict(tree.flatten_with_path(given))
        values = [by_path.get(path) for path, _ in tree.flatten_with_path(model.input)]
    if not isinstance(given, Mapping) and (not values or any(each is None for each in values)):
        values = tree.flatten(given)
    is_whole = len(values) == len(model.inputs) and all(each is not None for each in values)
    require(is_whole, f"the model {model.name!r} is called without a tensor for each of its inputs")
    return values


def fitting_operations(given: TensorType, wanted: Any) -> list[Any]:
    """A model casts to its input's dtype, and adds or drops a last axis of size 1."""
    keras, steps = import_keras(), []
    if given.dtype != wanted.dtype:
        steps.append(lambda x: keras.ops.cast(x, wanted.dtype))
    if given.rank == len(wanted.shape) + 1:
        steps.append(lambda x: keras.ops.squeeze(x, -1))
    elif given.rank == len(wanted.shape) - 1:
        steps.append(lambda x: keras.ops.expand_dims(x, -1))
    return [
        step(keras.KerasTensor(given.shape, given.dtype))._keras_history.operation for step in steps
    ]
