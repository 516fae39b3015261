"""Refuses a malformed model, and nothing that runtimes take."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import checker, defs, helper, numpy_helper, shape_inference

from ....graph.errors import InvalidGraphError, require
from ..loading import nodes_in

__all__ = []  # internal

# Shape inference reads the values of small constants only.
LARGEST_KEPT = 2**12
UNKNOWN_DOMAIN = "unknown.to.onnx"


def check_model(model: onnx.ModelProto) -> None:
    """Raises `InvalidGraphError` with what ONNX's checker or its type inference says."""
    require(bool(model.graph.output), "it holds no graph")
    try:
        skeleton = _skeleton(model)
        graph = skeleton.graph
        # The checker wants a rank for each, though no runtime does.
        shapeless = [x for x in _tensor_types([*graph.input]) if not x.HasField("shape")]
        for each in (*shapeless, *_tensor_types(graph.output)):
            each.shape.SetInParent()
        checker.check_model(skeleton)
        # Exporters often declare a result's shape wrongly, and runtimes overlook that.
        for each in (*shapeless, *_tensor_types([*graph.output, *graph.value_info])):
            each.ClearField("shape")
        shape_inference.infer_shapes(skeleton, check_type=True, strict_mode=True)
        _check_scales(skeleton.graph)
    except KeyError as error:
        raise InvalidGraphError(f"a tensor has the unknown data type {error}") from None
    except (
        checker.ValidationError,
        shape_inference.InferenceError,
        ValueError,
        TypeError,
    ) as error:
        raise InvalidGraphError(" ".join(str(error).split())[:500]) from None


def _check_scales(graph: onnx.GraphProto) -> None:
    """ONNX's own inference and evaluator let this through."""
    ranks = {each.name: len(each.dims) for each in graph.initializer}
    ranks |= {each.name: len(_sizes(each)) for each in graph.input}
    for node in graph.node:
        is_blocked = any(each.name == "block_size" and each.i for each in node.attribute)
        if node.op_type in ("QuantizeLinear", "DequantizeLinear") and not is_blocked:
            rank = ranks.get(node.input[1], 0)
            require(rank < 2, f"{node.op_type} has a scale of rank {rank}, but no block_size")


def false_declaration(model: onnx.ModelProto, inputs: Mapping[str, Any]) -> str:
    """Describes a shape that the model declares for an inner tensor, but that does not hold."""
    graph = model.graph
    used = {name for node in nodes_in(graph.node) for name in node.input}
    inner = (each for each in (*graph.value_info, *graph.output) if each.name in used)
    declared = {each.name: _sizes(each) for each in inner if any(_sizes(each))}
    if not declared:
        return ""
    skeleton = _skeleton(model)
    for each in _tensor_types([*skeleton.graph.output, *skeleton.graph.value_info]):
        each.ClearField("shape")
    for each in skeleton.graph.input:
        if isinstance(value := inputs.get(each.name), np.ndarray):
            each.type.CopyFrom(
                helper.make_tensor_type_proto(each.type.tensor_type.elem_type, value.shape)
            )
    try:
        inferred = shape_inference.infer_shapes(skeleton, data_prop=True).graph
    except shape_inference.InferenceError:
        return ""
    for each in (*inferred.value_info, *inferred.output):
        real, stated = _sizes(each), declared.get(each.name)
        if (
            real
            and stated
            and (
                len(real) != len(stated)
                or any(a and b and a != b for a, b in zip(real, stated, strict=True))
            )
        ):
            return (
                f"it failed, but it declares {each.name!r} as {stated} though that is {real}, and "
                "a compiler may rely on that; remove the declaration"
            )
    return ""


def _sizes(declared: onnx.ValueInfoProto) -> list[int | None]:
    return [x.dim_value if x.dim_value > 0 else None for x in declared.type.tensor_type.shape.dim]


def _tensor_types(values: Iterable[onnx.ValueInfoProto]) -> list[onnx.TypeProto.Tensor]:
    return [each.type.tensor_type for each in values if each.type.HasField("tensor_type")]


def _skeleton(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy without the weights, since the checker takes at most 2 GB."""
    skeleton = onnx.ModelProto()
    skeleton.CopyFrom(model)
    graph = skeleton.graph
    inputs = {each.name for each in graph.input}
    for position in reversed(range(len(graph.initializer))):
        tensor = graph.initializer[position]
        if numpy_helper.to_array(tensor).size > LARGEST_KEPT:
            if tensor.name not in inputs:
                graph.input.append(
                    helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
                )
            del graph.initializer[position]
    # Runtimes add operators of their own to ONNX's domain. Whether one exists is theirs to say.
    for node in nodes_in(graph.node):
        if node.domain in ("", "ai.onnx") and node.op_type and not defs.has(node.op_type):
            node.domain = UNKNOWN_DOMAIN
    skeleton.opset_import.append(helper.make_opsetid(UNKNOWN_DOMAIN, 1))
    return skeleton
