"""The form of GenCoG's constraints on one operator, and of a solution to them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...graph.builder import GraphBuilder, Value
from ...graph.tensors import IEEE_FLOATS, Draw, Shape, TensorType
from .instances import MAX_RANK, MAX_SIZE

SIZES = range(1, MAX_SIZE + 1)


@dataclass(frozen=True)
class Parameter:
    shape: Shape
    draw: Draw


@dataclass(frozen=True)
class Solution:
    """Attributes, and the fresh constants that follow the data operands."""

    attrs: Mapping[str, Any] = field(default_factory=dict)
    parameters: Sequence[Parameter] = ()

    def apply(self, builder: GraphBuilder, op: str, *data: Value) -> tuple[Value, ...]:
        """Adds the node, and returns the results that later nodes may use."""
        dtype = data[0].dtype
        constants = [builder.parameter(p.shape, dtype, draw=p.draw) for p in self.parameters]
        if op == "split":
            return builder.apply_all(op, *data, **self.attrs)
        return (builder.apply(op, *data, *constants, **self.attrs),)


# Takes the first operand's shape. None means that this attempt found no solution.
Sampler = Callable[[Shape, np.random.Generator], Solution | None]


def ranks_from(lowest: int) -> range:
    return range(lowest, MAX_RANK + 1)


@dataclass(frozen=True)
class Rule:
    sample: Sampler
    ranks: Sequence[int] = ranks_from(1)
    dtypes: Sequence[str] = IEEE_FLOATS

    def accepts(self, first: TensorType) -> bool:
        return first.rank in self.ranks and first.dtype in self.dtypes


def weight(shape: Shape, *, fan_in: int) -> Parameter:
    """Centred and scaled so that a deep chain neither overflows float16 nor fades to zero."""
    bound = round((3 / fan_in) ** 0.5, 3)
    return Parameter(shape, Draw(-bound, bound))


def divisors(number: int) -> list[int]:
    return [divisor for divisor in range(1, number + 1) if number % divisor == 0]


def coin(random: np.random.Generator) -> bool:
    return random.random() < 0.5
