"""The models that LEMON starts from. None needs a download."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...frontends.keras import convert_model, drawn_weights, load_model, unallocated_weights
from ...graph.errors import InputError
from ...graph.limits import check_limits
from .network import Network, Step, Tensor, map_tensors


@dataclass(frozen=True)
class Seed:
    """`build` takes `keras` and the shape of an image. Without `smallest`, `size` is fixed."""

    build: Callable[[Any, tuple[int, ...]], Any]
    size: int
    channels: int = 3
    smallest: int | None = None


def _lenet(padding: str, keras: Any, shape: tuple[int, ...]) -> Any:
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input(shape),
            layers.Conv2D(6, 5, padding=padding, activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(16, 5, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(120, activation="relu"),
            layers.Dense(84, activation="relu"),
            layers.Dense(10, activation="softmax"),
        ]
    )


def _alexnet(keras: Any, shape: tuple[int, ...]) -> Any:
    layers = keras.layers
    convolution = partial(layers.Conv2D, padding="same", activation="relu")

    def reduction() -> list[Any]:
        return [layers.MaxPooling2D(3, 2), layers.BatchNormalization()]

    return keras.Sequential(
        [
            keras.Input(shape),
            convolution(96, 3, strides=2),
            *reduction(),
            convolution(256, 5),
            *reduction(),
            *(convolution(filters, 3) for filters in (384, 384, 256)),
            *reduction(),
            layers.Flatten(),
            # AlexNet's 4096 units would use up the room for weights that mutations need.
            *(layers.Dense(1024, activation="tanh") for _ in range(2)),
            layers.Dense(10, activation="softmax"),
        ]
    )


def _forecaster(sequence: tuple[int, int], keras: Any, _: tuple[int, ...]) -> Any:
    layers = keras.layers
    recurrent = [layers.LSTM(50, return_sequences=True), layers.LSTM(100)]
    return keras.Sequential([keras.Input(sequence), *recurrent, layers.Dense(1)])


def _application(name: str, smallest: int) -> Seed:
    def build(keras: Any, shape: tuple[int, ...]) -> Any:
        return getattr(keras.applications, name)(weights=None, input_shape=shape)

    return Seed(build, smallest, smallest=smallest)


SEEDS = {
    "lenet5": Seed(partial(_lenet, "valid"), 28, channels=1),
    "lenet5_fashion": Seed(partial(_lenet, "same"), 28, channels=1),
    "alexnet": Seed(_alexnet, 32),
    "resnet50": _application("ResNet50", 32),
    "densenet121": _application("DenseNet121", 32),
    "inception_v3": _application("InceptionV3", 75),
    "xception": _application("Xception", 71),
    "vgg16": _application("VGG16", 32),
    "vgg19": _application("VGG19", 32),
    "mobilenet": _application("MobileNet", 32),
    "lstm_sine": Seed(partial(_forecaster, (49, 1)), 0),
    "lstm_price": Seed(partial(_forecaster, (1, 240)), 0),
}
DEFAULT_SEEDS = ("lenet5", "lenet5_fashion", "alexnet")


def build_seed(name: str, *, input_size: int | None, data_format: str) -> Network:
    seed = SEEDS[name]
    size = input_size if input_size and seed.smallest else seed.size
    with unallocated_weights() as keras:
        model = seed.build(keras, (size, size, seed.channels))
        network = Network.of(model, _random_for(name), unknown_size=None)
    return _to_channels_first(network) if data_format == "channels_first" else network


def _to_channels_first(network: Network) -> Network:
    """For the seeds above only. Keras refuses to build DenseNet and Xception that way."""

    @cache
    def moved(tensor: Tensor) -> Tensor:
        if tensor.type.rank != 4:
            return tensor
        batch, height, width, channels = tensor.type.shape
        return Tensor(replace(tensor.type, shape=(batch, channels, height, width)))

    steps = []
    for step in network.steps:
        config = dict(step.layer.config)
        # Told that its input is channels-first, Flatten would transpose it.
        if "data_format" in config and step.layer.kind != "Flatten":
            config["data_format"] = "channels_first"
        if "axis" in config:
            config["axis"] = 1
        arguments, outputs = map_tensors(moved, (step.arguments, step.outputs))
        steps.append(Step(replace(step.layer, config=config), arguments, outputs))
    inputs, outputs = map_tensors(moved, (network.inputs, network.outputs))
    return Network(inputs, tuple(steps), outputs)


def load_seed(path: Path, *, input_size: int | None) -> Network:
    model = load_model(path)
    try:
        # The frontend names an unsupported layer better than Keras would in rebuilding it.
        check_limits(convert_model(model, unknown_size=input_size, weights=drawn_weights))
        with unallocated_weights():
            network = Network.of(model, _random_for(path.name), unknown_size=input_size)
        network.to_graph()
    except ValueError as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{path} cannot be a LEMON seed: {reason} (docs/keras.md lists the supported layers, "
            "and generator.input_size fills open axes)"
        ) from None
    return network


def _random_for(name: str) -> np.random.Generator:
    """A seed's weights depend on its name alone, as if they came from its file."""
    return np.random.default_rng(zlib.crc32(name.encode(errors="replace")))
