"""Elementwise functions of several tensors, with NumPy's broadcasting."""

from collections.abc import Callable, Sequence

import numpy as np

from .. import arithmetic
from ..arithmetic import may_be_zero, selecting, smooth, stepwise
from ..bounded import Bounded, Function
from ..errors import InvalidGraphError, UndefinedBehaviourError
from ..tensors import DTYPES, FLOATS, INTEGERS, NUMBERS, Draw, Shape, TensorType
from .activations import along, infer_with_vector, sample_with_vector
from .attributes import Attribute, Attributes, integer
from .entry import Operator, common_dtype, ranks_from
from .sampling import Proposal, Sampler, operand
from .unary import cast


def broadcast(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(str(list(shape)) for shape in shapes)
        raise InvalidGraphError(f"shapes {listed} do not broadcast") from None


def _binary(
    name: str,
    reference: Callable[[Bounded, Bounded], Bounded],
    dtypes: Sequence[str] = NUMBERS,
    *,
    result: str | None = None,
    draw: Draw | None = None,
) -> Operator:
    def infer(_: Attributes, left: TensorType, right: TensorType) -> TensorType:
        dtype = common_dtype(left, right)
        return TensorType(broadcast(left.shape, right.shape), result or dtype)

    def sample(sampler: Sampler, first: TensorType) -> Proposal:
        return Proposal([operand(sampler.broadcastable(first.shape), first.dtype, draw)])

    return Operator(
        name=name,
        arity=2,
        infer=infer,
        reference=lambda _, left, right: reference(left, right),
        sample=sample,
        dtypes=dtypes,
    )


def _comparison(name: str, function: Function) -> Operator:
    def reference(left: Bounded, right: Bounded) -> Bounded:
        result = stepwise(function, left, right, dtype="bool")
        margin = left.margin + right.margin
        distance = np.abs(left.value.astype(float) - right.value.astype(float))
        return result.undefined_where((margin > 0) & (distance <= margin))

    return _binary(name, reference, DTYPES, result="bool")


def _bits(name: str, function: Function) -> Operator:
    return _binary(name, lambda left, right: stepwise(function, left, right), (*INTEGERS, "bool"))


def _logical(name: str, function: Function) -> Operator:
    """Relax gives the result the operands' dtype."""

    def reference(left: Bounded, right: Bounded) -> Bounded:
        return cast(stepwise(function, cast(left, "bool"), cast(right, "bool")), left.dtype)

    return _binary(name, reference, DTYPES)


def _shift(name: str, function: Function, power: int) -> Operator:
    def reference(left: Bounded, right: Bounded) -> Bounded:
        result = stepwise(function, left, right)
        beyond = (right.value < 0) | (right.value >= np.iinfo(left.dtype).bits)
        real = np.abs(left.value * 2.0 ** (power * right.value.astype(float)))
        overflow = left.dtype.startswith("int") & (real > np.iinfo(left.dtype).max)
        return result.undefined_where(beyond | overflow)

    return _binary(name, reference, INTEGERS, draw=Draw(0, 4))


def _division(
    name: str, on_integers: Function, on_floats: Callable[[Bounded, Bounded], Bounded]
) -> Operator:
    def reference(left: Bounded, right: Bounded) -> Bounded:
        if left.is_float:
            return on_floats(left, right)
        lowest = (left.value == np.iinfo(left.dtype).min) | left.undefined
        traps = (right.value == 0) | right.undefined | (lowest & (right.value == -1))
        if traps.any():
            raise UndefinedBehaviourError("an integer division may be by zero or overflow")
        return stepwise(on_integers, left, right)

    return _binary(name, reference)


def _truncating(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left - np.fmod(left, right)) // right


def _floor_divide(left: Bounded, right: Bounded) -> Bounded:
    return stepwise(np.floor, arithmetic.divide(left, right))


def _remainder(to_whole: Function) -> Callable[[Bounded, Bounded], Bounded]:
    def reference(left: Bounded, right: Bounded) -> Bounded:
        quotient = stepwise(to_whole, arithmetic.divide(left, right))
        result = arithmetic.subtract(left, arithmetic.multiply(quotient, right))
        # Definitions of the remainder disagree on infinite operands.
        return result.undefined_where(np.isinf(left.value) | np.isinf(right.value))

    return reference


def _whole_power(base: Bounded, exponent: Bounded) -> Bounded:
    """A fraction, or a power too large for the dtype, may be rounded or wrapped in any way."""
    is_fraction = exponent.value < 0
    times = np.where(is_fraction, 0, exponent.value).astype(base.dtype)
    size = np.abs(base.value.astype(float)) ** times.astype(float)
    is_open = is_fraction | (size >= np.iinfo(base.dtype).max + 1.0)
    result = stepwise(np.power, base, Bounded(times, exponent.error, base.dtype))
    return result.undefined_where(is_open)


def _power(base: Bounded, exponent: Bounded) -> Bounded:
    if not base.is_float:
        return _whole_power(base, exponent)
    pole = may_be_zero(base) & (exponent.value <= exponent.margin)
    # A negative base has a power only at whole exponents, which the ends of a range miss.
    near_whole = np.abs(exponent.value - np.round(exponent.value)) <= exponent.margin
    fickle = (base.value < 0) & (exponent.error > 0) & near_whole
    return smooth(np.power, base, exponent).undefined_where(pole | fickle)


def _angle(y: Bounded, x: Bounded) -> Bounded:
    # The result jumps across the negative axis, where even a zero's sign decides.
    return smooth(np.arctan2, y, x).undefined_where(may_be_zero(y) & (x.value <= x.margin))


def _log_add_exp(left: Bounded, right: Bounded) -> Bounded:
    # Relax defines it by the plain formula, so its overflow is no fault.
    powers = arithmetic.add(smooth(np.exp, left), smooth(np.exp, right))
    return smooth(np.log, powers, absolute=True).undefined_where(~np.isfinite(powers.value))


def _infer_where(
    _: Attributes, test: TensorType, left: TensorType, right: TensorType
) -> TensorType:
    return TensorType(broadcast(test.shape, left.shape, right.shape), common_dtype(left, right))


def _where(_: Attributes, test: Bounded, left: Bounded, right: Bounded) -> Bounded:
    value = np.where(test.value, left.value, right.value)
    error = np.where(test.value, left.error, right.error)
    return Bounded(value, error, left.dtype).undefined_where(test.undefined)


def _sample_where(sampler: Sampler, test: TensorType) -> Proposal:
    dtype = sampler.choice(DTYPES)
    return Proposal([operand(sampler.broadcastable(test.shape), dtype) for _ in range(2)])


OPERATORS = [
    _binary("add", arithmetic.add),
    _binary("subtract", arithmetic.subtract),
    _binary("multiply", arithmetic.multiply, DTYPES),
    _binary("maximum", lambda left, right: selecting(np.maximum, left, right), DTYPES),
    _binary("minimum", lambda left, right: selecting(np.minimum, left, right), DTYPES),
    _binary("power", _power),
    _binary("atan2", _angle, FLOATS),
    _binary("log_add_exp", _log_add_exp, FLOATS),
    _division("divide", _truncating, arithmetic.divide),
    _division("floor_divide", np.floor_divide, _floor_divide),
    _division("floor_mod", np.mod, _remainder(np.floor)),
    _division("mod", np.fmod, _remainder(np.trunc)),
    _comparison("equal", np.equal),
    _comparison("not_equal", np.not_equal),
    _comparison("less", np.less),
    _comparison("less_equal", np.less_equal),
    _comparison("greater", np.greater),
    _comparison("greater_equal", np.greater_equal),
    _logical("logical_and", np.logical_and),
    _logical("logical_or", np.logical_or),
    _logical("logical_xor", np.logical_xor),
    _bits("bitwise_and", np.bitwise_and),
    _bits("bitwise_or", np.bitwise_or),
    _bits("bitwise_xor", np.bitwise_xor),
    _shift("left_shift", np.left_shift, 1),
    _shift("right_shift", np.right_shift, -1),
    Operator(
        name="where",
        arity=3,
        infer=_infer_where,
        reference=_where,
        sample=_sample_where,
        dtypes=("bool",),
    ),
    Operator(
        name="nn.bias_add",
        attributes={"axis": Attribute(integer, 1)},
        arity=2,
        infer=infer_with_vector,
        reference=lambda attributes, x, bias: arithmetic.add(
            x, along(bias, attributes["axis"], x.value.ndim)
        ),
        sample=sample_with_vector,
        dtypes=NUMBERS,
        ranks=ranks_from(1),
    ),
]
