"""Muffin's one-operand layers: where each may stand, and how its attributes are drawn."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...frontends.keras import import_keras
from .sampler import Sample, Sampler

Arguments = dict[str, Any]

_ANY_RANK = range(2, 100)
_SEQUENCES = range(3, 100)
_FIRST = {"data_format": "channels_first"}
_VOCABULARY = 1001


@dataclass(frozen=True)
class LayerRule:
    """`after` names the only layers that this one may follow."""

    ranks: Container[int]
    draw: Callable[[Sampler, Sample], Arguments]
    after: Container[str] | None = None
    keras_class: str | None = None


def _fixed(**arguments: Any) -> Callable[[Sampler, Sample], Arguments]:
    return lambda sampler, sample: arguments


def _dense(sampler: Sampler, sample: Sample) -> Arguments:
    return {"units": sampler.size(), "use_bias": sampler.bias()}


def _window(sampler: Sampler, sizes: Sample) -> int:
    return sampler.between(1, min(3, *sizes))


def _step(sampler: Sampler, sizes: Sample, window: int = 1) -> int:
    return sampler.between(1, min(2, min(sizes) // window))


def _padding(sampler: Sampler) -> str:
    return sampler.one_of(["valid", "same"])


def _depthwise(sampler: Sampler, sample: Sample) -> Arguments:
    activation = sampler.activation()
    return {
        "kernel_size": _window(sampler, sample[1:]),
        "strides": _step(sampler, sample[1:]),
        "padding": _padding(sampler),
        "use_bias": sampler.bias(),
        # The string would normalize the last axis rather than the channels.
        "activation": import_keras().layers.Softmax(1) if activation == "softmax" else activation,
        **_FIRST,
    }


def _transposed(sampler: Sampler, sample: Sample) -> Arguments:
    return {**_depthwise(sampler, sample), "filters": sampler.size()}


def _convolution(sampler: Sampler, sample: Sample) -> Arguments:
    arguments = {**_transposed(sampler, sample), "strides": 1}
    step = _step(sampler, sample[1:], arguments["kernel_size"])
    return {**arguments, sampler.one_of(["strides", "dilation_rate"]): step}


def _separable_1d(sampler: Sampler, sample: Sample) -> Arguments:
    return {**_convolution(sampler, sample), "depth_multiplier": sampler.size()}


def _pooling(sampler: Sampler, sample: Sample) -> Arguments:
    # As in the original, a one-dimensional window is bounded by the channels, not by the length.
    bounds = sample[:1] if len(sample) == 2 else sample[1:]
    return {
        "pool_size": _window(sampler, bounds),
        "strides": _step(sampler, bounds) if sampler.coin() else None,
        "padding": _padding(sampler),
        **_FIRST,
    }


def _cut(sampler: Sampler, size: int) -> tuple[int, int]:
    before = sampler.between(0, size - 1)
    return before, sampler.between(0, size - 1 - before)


def _cropping(sampler: Sampler, sample: Sample) -> Arguments:
    sides = tuple(_cut(sampler, size) for size in sample[1:])
    axes = tuple(map(min, sides))
    return {"cropping": sampler.one_of([sides, axes, min(axes)]), **_FIRST}


def _cropping_1d(sampler: Sampler, sample: Sample) -> Arguments:
    sides = _cut(sampler, sample[0])
    return {"cropping": sampler.one_of([sides, min(sides)])}


def _margin(sampler: Sampler) -> tuple[int, int]:
    return sampler.between(0, 2), sampler.between(0, 2)


def _zero_padding(sampler: Sampler, sample: Sample) -> Arguments:
    sides = tuple(_margin(sampler) for _ in sample[1:])
    axes = tuple(before for before, _ in sides)
    return {"padding": sampler.one_of([sides, axes, axes[0]]), **_FIRST}


def _zero_padding_1d(sampler: Sampler, sample: Sample) -> Arguments:
    sides = _margin(sampler)
    return {"padding": sampler.one_of([sides, sides[0]])}


def _batch_normalization(sampler: Sampler, sample: Sample) -> Arguments:
    return {"axis": 1, "epsilon": 1e-5, "center": sampler.coin(), "scale": sampler.coin()}


def _reshape(sampler: Sampler, sample: Sample) -> Arguments:
    return {"target_shape": tuple(sampler.shuffled(sample))}


def _permute(sampler: Sampler, sample: Sample) -> Arguments:
    return {"dims": tuple(sampler.shuffled(range(1, len(sample) + 1)))}


def _fraction(name: str, sampler: Sampler, sample: Sample) -> Arguments:
    return {name: sampler.random.random()}


def _prelu(sampler: Sampler, sample: Sample) -> Arguments:
    return {"shared_axes": list(range(2, len(sample) + 1)) or None}


def _embedding(sampler: Sampler, sample: Sample) -> Arguments:
    return {"input_dim": _VOCABULARY, "output_dim": sampler.size()}


def _simple_rnn(sampler: Sampler, sample: Sample) -> Arguments:
    return {
        **_dense(sampler, sample),
        "activation": sampler.activation(),
        "return_sequences": sampler.coin(),
        "go_backwards": sampler.coin(),
    }


def _lstm(sampler: Sampler, sample: Sample) -> Arguments:
    return {**_simple_rnn(sampler, sample), "recurrent_activation": sampler.activation()}


def _gru(sampler: Sampler, sample: Sample) -> Arguments:
    return {**_lstm(sampler, sample), "reset_after": sampler.coin()}


def _conv_lstm(sampler: Sampler, sample: Sample) -> Arguments:
    return {
        **_convolution(sampler, sample[1:]),
        "activation": sampler.activation(),
        "recurrent_activation": sampler.activation(),
        "return_sequences": sampler.coin(),
    }


def _bidirectional(sampler: Sampler, sample: Sample) -> Arguments:
    return {"merge_mode": sampler.one_of(["sum", "mul", "concat", "ave"])}


def _per_rank(
    name: str, dimensions: tuple[int, ...], draw: Callable[[Sampler, Sample], Arguments]
) -> dict[str, LayerRule]:
    return {name.format(count): LayerRule({count + 2}, draw) for count in dimensions}


def _activations(after: Container[str]) -> dict[str, LayerRule]:
    return {
        "ReLU": LayerRule(_ANY_RANK, _fixed(), after),
        "Softmax": LayerRule(_ANY_RANK, _fixed(axis=1), after),
        "LeakyReLU": LayerRule(_ANY_RANK, partial(_fraction, "negative_slope"), after),
        "PReLU": LayerRule(_ANY_RANK, _prelu, after),
    }


_CONVOLUTIONS = {
    **_per_rank("Conv{}D", (1, 2, 3), _convolution),
    **_per_rank("SeparableConv{}D", (2,), _convolution),
    **_per_rank("DepthwiseConv{}D", (2,), _depthwise),
    **_per_rank("Conv{}DTranspose", (2, 3), _transposed),
}
POOLING = {
    **_per_rank("MaxPooling{}D", (1, 2, 3), _pooling),
    **_per_rank("AveragePooling{}D", (1, 2, 3), _pooling),
}
GENCOG_LAYERS = {
    "Dense": LayerRule({2}, _dense),
    **_CONVOLUTIONS,
    **POOLING,
    **_per_rank("GlobalMaxPooling{}D", (1, 2, 3), _fixed(**_FIRST)),
    **_per_rank("GlobalAveragePooling{}D", (2, 3), _fixed(**_FIRST)),
    "GlobalAveragePooling1D": LayerRule({3}, _fixed(data_format="channels_last")),
    **_per_rank("Cropping{}D", (2, 3), _cropping),
    **_per_rank("ZeroPadding{}D", (2, 3), _zero_padding),
    **_per_rank("UpSampling{}D", (2, 3), _fixed(size=2, **_FIRST)),
    "BatchNormalization": LayerRule(_ANY_RANK, _batch_normalization),
    "Reshape": LayerRule(_ANY_RANK, _reshape),
    "Permute": LayerRule(_ANY_RANK, _permute),
    # Channels-first, Keras would transpose before it flattens.
    "Flatten": LayerRule(_SEQUENCES, _fixed(data_format="channels_last")),
    **_activations({"Dense", *_CONVOLUTIONS}),
}

RECURRENT = {
    "SimpleRNN": LayerRule({3}, _simple_rnn),
    "GRU": LayerRule({3}, _gru),
    "LSTM": LayerRule({3}, _lstm),
    "ConvLSTM2D": LayerRule({5}, _conv_lstm),
}
_ACTIVATED = {
    *("Dense", "SeparableConv1D", "Bidirectional", "TimeDistributed"),
    *_CONVOLUTIONS,
    *RECURRENT,
}
UPSTREAM_LAYERS = {
    **GENCOG_LAYERS,
    "Dense": LayerRule(_ANY_RANK, _dense),
    "Embedding": LayerRule({2}, _embedding, after={"Input"}),
    "SeparableConv1D": LayerRule({3}, _separable_1d),
    "Cropping1D": LayerRule({3}, _cropping_1d),
    "UpSampling1D": LayerRule({3}, _fixed(size=2)),
    "ZeroPadding1D": LayerRule({3}, _zero_padding_1d),
    "RepeatVector": LayerRule({2}, lambda sampler, sample: {"n": sampler.size()}),
    **RECURRENT,
    "Bidirectional": LayerRule({3, 5}, _bidirectional),
    "TimeDistributed": LayerRule(_SEQUENCES, _fixed()),
    **_activations(_ACTIVATED),
    "Activation": LayerRule(
        _ANY_RANK, lambda sampler, sample: {"activation": sampler.activation()}, _ACTIVATED
    ),
    "ELU": LayerRule(_ANY_RANK, partial(_fraction, "alpha"), _ACTIVATED),
    "ThresholdedReLU": LayerRule(_ANY_RANK, partial(_fraction, "threshold"), _ACTIVATED, "ReLU"),
}
