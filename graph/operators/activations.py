"""Activation functions."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from ..arithmetic import LIBRARY_ERROR, divide, selecting, smooth, subtract, total
from ..bounded import Bounded, Function, rounded, spread
from ..errors import require
from ..tensors import DTYPES, FLOATS, TensorType
from .attributes import Attribute, Attributes, axis_in, integer, real
from .entry import Operator, common_dtype, ranks_from, require_shape, unchanged
from .sampling import Proposal, Sampler, operand
from .unary import clip, elementwise


def along(vector: Bounded, axis: int, rank: int) -> Bounded:
    """A vector, shaped to broadcast along one axis."""
    return vector.moved(lambda x: x.reshape((x.size,) + (1,) * (rank - 1 - axis % rank)))


def infer_with_vector(attributes: Attributes, x: TensorType, *vectors: TensorType) -> TensorType:
    common_dtype(x, *vectors)
    for vector in vectors:
        require_shape("each parameter", vector, [x.shape[axis_in(attributes["axis"], x.rank)]])
    return x


def sample_with_vector(sampler: Sampler, x: TensorType) -> Proposal:
    axis = sampler.axis(x.rank)
    return Proposal([operand([x.shape[axis]], x.dtype)], {"axis": axis})


def _leaky(x: Bounded, slope: Bounded) -> Bounded:
    value, error = spread(lambda x, slope: np.where(x > 0, x, x * slope), [x, slope])
    return rounded(value, error, x.dtype, np.where(x.value > 0, 0.0, np.abs(value)))


def _infer_prelu(attributes: Attributes, x: TensorType, slope: TensorType) -> TensorType:
    if slope.shape == (1,):
        axis_in(attributes["axis"], x.rank)
        return TensorType(x.shape, common_dtype(x, slope))
    return infer_with_vector(attributes, x, slope)


def _gated(name: str, gate: Function) -> Operator:
    def reference(x: Bounded) -> Bounded:
        value, error = spread(lambda x: x * gate(x), [x])
        return rounded(value, error, x.dtype, LIBRARY_ERROR * np.abs(x.value))

    return elementwise(name, reference)


def _tanh_gate(x: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def _selu(x: np.ndarray) -> np.ndarray:
    return 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x))


def _infer_softplus(attributes: Attributes, x: TensorType) -> TensorType:
    require(0 < attributes["beta"] < math.inf, "beta must be positive")
    return x


def _softplus(attributes: Attributes, x: Bounded) -> Bounded:
    def function(x: np.ndarray, beta: np.ndarray) -> np.ndarray:
        return np.where(x * beta > attributes["threshold"], x, np.logaddexp(0, x * beta) / beta)

    value, error = spread(function, [x, Bounded.scalar(attributes["beta"], x.dtype)])
    return rounded(value, error, x.dtype, LIBRARY_ERROR * (abs(value) + 1 / attributes["beta"]))


def _softmax_family(name: str, finish: Callable[[Bounded, Bounded, Bounded], Bounded]) -> Operator:
    def infer(attributes: Attributes, x: TensorType) -> TensorType:
        axis_in(attributes["axis"], x.rank)
        return x

    def reference(attributes: Attributes, x: Bounded) -> Bounded:
        axis = attributes["axis"]
        # Any shift gives the same result, so the error of the maximum does not matter.
        peak = x.value.max(axis, keepdims=True, initial=-np.inf)
        shifted = subtract(x, Bounded(peak, np.zeros(peak.shape), x.dtype))
        powers = smooth(np.exp, shifted)
        return finish(shifted, powers, total(powers, (axis,)))

    return Operator(
        name=name,
        attributes={"axis": Attribute(integer, -1)},
        infer=infer,
        reference=reference,
        sample=lambda sampler, x: Proposal(attrs={"axis": sampler.axis(x.rank)}),
        dtypes=FLOATS,
        ranks=ranks_from(1),
    )


OPERATORS = [
    elementwise("nn.relu", lambda x: selecting(lambda x: np.maximum(x, False), x), DTYPES),
    elementwise("nn.relu6", lambda x: clip(x, 0, 6), DTYPES),
    elementwise("nn.selu", lambda x: smooth(_selu, x, absolute=True)),
    Operator(
        name="nn.dropout",
        attributes={"rate": Attribute(real, 0.5)},
        infer=lambda _, x: (x, x),
        reference=lambda _, x: (x, Bounded.exact(np.ones(x.value.shape, x.dtype))),
        sample=lambda sampler, x: Proposal(attrs={"rate": sampler.real(0, 0.9)}),
    ),
    _gated("nn.gelu", special.ndtr),
    _gated("nn.gelu_tanh", _tanh_gate),
    _gated("nn.silu", special.expit),
    Operator(
        name="nn.leakyrelu",
        attributes={"alpha": Attribute(real, 0.01)},
        infer=unchanged,
        reference=lambda attributes, x: _leaky(x, Bounded.scalar(attributes["alpha"], x.dtype)),
        sample=lambda sampler, x: Proposal(attrs={"alpha": sampler.real(0, 2)}),
        dtypes=FLOATS,
    ),
    Operator(
        name="nn.prelu",
        attributes={"axis": Attribute(integer, 1)},
        arity=2,
        infer=_infer_prelu,
        reference=lambda attributes, x, slope: _leaky(
            x, along(slope, attributes["axis"], x.value.ndim)
        ),
        sample=sample_with_vector,
        dtypes=FLOATS,
        ranks=ranks_from(1),
    ),
    Operator(
        name="nn.softplus",
        attributes={"beta": Attribute(real, 1.0), "threshold": Attribute(real, 20.0)},
        infer=_infer_softplus,
        reference=_softplus,
        sample=lambda sampler, x: Proposal(attrs={"beta": sampler.real(0.5, 3)}),
        dtypes=FLOATS,
    ),
    _softmax_family("nn.softmax", lambda _, powers, sums: divide(powers, sums)),
    _softmax_family(
        "nn.log_softmax",
        lambda shifted, _, sums: subtract(shifted, smooth(np.log, sums, absolute=True)),
    ),
]
