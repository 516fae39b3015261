"""Draws the shapes and values of a model's tensors."""

from collections.abc import Sequence

import ml_dtypes
import numpy as np

from ...picking import pick

__all__ = []  # internal

FLOATS = ("float32", "float64", "float16", np.dtype(ml_dtypes.bfloat16).name)
INTEGERS = ("int64", "int32", "int16", "int8", "uint8", "uint16", "uint32", "uint64")
DTYPES = (*FLOATS, *INTEGERS, "bool")
SMALL_SIZES = (1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7)
# At and past the widths of vectors and of kernels' blocks.
LONG_SIZES = (8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 64, 65, 100, 128, 130, 257)
MOST_DRAWN = 2000  # so that a tensor's file stays small
SPECIAL = (np.nan, np.inf, -np.inf)
# Signed zeros, ties of rounding, bends of activations, and what overflows a naive exponential.
NOTABLE = (0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -2.5, 3.0, -3.0, 6.0, 100.0, -100.0)


def is_float(dtype: np.dtype | str) -> bool:
    return "float" in np.dtype(dtype).name


def kind_of(dtype: str) -> str:
    """Compilers mostly treat the dtypes of one kind alike."""
    return "integer" if dtype in INTEGERS else "half" if dtype in FLOATS[2:] else dtype


def draw_dtype(random: np.random.Generator, dtypes: Sequence[str]) -> np.dtype:
    """Each kind is as likely, however many dtypes it has; but integers count twice."""
    kinds = sorted(set(map(kind_of, dtypes)))
    kind = pick([*kinds, *(each for each in kinds if each == "integer")], random)
    return np.dtype(pick([each for each in dtypes if kind_of(each) == kind], random))


def draw_shape(random: np.random.Generator, rank: int, *, empty: float = 0.0) -> tuple[int, ...]:
    """`empty` is the chance of an axis without elements."""
    sizes = [pick(SMALL_SIZES if rank < 5 else (1, 2, 3), random) for _ in range(rank)]
    if rank and random.random() < 0.3:
        axis = pick((*range(rank), rank - 1), random)
        room = MOST_DRAWN * sizes[axis] // int(np.prod(sizes))
        sizes[axis] = pick(
            [size for size in (sizes[axis], *LONG_SIZES) if size <= room] or [1], random
        )
    if rank and random.random() < empty:
        sizes[random.integers(rank)] = 0
    return tuple(sizes)


def draw_values(
    random: np.random.Generator,
    shape: Sequence[int],
    dtype: np.dtype | str,
    bounds: tuple[float, float] | None = None,
) -> np.ndarray:
    """Within `bounds`, both included. Without them, small enough for a product to fit."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if is_float(dtype):
        return np.asarray(random.uniform(*(bounds or (-3, 3)), shape)).astype(dtype)
    low, high = bounds or (-5, 5)
    low = max(int(np.ceil(low)), ml_dtypes.iinfo(dtype).min)
    high = max(low, min(int(high), ml_dtypes.iinfo(dtype).max))
    return np.asarray(random.integers(low, high + 1, shape)).astype(dtype)


def draw_like(
    random: np.random.Generator, old: np.ndarray, shape: Sequence[int], dtype: np.dtype | str
) -> np.ndarray:
    """Values of the same sign and size, which is what a domain or a scale asks for."""
    finite = old.astype(float)[np.isfinite(old.astype(float))]
    if not finite.size or is_float(old.dtype) != is_float(dtype):
        return draw_values(random, shape, dtype)
    low, high = float(finite.min()), float(finite.max())
    if np.dtype(dtype) != old.dtype or (not is_float(dtype) and max(high, -low) > 2**16):
        low, high = np.clip([low, high], -10, 10)
    return draw_values(random, shape, dtype, (low, high))


def sprinkled(random: np.random.Generator, old: np.ndarray, values: Sequence[float]) -> np.ndarray:
    new = old.copy().reshape(-1)
    for position in random.permutation(new.size)[: max(3, new.size // 4)]:
        new[position] = pick(values, random)
    return new.reshape(old.shape)
