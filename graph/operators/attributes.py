"""The kinds of attribute. Each admits only numbers or strings from a closed set.

A kind's docstring is its name in docs/operators.md.
"""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InvalidGraphError, describe_unknown, require

Attributes = Mapping[str, Any]
Kind = Callable[[Any], Any]
REQUIRED: Any = object()
NON_FINITE = ("nan", "inf", "-inf")


@dataclass(frozen=True)
class Attribute:
    kind: Kind  # checks a value and returns its canonical form
    default: Any = REQUIRED


def named(name: str, kind: Kind) -> Kind:
    kind.__doc__ = name
    return kind


def integer(value: Any) -> int:
    """integer"""
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    require(whole and -(2**63) <= value < 2**63, f"needs an integer, not {value!r}")
    return int(value)


def at_least(minimum: int) -> Kind:
    def check(value: Any) -> int:
        require(integer(value) >= minimum, f"must be at least {minimum}, not {value}")
        return int(value)

    return named(f"integer ≥ {minimum}", check)


def real(value: Any) -> float:
    """number"""
    if not (
        (isinstance(value, str) and value in NON_FINITE) or isinstance(value, float | np.floating)
    ):
        try:
            integer(value)
        except InvalidGraphError:
            raise InvalidGraphError(f"needs a number, not {value!r}") from None
    return float(value)


def flag(value: Any) -> bool:
    """boolean"""
    require(isinstance(value, bool | np.bool_), f"needs true or false, not {value!r}")
    return bool(value)


def dtype_name(value: Any) -> Any:
    """The name of one of NumPy's dtypes. Anything else stays as it is."""
    if isinstance(value, type | np.dtype):
        with contextlib.suppress(TypeError):  # an abstract one, such as np.floating
            return np.dtype(value).name
    return value


def one_of(*choices: str) -> Kind:
    def check(value: Any) -> str:
        name = dtype_name(value)
        if not isinstance(name, str) or name not in choices:
            raise InvalidGraphError(describe_unknown("value", value, choices))
        return str(name)

    return named("one of " + " ".join(each or "''" for each in choices), check)


def optional(kind: Kind) -> Kind:
    return named(f"{kind.__doc__}, or None", lambda value: None if value is None else kind(value))


def several(kind: Kind = integer, *, length: int | None = None) -> Kind:
    """A list. A lone element stands for a list, and is repeated to a `length` that it divides."""

    def check(value: Any) -> tuple[Any, ...]:
        items = tuple(map(kind, value if is_list(value) else [value]))
        if length is None:
            return items
        require(len(items) in (1, length), f"needs {length} numbers, not {len(items)}")
        return items * (length // len(items))

    return named(f"list of {f'{length} ' if length else ''}{kind.__doc__}", check)


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray)


def axis_in(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def axes_in(axes: tuple[int, ...] | None, rank: int) -> tuple[int, ...]:
    """Non-negative axes; `None` means all."""
    if axes is None:
        return tuple(range(rank))
    found = tuple(axis_in(axis, rank) for axis in axes)
    require(len(set(found)) == len(found), f"axes {list(axes)} repeat")
    return found
