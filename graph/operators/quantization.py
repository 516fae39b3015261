"""Conversion between floats and scaled integers."""

import numpy as np

from ..arithmetic import divide, multiply, stepwise
from ..bounded import Bounded
from ..errors import require
from ..tensors import Draw, TensorType
from .activations import along
from .attributes import Attribute, Attributes, axis_in, integer, one_of
from .entry import Operator, ranks_from
from .sampling import Proposal, Sampler, operand
from .unary import cast, round_to_whole

QUANTIZED = ("int8", "uint8", "int16", "uint16")


def _infer(
    attributes: Attributes, x: TensorType, scale: TensorType, zero: TensorType
) -> TensorType:
    shapes = (), (x.shape[axis_in(attributes["axis"], x.rank)],)
    require(scale.shape in shapes and zero.shape in shapes, "needs scalars, or vectors along axis")
    require((scale.dtype, zero.dtype) == ("float32", "int8"), "needs a float32 and an int8")
    return TensorType(x.shape, attributes["out_dtype"])


def _quantize(attributes: Attributes, x: Bounded, *parameters: Bounded) -> Bounded:
    scale, zero = (along(each, attributes["axis"], x.value.ndim) for each in parameters)
    limits = np.iinfo(attributes["out_dtype"])
    whole = round_to_whole(divide(x, scale))
    clipped = stepwise(lambda v, shift: np.clip(v + shift, limits.min, limits.max), whole, zero)
    return cast(clipped, attributes["out_dtype"])


def _dequantize(attributes: Attributes, x: Bounded, *parameters: Bounded) -> Bounded:
    scale, zero = (along(each, attributes["axis"], x.value.ndim) for each in parameters)
    centred = stepwise(lambda v, shift: v.astype(float) - shift, x, zero, dtype="float32")
    return multiply(centred, scale)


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
    _converter("quantize", ("float32",), QUANTIZED),
    _converter("dequantize", (*QUANTIZED, "int32"), ("float32",)),
]
