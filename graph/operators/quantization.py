"""Conversion between floats and scaled integers."""

import numpy as np

from ..arithmetic import divide, multiply, stepwise, subtract
from ..bounded import Bounded
from ..errors import require
from ..tensors import Draw, TensorType
from .activations import along
from .attributes import Attribute, Attributes, axis_in, integer, one_of
from .entry import Operator, ranks_from
from .sampling import Proposal, Sampler, operand
from .unary import cast, round_to_whole

QUANTIZED = ("int8", "uint8", "int16", "uint16")
REAL = ("float32", "float16")
ZERO_POINTS = (*QUANTIZED, "int32", "uint32", "float16")


def _infer(
    attributes: Attributes, x: TensorType, scale: TensorType, zero: TensorType
) -> TensorType:
    shapes = (), (x.shape[axis_in(attributes["axis"], x.rank)],)
    require(scale.shape in shapes and zero.shape in shapes, "needs scalars, or vectors along axis")
    require(scale.dtype in REAL, f"the scale must be one of {', '.join(REAL)}")
    require(zero.dtype in ZERO_POINTS, f"the zero point must be one of {', '.join(ZERO_POINTS)}")
    return TensorType(x.shape, attributes["out_dtype"])


def _quantize(attributes: Attributes, x: Bounded, *parameters: Bounded) -> Bounded:
    scale, zero = (along(each, attributes["axis"], x.value.ndim) for each in parameters)
    limits = np.iinfo(attributes["out_dtype"])
    # Either operand's precision may be the one in which the quotient is taken.
    dtype = "float16" if "float16" in (x.dtype, scale.dtype) else "float32"
    whole = round_to_whole(divide(cast(x, dtype), cast(scale, dtype)))
    clipped = stepwise(lambda v, shift: np.clip(v + shift, limits.min, limits.max), whole, zero)
    # Whether a fraction of the zero point is added before or after rounding is open.
    is_open = (zero.value % 1 != 0) | (np.abs(clipped.value) > 2048) & (dtype == "float16")
    return cast(clipped, attributes["out_dtype"]).undefined_where(is_open)


def _dequantize(attributes: Attributes, x: Bounded, *parameters: Bounded) -> Bounded:
    scale, zero = (along(each, attributes["axis"], x.value.ndim) for each in parameters)
    if x.is_float or zero.is_float:
        centred = subtract(cast(x, "float32"), cast(zero, "float32"))
    else:
        centred = stepwise(lambda v, shift: v.astype(float) - shift, x, zero, dtype="float32")
    return cast(multiply(centred, cast(scale, "float32")), attributes["out_dtype"])


def _converter(name: str, sources: tuple[str, ...], targets: tuple[str, ...]) -> Operator:
    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        axis = sampler.axis(x.rank)
        shape = [x.shape[axis]] * sampler.coin()
        parameters = operand(shape, "float32", Draw(0.01, 0.5)), operand(shape, "int8", Draw(0, 9))
        return Proposal(parameters, {"axis": axis, "out_dtype": sampler.choice(targets)})

    return Operator(
        name=name,
        attributes={
            "axis": Attribute(integer, -1),
            "out_dtype": Attribute(one_of(*targets), targets[0]),
        },
        arity=3,
        infer=_infer,
        reference=_quantize if targets == QUANTIZED else _dequantize,
        sample=sample,
        dtypes=sources,
        ranks=ranks_from(1),
    )


OPERATORS = [
    _converter("quantize", REAL, QUANTIZED),
    _converter("dequantize", (*QUANTIZED, "int32", *REAL), REAL),
]
