"""Every supported layer: Keras's own output against the reference, and TVM's against that."""

import zlib
from functools import cache

import numpy as np
import pytest

from graphcov.frontends.keras import convert_model, import_keras
from graphcov.frontends.keras.activations import FUNCTIONS
from graphcov.frontends.keras.convert import LAYERS
from graphcov.frontends.keras.operations import OPERATIONS
from graphcov.graph.model import Case
from graphcov.graph.tensors import Leaf
from graphcov.graph.values import evaluate_case

pytestmark = pytest.mark.filterwarnings("ignore:You are using a softmax over axis")

FORMATS = ("channels_last", "channels_first")


class Dice:
    """Draws a layer's arguments and the shapes of its operands, without the batch axis."""

    def __init__(self, kind, draw):
        self.random = np.random.default_rng([zlib.crc32(kind.encode()), draw])
        self.draw = draw
        self.dimensions = next((int(letter) for letter in kind if letter.isdigit()), 0)
        self.data_format = FORMATS[draw % 2]

    def number(self, low, high):
        return int(self.random.integers(low, high + 1))

    def numbers(self, low, high, count=None):
        return tuple(self.number(low, high) for _ in range(count or self.dimensions))

    def pick(self, *choices):
        return choices[self.number(0, len(choices) - 1)]

    def coin(self):
        return self.pick(False, True)

    def sample(self, lowest_rank=1):
        return self.numbers(1, 4, self.number(lowest_rank, 4))

    def axes(self, sample):
        return sorted({self.number(1, len(sample)) for _ in range(2)})

    def image(self, channels=None):
        sizes, channels = self.numbers(5, 7), channels or self.number(1, 3)
        return (*sizes, channels) if self.data_format == "channels_last" else (channels, *sizes)

    def window(self, equal_strides=False):
        step = self.pick("strides", "dilation_rate")
        return {
            "kernel_size": self.numbers(1, 3),
            step: self.number(1, 3 if step == "strides" else 2)
            if equal_strides
            else self.numbers(1, 3 if step == "strides" else 2),
            "padding": self.pick("valid", "same"),
            "use_bias": self.coin(),
            "activation": self.pick(None, "relu", "tanh"),
            "data_format": self.data_format,
        }


def convolution(dice):
    groups = dice.pick(1, 1, 2)
    arguments = {**dice.window(), "filters": groups * dice.number(1, 3), "groups": groups}
    if dice.dimensions == 1 and dice.draw == 2:
        arguments["padding"] = "causal"
    return arguments, dice.image(groups * dice.number(1, 2))


def transposed(dice):
    arguments = {**dice.window(), "filters": dice.number(1, 3)}
    # TensorFlow has no processor kernel for a dilated one.
    arguments.pop("dilation_rate", None)
    if dice.draw >= 4 and "strides" in arguments and arguments["padding"] == "valid":
        arguments["output_padding"] = [step - 1 for step in arguments["strides"]]
    return arguments, dice.image()


def depthwise(dice):
    return {**dice.window(equal_strides=True), "depth_multiplier": dice.number(1, 2)}, dice.image()


def separable(dice):
    arguments, sample = depthwise(dice)
    return {**arguments, "filters": dice.number(1, 3)}, sample


def formatted(draw):
    def recipe(dice):
        return {**draw(dice), "data_format": dice.data_format}, dice.image()

    return recipe


def pooling(dice):
    window, strides = dice.numbers(1, 3), dice.pick(None, dice.numbers(1, 3))
    padding = dice.pick("valid", "same")
    if dice.dimensions == 3 and padding == "same" and strides:
        # Without oneDNN, TensorFlow pads by a negative amount here, against its own documentation.
        strides = tuple(map(min, strides, window))
    return {"pool_size": window, "strides": strides, "padding": padding}


def margins(name):
    return lambda dice: {name: [dice.numbers(0, 2, 2) for _ in range(dice.dimensions)]}


def sequence(draw):
    return lambda dice: (draw(dice), dice.numbers(5, 7, 2))


def anywhere(draw=lambda dice, sample: {}, lowest_rank=1):
    def recipe(dice):
        sample = dice.sample(lowest_rank)
        return draw(dice, sample), sample

    return recipe


def affine(dice):
    return {"center": dice.coin(), "scale": dice.coin(), "epsilon": dice.pick(1e-3, 0.1)}


def group_normalization(dice):
    axis = dice.pick(1, -1)
    return {"groups": dice.pick(1, 2, -1), "axis": axis, **affine(dice)}, (4, 3, 6)


