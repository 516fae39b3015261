"""Which output values are compared closely enough to call them checked."""

from collections.abc import Sequence

import numpy as np

from .bounded import Bounded

__all__ = []  # internal

# Within this share of a value's size, zero, the wrong sign and most other values would miss.
WIDEST_TOLERANCE = 0.25
# A case with less than this share of its values checked says little about the compiler's results.
BARELY_CHECKED = 0.5
# How the message of an `ok` case starts if nothing here could run its code.
COMPILED_ONLY = "compiled only"


def sizes_of(tensor: Bounded) -> np.ndarray:
    """What a tolerance is held against. A wrong value may be as large as is usual in its tensor."""
    return _sizes(tensor.value, tensor.undefined)


def _sizes(values: np.ndarray, undefined: np.ndarray) -> np.ndarray:
    sizes = np.where(np.isfinite(values), np.abs(values), 0.0)
    usual = sizes[(sizes > 0) & ~undefined]
    return np.maximum(sizes, np.median(usual, overwrite_input=True) if usual.size else 1.0)


def is_within(tensor: Bounded, share: float) -> np.ndarray:
    """For each element, whether its tolerance is at most `share` of its size."""
    if not tensor.is_float or tensor.is_exact:
        return ~tensor.undefined
    # A NaN or an infinity has to be met exactly, if at all.
    return np.where(
        np.isfinite(tensor.value), tensor.margin <= share * sizes_of(tensor), ~tensor.undefined
    )


def checked_share(outputs: Sequence[Bounded]) -> float:
    """Of all their values. Empty outputs have only a shape to check, and count as 1."""
    total = sum(each.value.size for each in outputs)
    checked = sum(int(is_within(each, WIDEST_TOLERANCE).sum()) for each in outputs)
    return checked / total if total else 1.0


def checked_within(expected: Sequence[np.ndarray], tolerances: Sequence[np.ndarray]) -> float:
    """`checked_share` for right values that come with tolerances, not with error bounds."""
    checked = 0
    for values, tolerance in zip(expected, tolerances, strict=True):
        is_open = np.broadcast_to(np.isinf(tolerance), values.shape)
        if "float" in values.dtype.name or values.dtype.kind in "iu":
            wide = values.astype(float)
            is_wide = tolerance > WIDEST_TOLERANCE * _sizes(wide, is_open)
            is_open = is_open | (is_wide & np.isfinite(wide))
        checked += values.size - np.count_nonzero(is_open)
    total = sum(values.size for values in expected)
    return float(checked / total) if total else 1.0
