"""The operators that take float8: casts, data movement, and the arithmetic of quantised models."""

from dataclasses import replace

from ..tensors import FLOAT8
from .entry import Operator

__all__ = []  # internal

MOVING = (
    *("reshape", "flatten", "permute_dims", "expand_dims", "squeeze", "flip", "broadcast_to"),
    *("tile", "repeat", "concat", "stack", "split", "strided_slice", "take", "where"),
    *("symbolic_reshape", "dynamic_reshape", "symbolic_broadcast_to", "dynamic_broadcast_to"),
    *("match_cast", "tuple", "call", "if"),
)
COMPUTING = ("astype", "add", "subtract", "multiply", "matmul")


def with_float8(operator: Operator) -> Operator:
    if operator.name not in MOVING + COMPUTING:
        return operator
    # The first operand may be a condition.
    dtypes = (*operator.dtypes, *FLOAT8) if "float32" in operator.dtypes else operator.dtypes
    return replace(operator, dtypes=dtypes, takes_float8=True)
