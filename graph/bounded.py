"""Reference values that know how far a correct compiler may stray from them.

Each operator passes its operands' error on and adds its own rounding. So the tolerance of an
output follows the dtype and the computation: it widens after cancellation, and an element that
rounding could push over a step (floor, a comparison, a cast) is not checked at all.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import rounding
from .tensors import ANY_FLOATS, FLOAT8, FLOATS, float_limits

# Errors are estimates of the worst case. Every decision taken on one allows this many times more.
SAFETY = 4.0

Function = Callable[..., np.ndarray]


@dataclass(frozen=True, eq=False)
class Bounded:
    """`value` is float64 for every float dtype. An infinite `error` means any result is right."""

    value: np.ndarray
    error: np.ndarray
    dtype: str

    @classmethod
    def exact(cls, values: np.ndarray) -> "Bounded":
        wide = values.astype(np.float64) if values.dtype.name in ANY_FLOATS else values
        return cls(wide, np.broadcast_to(0.0, values.shape), values.dtype.name)

    @classmethod
    def scalar(cls, number: float, dtype: str) -> "Bounded":
        """An attribute, which TVM may hold as a float32 whatever the tensor's dtype."""
        if dtype not in FLOATS:
            return cls.exact(np.array(number).astype(dtype))
        stored = float(np.array(number, np.float32).astype(dtype))
        error = 0.0 if stored == number or math.isnan(number) else abs(stored - number)
        return cls(np.array(float(number)), np.array(error), dtype)

    @property
    def is_float(self) -> bool:
        return self.dtype in ANY_FLOATS

    @cached_property
    def is_exact(self) -> bool:
        return not self.error.any()

    @property
    def undefined(self) -> np.ndarray:
        return np.isinf(self.error)

    @property
    def margin(self) -> np.ndarray:
        return SAFETY * self.error

    def moved(self, function: Function) -> "Bounded":
        """The result of a function that only rearranges elements."""
        value, error = function(self.value), function(self.error)
        return Bounded(np.asarray(value), np.asarray(error), self.dtype)

    def undefined_where(self, mask: np.ndarray | np.bool_) -> "Bounded":
        return Bounded(self.value, np.where(mask, np.inf, self.error), self.dtype)


def rounded(
    value: np.ndarray, error: np.ndarray | float, dtype: str, scale: np.ndarray | float
) -> Bounded:
    """Adds the rounding of `dtype` at magnitude `scale`, and gives up where it may overflow."""
    value = np.asarray(value)
    limits = float_limits(dtype)
    # Hardware may flush subnormals, but float16 is computed in wider registers.
    underflow = float(limits.smallest_subnormal if dtype == "float16" else limits.tiny)
    finite = np.isfinite(value)
    total = error + np.where(finite & (scale > 0), float(limits.eps) * scale + underflow, 0.0)
    if dtype in FLOAT8:
        total = _float8_error(value, error, dtype)
    if random := rounding.current().random:
        value = rounding.disturbed(value, total, random)
        return Bounded(value, np.broadcast_to(0.0, value.shape), dtype)
    overflow = finite & (np.abs(value) + SAFETY * total > float(limits.max)) & (total > 0)
    return Bounded(value, np.where(overflow | np.isnan(total), np.inf, total), dtype)


def _float8_error(value: np.ndarray, error: np.ndarray | float, dtype: str) -> np.ndarray:
    """An epsilon would leave nothing to check, so this goes by the distance to the nearest value.

    TVM may round to that, or keep a wider type until it stores. It flushes subnormals, and does not
    say what becomes of a value that is not finite or too large.
    """
    distance = np.abs(value.astype(dtype).astype(np.float64) - value)
    is_subnormal = np.abs(value) - SAFETY * error < float(float_limits(dtype).tiny)
    distance = np.where(is_subnormal, np.maximum(distance, np.abs(value)), distance)
    # An operand's error counts twice, as it also moves the value away from the nearest one. The
    # distance is met in full, not at worst, so it gets some room for sums of many such errors.
    return np.where(np.isfinite(distance), 2 * error + 1.5 * distance, np.inf)


def wrapped(value: np.ndarray, undefined: np.ndarray, real: np.ndarray, dtype: str) -> Bounded:
    """An integer result whose true size is `real`. Signed overflow is undefined in LLVM."""
    if dtype.startswith("int"):
        limits = np.iinfo(dtype)
        undefined = undefined | (real < limits.min) | (real >= float(limits.max) + 1)
    value = np.asarray(value).astype(dtype)
    return Bounded(value, np.where(np.broadcast_to(undefined, value.shape), np.inf, 0.0), dtype)


def any_undefined(operands: Sequence[Bounded]) -> np.ndarray:
    return np.logical_or.reduce(np.broadcast_arrays(*(each.undefined for each in operands)))


