"""Normalisation layers, in inference mode."""

import numpy as np

from .. import arithmetic
from ..arithmetic import add, inverse_root, multiply, subtract
from ..bounded import Bounded
from ..errors import require
from ..tensors import FLOATS, Draw, Shape, TensorType
from .activations import along, infer_with_vector
from .attributes import (
    Attribute,
    Attributes,
    at_least,
    axes_in,
    axis_in,
    flag,
    integer,
    real,
    several,
)
from .entry import Operator, common_dtype, ranks_from, require_shape
from .sampling import Proposal, Sampler, operand

AFFINE = {
    "epsilon": Attribute(real, 1e-5),
    "center": Attribute(flag, True),
    "scale": Attribute(flag, True),
}


def _normalise(attributes: Attributes, x: Bounded, mean: Bounded, variance: Bounded) -> Bounded:
    factor = inverse_root(add(variance, Bounded.scalar(attributes["epsilon"], x.dtype)))
    return multiply(subtract(x, mean), factor)


def _standardise(attributes: Attributes, x: Bounded, axes: Shape) -> Bounded:
    return _normalise(attributes, x, arithmetic.mean(x, axes), arithmetic.variance(x, axes))


def _affine(attributes: Attributes, x: Bounded, gamma: Bounded, beta: Bounded) -> Bounded:
    scaled = multiply(x, gamma) if attributes["scale"] else x
    return add(scaled, beta) if attributes["center"] else scaled


def _sample_affine(sampler: Sampler) -> dict[str, object]:
    epsilon = sampler.choice([1e-5, 1e-3, 0.1])
    return {"epsilon": epsilon, "center": sampler.coin(0.8), "scale": sampler.coin(0.8)}


def _infer_batch(
    attributes: Attributes, x: TensorType, *vectors: TensorType
) -> tuple[TensorType, ...]:
    require(not attributes["training"], "only inference mode is defined: set training to false")
    return infer_with_vector(attributes, x, *vectors), *vectors[2:]


def _batch(attributes: Attributes, x: Bounded, *vectors: Bounded) -> tuple[Bounded, ...]:
    gamma, beta, mean, variance = (along(v, attributes["axis"], x.value.ndim) for v in vectors)
    return _affine(attributes, _normalise(attributes, x, mean, variance), gamma, beta), *vectors[2:]


def _sample_batch(sampler: Sampler, x: TensorType) -> Proposal:
    axis = sampler.axis(x.rank)
    vectors = [operand([x.shape[axis]], x.dtype, draw) for draw in (None, None, None, Draw(0.5, 2))]
    return Proposal(vectors, {"axis": axis, **_sample_affine(sampler)})


def _infer_layer(attributes: Attributes, x: TensorType, *parameters: TensorType) -> TensorType:
    axes = axes_in(attributes["axes"], x.rank)
    require(axes and list(axes) == sorted(axes), "axes must rise, and not be empty")
    for parameter in parameters:
        require_shape("each parameter", parameter, [x.shape[axis] for axis in axes])
    return TensorType(x.shape, common_dtype(x, *parameters))


def _layer(attributes: Attributes, x: Bounded, *parameters: Bounded) -> Bounded:
    axes = axes_in(attributes["axes"], x.value.ndim)
    others = tuple(axis for axis in range(x.value.ndim) if axis not in axes)
    gamma, beta = (each.moved(lambda v: np.expand_dims(v, others)) for each in parameters)
    return _affine(attributes, _standardise(attributes, x, axes), gamma, beta)


def _sample_layer(sampler: Sampler, x: TensorType) -> Proposal:
    axes = sorted(sampler.axes(x.rank)[:2], key=lambda axis: axis % x.rank)
    parameter = operand([x.shape[axis] for axis in axes], x.dtype)
    return Proposal([parameter] * 2, {"axes": axes, **_sample_affine(sampler)})


