"""Where the values of a converted model's weights come from."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph.tensors import Draw, Leaf, TensorType

Arrange = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Weight:
    """A Keras variable, or one `part` of it, as the graph needs it.

    `arrange` turns Keras's array into one of `type`, whose `unit_axis` runs over the output units.
    """

    variable: Any
    type: TensorType
    arrange: Arrange
    unit_axis: int
    part: int

    def leaf_of(self, values: np.ndarray) -> Leaf:
        return Leaf.of(np.array(self.arrange(values), dtype=self.type.dtype, order="C"))

    @property
    def range(self) -> tuple[float, float]:
        """Bounds for random values that keep a deep model's tensors near 1."""
        if not self.variable.name.endswith("kernel"):
            return _RANGES.get(self.variable.name, (-0.5, 0.5))
        # The variance is one over the number of terms that each unit sums.
        bound = float(f"{math.sqrt(3 * self.type.shape[self.unit_axis] / self.type.size):.3g}")
        return -bound, bound


WeightSource = Callable[[Weight], Leaf]

_RANGES = {"gamma": (0.5, 1.5), "moving_variance": (0.5, 1.5), "alpha": (0.0, 1.0)}


def stored_weights(weight: Weight) -> Leaf:
    """The model's own values, so that the graph computes what the model computes."""
    return weight.leaf_of(weight.variable.numpy())


def drawn_weights(weight: Weight) -> Leaf:
    """Values from the case's seed, which take no room in a case file."""
    return Leaf(weight.type, draw=Draw(*weight.range))
