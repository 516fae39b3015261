"""Shows the model that a session of ONNX Runtime has made of a file."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

__all__ = []  # internal


def note_optimised_models(monitor: Any) -> None:
    """The note is that of the last session with a choice of optimisers, or empty if it has none."""
    open_session = onnxruntime.InferenceSession

    def open_and_note(path: str, options: Any, **keywords: Any) -> Any:
        if "disabled_optimizers" in keywords:
            monitor.note("")
            own = options.optimized_model_filepath
            with tempfile.TemporaryDirectory() as folder:
                saved = Path(folder, "optimised.onnx")
                options.optimized_model_filepath = str(saved)
                try:
                    open_session(path, options, **keywords)
                finally:  # it may have saved the model before it failed
                    if saved.exists() and saved.stat().st_size:
                        monitor.note(graph_text(onnx.load(saved, load_external_data=False).graph))
            options.optimized_model_filepath = own
        return open_session(path, options, **keywords)

    onnxruntime.InferenceSession = open_and_note


def graph_text(graph: Any) -> str:
    """Each constant has a line of its own, and a large one no values."""
    constants = []
    for tensor in graph.initializer:
        is_small = np.prod(tensor.dims) <= 16 and tensor.data_location != tensor.EXTERNAL
        values = onnx.numpy_helper.to_array(tensor).ravel() if is_small else ["..."]
        kind = f"{onnx.TensorProto.DataType.Name(tensor.data_type).lower()}{list(tensor.dims)}"
        constants.append(f"{kind} {tensor.name} = {{{', '.join(map(str, values))}}}")
    del graph.initializer[:], graph.value_info[:]
    for node in graph.node:
        node.ClearField("name")
    return "\n".join([*sorted(constants), onnx.printer.to_text(graph)])
