"""Reductions and scans."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...arithmetic import count_of, smooth
from ...bounded import Bounded
from ...errors import require
from ...tensors import DTYPES, FLOATS, NUMBERS, Shape, TensorType
from ..attributes import (
    Attribute,
    Attributes,
    at_least,
    axes_in,
    axis_in,
    flag,
    integer,
    optional,
    real,
    several,
)
from ..entry import Operator, ranks_from, require_shape
from ..sampling import Proposal, Sampler, operand
from .steps import apply, scaled

__all__ = []  # internal

DIM, KEEPDIM = Attribute(integer, -1), Attribute(flag, False)
ORDERS = (2.0, 1.0, 3.0, 0.5, math.inf, -math.inf)


def _shape(shape: Shape, axes: Shape, keepdim: bool) -> Shape:
    return tuple(1 if at in axes else n for at, n in enumerate(shape) if keepdim or at not in axes)


def _reduction(
    name: str,
    reduce: Callable[..., Bounded],
    dtypes: Sequence[str] = FLOATS,
    result: str = "",
    **own: tuple[Attribute, Sequence[Any]],
) -> Operator:
    """`reduce` takes the tensor, its axes, and the `own` attributes, which come with samples."""

    def infer(attributes: Attributes, x: TensorType) -> TensorType:
        axes = axes_in(attributes["dim"], x.rank)
        require(axes and x.size, "needs an axis, and an element")
        require(attributes.get("ord") != 0, "ord must not be 0")
        return TensorType(_shape(x.shape, axes, attributes["keepdim"]), result or x.dtype)

    def reference(attributes: Attributes, x: Bounded) -> Bounded:
        axes = axes_in(attributes["dim"], x.value.ndim)
        reduced = reduce(x, axes, *(attributes[key] for key in own))
        return reduced.moved(
            lambda v: v.reshape(_shape(x.value.shape, axes, attributes["keepdim"]))
        )

    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        attrs = {key: sampler.choice(values) for key, (_, values) in own.items()}
        dim = sampler.axes(x.rank) if sampler.coin(0.8) else None
        return Proposal(attrs={"dim": dim, "keepdim": sampler.coin(), **attrs})

    return Operator(
        name=f"torch.{name}",
        attributes={
            "dim": Attribute(optional(several()), None),
            "keepdim": KEEPDIM,
            **{key: attribute for key, (attribute, _) in own.items()},
        },
        infer=infer,
        reference=reference,
        sample=sample,
        dtypes=dtypes,
        ranks=ranks_from(1),
    )


def _truth(name: str) -> Callable[[Bounded, Shape], Bounded]:
    return lambda x, axes: apply(name, apply("astype", x, dtype="bool"), axis=axes)


def _count(x: Bounded, axes: Shape) -> Bounded:
    return apply("sum", apply("astype", apply("astype", x, dtype="bool"), dtype="int64"), axis=axes)


def _corrected(name: str, power: float) -> Callable[[Bounded, Shape, int], Bounded]:
    def reference(x: Bounded, axes: Shape, correction: int) -> Bounded:
        count = count_of(x, axes)
        result = scaled(apply(name, x, axis=axes), (count / max(count - correction, 1)) ** power)
        return result.undefined_where(np.bool_(count <= correction))

    return reference


def _norm(x: Bounded, axes: Shape, order: float) -> Bounded:
    sizes = apply("abs", x)
    if math.isinf(order):
        return apply("max" if order > 0 else "min", sizes, axis=axes)
    total = apply("sum", smooth(lambda v: np.abs(v) ** order, sizes), axis=axes)
    return apply("power", total, smooth(lambda v: v, Bounded.scalar(1 / order, x.dtype)))


def _log_of_powers(x: Bounded, name: str, axis: Shape | int) -> Bounded:
    result = apply("log", apply(name, apply("exp", x), axis=axis))
    return result.undefined_where(~np.isfinite(result.value))


def _nansum(x: Bounded, axes: Shape) -> Bounded:
    return apply(
        "sum", Bounded(np.where(np.isnan(x.value), 0, x.value), x.error, x.dtype), axis=axes
    )


def _along(
    name: str,
    infer: Callable[[Attributes, TensorType], TensorType | tuple[TensorType, ...]],
    reference: Callable[[Attributes, Bounded], Bounded | tuple[Bounded, ...]],
    dtypes: Sequence[str] = NUMBERS,
    attributes: Mapping[str, Attribute] | None = None,
) -> Operator:
    def checked(attributes: Attributes, x: TensorType) -> TensorType | tuple[TensorType, ...]:
        require(x.shape[axis_in(attributes["dim"], x.rank)], f"needs an element along dim in {x}")
        return infer(attributes, x)

    return Operator(
        name=f"torch.{name}",
        attributes={"dim": DIM, **(attributes or {})},
        infer=checked,
        reference=reference,
        sample=lambda sampler, x: Proposal(
            attrs={"dim": sampler.axis(x.rank), **{key: sampler.coin() for key in attributes or ()}}
        ),
        dtypes=dtypes,
        ranks=ranks_from(1),
    )


def _extreme(name: str) -> Operator:
    def infer(attributes: Attributes, x: TensorType) -> tuple[TensorType, ...]:
        shape = _shape(x.shape, (attributes["dim"] % x.rank,), attributes["keepdim"])
        return TensorType(shape, x.dtype), TensorType(shape, "int64")

    def reference(attributes: Attributes, x: Bounded) -> tuple[Bounded, ...]:
        attrs = {"axis": attributes["dim"], "keepdims": attributes["keepdim"]}
        return apply(name, x, **attrs), apply(f"arg{name}", x, **attrs)

    return _along(name, infer, reference, attributes={"keepdim": KEEPDIM})


def _running(name: str, function: np.ufunc) -> Operator:
    def reference(attributes: Attributes, x: Bounded) -> Bounded:
        dim = attributes["dim"]
        return Bounded(
            function.accumulate(x.value, dim), np.maximum.accumulate(x.error, dim), x.dtype
        )

    return _along(name, lambda _, x: x, reference)


def _infer_glu(attributes: Attributes, x: TensorType) -> TensorType:
    shape = list(x.shape)
    require(shape[attributes["dim"]] % 2 == 0, f"cannot halve {x}")
    shape[attributes["dim"]] //= 2
    return TensorType(tuple(shape), x.dtype)


def _glu(attributes: Attributes, x: Bounded) -> Bounded:
    value, gate = (x.moved(lambda v, at=at: np.split(v, 2, attributes["dim"])[at]) for at in (0, 1))
    return apply("multiply", value, smooth(lambda v: v, apply("sigmoid", gate), absolute=True))


def _normalize(attributes: Attributes, x: Bounded) -> Bounded:
    length = _norm(x, (attributes["dim"],), 2).moved(lambda v: np.expand_dims(v, attributes["dim"]))
    return apply("divide", x, length).undefined_where(length.value < 1e-4)


def _infer_masked(_: Attributes, x: TensorType, mask: TensorType) -> TensorType:
    require(mask.dtype == "bool", f"the mask must be bool, not {mask}")
    require_shape("the mask", mask, x.shape[x.rank - mask.rank :])
    return TensorType((), x.dtype)


CORRECTION = Attribute(at_least(0), 1), (1, 1, 0, 2)
OPERATORS = [
    _reduction("any", _truth("max"), (*FLOATS, "int8", "int32", "int64", "bool"), "bool"),
    _reduction("all", _truth("min"), (*FLOATS, "int8", "int32", "int64", "bool"), "bool"),
    _reduction("count_nonzero", _count, DTYPES, "int64"),
    _reduction("nansum", _nansum),
    _reduction("logsumexp", lambda x, axes: _log_of_powers(x, "sum", axes)),
    _reduction("var", _corrected("variance", 1), correction=CORRECTION),
    _reduction("std", _corrected("std", 0.5), correction=CORRECTION),
    _reduction("vector_norm", _norm, ord=(Attribute(real, 2.0), ORDERS)),
    _extreme("max"),
    _extreme("min"),
    _running("cummax", np.maximum),
    _running("cummin", np.minimum),
    _along(
        "logcumsumexp", lambda _, x: x, lambda a, x: _log_of_powers(x, "cumsum", a["dim"]), FLOATS
    ),
    _along("glu", _infer_glu, _glu, FLOATS),
    _along("normalize", lambda _, x: x, _normalize, FLOATS),
    # The sum of what `masked_select` picks, whose own size depends on the data.
    Operator(
        name="torch.masked_select_sum",
        arity=2,
        infer=_infer_masked,
        reference=lambda _, x, mask: apply(
            "sum", apply("where", mask, x, Bounded.scalar(0, x.dtype))
        ),
        sample=lambda sampler, x: Proposal(
            [operand(x.shape[sampler.integer(0, x.rank - 1) :], "bool")]
        ),
        dtypes=(*FLOATS, "int64"),
        ranks=ranks_from(1),
    ),
]
