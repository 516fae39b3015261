"""Arrays, and assertions about them, as a person would write them with NumPy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph.tensors import Draw
from ...graph.values import Evaluated
from .short import Aim
from .source import Code, UnsupportedError, literal

__all__ = []  # internal

MOST_LISTED = 600
MOST_LISTED_DRAW = 8
MOST_SHOWN = 32  # of an output that is wrong; of more, only a `WINDOW` is checked
WINDOW = 8


def dtype_source(dtype: np.dtype) -> Code:
    if dtype.kind == "O":
        return Code("object")
    is_own = dtype.type.__module__ == "numpy"
    return literal(dtype.name) if is_own else Code(f"ml_dtypes.{dtype.name}")


def numbers(values: np.ndarray) -> Code:
    """As nested lists, with the fewest digits that give the same values back."""
    if values.size > MOST_LISTED or values.dtype.kind == "c":
        raise UnsupportedError("it has too many values to list")

    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            return list(map(plain, item)) if item.ndim else plain(item[()])
        if "float" in values.dtype.name:
            is_same = values.dtype.type(float(str(item))) == item
            return float(str(item)) if is_same else float(item)
        return int(item) if "int" in values.dtype.name else item

    return literal(plain(values))


def listed(values: np.ndarray) -> Code:
    dtype = dtype_source(values.dtype)
    if not values.size:
        return Code(f"np.zeros({values.shape}, {dtype})")
    if is_uniform(values):
        return Code(f"np.full({values.shape}, {numbers(np.array(values.flat[0]))}, {dtype})")
    return Code(f"np.array({numbers(values)}, {dtype})")


def is_uniform(values: np.ndarray) -> bool:
    """Whether its shape and one value say all, in fewer words than a list."""
    is_long = (values.size > 3 or values.ndim > 2) and values.dtype.kind != "O"
    return is_long and values.tobytes() == values.ravel()[:1].tobytes() * values.size


@dataclass(frozen=True)
class Arrays:
    """Writes a case's inputs and constants. Those of a graph may come from a seed."""

    evaluated: Evaluated | None = None

    def drawn(self, values: np.ndarray) -> Code | None:
        if not self.evaluated or values.size <= MOST_LISTED_DRAW:
            return None
        for name, leaf in self.evaluated.case.graph.leaves.items():
            own = self.evaluated.values[name]
            is_same = (own.dtype, own.shape) == (values.dtype, values.shape)
            is_seeded = leaf.values is None and not leaf.edits
            if leaf.draw and is_seeded and is_same and own.tobytes() == values.tobytes():
                return _drawing(leaf.draw, values)
        return None

    def source(self, values: Any, aim: Aim) -> Code:
        """Of an array, a sequence or an absent value."""
        if not isinstance(values, np.ndarray):
            return literal(values and [self.source(each, aim) for each in values])
        stand_in = np.ones_like(values) if is_replaced(values, aim) else values
        return self.drawn(values) or listed(stand_in)


def is_replaced(values: np.ndarray, aim: Aim) -> bool:
    """Where no value is checked, ones stand for many floats. Integers may be indices."""
    return not aim.checks and values.size > MOST_SHOWN and "float" in values.dtype.name


def _drawing(draw: Draw, values: np.ndarray) -> Code | None:
    uniform = f"np.random.RandomState({draw.seed}).uniform({draw.low}, {draw.high}, {values.shape})"
    if values.dtype == bool:
        return Code(f"({uniform} >= {(draw.low + draw.high) / 2})")
    if "float" not in values.dtype.name:
        limits, uniform = np.iinfo(values.dtype), f"np.floor({uniform})"
        if draw.low < limits.min or draw.high > limits.max:
            uniform += f".clip({limits.min}, {limits.max})"
    return Code(f"{uniform}.astype({dtype_source(values.dtype)})")


