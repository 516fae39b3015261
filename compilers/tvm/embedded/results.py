"""An imported model may return shapes and numbers as well as tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

__all__ = []  # internal


def arrays_in(value: Any) -> list[np.ndarray]:
    if value is None:
        return []
    if hasattr(value, "numpy"):
        return [value.numpy()]
    if isinstance(value, (int, float)):
        return [np.array(value)]
    if "Shape" in type(value).__name__:
        return [np.array(list(value), "int64")]
    return [array for item in value for array in arrays_in(item)]