def relu(dice, sample):
    return {
        "max_value": 1.0 if dice.draw & 1 else None,
        "negative_slope": 0.25 if dice.draw & 2 else 0.0,
        "threshold": 0.5 if dice.draw & 4 else 0.0,
    }


def merged(count=None):
    def recipe(dice):
        sample = dice.sample()
        last = dice.pick(sample, sample[-1:], (1, *sample[1:]))
        return {}, *[sample] * ((count or dice.number(2, 3)) - 1), last

    return recipe


def concatenate(dice):
    sample = dice.sample()
    axis = dice.number(1, len(sample))
    other = (*sample[: axis - 1], dice.number(1, 4), *sample[axis:])
    return {"axis": dice.pick(axis, axis - len(sample) - 1)}, sample, other, sample


def dot(dice):
    samples = [list(dice.numbers(1, 4, dice.number(1, 3))) for _ in range(2)]
    axes = [dice.number(1, len(sample)) for sample in samples]
    for sample, axis in zip(samples, axes, strict=True):
        sample[axis - 1] = 3
    return {"axes": axes, "normalize": dice.coin()}, *map(tuple, samples)


def recurrence(dice):
    return {
        "return_sequences": dice.coin(),
        "return_state": dice.coin(),
        "go_backwards": dice.coin(),
    }


def recurrent(**choices):
    def recipe(dice):
        arguments = {name: dice.pick(*options) for name, options in choices.items()}
        common = {"units": dice.number(1, 3), "use_bias": dice.draw % 4 > 0, **recurrence(dice)}
        return {**common, **arguments}, dice.numbers(1, 3, 2)

    return recipe


def conv_lstm(dice):
    window = {**dice.window(), "activation": "tanh"}
    return {**window, "filters": dice.number(1, 2), **recurrence(dice)}, (2, *dice.image())


def bidirectional(dice):
    arguments, sample = recurrent()(dice)
    inner = getattr(import_keras().layers, dice.pick("SimpleRNN", "GRU", "LSTM"))
    mode = ("concat", "sum", "mul", "ave", None)[dice.draw % 5]
    return {"layer": inner(**{**arguments, "go_backwards": False}), "merge_mode": mode}, sample


def time_distributed(dice):
    layers = import_keras().layers
    inner = dice.pick(layers.Dense(3), layers.Conv1D(2, 2), layers.Flatten(), layers.GRU(2))
    return {"layer": inner}, dice.numbers(2, 3, 3)


def normalization(dice, sample):
    moments = dice.random.uniform(0.5, 2, (2, sample[-1])).tolist()
    return {"mean": moments[0], "variance": moments[1], "invert": dice.coin()}


