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
    wrap = onnxruntime.OrtValue.ortvalue_from_numpy
    feeds = {name: wrap(x) if isinstance(x, np.ndarray) else x for name, x in feeds.items()}
    return [from_runtime(value) for value in session.run_with_ort_values(None, feeds)]


def to_runtime(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype.type.__module__ == "numpy":
        return value
    proto = onnx.numpy_helper.from_array(value)
    result = onnxruntime.OrtValue.ortvalue_from_shape_and_type(value.shape, proto.data_type)
    ctypes.memmove(result.data_ptr(), proto.raw_data, len(proto.raw_data))
    return result


def from_runtime(value: Any) -> np.ndarray:
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    proto = onnx.TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=data)
    return onnx.numpy_helper.to_array(proto)
