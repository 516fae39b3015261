"""Whole Keras models: wiring, weights, refusals, files and the import itself."""

import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from graphcov.frontends.keras import (
    convert_model,
    drawn_weights,
    import_keras,
    load_model,
    unallocated_weights,
)
from graphcov.graph.case_json import case_to_json
from graphcov.graph.errors import InputError, InvalidGraphError
from graphcov.graph.model import Case
from graphcov.graph.tensors import Leaf
from graphcov.graph.values import evaluate_case


@pytest.fixture(scope="module")
def keras():
    return import_keras()


def operators(graph):
    return [node.op for node in graph.nodes]


def assert_computes_like(graph, model, tolerance=1e-4):
    evaluated = evaluate_case(Case(graph))
    arrays = [evaluated.values[name] for name in graph.inputs]
    tree = import_keras().tree
    given = tree.pack_sequence_as(model.input, arrays) if len(arrays) > 1 else arrays[0]
    for name, wanted in zip(graph.outputs, tree.flatten(model(given)), strict=True):
        assert graph.types[name].dtype == wanted.dtype.name
        np.testing.assert_allclose(evaluated.tensors[name].value, wanted, tolerance, tolerance)


def small_model(keras):
    layers = keras.layers
    stack = [layers.Conv2D(2, 3, activation="relu"), layers.Flatten(), layers.Dense(3)]
    return keras.Sequential([keras.Input((5, 5, 2)), *stack])


def test_vertices_are_those_of_relay(keras):
    assert operators(convert_model(small_model(keras))) == [
        *("nn.conv2d", "nn.bias_add", "nn.relu"),
        *("nn.batch_flatten", "nn.dense", "nn.bias_add"),
    ]


def test_nested_models_and_shared_layers(keras):
    layers = keras.layers
    shared = layers.Dense(4, activation="tanh")
    tower = keras.Sequential([layers.Dense(4), keras.Sequential([shared, layers.Dropout(0.5)])])
    left, right = keras.Input((4,)), keras.Input((4,))
    pair = keras.Model([left, right], [tower(left) - shared(right), shared(left)])
    inputs = {"second": keras.Input((4,), name="second"), "first": keras.Input((4,), name="first")}
    once = pair([inputs["second"], inputs["first"]])
    model = keras.Model(inputs, {"b": layers.Add()(pair(once)), "a": once[0]})
    graph = convert_model(model, batch_size=3)
    assert len(graph.constants) == 4
    assert_computes_like(graph, model)


def test_initial_state_from_another_layer(keras):
    x = keras.Input((3, 2))
    _, *state = keras.layers.LSTM(2, return_state=True)(x)
    both = keras.layers.Bidirectional(keras.layers.GRU(2))(x, initial_state=state)
    model = keras.Model(x, [keras.layers.LSTM(2)(x, initial_state=state), both])
    assert_computes_like(convert_model(model, batch_size=2), model)


def test_mixed_precision_casts_where_keras_does(keras):
    stack = [keras.layers.Dense(3, dtype="mixed_float16"), keras.layers.Dense(2, dtype="float64")]
    model = keras.Sequential([keras.Input((4,)), *stack])
    graph = convert_model(model)
    assert operators(graph).count("astype") == 2
    assert_computes_like(graph, model, tolerance=1e-2)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_indices_are_drawn_within_their_table(keras, dtype):
    model = keras.Sequential([keras.Input((50,), dtype=dtype), keras.layers.Embedding(5, 2)])
    graph = convert_model(model)
    assert set(evaluate_case(Case(graph)).values["x0"].astype(int).ravel()) == set(range(5))
    assert_computes_like(graph, model)


def test_open_axes(keras):
    model = keras.Sequential([keras.Input((None, 3)), keras.layers.Dense(2)])
    with pytest.raises(InvalidGraphError, match="leaves axis 1"):
        convert_model(model)
    graph = convert_model(model, batch_size=2, unknown_size=5)
    assert graph.types[graph.outputs[0]].shape == (2, 5, 2)


def test_drawn_weights_keep_a_deep_model_small_and_checkable():
    with unallocated_weights() as keras:
        x = start = keras.Input((256,))
        for _ in range(40):
            x = keras.layers.BatchNormalization()(keras.layers.Dense(256, activation="relu")(x))
        case = Case(convert_model(keras.Model(start, x), weights=drawn_weights))
    assert len(json.dumps(case_to_json(case))) < 50_000
    result = evaluate_case(case).tensors[case.graph.outputs[0]]
    assert 0.1 < result.value.std() < 10
    assert result.margin.max() < 0.01