GATES = {"activation": ("tanh", "softmax"), "recurrent_activation": ("sigmoid", "softmax")}
NOISY = ("Dropout", "AlphaDropout", "GaussianDropout")
RECIPES = {
    **{
        name.format(dimensions): recipe
        for dimensions in (1, 2, 3)
        for name, recipe in {
            "Conv{}D": convolution,
            "Conv{}DTranspose": transposed,
            "MaxPooling{}D": formatted(pooling),
            "AveragePooling{}D": formatted(pooling),
            "GlobalMaxPooling{}D": formatted(lambda dice: {"keepdims": dice.coin()}),
            "GlobalAveragePooling{}D": formatted(lambda dice: {"keepdims": dice.coin()}),
            "Cropping{}D": formatted(margins("cropping")),
            "ZeroPadding{}D": formatted(margins("padding")),
            "SpatialDropout{}D": formatted(lambda dice: {"rate": 0.5}),
            "ConvLSTM{}D": conv_lstm,
        }.items()
    },
    **dict.fromkeys(("DepthwiseConv1D", "DepthwiseConv2D"), depthwise),
    **dict.fromkeys(("SeparableConv1D", "SeparableConv2D"), separable),
    "Cropping1D": sequence(lambda dice: {"cropping": dice.numbers(0, 2, 2)}),
    "ZeroPadding1D": formatted(lambda dice: {"padding": dice.numbers(0, 2, 2)}),
    "SpatialDropout1D": sequence(lambda dice: {"rate": 0.5}),
    "UpSampling1D": sequence(lambda dice: {"size": dice.number(1, 3)}),
    "UpSampling2D": formatted(
        lambda dice: {
            "size": dice.numbers(1, 3),
            "interpolation": "bilinear" if dice.draw & 2 else "nearest",
        }
    ),
    "UpSampling3D": formatted(lambda dice: {"size": dice.numbers(1, 3)}),
    "Dense": anywhere(
        lambda dice, sample: {
            "units": dice.number(1, 4),
            "use_bias": dice.coin(),
            "activation": dice.pick(None, "softmax", import_keras().layers.PReLU()),
        }
    ),
    "Embedding": anywhere(lambda dice, sample: {"input_dim": 7, "output_dim": dice.number(1, 3)}),
    **dict.fromkeys(("Identity", "ActivityRegularization"), anywhere()),
    **dict.fromkeys(NOISY, anywhere(lambda dice, sample: {"rate": 0.5})),
    "GaussianNoise": anywhere(lambda dice, sample: {"stddev": 0.5}),
    "Reshape": anywhere(lambda dice, sample: {"target_shape": dice.pick(sample[::-1], (1, -1))}),
    "Flatten": anywhere(lambda dice, sample: {"data_format": dice.data_format}),
    "Permute": anywhere(
        lambda dice, sample: {"dims": (dice.random.permutation(len(sample)) + 1).tolist()}
    ),
    "RepeatVector": lambda dice: ({"n": dice.number(1, 3)}, dice.numbers(1, 4, 1)),
    "BatchNormalization": anywhere(
        lambda dice, sample: {"axis": dice.pick(1, -1, len(sample)), **affine(dice)}
    ),
    "LayerNormalization": anywhere(
        lambda dice, sample: {"axis": dice.pick(-1, dice.axes(sample)), **affine(dice)}
    ),
    "GroupNormalization": group_normalization,
    "UnitNormalization": anywhere(lambda dice, sample: {"axis": dice.axes(sample)}),
    "Rescaling": anywhere(lambda dice, sample: {"scale": 0.5, "offset": dice.number(-1, 1)}),
    "Normalization": anywhere(normalization),
    "Activation": anywhere(lambda dice, sample: {"activation": dice.pick(*FUNCTIONS)}),
    "ELU": anywhere(lambda dice, sample: {"alpha": dice.random.random()}),
    "LeakyReLU": anywhere(lambda dice, sample: {"negative_slope": dice.random.random()}),
    "PReLU": anywhere(lambda dice, sample: {"shared_axes": dice.pick(None, dice.axes(sample))}),
    "ReLU": anywhere(relu),
    "Softmax": anywhere(lambda dice, sample: {"axis": dice.pick(-1, 1, dice.axes(sample))}),
    **dict.fromkeys(("Add", "Multiply", "Maximum", "Minimum", "Average"), merged()),
    "Subtract": merged(2),
    "Concatenate": concatenate,
    "Dot": dot,
    "SimpleRNN": recurrent(activation=("tanh", "relu")),
    "GRU": recurrent(reset_after=(False, True), **GATES),
    "LSTM": recurrent(**GATES),
    "RNN": sequence(lambda dice: {"cell": import_keras().layers.LSTMCell(2), **recurrence(dice)}),
    "Bidirectional": bidirectional,
    "TimeDistributed": time_distributed,
}


def count_draws(kind):
    """TensorFlow takes a second for each convolutional LSTM."""
    return 2 if kind.startswith("ConvLSTM") else 8


def run_keras(layer, arrays):
    return layer(arrays if len(arrays) > 1 else arrays[0])


def run_channels_last_twin(layer, arrays):
    """TensorFlow lacks processor kernels for much channels-first work."""
    (array,) = arrays
    twin = type(layer).from_config({**layer.get_config(), "data_format": "channels_last"})
    moved = np.moveaxis(array, -layer.rank - 1, -1)
    twin.build(moved.shape)
    twin.set_weights(layer.get_weights())
    results = import_keras().tree.flatten(twin(moved))
    return [np.moveaxis(result, -1, -layer.rank - 1) for result in results]


@cache
def example(kind, draw):
    """The layer's graph with its inputs' values, and Keras's outputs for them."""
    keras = import_keras()
    dice = Dice(kind, draw)
    arguments, *samples = RECIPES[kind](dice)
    layer = getattr(keras.layers, kind)(**arguments)
    inputs = [keras.Input(sample) for sample in samples]
    outputs = keras.tree.flatten(run_keras(layer, inputs))
    for weight in layer.weights:
        low = 0.5 if weight.name == "moving_variance" else -1
        weight.assign(dice.random.uniform(low, 1, weight.shape))
    batch_size = dice.number(1, 3)
    low, high = (0, 7) if kind == "Embedding" else (-2, 2)
    arrays = [dice.random.uniform(low, high, (batch_size, *s)).astype("float32") for s in samples]
    try:
        expected = run_keras(layer, arrays)
    except Exception:
        if dice.data_format == "channels_last":
            raise
        expected = run_channels_last_twin(layer, arrays)
    # A layer that is idle at inference leaves no vertex, so every model ends in a negation.
    model = keras.Model(inputs, [-output for output in outputs])
    graph = convert_model(model, batch_size=batch_size)
    given = dict(zip(graph.inputs, map(Leaf.of, arrays), strict=True))
    negated = [-np.asarray(output) for output in keras.tree.flatten(expected)]
    return graph.with_leaves(given.get), negated


