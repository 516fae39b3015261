"""Seeded tensor values. Scripts embed this file, so it needs only NumPy."""

from __future__ import annotations

import numpy as np


def draw(shape: tuple[int, ...], dtype: str, low: float, high: float, seed: int) -> np.ndarray:
    # RandomState is the one generator whose stream NumPy keeps the same in every version.
    values = np.asarray(np.random.RandomState(seed).uniform(low, high, shape))
    if dtype == "bool":
        return np.asarray(values >= (low + high) / 2)
    if "float" not in dtype:
        values = np.clip(np.floor(values), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(values).astype(dtype)


def edit(
    values: np.ndarray, kind: str, seed: int, axis: int, fraction: float, amount: float
) -> np.ndarray:
    random = np.random.RandomState(seed)
    values = values.copy()
    if kind == "noise":
        chosen = random.permutation(values.size)[: max(1, int(fraction * values.size))]
        values.reshape(-1)[chosen] += random.normal(0, amount, len(chosen)).astype(values.dtype)
        return values
    units = np.moveaxis(values, axis, 0)
    count = 2 if kind == "swap" else max(1, int(fraction * len(units)))
    chosen = random.permutation(len(units))[:count]
    if kind == "swap":
        units[chosen] = units[chosen[::-1]]
    elif kind == "scale":
        units[chosen] *= amount
    else:
        for unit in chosen:
            units[unit] = random.permutation(np.ravel(units[unit])).reshape(units.shape[1:])
    return values
