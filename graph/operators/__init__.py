"""The operator table. Names and defaults are Relax's; what only Relay has keeps Relay's."""

from ..errors import InvalidGraphError, describe_unknown
from . import (
    activations,
    attention,
    binary,
    convolution,
    creation,
    gathering,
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
    structure,
    tiling,
    unary,
)
from .entry import Operator

OPERATORS: dict[str, Operator] = {
    operator.name: operator
    for family in (
        unary,
        activations,
        binary,
        reductions,
        movement,
        indexing,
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
    )
    for operator in family.OPERATORS
}


def find_operator(name: str) -> Operator:
    if name not in OPERATORS:
        raise InvalidGraphError(describe_unknown("operator", name, OPERATORS))
    return OPERATORS[name]