def assert_reference_matches(graph, expected):
    tensors = evaluate_case(Case(graph)).tensors
    for name, wanted in zip(graph.outputs, expected, strict=True):
        assert graph.types[name].shape == wanted.shape
        np.testing.assert_allclose(tensors[name].value, wanted, rtol=1e-4, atol=1e-4)


def test_every_supported_layer_has_a_recipe():
    assert set(RECIPES) == set(LAYERS)


@pytest.mark.parametrize("kind", RECIPES)
def test_reference_matches_keras(kind):
    for draw in range(count_draws(kind)):
        assert_reference_matches(*example(kind, draw))


@cache
def elementwise_example():
    """Every activation function and every operation, in one model."""
    keras = import_keras()
    ops = keras.ops
    x = keras.Input((9,))
    size = abs(x) + 0.5
    outputs = [keras.layers.Activation(name)(x) for name in FUNCTIONS]
    outputs += [2 - x, x * np.arange(9, dtype="float32"), x / size, ops.divide(1, size), -x]
    outputs += [ops.maximum(x, 0.5), ops.minimum(x, size), ops.log(size), ops.sqrt(size)]
    unary = (ops.abs, ops.exp, ops.square, ops.tanh, ops.relu, ops.relu6, ops.sigmoid, ops.silu)
    outputs += [function(x) for function in (*unary, ops.hard_sigmoid, ops.hard_silu)]
    model = keras.Model(x, outputs)
    array = np.linspace(-8, 8, 18, dtype="float32").reshape(2, 9)
    graph = convert_model(model, batch_size=2).with_leaves({"x0": Leaf.of(array)}.get)
    return model, graph, [np.asarray(output) for output in model(array)]


def test_activations_and_operations_match_keras():
    model, graph, expected = elementwise_example()
    assert set(OPERATIONS) <= {type(operation).__name__ for operation in model.operations}
    assert_reference_matches(graph, expected)


GROUPS = 12


def cases_of(kind, draws, frontend):
    """Even draws are channels-last and odd ones channels-first."""
    graphs = {
        draw % count_draws(kind): example(kind, draw % count_draws(kind))[0] for draw in draws
    }
    if (frontend, kind) == ("relay", "LayerNormalization"):
        # Relay's operator takes a single axis.
        graphs = {at: each for at, each in graphs.items() if len(each.nodes[0].attrs["axes"]) == 1}
    return {f"{kind}, draw {draw}": Case(graph) for draw, graph in graphs.items()}


def assert_none(failures):
    assert not failures, {name: outcome.message for name, outcome in failures.items()}


@pytest.mark.parametrize("group", range(GROUPS))
def test_relax_matches_each_layer_in_both_data_formats(quick_relax_runner, failures_among, group):
    cases = {}
    for at, kind in enumerate(list(RECIPES)[group::GROUPS]):
        cases |= cases_of(kind, [*range(4), group + at], "relax")
    assert_none(failures_among(quick_relax_runner, cases))


def test_tvm_matches_activations_and_operations(quick_relax_runner):
    outcome = quick_relax_runner.run(Case(elementwise_example()[1]))
    assert outcome.verdict == "ok", outcome.message


@pytest.mark.parametrize("level", range(5))
def test_relay_matches_each_layer_at_one_level(quick_relay_runner, failures_among, level):
    cases = {}
    for at, kind in enumerate(list(RECIPES)[level::5]):
        cases |= cases_of(kind, [at % 4], "relay")
    assert_none(failures_among(quick_relay_runner, cases, f"level {level}"))


# Twenty times the test above. Relay's time goes into lowering each kernel, which no batch saves.
@pytest.mark.slow
@pytest.mark.parametrize("kind", RECIPES)
def test_relay_matches_both_data_formats_at_every_level(relay_runner, failures_among, kind):
    assert_none(failures_among(relay_runner, cases_of(kind, range(4), "relay")))
