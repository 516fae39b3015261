"""Follows values of any kind through the layers of a Keras model."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ...graph.errors import InvalidGraphError
from ...graph.tensors import TensorType
from .runtime import import_keras

T = TypeVar("T")


def is_built_in(thing: Any) -> bool:
    """Whether Keras defines this class or function. A user's namesake may compute anything."""
    return getattr(thing, "__module__", "").startswith("keras.src.")


def input_types(model: Any, *, batch_size: int, unknown_size: int | None) -> list[TensorType]:
    """The types of the model's inputs, with the sizes that it leaves open filled in."""
    _require_graph(model)
    try:
        tensors = model.inputs
    except (AttributeError, ValueError):
        raise InvalidGraphError(
            f"the model {model.name!r} has no input shape; start it with keras.Input"
        ) from None
    types = []
    for tensor in tensors:
        shape = []
        for axis, size in enumerate(tensor.shape):
            if size is None:
                size = unknown_size if axis else batch_size
            if size is None:
                raise InvalidGraphError(
                    f"the input {tensor.name!r} leaves axis {axis} of {tensor.shape} open; "
                    "give the model a fixed input shape"
                )
            shape.append(size)
        types.append(TensorType(tuple(shape), tensor.dtype))
    return types


def trace(model: Any, inputs: Sequence[T], apply: Callable[..., Any]) -> list[T]:
    """Returns the model's outputs, given `apply(layer, *args, **kwargs)` for one call of a layer.

    Nested models are opened, and a shared layer is applied once for each of its calls.
    """
    keras = import_keras()
    _require_graph(model)

    def call(layer: Any, *args: Any, **kwargs: Any) -> list[T]:
        if kwargs.pop("training", None):
            raise InvalidGraphError(f"the layer {layer.name!r} is fixed in training mode")
        if any(mask is not None for mask in keras.tree.flatten(kwargs.pop("mask", None))):
            raise InvalidGraphError(f"the layer {layer.name!r} takes a mask, which is unsupported")
        if isinstance(layer, keras.Model):
            return trace(layer, keras.tree.flatten(args or kwargs["inputs"]), apply)
        return keras.tree.flatten(apply(layer, *args, **kwargs))

    if isinstance(model, keras.Sequential):
        values = list(inputs)
        for layer in model.layers:
            values = call(layer, values[0] if len(values) == 1 else values)
        return values

    # Keras has no public view of a model's wiring; this is the order in which it runs one.
    known = {id(tensor): value for tensor, value in zip(model.inputs, inputs, strict=True)}
    for _, nodes in sorted(model._nodes_by_depth.items(), reverse=True):
        for node in nodes:
            if not node.is_input:
                args, kwargs = node.arguments.fill_in(known)
                results = call(node.operation, *args, **kwargs)
                known.update(zip(map(id, node.outputs), results, strict=True))
    return [known[id(tensor)] for tensor in model.outputs]


def _require_graph(model: Any) -> None:
    wired = isinstance(model, import_keras().Sequential) or hasattr(model, "_nodes_by_depth")
    if not (wired and is_built_in(getattr(type(model), "call", None))):
        raise InvalidGraphError(
            f"{type(model).__name__} is neither a Sequential nor a Functional Keras model"
        )
