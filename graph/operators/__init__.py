"""The operator table. Names and defaults are Relax's; what only Relay has keeps Relay's."""

from ..errors import InvalidGraphError, describe_unknown
from . import (
    activations,
    attention,
    binary,
    convolution,
    creation,
    einsum,
    gathering,
    in_place,
    indexing,
    losses,
    matrix,
    movement,
    normalization,
    ordering,
    pooling,
    quantization,
    reductions,
    resize,
    shaping,
    structure,
    tiling,
    unary,
)
from .entry import Operator
from .float8 import with_float8

OPERATORS: dict[str, Operator] = {
    operator.name: with_float8(operator)
    for family in (
        unary,
        activations,
        binary,
        reductions,
        movement,
        indexing,
        einsum,
        matrix,
        convolution,
        pooling,
        resize,
        normalization,
        attention,
        creation,
        gathering,
        losses,
        ordering,
        quantization,
        structure,
        tiling,
        shaping,
        in_place,
    )
    for operator in family.OPERATORS
}


def find_operator(name: str) -> Operator:
    if name not in OPERATORS:
        raise InvalidGraphError(describe_unknown("operator", name, OPERATORS))
    return OPERATORS[name]
