"""Checks what a generator says of a new input or constant, where the mistake is made."""

import contextlib
import math
from collections.abc import Iterator, Sequence, ValuesView
from numbers import Real
from typing import Any

import numpy as np

from .errors import InvalidGraphError, describe_unknown, require
from .operators.attributes import dtype_name, is_list
from .tensors import ALL_DTYPES, Draw, Leaf, Shape, TensorType

__all__ = []  # internal

OPEN_SIZE = (
    '; for an open size, give an input the one to run at, and name it: symbols=["batch", None]'
)


def drawn_leaf(shape: Any, dtype: Any, draw: Any, symbols: Any = ()) -> Leaf:
    tensor = TensorType(_shape(shape), _dtype(dtype))
    return Leaf(tensor, draw=_draw(draw), symbols=_symbols(symbols, tensor))


def given_leaf(values: Any, dtype: Any) -> Leaf:
    with contextlib.suppress(TypeError):  # any of NumPy's spellings, such as "f4"
        dtype = dtype if dtype is None else np.dtype(dtype)
    name = None if dtype is None else _dtype(dtype)
    require(values is not None, "a constant needs values; for seeded ones, use parameter")
    try:
        array = np.array(values, dtype=name)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidGraphError(f"these values make no {name or 'tensor'}: {error}") from None
    if array.dtype.name not in ALL_DTYPES:
        raise InvalidGraphError(f"a constant holds real numbers or booleans, not {array.dtype}")
    return Leaf.of(array)


def _is_sequence(value: Any) -> bool:
    return is_list(value) and getattr(value, "ndim", 1) == 1


def _shape(shape: Any) -> Shape:
    if isinstance(shape, Iterator | range | ValuesView):
        shape = list(shape)
    if not _is_sequence(shape):
        raise InvalidGraphError(f"a shape is a list of sizes, such as [2, 3] or [], not {shape!r}")
    for size in shape:
        is_number = isinstance(size, Real) and not isinstance(size, bool)
        if not (is_number and 0 <= float(size) < math.inf and size % 1 == 0):
            is_open = size is None or isinstance(size, str) or (is_number and size == -1)
            sizes = shape.tolist() if isinstance(shape, np.ndarray) else list(shape)
            raise InvalidGraphError(
                f"the shape {sizes} needs whole numbers from 0 up{OPEN_SIZE * bool(is_open)}"
            )
    return tuple(shape)


def _dtype(dtype: Any) -> str:
    name = dtype_name(dtype)
    if not (isinstance(name, str) and name in ALL_DTYPES):
        raise InvalidGraphError(describe_unknown("dtype", dtype, ALL_DTYPES))
    return str(name)


def _draw(draw: Any) -> Draw | None:
    if draw is None:
        return None
    if not isinstance(draw, Draw):
        raise InvalidGraphError(f"draw is a Draw(low, high), not {draw!r}")
    are_numbers = isinstance(draw.low, Real) and isinstance(draw.high, Real)
    if not (are_numbers and 0 <= float(draw.high) - float(draw.low) < math.inf):
        raise InvalidGraphError(f"{draw} needs a finite range from low to high")
    is_whole = isinstance(draw.seed, int | np.integer)
    if draw.seed is not None and not (is_whole and 0 <= draw.seed < 2**32):
        raise InvalidGraphError(f"{draw} needs a seed from 0 to {2**32 - 1}, or none")
    return draw


def _symbols(symbols: Sequence[Any] | None, tensor: TensorType) -> tuple[str | None, ...]:
    if symbols is None:
        return ()
    fits = _is_sequence(symbols) and len(symbols) in (0, tensor.rank)
    if not (fits and all(each is None or (isinstance(each, str) and each) for each in symbols)):
        example = ["batch", *[None] * tensor.rank][: tensor.rank]
        raise InvalidGraphError(
            f"symbols needs a name or None for each axis of {tensor}, as in {example}, "
            f"not {symbols!r}"
        )
    return tuple(each and str(each) for each in symbols) if any(symbols) else ()
