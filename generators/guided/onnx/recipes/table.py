"""All recipes, by operator."""

import numpy as np

from ..sketch import Shape, Sketch
from . import arithmetic, contributed, layers, movement
from .bench import Bench

__all__ = []  # internal

RECIPES = arithmetic.RECIPES | movement.RECIPES | layers.RECIPES | contributed.RECIPES


def follow_recipe(
    op: str, random: np.random.Generator, wanted: tuple[Shape, np.dtype] | None = None
) -> Sketch:
    bench = Bench(op, random, wanted)
    RECIPES[op](bench)
    return bench.sketch
