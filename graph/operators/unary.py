"""Elementwise functions of one tensor."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy import special

from ..arithmetic import basic, inverse_root, selecting, smooth, stepwise
from ..bounded import Bounded, Function, rounded
from ..errors import require
from ..tensors import (
    ALL_DTYPES,
    ANY_FLOATS,
    DTYPES,
    FLOAT8,
    FLOATS,
    INTEGERS,
    NUMBERS,
    TensorType,
    float_limits,
)
from .attributes import Attribute, Attributes, one_of, real
from .entry import Operator, unchanged
from .sampling import Proposal, Sampler


def elementwise(
    name: str, reference: Callable[[Bounded], Bounded], dtypes: Sequence[str] = FLOATS
) -> Operator:
    return Operator(name=name, infer=unchanged, reference=lambda _, x: reference(x), dtypes=dtypes)


def library(name: str, function: Function, *, absolute: bool = True) -> Operator:
    return elementwise(name, lambda x: smooth(function, x, absolute=absolute))


def _step(name: str, function: Function, dtypes: Sequence[str]) -> Operator:
    return elementwise(name, lambda x: stepwise(function, x), dtypes)


def _rounding(name: str, on_floats: Callable[[Bounded], Bounded]) -> Operator:
    return elementwise(name, lambda x: on_floats(x) if x.is_float else x, DTYPES)


def _test(name: str, function: Function) -> Operator:
    return Operator(
        name=name,
        infer=lambda _, x: TensorType(x.shape, "bool"),
        reference=lambda _, x: stepwise(function, x, dtype="bool"),
    )


def _periodic(name: str, function: Function) -> Operator:
    # The ends of a wide range say nothing about what lies between them.
    return elementwise(name, lambda x: smooth(function, x).undefined_where(x.margin > 1))


def _tangent(x: Bounded) -> Bounded:
    return smooth(np.tan, x).undefined_where(np.abs(np.cos(x.value)) <= x.margin)


def _sigmoid(x: Bounded) -> Bounded:
    result = smooth(special.expit, x)
    # TVM defines it as 1 / (1 + exp(-x)), which is 0 once the power overflows. That shows only in
    # float16, where a subnormal result does not count as an underflow.
    is_lost = (x.dtype == "float16") & (result.value < 2 / float(float_limits(x.dtype).max))
    return Bounded(result.value, result.error + np.where(is_lost, result.value / 2, 0.0), x.dtype)


def _signed(function: Function) -> Callable[[Bounded], Bounded]:
    # On integers these overflow at the lowest value.
    return lambda x: selecting(function, x) if x.is_float else basic(function, x)


def round_to_whole(x: Bounded) -> Bounded:
    # Ties go away from zero in older TVMs and to even in newer ones.
    away = np.trunc(x.value + np.copysign(0.5, x.value))
    result = stepwise(np.round, x)
    return result.undefined_where(np.isfinite(away) & (away != result.value))


def _infer_clip(attributes: Attributes, x: TensorType) -> TensorType:
    low, high = attributes["min"], attributes["max"]
    require(low <= high, "min must not exceed max")
    require(x.dtype != "bool" or {low, high} <= {0, 1}, "min and max must be 0 or 1 for bool")
    if x.dtype in INTEGERS:
        limits = np.iinfo(x.dtype)
        fits = all(end.is_integer() and limits.min <= end <= limits.max for end in (low, high))
        require(fits, f"min and max must be values of {x.dtype}")
    return x


def clip(x: Bounded, low: float, high: float) -> Bounded:
    return selecting(np.clip, x, Bounded.scalar(low, x.dtype), Bounded.scalar(high, x.dtype))


def _sample_clip(sampler: Sampler, x: TensorType) -> Proposal:
    low = sampler.real(-1, 1) if x.dtype in FLOATS else sampler.integer(0, 2)
    return Proposal(attrs={"min": low, "max": low + sampler.integer(0, 3)})


def cast(x: Bounded, dtype: str) -> Bounded:
    if dtype == x.dtype:
        return x
    if x.dtype in FLOAT8:  # TVM does not say what these become
        x = x.undefined_where(~np.isfinite(x.value))
    if dtype == "bool":
        result = stepwise(lambda values: values != 0, x, dtype=dtype)
        return result.undefined_where((x.error > 0) & (np.abs(x.value) <= x.margin))
    if dtype in ANY_FLOATS:
        wide = x.value.astype(np.float64)
        fits = (wide.astype(dtype) == wide) & (x.error == 0)
        return rounded(wide, x.error, dtype, np.where(fits, 0.0, np.abs(wide)))
    if not x.is_float:
        return Bounded(x.value.astype(dtype), x.error, dtype)
    whole, limits = stepwise(np.trunc, x), np.iinfo(dtype)
    inside = (whole.value >= limits.min) & (whole.value < float(limits.max) + 1)
    value = np.where(inside, whole.value, 0).astype(dtype)
    return Bounded(value, whole.error, dtype).undefined_where(~inside)


OPERATORS = [
    elementwise("abs", _signed(np.abs), DTYPES),
    elementwise("negative", _signed(np.negative), NUMBERS),
    elementwise("square", lambda x: basic(np.square, x), DTYPES),
    _rounding("round", round_to_whole),
    elementwise("rsqrt", inverse_root),
    elementwise("tan", _tangent),
    _periodic("sin", np.sin),
    _periodic("cos", np.cos),
    _rounding("ceil", partial(stepwise, np.ceil)),
    _rounding("floor", partial(stepwise, np.floor)),
    _rounding("trunc", partial(stepwise, np.trunc)),
    _step("sign", np.sign, NUMBERS),
    elementwise(
        "logical_not", lambda x: cast(stepwise(np.logical_not, cast(x, "bool")), x.dtype), DTYPES
    ),
    _step("bitwise_not", np.invert, (*INTEGERS, "bool")),
    library("exp", np.exp, absolute=False),
    library("sqrt", np.sqrt, absolute=False),
    library("log", np.log),
    library("sinh", np.sinh),
    library("cosh", np.cosh),
    library("tanh", np.tanh),
    library("asin", np.arcsin),
    library("acos", np.arccos),
    library("atan", np.arctan),
    library("asinh", np.arcsinh),
    library("acosh", np.arccosh),
    library("atanh", np.arctanh),
    library("erf", special.erf),
    elementwise("sigmoid", _sigmoid),
    _test("isnan", np.isnan),
    _test("isinf", np.isinf),
    _test("isfinite", np.isfinite),
    Operator(
        name="clip",
        attributes={"min": Attribute(real), "max": Attribute(real)},
        infer=_infer_clip,
        reference=lambda attributes, x: clip(x, attributes["min"], attributes["max"]),
        sample=_sample_clip,
    ),
    Operator(
        name="astype",
        attributes={"dtype": Attribute(one_of(*ALL_DTYPES))},
        infer=lambda attributes, x: TensorType(x.shape, attributes["dtype"]),
        reference=lambda attributes, x: cast(x, attributes["dtype"]),
        sample=lambda sampler, x: Proposal(attrs={"dtype": sampler.choice(ALL_DTYPES)}),
    ),
]