def tolerances_for(expected: np.ndarray, tolerance: np.ndarray) -> tuple[float, float]:
    """A relative and an absolute one, which together are nowhere below a finite `tolerance`."""
    if not np.any(tolerance) or expected.dtype.kind == "O":
        return 0.0, 0.0
    sizes, bounds = np.abs(expected).astype(float), np.broadcast_to(tolerance, expected.shape)
    matters = np.isfinite(bounds) & np.isfinite(sizes)
    sizes, bounds = sizes[matters], bounds[matters]
    # Long scripts round their bounds up by as much.
    bounds = bounds * 2**0.25
    shares = bounds[sizes > bounds] / sizes[sizes > bounds]
    relative = _rounded_up(np.median(shares)) if shares.size else 0.0
    return relative, _rounded_up(np.max(bounds - relative * sizes, initial=0.0))


def _rounded_up(value: float) -> float:
    if value <= 0:
        return 0.0
    # One digit reads better, but would hide a gross error in half precision.
    power = max(math.floor(math.log10(value)) - (value > 0.01), -300)
    return float(f"{math.ceil(value / 10.0**power)}e{power}")


def selection(known: np.ndarray, near: tuple[int, ...] | None = None) -> slice | list[int] | None:
    """The flat positions to check, if not all: those that are `known`, or a few from `near` on."""
    if known.all() and near is None:
        return None
    positions = np.flatnonzero(known)
    if near is not None:
        first = np.ravel_multi_index(near, known.shape) if near else 0
        positions = positions[positions >= first][:WINDOW]
    if len(positions) > 1 and positions[-1] - positions[0] == len(positions) - 1:
        return slice(int(positions[0]), int(positions[-1]) + 1)
    if len(positions) > MOST_LISTED:
        raise UnsupportedError("too many of its values are undefined")
    return positions.tolist()


def selecting(chosen: slice | list[int] | None) -> str:
    if chosen is None:
        return ""
    return f".flatten()[{f'{chosen.start}:{chosen.stop}' if isinstance(chosen, slice) else chosen}]"


def assertions(
    outputs: Sequence[str],
    expected: Sequence[np.ndarray | None],
    tolerances: Sequence[np.ndarray],
    aim: Aim,
) -> list[str]:
    """For the difference that is aimed at, and then for all else if that is wanted too."""
    lines, wrong = [], aim.wrong_output
    for at in sorted(range(len(expected)), key=lambda at: at != wrong):
        right, output = expected[at], outputs[at]
        if right is None or not (aim.checks_all or at == wrong):
            continue
        facts = {"dtype.name": literal(right.dtype.name), "shape": right.shape}
        lines += [
            f"np.testing.assert_equal({output}.{key}, {value})"
            for key, value in facts.items()
            if aim.checks_all or key.startswith(aim.difference)
        ]
        if aim.checks_all or aim.difference not in ("dtype", "shape"):
            is_long = at == wrong and right.size > MOST_SHOWN
            near = aim.wrong_element if is_long else None
            lines += _value_assertion(output, right, tolerances[at], near)
    return lines


def _value_assertion(
    output: str, right: np.ndarray, tolerance: np.ndarray, near: tuple[int, ...] | None
) -> list[str]:
    tolerance = np.broadcast_to(tolerance, right.shape)
    if (chosen := selection(np.isfinite(tolerance), near)) is not None:
        output += selecting(chosen)
        right, tolerance = right.ravel()[chosen], tolerance.ravel()[chosen]
    if not right.size:
        return []
    if right.dtype.type.__module__ != "numpy":  # NumPy's assertions take only its own dtypes
        output, right = f"{output}.astype('float32')", right.astype("float32")
    relative, absolute = tolerances_for(right, tolerance)
    check = f"assert_allclose({output}, expected, rtol={relative:g}, atol={absolute:g})"
    if not (relative or absolute):
        check = f"assert_array_equal({output}, expected)"
    return [f"expected = {listed(right)}", f"np.testing.{check}"]