def _root_mean_square(attributes: Attributes, x: Bounded, weight: Bounded) -> Bounded:
    axes = axes_in(attributes["axes"], x.value.ndim)
    others = tuple(axis for axis in range(x.value.ndim) if axis not in axes)
    squares = arithmetic.mean(multiply(x, x), axes)
    factor = inverse_root(add(squares, Bounded.scalar(attributes["epsilon"], x.dtype)))
    return multiply(multiply(x, factor), weight.moved(lambda v: np.expand_dims(v, others)))


def _sample_root_mean_square(sampler: Sampler, x: TensorType) -> Proposal:
    layer = _sample_layer(sampler, x)
    return Proposal(layer.operands[:1], {name: layer.attrs[name] for name in ("axes", "epsilon")})


def _infer_grouped(attributes: Attributes, x: TensorType, *vectors: TensorType) -> TensorType:
    channel = axis_in(attributes["channel_axis"], x.rank)
    require(channel not in axes_in(attributes["axes"], x.rank), "axes include channel_axis")
    groups = attributes.get("num_groups", 1)
    require(x.shape[channel] % groups == 0, f"{groups} groups do not divide the channels of {x}")
    return infer_with_vector({"axis": channel}, x, *vectors)


def _grouped(attributes: Attributes, x: Bounded, *vectors: Bounded) -> Bounded:
    """Instance normalisation is group normalisation with a group for each channel."""
    shape = x.value.shape
    channel = attributes["channel_axis"] % len(shape)
    groups = attributes.get("num_groups", max(shape[channel], 1))
    split = (*shape[:channel], groups, shape[channel] // groups, *shape[channel + 1 :])
    axes = [axis + (axis > channel) for axis in axes_in(attributes["axes"], len(shape))]
    result = _standardise(attributes, x.moved(lambda v: v.reshape(split)), (channel + 1, *axes))
    gamma, beta = (along(vector, channel, len(shape)) for vector in vectors)
    return _affine(attributes, result.moved(lambda v: v.reshape(shape)), gamma, beta)


def _by_channel(name: str, lowest_rank: int, **extra: Attribute) -> Operator:
    def sample(sampler: Sampler, x: TensorType) -> Proposal:
        channel = sampler.choice([1, x.rank - 1])
        axes = [axis for axis in range(1, x.rank) if axis != channel]
        attrs = {"channel_axis": channel, "axes": axes, **_sample_affine(sampler)}
        if extra:
            attrs["num_groups"] = sampler.choice([1, 2, max(x.shape[channel], 1)])
        return Proposal([operand([x.shape[channel]], x.dtype)] * 2, attrs)

    return Operator(
        name=name,
        attributes={
            **extra,
            "channel_axis": Attribute(integer),
            "axes": Attribute(several()),
            **AFFINE,
        },
        arity=3,
        infer=_infer_grouped,
        reference=_grouped,
        sample=sample,
        dtypes=FLOATS,
        ranks=ranks_from(lowest_rank),
    )


OPERATORS = [
    Operator(
        name="nn.batch_norm",
        attributes={
            "axis": Attribute(integer),
            **AFFINE,
            "momentum": Attribute(real, 0.1),
            "training": Attribute(flag, False),
        },
        arity=5,
        infer=_infer_batch,
        reference=_batch,
        sample=_sample_batch,
        dtypes=FLOATS,
        ranks=ranks_from(1),
    ),
    Operator(
        name="nn.layer_norm",
        attributes={"axes": Attribute(several()), **AFFINE},
        arity=3,
        infer=_infer_layer,
        reference=_layer,
        sample=_sample_layer,
        dtypes=FLOATS,
        ranks=ranks_from(1),
    ),
    Operator(
        name="nn.rms_norm",
        attributes={"axes": Attribute(several(), -1), "epsilon": AFFINE["epsilon"]},
        arity=2,
        infer=_infer_layer,
        reference=_root_mean_square,
        sample=_sample_root_mean_square,
        dtypes=FLOATS,
        ranks=ranks_from(1),
    ),
    _by_channel("nn.instance_norm", 3),
    _by_channel("nn.group_norm", 2, num_groups=Attribute(at_least(1))),
]
