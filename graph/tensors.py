"""Tensor types, and the tensors that enter a graph from outside."""

import math
from dataclasses import dataclass
from typing import Literal

import ml_dtypes
import numpy as np

IEEE_FLOATS = ("float16", "float32", "float64")
FLOATS = (*IEEE_FLOATS, "bfloat16")
HALF_FLOATS = ("float16", "bfloat16")
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTEGERS
DTYPES = (*NUMBERS, "bool")
# Few operators take these, so they are in none of the groups above.
FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
ANY_FLOATS = FLOATS + FLOAT8
ALL_DTYPES = DTYPES + FLOAT8

Shape = tuple[int, ...]
EditKind = Literal["noise", "scale", "shuffle", "swap"]


def float_limits(dtype: str) -> np.finfo:
    return ml_dtypes.finfo(dtype)


@dataclass(frozen=True)
class TensorType:
    shape: Shape
    dtype: str = "float32"

    def __post_init__(self) -> None:
        # Generators compute sizes with NumPy, whose integers neither JSON nor source can hold.
        object.__setattr__(self, "shape", tuple(int(size) for size in self.shape))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class Draw:
    """Values uniform in [low, high). Without a `seed`, the case's seed and the name give one."""

    low: float
    high: float
    seed: int | None = None


@dataclass(frozen=True)
class Edit:
    """A seeded change to a tensor's values, so that mutated weights need not be stored.

    A unit is one index along `axis`. Two edits with one seed pick the same units of equally many.

    - noise: adds Gaussian noise of deviation `amount` to `fraction` of all elements
    - scale: multiplies `fraction` of the units by `amount`
    - shuffle: permutes the elements within each of `fraction` of the units
    - swap: exchanges two units
    """

    kind: EditKind
    seed: int
    axis: int = 0
    fraction: float = 1.0
    amount: float = 0.0


@dataclass(frozen=True, eq=False)
class Leaf:
    """An input or a constant. With neither `values` nor `draw`, graphcov chooses a range.

    An input may have `symbols`: for each axis `None`, or a name that hides its size from TVM.
    """

    type: TensorType
    values: np.ndarray | None = None
    draw: Draw | None = None
    edits: tuple[Edit, ...] = ()
    symbols: tuple[str | None, ...] = ()

    @classmethod
    def of(cls, values: np.ndarray) -> "Leaf":
        return cls(TensorType(values.shape, values.dtype.name), values)

    def _identity(self) -> tuple[object, ...]:
        content = None if self.values is None else self.values.tobytes()
        return self.type, content, self.draw, self.edits, self.symbols

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Leaf) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())
