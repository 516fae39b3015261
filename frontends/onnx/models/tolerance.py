"""How far a result may lie from a right value that comes with no error bound."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import TensorProto

from ..loading import nodes_in

__all__ = []  # internal

# By the model's coarsest dtype. That of float32 is the one of ONNX's own test runner.
RELATIVE = {
    TensorProto.BFLOAT16: 6e-2,
    TensorProto.FLOAT16: 1e-2,
    TensorProto.FLOAT: 1e-3,
    TensorProto.DOUBLE: 1e-5,
}
ABSOLUTE = 1e-7
# A small value may be the difference of two that are as large as is usual in its tensor.
CANCELLATION = 0.2
MOVING = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose")


def usual_tolerances(
    model: onnx.ModelProto, names: Sequence[str], tensors: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """For the tensors of the outputs of these names."""
    precision, steps = _precision_of(model), _requantised_steps(model.graph)
    return [
        _usual_tolerance(tensor, precision) + steps.get(name, 0.0)
        for name, tensor in zip(names, tensors, strict=True)
    ]


def _requantised_steps(graph: onnx.GraphProto) -> dict[str, float]:
    """One step of the grid, for each tensor that is quantised again after arithmetic.

    Quantise and dequantise nodes around an operator ask for an integer kernel in its place, whose
    rounding can put a value on the neighbouring step.
    """
    constants = {each.name: each for each in graph.initializer}
    dequantised, computed, steps = set[str](), set[str](), dict[str, float]()
    for node in graph.node:
        first, result = next(iter(node.input), ""), next(iter(node.output), "")
        if node.op_type == "Constant":
            constants.update((result, x.t) for x in node.attribute if x.HasField("t"))
        elif node.op_type == "DequantizeLinear":
            dequantised.add(result)
            if first in steps and node.input[1] in constants:
                scale = onnx.numpy_helper.to_array(constants[node.input[1]]).astype(float)
                steps[result] = float(np.abs(scale).max(initial=0))
        elif node.op_type == "QuantizeLinear":
            steps.update({result: 1.0} if first in computed else {})
        elif node.op_type in MOVING:
            dequantised.update([result] * (first in dequantised))
            computed.update([result] * (first in computed))
            steps.update({result: steps[first]} if first in steps else {})
        elif any(name in dequantised or name in computed for name in node.input):
            computed.update(node.output)
    return steps


def _precision_of(model: onnx.ModelProto) -> float:
    graph = model.graph
    used = {each.type.tensor_type.elem_type for each in (*graph.input, *graph.output)}
    used |= {each.data_type for each in graph.initializer}
    for node in nodes_in(graph.node):
        if _quantises_inside(node):
            used.add(TensorProto.BFLOAT16)  # which has as many bits
        for attribute in node.attribute:
            is_dtype = attribute.name in ("to", "stash_type", "softmax_precision", "output_dtype")
            used.add(attribute.i if is_dtype else attribute.t.data_type)
    found = [relative for dtype, relative in RELATIVE.items() if dtype in used]
    return max(found, default=RELATIVE[TensorProto.FLOAT])


def _quantises_inside(node: onnx.NodeProto) -> bool:
    """ONNX Runtime documents that these may round their float operands to eight bits."""
    is_allowed = any(each.name == "accuracy_level" and each.i > 1 for each in node.attribute)
    return is_allowed or node.op_type in ("DynamicQuantizeLSTM", "DynamicQuantizeMatMul")


def _usual_tolerance(values: np.ndarray, precision: float) -> np.ndarray:
    if "float" not in values.dtype.name:
        return np.zeros(values.shape)
    with np.errstate(all="ignore"):
        sizes = np.nan_to_num(np.abs(values.astype(float)), nan=0, posinf=0)
        # The median, or one huge value would leave all others unchecked.
        usual = np.median(sizes[sizes > 0]) if sizes.any() else 0.0
        return np.asarray(ABSOLUTE + precision * (sizes + CANCELLATION * usual))
