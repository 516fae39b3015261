"""Elementwise functions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from ...arithmetic import add, divide, may_be_zero, multiply, selecting, smooth, stepwise, subtract
from ...bounded import Bounded, Function
from ...errors import require
from ...tensors import FLOATS, NUMBERS, SIGNED, TensorType
from ..attributes import Attribute, Attributes, integer, real
from ..binary import broadcast
from ..entry import Operator, common_dtype
from ..sampling import Proposal, Sampler, operand
from .steps import apply, scaled

__all__ = []  # internal

FACTORS = (1, 2, 2, 3, -1)


def _pointwise(
    name: str,
    reference: Callable[..., Bounded],
    arity: int = 1,
    dtypes: Sequence[str] = FLOATS,
    *,
    result: str = "",
    choices: Mapping[str, Sequence[Any]] | None = None,
) -> Operator:
    """The first of an attribute's `choices` is its default, and says whether it is whole."""
    listed = choices or {}

    def infer(attributes: Attributes, *operands: TensorType) -> TensorType:
        for key in {"alpha", "lambd"}.intersection(attributes) if arity == 1 else ():
            require(attributes[key] > 0, f"{key} must be positive")
        dtype = common_dtype(*operands)
        return TensorType(broadcast(*(each.shape for each in operands)), result or dtype)

    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        others = [operand(sampler.broadcastable(x.shape), x.dtype) for _ in range(arity - 1)]
        return Proposal(others, {key: sampler.choice(values) for key, values in listed.items()})

    return Operator(
        name=f"torch.{name}",
        attributes={
            key: Attribute(integer if isinstance(values[0], int) else real, values[0])
            for key, values in listed.items()
        },
        arity=arity,
        infer=infer,
        reference=lambda attributes, *operands: reference(*operands, **attributes),
        sample=sample,
        dtypes=dtypes,
    )


def _library(
    name: str, formula: Function, is_open: Function = np.isinf, **choices: Sequence[float]
) -> Operator:
    """PyTorch does not say what most of these make of an infinity."""

    def reference(x: Bounded, **attributes: float) -> Bounded:
        result = smooth(partial(formula, **attributes), x, absolute=True)
        ends = (x.value - x.margin, x.value + x.margin)
        return result.undefined_where(is_open(ends[0]) | is_open(ends[1]))

    return _pointwise(name, reference, choices=choices)


def _is_near_pole(x: np.ndarray) -> np.ndarray:
    return (x < 0.05) | np.isinf(x)


def _threshold(x: Bounded, threshold: float, value: float) -> Bounded:
    is_low = apply("less_equal", x, Bounded.scalar(threshold, x.dtype))
    return apply("where", is_low, Bounded.scalar(value, x.dtype), x)


def _hardshrink(x: Bounded, lambd: float) -> Bounded:
    is_small = apply("less_equal", apply("abs", x), Bounded.scalar(lambd, x.dtype))
    return apply("where", is_small, Bounded.scalar(0, x.dtype), x)


def _round(x: Bounded, decimals: int) -> Bounded:
    return scaled(apply("round", scaled(x, 10.0**decimals)), 10.0**-decimals)


def _nan_to_num(x: Bounded, **fills: float) -> Bounded:
    replaced = np.nan_to_num(
        x.value, nan=fills["nan"], posinf=fills["posinf"], neginf=fills["neginf"]
    )
    exact = Bounded(np.asarray(replaced), x.error, x.dtype)
    return smooth(lambda values: values, exact)


def _has_open_sign(x: Bounded) -> np.ndarray:
    return may_be_zero(x) | np.isnan(x.value)


def _copysign(x: Bounded, sign: Bounded) -> Bounded:
    return selecting(np.copysign, x, sign).undefined_where(_has_open_sign(sign))


def _signbit(x: Bounded) -> Bounded:
    return stepwise(np.signbit, x, dtype="bool").undefined_where(_has_open_sign(x))


def _xlogy(x: Bounded, y: Bounded) -> Bounded:
    return multiply(x, apply("log", y)).undefined_where(may_be_zero(x))


def _lerp(start: Bounded, end: Bounded, weight: Bounded) -> Bounded:
    """PyTorch starts from whichever end is nearer, so both ways of rounding are allowed."""
    span = subtract(end, start)
    forwards = add(start, multiply(weight, span))
    backwards = subtract(end, multiply(subtract(Bounded.scalar(1, span.dtype), weight), span))
    result = Bounded(forwards.value, np.maximum(forwards.error, backwards.error), span.dtype)
    return result.undefined_where(~np.isfinite(result.value))


def _heaviside(x: Bounded, at_zero: Bounded) -> Bounded:
    zero = Bounded.scalar(0, x.dtype)
    step = apply("astype", apply("greater", x, zero), dtype=x.dtype)
    return apply("where", apply("equal", x, zero), at_zero, step).undefined_where(np.isnan(x.value))


