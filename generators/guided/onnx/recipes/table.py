"""All recipes, by operator."""

import numpy as np
from onnx import defs

from ..sketch import Shape, Sketch
from . import arithmetic, contributed, layers, movement
from .bench import Bench

__all__ = []  # internal

RECIPES = arithmetic.RECIPES | movement.RECIPES | layers.RECIPES | contributed.RECIPES


def count_forms(op: str) -> int:
    """A guess at how many ways there are to use the operator."""
    schema = defs.get_schema(op) if defs.has(op) else None
    return min(1 + len(schema.inputs) + len(schema.attributes), 7) ** 2 if schema else 9


def follow_recipe(
    op: str, random: np.random.Generator, wanted: tuple[Shape, np.dtype] | None = None
) -> Sketch:
    bench = Bench(op, random, wanted)
    RECIPES[op](bench)
    return bench.sketch
