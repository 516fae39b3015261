"""Operators whose attributes are sizes that follow from their operands' shapes.

Operands after the first only lend their shapes.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..bounded import Bounded
from ..errors import require
from ..tensors import NUMBERS, Shape, TensorType
from .attributes import Attribute, Attributes, integer, one_of, several
from .binary import broadcast
from .entry import Operator, ranks_from
from .sampling import Proposal, Sampler, operand
from .sizes import Size, axis_size, size, value_of
from .unary import cast

__all__ = []  # internal

RANGE_DTYPES = ("int64", "int64", "int32", "float32", "float32", "float16", "float64", "uint32")


def _values(sizes: Sequence[Size], operands: Sequence[TensorType | Bounded]) -> Shape:
    shapes = [x.shape if isinstance(x, TensorType) else x.value.shape for x in operands]
    return tuple(value_of(each, shapes) for each in sizes)


def _reshapers(
    name: str,
    fits: Callable[[Shape, Shape], bool],
    sample: Callable[[Sampler, TensorType], Proposal],
) -> list[Operator]:
    """TVM gets the sizes of one as expressions, and computes those of the other in tensors."""

    def infer(attributes: Attributes, *operands: TensorType) -> TensorType:
        x, shape = operands[0], _values(attributes["shape"], operands)
        require(shape, "needs at least one size")
        require(min(shape) >= 0 and fits(x.shape, shape), f"cannot make {list(shape)} of {x}")
        return TensorType(shape, x.dtype)

    def reference(attributes: Attributes, *operands: Bounded) -> Bounded:
        shape = _values(attributes["shape"], operands)
        return operands[0].moved(lambda values: getattr(np, name)(values, shape))

    return [
        Operator(
            name=f"{kind}_{name}",
            attributes={"shape": Attribute(several(size))},
            arity=None,
            infer=infer,
            reference=reference,
            sample=sample,
            ranks=ranks_from(1),
        )
        for kind in ("symbolic", "dynamic")
    ]


def _sample_reshape(sampler: Sampler, x: TensorType) -> Proposal:
    """Deals the axes out to new ones. One may first be cut in two."""
    factors = [axis_size(0, axis) for axis in range(x.rank)]
    axis = sampler.axis(x.rank)
    if (divisors := [n for n in (2, 3, 4) if x.shape[axis] % n == 0]) and sampler.coin():
        divisor = sampler.choice(divisors)
        factors[axis] += f"//{divisor}"
        factors.append(str(divisor))
    groups: list[list[str]] = [[] for _ in range(sampler.integer(1, 4))]
    for factor in factors:
        sampler.choice(groups).append(factor)
    products = ("*".join(group) or "1" for group in groups)
    return Proposal(attrs={"shape": [int(x) if x.isdecimal() else x for x in products]})


def _sample_broadcast(sampler: Sampler, x: TensorType) -> Proposal:
    lenders = [operand(sampler.shape(1), x.dtype)] if sampler.coin(0.3) else []
    new = [*(2, 3), *(_sample_size(sampler, x) for _ in range(3)), *["b0"] * (5 * len(lenders))]
    kept = [
        sampler.choice(new) if length == 1 and sampler.coin(0.7) else axis_size(0, axis)
        for axis, length in enumerate(x.shape)
    ]
    return Proposal(lenders, {"shape": [sampler.choice(new)] * sampler.coin(0.7) + kept})


def _sample_size(sampler: Sampler, x: TensorType) -> str:
    one, other = (axis_size(0, at) for at in sampler.integers(0, x.rank - 1, 2))
    return sampler.choice([one, one, one, f"2*{one}", f"{one}+1", f"{one}+{other}", f"{one}//2"])


def _range(attributes: Attributes, operands: Sequence[TensorType | Bounded]) -> tuple[int, int]:
    """Its start and its length."""
    start, end = _values((attributes["start"], attributes["end"]), operands)
    step = attributes["step"]
    require(step and (end - start) * step >= 0, f"steps of {step} lead not from {start} to {end}")
    require(max(abs(start), abs(end)) < 2**62, "its ends are too large")
    return start, -((start - end) // step)


def _arange(attributes: Attributes, *operands: Bounded) -> Bounded:
    start, length = _range(attributes, operands)
    values = start + attributes["step"] * np.arange(length, dtype=np.int64)
    result = cast(Bounded.exact(values), attributes["dtype"])
    return result if result.is_float else result.undefined_where(result.value != values)


def _sample_arange(sampler: Sampler, x: TensorType) -> Proposal:
    start, length = sampler.choice([0, 0, 1, _sample_size(sampler, x)]), _sample_size(sampler, x)
    ends = [start, f"{start}+{length}" if start else length]
    step = sampler.choice([1, 1, 1, 1, 2, 3, -1])
    start, end = ends if step > 0 else ends[::-1]
    dtype = sampler.choice(RANGE_DTYPES)
    return Proposal(attrs={"start": start, "end": end, "step": step, "dtype": dtype})


def _is_greater(attributes: Attributes, operands: Sequence[TensorType | Bounded]) -> bool:
    left, right = _values((attributes["left"], attributes["right"]), operands)
    return left > right


def _infer_greater(attributes: Attributes, *operands: TensorType) -> TensorType:
    _is_greater(attributes, operands)  # checks the axes
    return TensorType((), "bool")


def _sample_comparison(sampler: Sampler, x: TensorType) -> Proposal:
    left = _sample_size(sampler, x)
    near = value_of(left, [x.shape]) - sampler.integer(0, 1)
    right = near if sampler.coin(0.7) else _sample_size(sampler, x)
    return Proposal(attrs={"left": left, "right": right})


OPERATORS = [
    *_reshapers("reshape", lambda old, new: math.prod(old) == math.prod(new), _sample_reshape),
    *_reshapers("broadcast_to", lambda old, new: broadcast(old, new) == new, _sample_broadcast),
    Operator(
        name="arange",
        attributes={
            "start": Attribute(size, 0),
            "end": Attribute(size),
            "step": Attribute(integer, 1),
            "dtype": Attribute(one_of(*NUMBERS), "int64"),
        },
        arity=None,
        infer=lambda attributes, *operands: TensorType(
            _range(attributes, operands)[1:], attributes["dtype"]
        ),
        reference=_arange,
        sample=_sample_arange,
        ranks=ranks_from(1),
    ),
    Operator(
        name="size_greater",
        attributes={"left": Attribute(size), "right": Attribute(size)},
        arity=None,
        infer=_infer_greater,
        reference=lambda attributes, *operands: Bounded.exact(
            np.array(_is_greater(attributes, operands))
        ),
        sample=_sample_comparison,
        ranks=ranks_from(1),
    ),
]
