"""Rules for the ONNX operators whose result takes no values from an operand."""

import math

import numpy as np
import onnx

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError
from ...graph.tensors import FLOATS
from .call import Call, Rule, dtype_name
from .folding import check_size

__all__ = []  # internal


def _constant(call: Call) -> Value:
    ((kind, value),) = call.attrs.items()
    if kind == "value":
        return call.tensors.constant(onnx.numpy_helper.to_array(value))
    if not kind.startswith(("value_float", "value_int")):
        raise InvalidGraphError(f"{kind} is not supported")
    return call.tensors.constant(np.array(value, "float32" if "float" in kind else "int64"))


def _constant_of_shape(call: Call) -> Value:
    shape, given = call.setting("shape", 0), call.attrs.get("value")
    check_size(math.prod(shape))
    fill = np.float32(0) if given is None else onnx.numpy_helper.to_array(given).reshape(())
    return call.tensors.constant(np.full(shape, fill, fill.dtype))


def _range(call: Call) -> Value:
    start, limit, step = (call.number("", position) for position in range(3))
    dtype = call.data.dtype
    count = math.ceil((limit - start) / step) if dtype in FLOATS else -((start - limit) // step)
    check_size(count)
    return call.tensors.constant((start + step * np.arange(count)).astype(dtype))


def _shape(call: Call) -> Value:
    sizes = call.data.shape[call.attrs.get("start") : call.attrs.get("end")]
    return call.builder.constant(sizes, "int64")


def _eye_like(call: Call) -> Value:
    dtype = dtype_name(call.attrs["dtype"]) if "dtype" in call.attrs else call.data.dtype
    like = call.carried("eye_like", call.data, "uint8")
    return call.cast(call.apply("eye_like", like, k=call.attrs.get("k", 0)), dtype)


RULES: dict[str, Rule] = {
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "EyeLike": _eye_like,
    "Range": _range,
    "Shape": _shape,
    "Size": lambda call: call.builder.constant(call.data.type.size, "int64"),
}
