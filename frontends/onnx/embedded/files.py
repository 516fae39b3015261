"""How a script gets at its model and its values."""

from __future__ import annotations

from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any

import numpy as np
import onnx

__all__ = []  # internal


def write_model(files: dict[str, bytes], folder: str) -> str:
    for name, data in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(data)
    return str(Path(folder, "model.onnx"))


def tensor(data: bytes) -> np.ndarray:
    return onnx.numpy_helper.to_array(onnx.load_tensor_from_string(data))


def flattened(value: Any) -> list[np.ndarray]:
    """The tensors in a sequence, a map or an optional value."""
    if isinstance(value, dict):
        value = [np.array(sorted(value)), np.array([value[key] for key in sorted(value)])]
    if isinstance(value, (list, tuple)):
        return [each for item in value for each in flattened(item)]
    if value is None:
        return []
    array = np.asarray(value)
    return [array.astype(object) if array.dtype.kind == "U" else array]


def packed(value: Any) -> Any:
    """As JSON data."""
    if isinstance(value, dict):
        value = flattened(value)
    if isinstance(value, (list, tuple)):
        return [packed(item) for item in value]
    if value is None:
        return None
    return b64encode(onnx.numpy_helper.from_array(flattened(value)[0]).SerializeToString()).decode()


def unpacked(data: Any) -> Any:
    if isinstance(data, list):
        return [unpacked(item) for item in data]
    return None if data is None else tensor(b64decode(data))
