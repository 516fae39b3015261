"""Draws one of several options, which may be any objects."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

_Option = TypeVar("_Option")


def pick(options: Sequence[_Option], random: np.random.Generator) -> _Option:
    return options[int(random.integers(len(options)))]


def pick_weighted(
    options: Sequence[_Option], weights: Sequence[float] | np.ndarray, random: np.random.Generator
) -> _Option:
    # Several times quicker than Generator.choice, which is most of a rejected candidate's cost.
    bounds = np.cumsum(weights)
    return options[int(bounds[:-1].searchsorted(random.random() * bounds[-1], side="right"))]
