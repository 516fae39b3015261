"""Puts a reference together from those of the operators that every frontend has."""

from typing import Any

from ...bounded import Bounded
from .. import activations, binary, losses, matrix, normalization, ordering, reductions, unary

__all__ = []  # internal

_STEPS = {
    operator.name: operator
    for family in (activations, binary, losses, matrix, normalization, ordering, reductions, unary)
    for operator in family.OPERATORS
}


def apply(name: str, /, *operands: Bounded, **attrs: Any) -> Bounded:
    """Its first result."""
    results = _STEPS[name].reference(_STEPS[name].complete(attrs), *operands)
    return results[0] if isinstance(results, tuple) else results


def scaled(x: Bounded, factor: float) -> Bounded:
    return apply("multiply", x, Bounded.scalar(factor, x.dtype))
