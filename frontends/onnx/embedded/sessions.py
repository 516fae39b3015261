"""Runs a session of ONNX Runtime, whose Python interface lacks the dtypes that NumPy lacks."""

from __future__ import annotations

import ctypes
import re
from typing import Any

import numpy as np
import onnx
import onnxruntime

__all__ = []  # internal


def session_options(level: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return options


def run_session(session: Any, inputs: dict[str, Any]) -> list[Any]:
    feeds = {name: to_runtime(value) for name, value in inputs.items()}
    kinds = " ".join(output.type for output in session.get_outputs())
    if not re.search(r"bfloat|float[468]e|int[24]\b", kinds):
        return session.run(None, feeds)
    require_onnx_types()
    wrap = onnxruntime.OrtValue.ortvalue_from_numpy
    feeds = {name: wrap(x) if isinstance(x, np.ndarray) else x for name, x in feeds.items()}
    return [from_runtime(value) for value in session.run_with_ort_values(None, feeds)]


def require_onnx_types() -> None:
    if not hasattr(onnxruntime.OrtValue, "ortvalue_from_numpy_with_onnx_type"):
        raise NotImplementedError("before 1.20, dtypes that NumPy lacks are not supported")


def to_runtime(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype.type.__module__ == "numpy":
        return value
    require_onnx_types()
    proto = onnx.numpy_helper.from_array(value)
    result = onnxruntime.OrtValue.ortvalue_from_shape_and_type(value.shape, proto.data_type)
    ctypes.memmove(result.data_ptr(), proto.raw_data, len(proto.raw_data))
    return result


def from_runtime(value: Any) -> np.ndarray:
    # Releases before 1.23 do not tell a tensor's size.
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.element_type())
    size = len(onnx.numpy_helper.from_array(np.zeros(value.shape(), dtype)).raw_data)
    data = ctypes.string_at(value.data_ptr(), size)
    proto = onnx.TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=data)
    return onnx.numpy_helper.to_array(proto)