def custom_layer(keras):
    class Dense(keras.Layer):
        def call(self, x):
            return x * 2

    return Dense(name="mine")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda keras: keras.layers.Lambda(lambda x: x, name="mine"), "Lambda .'mine'."),
        (lambda keras: keras.layers.EinsumDense("ab,bc->ac", 2), "EinsumDense"),
        (lambda keras: keras.layers.Activation("sparsemax"), "activation sparsemax"),
        (lambda keras: keras.layers.Dense(2, activation=lambda x: x), "Dense.*<lambda>"),
        (lambda keras: keras.layers.Dense(2, dtype="bfloat16"), "bfloat16"),
        (lambda keras: keras.layers.Dense(2, lora_rank=1), "LoRA"),
        (lambda keras: keras.layers.Embedding(3, 2, mask_zero=True), "mask_zero"),
        (lambda keras: keras.layers.Dropout(0.5), "computes nothing"),
        (custom_layer, "Dense .'mine'. is unsupported"),
    ],
)
def test_what_cannot_be_converted_is_named(keras, make, message):
    with pytest.raises(InvalidGraphError, match=message):
        convert_model(keras.Sequential([keras.Input((4,)), make(keras)]))


def test_models_without_a_fixed_graph_are_refused(keras):
    class Imperative(keras.Model):
        def call(self, x):
            return x

    x = keras.Input((4,))
    for model, message in [
        (Imperative(), "Imperative is neither"),
        (keras.Sequential([keras.layers.Dense(2)]), "no input shape"),
        (keras.Model(x, keras.layers.Dropout(0.5)(x, training=True)), "training mode"),
    ]:
        with pytest.raises(InvalidGraphError, match=message):
            convert_model(model)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_saved_model_converts_like_the_original(keras, tmp_path, suffix):
    model = small_model(keras)
    model.save(path := tmp_path / f"model{suffix}")
    assert convert_model(load_model(path)) == convert_model(model)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_code_in_a_file_is_refused(keras, tmp_path, suffix):
    model = keras.Sequential([keras.Input((2,)), keras.layers.Lambda(lambda x: x + 1)])
    model.save(path := tmp_path / f"model{suffix}")
    with pytest.raises(InputError, match=r"carries code \(Lambda"):
        load_model(path)


def test_unreadable_files_get_one_short_line(keras, tmp_path):
    for name in ("noise.keras", "noise.h5", "model.txt"):
        (tmp_path / name).write_text("noise")
    with zipfile.ZipFile(tmp_path / "hollow.keras", "w") as archive:
        archive.writestr("config.json", "[]")
    small_model(keras).save_weights(tmp_path / "only.weights.h5")
    keras.Sequential([keras.Input((2,)), custom_layer(keras)]).save(tmp_path / "custom.keras")
    for path in [*tmp_path.iterdir(), tmp_path / "missing.keras"]:
        with pytest.raises(InputError) as caught:
            load_model(path)
        message = str(caught.value)
        assert str(path) in message
        assert "\n" not in message
        assert len(message) < len(str(path)) + 320


def test_the_import_is_lazy_silent_and_ignores_the_users_settings(tmp_path):
    settings = {"backend": "jax", "floatx": "float16", "image_data_format": "channels_first"}
    (tmp_path / "keras.json").write_text(json.dumps(settings))
    script = """
import os, sys
import graphcov.generators.lemon, graphcov.generators.muffin
from graphcov.frontends.keras import import_keras
assert "tensorflow" not in sys.modules
keras = import_keras()
keras.layers.Dense(2)(keras.ops.ones((1, 2)))
config = keras.config
print(config.backend(), config.floatx(), config.image_data_format(), os.environ["KERAS_BACKEND"])
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    environment.update(KERAS_HOME=str(tmp_path), KERAS_BACKEND="torch")
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("tensorflow float32 channels_last torch\n", "")


@pytest.mark.parametrize(
    ("name", "size"),
    [("ResNet50", 32), ("DenseNet121", 32), ("InceptionV3", 75), ("MobileNetV3Small", 32)],
)
def test_applications_match_keras(keras, name, size):
    model = getattr(keras.applications, name)(
        weights=None, input_shape=(size, size, 3), include_top=False
    )
    graph = convert_model(model)
    image = np.random.default_rng(0).uniform(0, 255, (1, size, size, 3)).astype("float32")
    evaluated = evaluate_case(Case(graph.with_leaves({"x0": Leaf.of(image)}.get)))
    wanted = np.asarray(model(image))
    # Untrained weights leave the result at any scale.
    np.testing.assert_allclose(
        evaluated.tensors[graph.outputs[0]].value, wanted, atol=1e-3 * np.abs(wanted).max()
    )
