"""A script whose notes say what this interpreter's ONNX Runtime is, and what it takes."""

from __future__ import annotations

import os
import platform
import sys
import tempfile
from typing import Any

import numpy as np
import onnx
import onnxruntime

__all__ = []  # internal

NOTES: dict[str, Any] = {}


def open_session(opset: int, severity: int = 4) -> None:
    text = "g (float[1] x) => (float[1] y) {y = Identity(x)}"
    model = onnx.parser.parse_model(f'<ir_version: 7, opset_import: ["" : {opset}]> {text}')
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = severity, 1
    onnxruntime.InferenceSession(model.SerializeToString(), options)


def takes(opset: int) -> bool:
    try:
        open_session(opset)
    except Exception:
        return False
    return True


def main() -> None:
    NOTES.update(
        version=onnxruntime.__version__,
        package=onnxruntime.__path__[0],
        library=sys.modules["onnxruntime.capi.onnxruntime_pybind11_state"].__file__,
        python_version=platform.python_version(),
        numpy_version=np.__version__,
        onnx_version=onnx.__version__,
        newest_opset=next(filter(takes, range(onnx.defs.onnx_opset_version(), 6, -1))),
        levels=list(onnxruntime.GraphOptimizationLevel.__members__),
        log=logged(lambda: open_session(13, severity=1)),
    )


def logged(action: Any) -> str:
    """Its log is the only place where it names its optimisers."""
    with tempfile.TemporaryFile("w+") as file:
        os.dup2(file.fileno(), 2)
        action()
        file.seek(0)
        return file.read()
