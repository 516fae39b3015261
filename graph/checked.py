"""Which output values are compared closely enough to call them checked."""

from collections.abc import Sequence

import numpy as np

from .bounded import Bounded

__all__ = []  # internal

# Within this share of a value's size, zero, the wrong sign and most other values would miss.
WIDEST_TOLERANCE = 0.25
# A case with less than this share of its values checked says little about the compiler's results.
BARELY_CHECKED = 0.5


def sizes_of(tensor: Bounded) -> np.ndarray:
    """What a tolerance is held against. A wrong value may be as large as is usual in its tensor."""
    sizes = np.where(np.isfinite(tensor.value), np.abs(tensor.value), 0.0)
    usual = sizes[(sizes > 0) & ~tensor.undefined]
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
