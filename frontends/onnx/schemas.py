"""What the installed onnx package knows of an operator: its signature, and any function body."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx.defs import OpSchema

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError, require

__all__ = []  # internal

DOMAINS = ("", "ai.onnx")
OLDEST_OPSET = 7
# The rules follow the specification up to here, so they refuse an attribute that came later.
NEWEST_CHECKED_OPSET = 29


def opset_of(owner: onnx.ModelProto | onnx.FunctionProto, default: int = 0) -> int:
    versions = (entry.version for entry in owner.opset_import if entry.domain in DOMAINS)
    return max(versions, default=default)


def check_opset(opset: int) -> None:
    require(opset >= OLDEST_OPSET, f"opset {opset} is too old; export with {OLDEST_OPSET} or later")


def has_function(op_type: str) -> bool:
    schema = onnx.defs.get_schema(op_type) if onnx.defs.has(op_type) else None
    return schema is not None and bool(_function_versions(schema))


def checked_schema(node: onnx.NodeProto, opset: int) -> OpSchema:
    """Refuses a node that the opset does not define so, since a rule would misread it."""
    try:
        schema = onnx.defs.get_schema(node.op_type, opset)
    except onnx.defs.SchemaError:
        raise InvalidGraphError(
            f"onnx {onnx.__version__} knows no such operator in opset {opset}"
        ) from None
    known: dict[str, Any] = schema.attributes
    given = {each.name: each for each in node.attribute}
    for name, attribute in given.items():
        require(name in known, f"it has no attribute {name!r} in opset {opset}")
        require(attribute.type == known[name].type.value, f"{name!r} has the wrong type")
    for name, declared in known.items():
        require(name in given or not declared.required, f"it is malformed: {name!r} is missing")
    count = len(node.input)
    require(
        schema.min_input <= count <= schema.max_input and all(node.input[: _needed(schema)]),
        f"it does not take these {count} inputs in opset {opset}",
    )
    return schema


def function_body(
    node: onnx.NodeProto, opset: int, operands: Sequence[Value | None]
) -> onnx.FunctionProto:
    schema: Any = checked_schema(node, opset)  # onnx's type stubs lack its functions
    versions = _function_versions(schema)
    require(versions, f"graphcov has no such operator in opset {opset}")
    # A body is written for one opset, which may be later than the operator's own.
    version = max((each for each in versions if each <= opset), default=min(versions))
    if version in schema.function_opset_versions:
        body = schema.get_function_with_opset_version(version)
    else:
        types = [_type_of(operand).SerializeToString() for operand in operands]
        body = schema.get_context_dependent_function_with_opset_version(
            version, node.SerializeToString(), types
        )
    function = onnx.FunctionProto.FromString(body)
    require(function.node, "ONNX defines no result for these operands and attributes")
    return function


def _function_versions(schema: Any) -> list[int]:
    return [*schema.function_opset_versions, *schema.context_dependent_function_opset_versions]


def _needed(schema: OpSchema) -> int:
    options = [each.option == OpSchema.FormalParameterOption.Single for each in schema.inputs]
    return [*options, False].index(False)


def _type_of(operand: Value | None) -> onnx.TypeProto:
    if operand is None:
        return onnx.TypeProto()
    element_type = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(operand.dtype))
    return onnx.helper.make_tensor_type_proto(element_type, operand.shape)