def spread(
    function: Function, operands: Sequence[Bounded], *, stepwise: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """An elementwise function's value, and how far it moves at the ends of the operands' ranges.

    A `stepwise` function is probed at the safety margin, and has no bound where it moves at all.
    """
    value = np.asarray(function(*(each.value for each in operands)))
    error = np.zeros(value.shape)
    if all(each.is_exact for each in operands):
        return value, error
    ends = [_ends(each, SAFETY if stepwise else 1.0) for each in operands]
    for corner in itertools.product(*ends):
        moved = function(*corner)
        same = (moved == value) | (np.isnan(moved) & np.isnan(value))
        distance = np.inf if stepwise else np.fmin(abs(moved - value), np.inf)
        error = np.maximum(error, np.where(same, 0.0, distance))
    return value, np.where(any_undefined(operands), np.inf, error)


def _ends(operand: Bounded, factor: float) -> tuple[np.ndarray, ...]:
    if operand.is_exact or not operand.is_float:
        return (operand.value,)
    return operand.value - factor * operand.error, operand.value + factor * operand.error


def magnitude_of(values: np.ndarray) -> np.ndarray:
    """Absolute values, with zero for the non-finite, which rounding does not touch."""
    return np.where(np.isfinite(values), np.abs(values.astype(np.float64, copy=False)), 0.0)


def summed(function: Function, operand: Bounded, terms: int, dtype: str | None = None) -> Bounded:
    """The result of a function that adds up at most `terms` elements, in any order."""
    dtype = dtype or operand.dtype
    magnitude, error = function(magnitude_of(operand.value)), function(operand.error)
    if dtype not in FLOATS:
        return wrapped(function(operand.value), np.isinf(error), magnitude, dtype)
    value = function(operand.value)
    return _accumulated(value, error, magnitude, _sum_scale(value, magnitude, terms), dtype)


def contracted(
    function: Function, left: Bounded, right: Bounded, terms: int, dtype: str
) -> Bounded:
    """The result of a sum of at most `terms` products, such as a convolution."""
    sizes = magnitude_of(left.value), magnitude_of(right.value)
    magnitude = function(*sizes)
    undefined = np.zeros(np.shape(magnitude), bool)
    # An infinity times a padding zero is NaN in one algorithm and never computed in another.
    loose = [each.undefined | np.isinf(each.value) for each in (left, right)]
    if loose[0].any():
        undefined |= function(loose[0].astype(float), np.ones(loose[1].shape)) > 0
    if loose[1].any():
        undefined |= function(np.ones(loose[0].shape), loose[1].astype(float)) > 0
    if dtype not in FLOATS:
        value = function(left.value.astype(np.int64), right.value.astype(np.int64))
        return wrapped(value, undefined, magnitude, dtype)

    error = np.where(undefined, np.inf, 0.0)
    if not left.is_exact:
        error = error + _passed_on(function, left, right)
    if not right.is_exact:
        error = error + _passed_on(lambda one, other: function(other, one), right, left)
    value = function(left.value.astype(float, copy=False), right.value.astype(float, copy=False))
    scale = _product_sum_scale if rounding.current().is_sharp else _sum_scale
    return _accumulated(value, error, magnitude, scale(value, magnitude, terms), dtype)


def _passed_on(function: Function, operand: Bounded, weights: Bounded) -> np.ndarray:
    # The strict bound grows with the fan-in at every layer, and would leave a deep network
    # unchecked. So take errors as independent, or as sharing one sign, whichever is worse.
    error = magnitude_of(operand.error)
    signed = np.where(np.isfinite(weights.value), weights.value, 0.0)
    reach = signed if weights.is_exact else np.abs(signed) + magnitude_of(weights.error)
    independent = np.sqrt(function(error**2, reach**2))
    return np.maximum(independent, np.abs(function(error, signed)) / 2)


def _sum_scale(value: np.ndarray, magnitude: np.ndarray, terms: int) -> np.ndarray:
    # Rounding errors mostly walk at random; the second term covers the drift of like terms.
    return (1 + math.sqrt(terms) / 2) * magnitude + terms / 8 * magnitude_of(np.asarray(value))


def _product_sum_scale(value: np.ndarray, magnitude: np.ndarray, terms: int) -> np.ndarray:
    # Where products cancel, their signs are mixed, so the partial sums stay small and do not drift.
    size = magnitude_of(np.asarray(value))
    alike = size / np.where(magnitude > 0, magnitude, 1.0)
    realistic = terms**0.25 * magnitude + (math.sqrt(terms) / 2 + terms / 8 * alike) * size
    return np.minimum(realistic, _sum_scale(value, magnitude, terms))


def _accumulated(
    value: np.ndarray, error: np.ndarray, magnitude: np.ndarray, scale: np.ndarray, dtype: str
) -> Bounded:
    overflow = magnitude > float(float_limits(dtype).max)
    return rounded(value, error, dtype, scale).undefined_where(overflow)
