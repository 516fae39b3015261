"""Bounded arithmetic, from which the references of composite operators are put together."""

import math
from dataclasses import replace

import numpy as np

from . import rounding
from .bounded import Bounded, Function, any_undefined, rounded, spread, summed, wrapped
from .tensors import HALF_FLOATS, float_limits

# The error allowed to a library function such as exp, in units of the dtype's epsilon.
LIBRARY_ERROR = 8.0


def library_error(dtype: str) -> float:
    # A 16-bit result comes from float32's function, or from a formula of a few steps.
    is_narrow = dtype in HALF_FLOATS and rounding.current().is_sharp
    return 2.0 if is_narrow else LIBRARY_ERROR


def smooth(function: Function, *operands: Bounded, absolute: bool = False) -> Bounded:
    """A library function. One that is `absolute` may be computed by a formula that cancels at 0."""
    value, error = spread(function, operands)
    scale = library_error(operands[0].dtype) * (np.abs(value) + absolute)
    return rounded(value, error, operands[0].dtype, scale)


def selecting(function: Function, *operands: Bounded) -> Bounded:
    """A continuous function that does not round, such as abs or maximum."""
    value, error = spread(function, operands, stepwise=not operands[0].is_float)
    return Bounded(value, error, operands[0].dtype)


def stepwise(function: Function, *operands: Bounded, dtype: str | None = None) -> Bounded:
    value, error = spread(function, operands, stepwise=True)
    return Bounded(value, error, dtype or operands[0].dtype)


def basic(function: Function, *operands: Bounded, additive: bool = False) -> Bounded:
    """One correctly rounded operation, on floats or integers."""
    dtype = operands[0].dtype
    values = [each.value for each in operands]
    if not operands[0].is_float:
        real = function(*(each.astype(np.float64) for each in values))
        return wrapped(function(*values), any_undefined(operands), real, dtype)
    value, error = spread(function, operands)
    # A pass may distribute a product over a sum, which then rounds at the size of its terms.
    scale = sum(map(np.abs, values)) if additive else np.abs(value)
    whole = error == 0
    for each in (value, *values):
        whole = whole & _is_small_integer(each, dtype)
    if rounding.current().is_sharp:
        whole = whole | _is_mask(value, dtype)
    return rounded(value, error, dtype, np.where(whole, 0.0, scale))


def _is_mask(values: np.ndarray, dtype: str) -> np.ndarray:
    """Attention masks hold a dtype's lowest value, which any rounding error would overflow."""
    return np.abs(values) == float(float_limits(dtype).max)


def _is_small_integer(values: np.ndarray, dtype: str) -> np.ndarray:
    return (values == np.trunc(values)) & (np.abs(values) <= (128 if dtype == "bfloat16" else 1024))


def add(left: Bounded, right: Bounded) -> Bounded:
    return basic(np.add, left, right, additive=True)


def subtract(left: Bounded, right: Bounded) -> Bounded:
    return basic(np.subtract, left, right, additive=True)


def multiply(left: Bounded, right: Bounded) -> Bounded:
    return basic(np.multiply, left, right)


def divide(left: Bounded, right: Bounded) -> Bounded:
    certain = _is_zero(left) & _is_zero(right)
    return basic(np.divide, left, right).undefined_where(may_be_zero(right) & ~certain)


def inverse_root(operand: Bounded) -> Bounded:
    return smooth(lambda x: 1 / np.sqrt(x), operand).undefined_where(may_be_zero(operand))


def may_be_zero(operand: Bounded) -> np.ndarray:
    """At a pole even an exact zero gives no certain result, since max(0, -0) has either sign."""
    return np.abs(operand.value) <= operand.margin


def _is_zero(operand: Bounded) -> np.ndarray:
    return (operand.value == 0) & (operand.error == 0)


def total(operand: Bounded, axes: tuple[int, ...]) -> Bounded:
    """Like `mean` and `variance`, this keeps the reduced axes, with size 1."""
    return summed(lambda x: x.sum(axes, keepdims=True), operand, count_of(operand, axes))


def mean(operand: Bounded, axes: tuple[int, ...]) -> Bounded:
    count = Bounded.scalar(count_of(operand, axes), operand.dtype)
    return divide(total(operand, axes), count)


def variance(operand: Bounded, axes: tuple[int, ...]) -> Bounded:
    centred = subtract(operand, mean(operand, axes))
    result = mean(basic(np.square, centred), axes)
    # TVM may use E[x²] - E[x]², which cancels.
    with rounding.under(replace(rounding.current(), random=None)):
        squares = mean(basic(np.square, Bounded.exact(operand.value.astype(operand.dtype))), axes)
    return Bounded(result.value, result.error + 2 * squares.error, operand.dtype)


def count_of(operand: Bounded, axes: tuple[int, ...]) -> int:
    return math.prod(operand.value.shape[axis] for axis in axes)