def _gcd(left: Bounded, right: Bounded) -> Bounded:
    return stepwise(np.gcd, apply("abs", left), apply("abs", right))


def _is_in(_: Attributes, x: Bounded, listed: Bounded) -> Bounded:
    matches = apply("equal", x.moved(lambda values: values[..., None]), listed)
    return apply("max", matches, axis=-1)


def _infer_is_in(_: Attributes, x: TensorType, listed: TensorType) -> TensorType:
    common_dtype(x, listed)
    require(listed.rank == 1 and listed.size, "needs a vector of elements")
    return TensorType(x.shape, "bool")


def _hard_gate(x: np.ndarray) -> np.ndarray:
    return np.clip(x / 6 + 0.5, 0, 1)


ALPHAS, LAMBDAS = (1.0, 0.5, 2.0), (0.5, 0.25, 1.0)
SCALED = {"alpha": FACTORS}
OPERATORS = [
    *(_library(name, getattr(np, name)) for name in ("expm1", "log1p", "log2", "log10", "exp2")),
    *(_library(name, getattr(special, name)) for name in ("erfc", "i0", "i1", "ndtr", "entr")),
    _library("sinc", np.sinc),
    _library("deg2rad", np.deg2rad),
    _library("erfinv", special.erfinv, lambda x: np.abs(x) > 0.99),
    _library("logit", special.logit, lambda x: np.abs(x - 0.5) > 0.49),
    _library("lgamma", special.gammaln, _is_near_pole),
    _library("digamma", special.digamma, _is_near_pole),
    _library("elu", lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x)), alpha=ALPHAS),
    _library(
        "celu", lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x / alpha)), alpha=ALPHAS
    ),
    _library("softshrink", lambda x, lambd: x - np.clip(x, -lambd, lambd), lambd=LAMBDAS),
    _library("hardsigmoid", _hard_gate),
    _library("hardswish", lambda x: x * _hard_gate(x)),
    _library("softsign", lambda x: x / (1 + np.abs(x))),
    _library("mish", lambda x: x * np.tanh(np.logaddexp(0, x))),
    _library("logsigmoid", special.log_expit),
    _library("tanhshrink", lambda x: x - np.tanh(x)),
    _pointwise("reciprocal", lambda x: divide(Bounded.scalar(1, x.dtype), x)),
    _pointwise("frac", lambda x: subtract(x, apply("trunc", x))),
    _pointwise("round", _round, choices={"decimals": (1, 2, -1)}),
    _pointwise("signbit", _signbit, dtypes=NUMBERS, result="bool"),
    _pointwise("hardshrink", _hardshrink, choices={"lambd": LAMBDAS}),
    _pointwise("threshold", _threshold, choices={"threshold": LAMBDAS, "value": (0.0, -2.0)}),
    _pointwise(
        "nan_to_num",
        _nan_to_num,
        choices={"nan": (0.0, 2.0), "posinf": (8.0, 0.0), "neginf": (-8.0, 0.0)},
    ),
    _pointwise("hypot", partial(smooth, np.hypot), 2),
    _pointwise("copysign", _copysign, 2),
    _pointwise("xlogy", _xlogy, 2),
    _pointwise("fmax", partial(selecting, np.fmax), 2, NUMBERS),
    _pointwise("fmin", partial(selecting, np.fmin), 2, NUMBERS),
    _pointwise("heaviside", _heaviside, 2, NUMBERS),
    _pointwise("gcd", _gcd, 2, (*SIGNED, "uint8")),
    _pointwise("add", lambda x, y, alpha: add(x, scaled(y, alpha)), 2, NUMBERS, choices=SCALED),
    _pointwise(
        "sub", lambda x, y, alpha: subtract(x, scaled(y, alpha)), 2, NUMBERS, choices=SCALED
    ),
    _pointwise(
        "rsub", lambda x, y, alpha: subtract(y, scaled(x, alpha)), 2, NUMBERS, choices=SCALED
    ),
    _pointwise("lerp", _lerp, 3),
    _pointwise(
        "clamp", lambda x, low, high: apply("minimum", apply("maximum", x, low), high), 3, NUMBERS
    ),
    _pointwise(
        "addcmul",
        lambda x, y, z, value: add(x, scaled(multiply(y, z), value)),
        3,
        NUMBERS,
        choices={"value": FACTORS},
    ),
    _pointwise(
        "addcdiv",
        lambda x, y, z, value: add(x, scaled(divide(y, z), value)),
        3,
        choices={"value": FACTORS},
    ),
    Operator(
        name="torch.isin",
        arity=2,
        infer=_infer_is_in,
        reference=_is_in,
        sample=lambda sampler, x: Proposal([operand(sampler.shape(1), x.dtype)]),
        dtypes=NUMBERS,
    ),
]
