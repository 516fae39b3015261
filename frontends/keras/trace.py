"""Follows values of any kind through the layers of a Keras model."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ...graph.errors import InvalidGraphError
from ...graph.tensors import TensorType
from .arguments import fitting_operations, flat_inputs, rounding_operations, standard_arguments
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


def trace(
    model: Any,
    inputs: Sequence[T],
    apply: Callable[..., Any],
    *,
    type_of: Callable[[T], TensorType] | None = None,
    inside: Callable[[Any], AbstractContextManager[object]] = nullcontext,
) -> list[T]:
    """Returns the model's outputs, given `apply(layer, *args, **kwargs)` for one call of a layer.

    Nested models are opened, each within `inside(model)`, and a shared layer is applied once for
    each of its calls. With `type_of`, `apply` also gets the operations by which Keras fits a value
    to a nested model's input.
    """
    tracer = Tracer(apply, type_of, inside)
    given = tracer.autocast(model, list(inputs))
    return import_keras().tree.flatten(tracer.run(model, given, is_flat=True))


@dataclass(frozen=True)
class Tracer:
    """The arguments of `trace`."""

    apply: Callable[..., Any]
    type_of: Callable[[Any], TensorType] | None
    inside: Callable[[Any], AbstractContextManager[object]]

    def call(self, layer: Any, *args: Any, **kwargs: Any) -> Any:
        keras = import_keras()
        args, kwargs = standard_arguments(layer, args, kwargs)
        if isinstance(layer, keras.Model):
            return self.run(layer, self.autocast(layer, args[0] if args else None))
        results = keras.tree.flatten(self.apply(layer, *args, **kwargs))
        return results[0] if len(results) == 1 else results

    def autocast(self, model: Any, given: Any) -> Any:
        def cast(value: Any) -> Any:
            return self._converted(value, partial(rounding_operations, model))

        return import_keras().tree.map_structure(cast, given)

    def run(self, model: Any, given: Any, *, is_flat: bool = False) -> Any:
        """The model's outputs, in their lists and dictionaries."""
        _require_graph(model)
        keras = import_keras()
        wired = model._functional if isinstance(model, keras.Sequential) else model
        with self.inside(model):
            if wired is not None:
                return self._follow(wired, given if is_flat else flat_inputs(wired, given))
            given = given[0] if is_flat and len(given) == 1 else given
            for layer in model.layers:
                given = self.call(layer, given)
            return given

    def _follow(self, model: Any, inputs: Sequence[Any]) -> Any:
        tree, pairs = import_keras().tree, zip(model.inputs, inputs, strict=True)
        known = {
            id(x): self._converted(value, partial(fitting_operations, x)) for x, value in pairs
        }
        # Keras has no public view of a model's wiring; this is the order in which it runs one.
        for _, nodes in sorted(model._nodes_by_depth.items(), reverse=True):
            for node in nodes:
                if not node.is_input:
                    args, kwargs = node.arguments.fill_in(known)
                    results = tree.flatten(self.call(node.operation, *args, **kwargs))
                    known.update(zip(map(id, node.outputs), results, strict=True))
        outputs = tree.pack_sequence_as(model.output, [known[id(x)] for x in model.outputs])
        return outputs[0] if isinstance(outputs, list | tuple) and len(outputs) == 1 else outputs

    def _converted(self, value: Any, operations: Callable[[TensorType], list[Any]]) -> Any:
        if self.type_of and value is not None and not hasattr(value, "__array__"):
            for operation in operations(self.type_of(value)):
                value = self.call(operation, value)
        return value


def _require_graph(model: Any) -> None:
    wired = isinstance(model, import_keras().Sequential) or hasattr(model, "_nodes_by_depth")
    if not (wired and is_built_in(getattr(type(model), "call", None))):
        raise InvalidGraphError(
            f"{type(model).__name__} is neither a Sequential nor a Functional Keras model"
        )
