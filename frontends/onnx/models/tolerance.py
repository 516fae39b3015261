"""How far a result may lie from a right value that comes with no error bound."""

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


def precision_of(model: onnx.ModelProto) -> float:
    graph = model.graph
    used = {each.type.tensor_type.elem_type for each in (*graph.input, *graph.output)}
    used |= {each.data_type for each in graph.initializer}
    for node in nodes_in(graph.node):
        for attribute in node.attribute:
            is_dtype = attribute.name in ("to", "stash_type", "softmax_precision", "output_dtype")
            used.add(attribute.i if is_dtype else attribute.t.data_type)
    found = [relative for dtype, relative in RELATIVE.items() if dtype in used]
    return max(found, default=RELATIVE[TensorProto.FLOAT])


def usual_tolerance(values: np.ndarray, precision: float) -> np.ndarray:
    if "float" not in values.dtype.name:
        return np.zeros(values.shape)
    with np.errstate(all="ignore"):
        sizes = np.nan_to_num(np.abs(values.astype(float)), nan=0, posinf=0)
        # The median, or one huge value would leave all others unchecked.
        usual = np.median(sizes[sizes > 0]) if sizes.any() else 0.0
        return np.asarray(ABSOLUTE + precision * (sizes + CANCELLATION * usual))
