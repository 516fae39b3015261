"""How the references treat rounding in the current thread.

A case is first evaluated under `CAUTIOUS`. What that leaves undefined decides the ranges of the
inputs, so a tighter bound there would give old case files other values. Whatever tightens one
belongs under `is_sharp`, which holds while bounds are measured.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

__all__ = []  # internal

# Shares of a bound. A bound counts a whole epsilon where correct rounding costs at most half.
OWN_NOISE, SHARED_NOISE = 0.4, 0.1


@dataclass(frozen=True)
class Rounding:
    """With `random`, an operation moves its result by chance instead of bounding its error."""

    is_sharp: bool = False
    random: np.random.Generator | None = None


CAUTIOUS, SHARP = Rounding(), Rounding(is_sharp=True)
_current = ContextVar("rounding", default=CAUTIOUS)


def current() -> Rounding:
    return _current.get()


@contextlib.contextmanager
def under(rounding: Rounding) -> Iterator[None]:
    token = _current.set(rounding)
    try:
        yield
    finally:
        _current.reset(token)


def disturbed(value: np.ndarray, bound: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """`value` as rounding within `bound` might leave it."""
    shares = OWN_NOISE * (2 * random.random(value.shape, np.float32) - 1)
    # Equal elements round alike, and a folded constant scales many: a sum cancels neither.
    offset, stretch = SHARED_NOISE * (2 * random.integers(2, size=2) - 1)
    moved = value + bound * (shares + offset + stretch * np.sign(value))
    return np.where(np.isfinite(moved), moved, value)
