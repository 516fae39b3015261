"""Element-wise operators, casts, reductions and products."""

import math
from typing import Any

import numpy as np

from .. import roles
from ..sketch import code_of
from ..values import DTYPES, is_float
from .bench import Bench, Recipe

__all__ = []  # internal

DOMAINS = {
    **dict.fromkeys(("Log", "Sqrt", "Reciprocal", "Log1p", "ReduceLogSum"), (0.1, 4.0)),
    **dict.fromkeys(("Acos", "Asin", "Atanh", "Tan"), (-0.9, 0.9)),
    "Acosh": (1.1, 4.0),
    "ReduceProd": (0.7, 1.3),
}
REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSum", "LogSumExp", "SumSquare")
BINARY = (
    *("Add", "Sub", "Mul", "And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor"),
    *sorted(roles.COMPARING),
)
EQUATIONS = (
    *("ij,jk->ik", "ij,jk", "bij,bjk->bik", "ij->ji", "ii->i", "ii", "i,i", "i,j->ij", "ijk->j"),
    *("...ij,...jk->...ik", "ij,jk,kl->il", "bi, bi -> b", "ij,kj->ki", "i...->...", "ji", "ij->"),
)


def _plain(least: int = 0, most: int = 5) -> Recipe:
    return lambda b: b.node(b.values(b.shape(least, most), DOMAINS.get(b.op)))


def _pair(b: Bench) -> tuple[tuple[int, ...], tuple[int, ...]]:
    shape = b.shape()
    return shape if b.coin(0.7) else b.broadcast_to(shape), b.broadcast_to(shape)


def binary(b: Bench) -> None:
    left, right = map(b.values, _pair(b))
    if b.op in roles.COMPARING and is_float(b.dtype):  # so that some are equal
        left, right = (np.asarray(x.astype(float).round()).astype(b.dtype) for x in (left, right))
    b.node(left, right)


def dividing(b: Bench) -> None:
    left, right = _pair(b)
    divisor = b.values(right, (1, 4)).astype(float)
    if b.dtype.kind != "u":
        divisor = divisor * b.random.choice([1, -1], right)
    fmod: dict[str, Any] = {"fmod": 1 if is_float(b.dtype) else b.maybe(1)} if b.op == "Mod" else {}
    b.node(b.values(left, (-20, 20)), np.asarray(divisor).astype(b.dtype), **fmod)


def power(b: Bench) -> None:
    left, right = _pair(b)
    dtype = b.pick([b.dtype] * 3 + ["int64", "int32"] + ["float32"] * is_float(b.dtype))
    if is_float(b.dtype) and is_float(dtype) and b.coin():
        exponent = np.full(right, b.pick([0.5, -1, -0.5, 1.5]), dtype)
        b.node(b.values(left, (0.2, 3)), b.pick([exponent, b.values(right, (-2, 2), dtype)]))
    else:
        b.node(b.values(left), b.values(right, (0, 3), "int64").astype(dtype))


def shift(b: Bench) -> None:
    left, right = _pair(b)
    b.node(b.values(left, (0, 15)), b.values(right, (0, 3)))


def variadic(b: Bench) -> None:
    shape = b.shape()
    b.node(b.values(shape), *(b.values(b.broadcast_to(shape)) for _ in range(b.integer(0, 3))))


def where(b: Bench) -> None:
    shape = b.shape()
    condition = b.values(b.broadcast_to(shape), dtype="bool")
    b.node(condition, b.values(b.broadcast_to(shape)), b.values(b.broadcast_to(shape)))


def clip(b: Bench) -> None:
    b.node(b.first(), b.maybe(b.values((), (-2, 1)), 0.7), b.maybe(b.values((), (0, 2)), 0.7))


def parametric_relu(b: Bench) -> None:
    x = b.first()
    b.node(x, b.values(b.broadcast_to(x.shape)))


def cast(b: Bench) -> None:
    """A few in a row, on values that each dtype can hold."""
    targets = [np.dtype(b.pick(DTYPES)) for _ in range(b.pick([1, 1, 2, 3]))]
    is_signed = all(each.kind != "u" for each in targets)
    operand = b.values(b.shape(), b.pick([(-2 * is_signed, 2), (-100 * is_signed, 100)]))
    for target in targets:
        if b.op == "CastLike":
            (operand,) = b.node(operand, b.values([1], dtype=target))
        else:
            (operand,) = b.node(operand, to=code_of(target))


def reduction(b: Bench) -> None:
    shape = b.shape()
    if not is_float(b.dtype) and b.op in ("ReduceSumSquare", "ReduceSum", "ReduceL1"):
        x = b.values(shape, (-2, 2))
    else:
        x = b.values(shape, DOMAINS.get(b.op))
    b.node(x, b.maybe(b.axes(x.ndim, least=int(x.ndim > 0 and b.coin(0.85))), 0.8))


def cumulative(b: Bench) -> None:
    x = b.values(b.shape(1), (0.7, 1.3) if b.op == "CumProd" else None)
    b.node(x, np.array(b.axis(x.ndim), b.pick(["int64", "int32"])))


def top(b: Bench) -> None:
    x = b.first(1)
    axis = b.maybe(b.axis(x.ndim), 0.7)
    b.node(x, [b.integer(1, x.shape[-1 if axis is None else axis])], results=2, axis=axis)


