"""Which outputs of a model depend on a random operator, or on a value that ONNX leaves open."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from ..loading import nodes_in
from .layout import Specimen
from .shrinking import reads

__all__ = []  # internal

RANDOM = ("Bernoulli", "Multinomial", "RandomNormal", "RandomUniform")
# The values of their operands decide the shape of their results, from this position on.
SIZING_OPERANDS = {
    **dict.fromkeys(("NonZero", "Unique", "Range", "NonMaxSuppression", "ConstantOfShape"), 0),
    **dict.fromkeys(("If", "Loop"), 0),
    **dict.fromkeys(("Compress", "Reshape", "Slice", "Tile", "Expand", "TopK", "Pad"), 1),
    **dict.fromkeys(("Resize", "OneHot", "Split", "SplitToSequence", "SequenceAt"), 1),
}


def random_tensors(specimen: Specimen) -> tuple[set[str], set[str]]:
    """Those whose values are random, and those of them whose shapes are too."""
    graph, known = specimen.proto.graph, _known_flags(specimen)
    inner = (node for function in specimen.proto.functions for node in function.node)
    has_random_function = any(_is_random(node, {}) for node in nodes_in(list(inner)))
    functions = {(each.domain, each.name) for each in specimen.proto.functions}
    opset = max((x.version for x in specimen.proto.opset_import if not x.domain), default=0)
    values, shapes = set[str](), set[str]()
    for node in graph.node:
        operands = reads(node)
        if not values.isdisjoint(operands) or any(
            _is_random(each, known)
            or (has_random_function and (each.domain, each.op_type) in functions)
            for each in nodes_in([node])
        ):
            sizing = operands[SIZING_OPERANDS.get(node.op_type, len(operands)) :]
            if not values.isdisjoint(sizing) or not shapes.isdisjoint(operands):
                shapes.update(node.output)
            values.update(node.output)
        elif node.op_type == "Dropout" and opset < 12:
            values.update(node.output[1:])  # its mask was not defined outside training
    return values, shapes


def _is_random(node: onnx.NodeProto, known: Mapping[str, Any]) -> bool:
    training = node.input[2] if node.op_type == "Dropout" and len(node.input) > 2 else ""
    return node.op_type.startswith(RANDOM) or bool(training and np.any(known.get(training, True)))


def _known_flags(specimen: Specimen) -> dict[str, Any]:
    graph = specimen.proto.graph
    tensors = {each.name: each for each in graph.initializer}
    for node in nodes_in(graph.node):
        if node.op_type == "Constant":
            tensors.update((node.output[0], each.t) for each in node.attribute)
    flags = {name: each for name, each in tensors.items() if each.data_type == each.BOOL}
    return {name: onnx.numpy_helper.to_array(x) for name, x in flags.items()} | {**specimen.inputs}
