"""The operator table. Names and defaults are Relax's, or else Relay's or PyTorch's."""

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
    pytorch,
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
        pytorch,
    )
    for operator in family.OPERATORS
}

TORCH_ONLY = frozenset(operator.name for operator in pytorch.OPERATORS)

# Names from NumPy, PyTorch and ONNX for which the nearest spelling is the wrong advice.
KNOWN_ELSEWHERE = {
    "cast": "astype",
    "div": "divide",
    "gather": "take or gather_elements",
    "linear": "nn.dense",
    "mul": "multiply",
    "slice": "strided_slice",
    "sub": "subtract",
    "transpose": "permute_dims",
    "unsqueeze": "expand_dims",
    "view": "reshape",
}


def operators_for(frontend: str = "") -> list[str]:
    """The names of those that a generator should draw from, unless it is told otherwise."""
    return [name for name in OPERATORS if frontend == "torch" or name not in TORCH_ONLY]


def find_operator(name: str) -> Operator:
    if name not in OPERATORS:
        if meant := KNOWN_ELSEWHERE.get(str(name).lower()):
            raise InvalidGraphError(f"unknown operator {name!r}; did you mean {meant}?")
        raise InvalidGraphError(describe_unknown("operator", name, OPERATORS))
    return OPERATORS[name]