def unique(b: Bench) -> None:
    b.node(b.values(b.shape(1, 3), (0, 2), "int64").astype(b.dtype), results=b.integer(1, 4))


def non_zero(b: Bench) -> None:
    b.node(b.values(b.shape(1), (0, 1), "int64").astype(b.dtype))


def product(b: Bench) -> None:
    x = b.first(1, 4)
    columns = b.pick([1, 2, 3, 5, 8, 16, 17, 33])
    right = (*b.broadcast_to(x.shape[:-2]), x.shape[-1], columns) if b.coin(0.85) else x.shape[-1:]
    b.node(x, b.values(right))


def gemm(b: Bench) -> None:
    x, is_turned = b.first(2, 2), b.coin(0.3)
    rows, inner = x.shape[::-1] if is_turned else x.shape
    weights = b.values((inner, b.pick([1, 2, 3, 5, 8, 16, 17, 33])))
    addend = b.maybe(b.values(b.broadcast_to((rows, weights.shape[1]))), 0.7)
    if not is_float(b.dtype):  # so that a fractional alpha or beta leaves whole numbers
        x, addend = x * 2, None if addend is None else np.asarray(addend * 2)
    turn = b.maybe(1)
    b.node(x, weights.T.copy() if turn else weights, addend, transA=int(is_turned), transB=turn)


def einsum(b: Bench) -> None:
    equation, batch = b.pick(EQUATIONS), b.integers(b.integer(0, 2), 1, 3)
    sizes = {letter: [b.integer(1, 5)] for letter in "bijkl"} | {"*": batch, " ": []}
    terms = equation.split("->")[0].replace("...", "*").split(",")
    operands = [b.values([n for letter in x for n in sizes[letter]], (-2, 2)) for x in terms]
    b.node(*operands, equation=equation)


def integer_product(b: Bench) -> None:
    x, other = b.values(b.shape(2, 3), (-60, 60)), b.pick(["int8", "uint8"])
    weights = b.values((x.shape[-1], b.pick([1, 3, 8, 17, 33])), (-60, 60), other)
    per_column = b.values(b.pick([(), weights.shape[1:]]), dtype=other)
    b.node(x, weights, b.maybe(b.values(())), b.maybe(per_column))


def _scales(b: Bench, x: np.ndarray, dtype: str) -> tuple[np.ndarray, int | None]:
    """Powers of two, so that no quotient is rounded before it is quantised."""
    axis = b.maybe(b.axis(x.ndim), 0.4) if x.ndim else None
    shape = () if axis is None else (x.shape[axis],)
    return np.asarray(2.0 ** b.random.integers(-6, 2, shape)).astype(dtype), axis


def quantise(b: Bench) -> None:
    x, dtype = b.first(), b.pick(["int8", "uint8", "int8", "uint8", "int16", "uint16"])
    scales, axis = _scales(b, x, b.dtype.name)
    zero = b.maybe(b.values(scales.shape, dtype=dtype), 0.7)
    b.node(x, scales, zero, axis=axis, output_dtype=b.maybe(code_of(dtype), 0.2))


def dequantise(b: Bench) -> None:
    x = b.values(b.shape(), (-128, 255))
    scales, axis = _scales(b, x, b.pick(["float32", "float32", "float16"]))
    zero = None if b.dtype == "int32" else b.maybe(b.values(scales.shape), 0.7)
    b.node(x, scales, zero, axis=axis)


def range_of(b: Bench) -> None:
    unit, start = b.pick([1, 0.25]) if is_float(b.dtype) else 1, b.integer(-5, 5)
    step = b.pick([1, 1, 2, 3, -1, -2])
    limit = start + b.integer(-2, 12) * int(math.copysign(1, step))
    b.node(*(np.array(each * unit, b.dtype) for each in (start, limit, step)))


RECIPES: dict[str, Recipe] = {
    **dict.fromkeys(sorted(roles.UNARY), _plain()),
    **dict.fromkeys(("Shape", "Size", "Dropout"), _plain()),
    **dict.fromkeys(("Softmax", "LogSoftmax", "Hardmax", "ArgMax", "ArgMin"), _plain(1)),
    **dict.fromkeys(("Flatten", "LpNormalization"), _plain(1)),
    **dict.fromkeys(("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"), _plain(3)),
    "LRN": _plain(3, 4),
    "EyeLike": _plain(2, 2),
    **dict.fromkeys(BINARY, binary),
    **dict.fromkeys(("Div", "Mod"), dividing),
    **dict.fromkeys(("Sum", "Mean", "Max", "Min"), variadic),
    **dict.fromkeys(("Cast", "CastLike"), cast),
    **dict.fromkeys((f"Reduce{each}" for each in REDUCTIONS), reduction),
    **dict.fromkeys(("CumSum", "CumProd"), cumulative),
    "Pow": power,
    "BitShift": shift,
    "Where": where,
    "Clip": clip,
    "PRelu": parametric_relu,
    "TopK": top,
    "Unique": unique,
    "NonZero": non_zero,
    "MatMul": product,
    "Gemm": gemm,
    "Einsum": einsum,
    "MatMulInteger": integer_product,
    "QuantizeLinear": quantise,
    "DequantizeLinear": dequantise,
    "Range": range_of,
}
