"""The dtype in which Keras computes.

Its rules differ by function and by version, and a model's symbolic tensors do not always follow
them. So a function without weights is run on zeros, unless all its operands are float32.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError
from ...graph.limits import check_tensor
from ...graph.tensors import FLOATS
from .lowering import Lowering, Rule, require_dtype
from .runtime import import_keras

__all__ = []  # internal


def result_dtype(function: Callable[..., Any], *operands: Any) -> str:
    """Each operand is a `Value`, a list of them, or a constant."""
    keras = import_keras()
    leaves = keras.tree.flatten(operands)
    dtypes = {each.dtype for each in leaves if isinstance(each, Value)}
    are_plain = all(isinstance(each, Value) for each in leaves) or all(
        type(each) in (Value, int, float) for each in operands
    )
    if dtypes == {"float32"} and are_plain:
        return "float32"
    examples = keras.tree.map_structure(_example, operands)
    try:
        return require_dtype(keras.backend.standardize_dtype(function(*examples).dtype))
    except InvalidGraphError:
        raise
    except Exception:  # Keras and TensorFlow raise all kinds for a dtype that they do not take.
        if are_plain and len(dtypes) == 1 and dtypes <= set(FLOATS):
            return dtypes.pop()  # TensorFlow only lacks a kernel for the processor.
        raise InvalidGraphError(f"Keras cannot run it on {' and '.join(sorted(dtypes))}") from None


def _example(operand: Any) -> Any:
    if not isinstance(operand, Value):
        return operand
    check_tensor("its input", operand.type)
    return import_keras().ops.zeros(operand.shape, operand.dtype)


def promoted(graph: Lowering, function: Callable[..., Any], *operands: Any) -> list[Any]:
    """The operands, in the dtype of what Keras's function makes of them."""
    dtype = result_dtype(function, *operands)

    def converted(operand: Any) -> Any:
        if isinstance(operand, Value):
            return graph.cast(operand, dtype)
        if isinstance(operand, list | tuple) and all(isinstance(x, Value) for x in operand):
            return [graph.cast(x, dtype) for x in operand]
        # A number that does not fit an integer dtype wraps around.
        return np.asarray(operand).astype(dtype)

    return list(map(converted, operands))


def promoting(rule: Rule) -> Rule:
    """For a layer without weights, or an operation, that computes in the dtype of its result."""
    return lambda graph, layer, *args: rule(graph, layer, *promoted(graph, layer.call, *args))
