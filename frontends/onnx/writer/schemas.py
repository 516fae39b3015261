"""What ONNX's schemas say of an operator at an opset, in a form that is quick to ask."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import numpy as np
import onnx

from ....graph.tensors import ALL_DTYPES

__all__ = []  # internal

_SPELLED = {
    **{dtype: dtype.replace("_", "") for dtype in ALL_DTYPES},
    "float32": "float",
    "float64": "double",
}
ELEMENT_TYPES: dict[str, int] = {
    dtype: onnx.TensorProto.DataType.Value(_SPELLED[dtype].upper()) for dtype in ALL_DTYPES
}


DTYPE_NAMES = {np.dtype(name): name for name in ALL_DTYPES}  # `dtype.name` is slow


@dataclass(frozen=True)
class Schema:
    """`inputs` and `outputs` hold type variables; a variadic one is last, and stands for all."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    dtypes: Mapping[str, frozenset[str]]
    attributes: Mapping[str, int]  # the type of each
    defaults: Mapping[str, Any]
    required_inputs: int
    is_variadic: bool


@cache
def schema_of(operator: str, opset: int) -> Schema | None:
    if not onnx.defs.has(operator, opset):
        return None
    schema = onnx.defs.get_schema(operator, opset)
    if schema.deprecated:
        return None
    defaults = {
        name: onnx.helper.get_attribute_value(attribute.default_value)
        for name, attribute in schema.attributes.items()
        if attribute.default_value.type
    }
    return Schema(
        inputs=tuple(each.type_str for each in schema.inputs),
        outputs=tuple(each.type_str for each in schema.outputs),
        dtypes={
            each.type_str: frozenset(
                dtype for dtype in ALL_DTYPES if f"tensor({_SPELLED[dtype]})" in each.types
            )
            for each in (*schema.inputs, *schema.outputs)
        },
        attributes={name: cast(Any, each.type).value for name, each in schema.attributes.items()},
        defaults={k: v.decode() if isinstance(v, bytes) else v for k, v in defaults.items()},
        required_inputs=schema.min_input,
        is_variadic=schema.max_input > len(schema.inputs),
    )
