"""Dtypes and the ways of calling a layer or a model, against what Keras itself computes."""

from collections import OrderedDict

import numpy as np
import pytest

from graphcov.frontends.keras import convert_model, import_keras, load_model
from graphcov.generators.lemon.network import Network
from graphcov.graph.errors import InvalidGraphError
from graphcov.graph.model import Case
from graphcov.graph.tensors import Leaf
from graphcov.graph.values import evaluate_case

pytestmark = pytest.mark.filterwarnings("ignore:When providing `inputs` as a dict")


class Keras:
    """Layers, operations and the rest under one name. TensorFlow loads at the first use."""

    def __getattr__(self, name):
        keras = import_keras()
        return getattr(keras.layers if hasattr(keras.layers, name) else keras, name)


K = Keras()


def model_of(function, *dtypes, shape=(2, 3)):
    inputs = [K.Input(shape, dtype=dtype) for dtype in dtypes]
    return K.Model(inputs if len(inputs) > 1 else inputs[0], function(*inputs))


def assert_like_keras(model, tolerance=1e-5):
    random = np.random.default_rng(0)
    for weight in model.weights:
        weight.assign(random.uniform(0.1, 1, weight.shape))
    arrays = [
        random.uniform(0 if x.dtype == "uint8" else -5, 6, (2, *x.shape[1:])).astype(x.dtype)
        for x in model.inputs
    ]
    graph = convert_model(model, batch_size=2)
    given = dict(zip(graph.inputs, map(Leaf.of, arrays), strict=True))
    tensors = evaluate_case(Case(graph.with_leaves(given.get))).tensors
    if any(each.dtype == "float16" for each in graph.types.values()):
        tolerance = 1e-2
    expected = K.tree.flatten(model(arrays if len(arrays) > 1 else arrays[0]))
    for name, wanted in zip(graph.outputs, map(np.asarray, expected), strict=True):
        assert (graph.types[name].dtype, graph.types[name].shape) == (wanted.dtype, wanted.shape)
        np.testing.assert_allclose(tensors[name].value, wanted, tolerance, tolerance)
    return graph


def test_a_saved_model_that_scales_bytes_runs_in_floats(tmp_path, quick_relax_runner):
    model_of(lambda x: K.Dense(2)(inputs=x / 255.0), "uint8").save(tmp_path / "bytes.keras")
    graph = assert_like_keras(load_model(tmp_path / "bytes.keras"))
    assert {leaf.type.dtype for leaf in graph.constants.values()} == {"float32"}
    assert quick_relax_runner.run(Case(graph)).verdict == "ok"


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64", "float16", "float64"])
def test_operations_and_layers_promote(dtype):
    def outputs(x, y):
        return [
            *(x / 255, x * 0.5, x * 2, 7 - x, x * np.array([0.5, 1, 2]), x + y, abs(x)),
            *(K.ops.exp(x), K.ops.maximum(x, 0.5), K.ops.cast(x, "float32") / 2),
            *(K.Add()([x, y]), K.Average()([x, x]), K.Concatenate()([x, y]), K.Dot(2)([x, y])),
            *(K.Dense(2)(x), K.BatchNormalization()(x), K.Rescaling(0.5)(x), K.ReLU()(x)),
            K.GlobalAveragePooling1D()(x),
        ]

    assert_like_keras(model_of(outputs, dtype, "float32"), 1e-4)


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize(
    ("dtype", "policy"),
    [("float64", "float32"), ("float16", "float32"), ("float32", "mixed_float16")],
)
def test_autocast(dtype, policy, autocast):
    def outputs(x):
        options = {"dtype": policy, "autocast": autocast}
        layers = K.ReLU(**options), K.Dense(2, **options), K.LayerNormalization(**options)
        return [*(layer(x) for layer in layers), K.Add(**options)([x, x])]

    assert_like_keras(model_of(outputs, dtype))


def test_a_sequential_model_keeps_the_precision_of_its_input():
    stack = [K.Input((3,), dtype="float64"), K.Dense(2, dtype="float64")]
    assert_like_keras(K.Sequential(stack), 1e-12)


def difference(pack):
    """A model whose inputs' names are not in alphabetical order, and cannot be swapped."""
    z, a = K.Input((2, 3), name="z"), K.Input((2, 3), name="a")
    return K.Model(pack(z, a), {"z": z - 2 * a, "a": a * 3})


CALLS = {
    "keyword": lambda x, y: K.Subtract()(inputs=[x, y]),
    "operation by keyword": lambda x, y: K.ops.subtract(x2=x, x1=y),
    "state by keyword": lambda x, y: K.GRU(6)(initial_state=K.Flatten()(y), sequences=x),
    "state by position": lambda x, y: K.GRU(6)(x, K.Flatten()(y)),
    "idle arguments": lambda x, y: K.BatchNormalization()(x, training=False, mask=None) + y,
    "constant": lambda x, y: K.Add()([x, np.ones((1, 2, 3)), y]),
    "softmax of all": lambda x, y: K.Softmax(axis=None)(x) + K.Softmax(axis=[-1, 1])(y),
    "tiny lengths": lambda x, y: K.UnitNormalization()(x * 1e-9) + K.UnitNormalization()(y * 1e-14),
    "dictionary for a list": lambda x, y: difference(lambda z, a: [z, a])({"z": x, "a": y}),
    "dictionary by key": lambda x, y: difference(lambda z, a: {"a": z, "z": a})({"z": x, "a": y}),
    "ordered dictionary": lambda x, y: difference(lambda z, a: {"z": z, "a": a})(
        OrderedDict(z=x, a=y)
    ),
    "dictionary in a list": lambda x, y: difference(lambda z, a: [{"k": z}, a])([{"k": x}, y])["z"],
    "model by keyword": lambda x, y: difference(lambda z, a: (z, a))(inputs=(x, y)),
    "nested dtype": lambda x, y: model_of(lambda z: z * 2, "int32")(x) + y,
    "nested rank": lambda x, y: model_of(K.Dense(2), "float32", shape=(2, 3, 1))(x + y),
}


@pytest.mark.parametrize("name", CALLS)
def test_ways_of_calling(name):
    model = model_of(CALLS[name], "float32", "float32")
    graph = assert_like_keras(model)
    rebuilt = Network.of(model, np.random.default_rng(0), unknown_size=None).to_graph(2)
    assert [rebuilt.types[x] for x in rebuilt.outputs] == [graph.types[x] for x in graph.outputs]


def test_indices_are_drawn_within_their_table_through_a_cast():
    graph = convert_model(model_of(K.Sequential([K.Embedding(5, 2)]), "int32", shape=(50,)))
    assert set(evaluate_case(Case(graph)).values["x0"].ravel()) == set(range(5))


def unbuilt(x):
    inputs = [K.Input((2, 3), name=name) for name in "za"]
    return K.Sequential([K.Model(inputs, K.Add()(inputs)), K.Dense(1)])({"z": x, "a": x})


@pytest.mark.parametrize(
    ("function", "dtype", "message"),
    [
        (lambda x: K.Conv1D(1, 1)(x), "uint8", "Conv1D.*uint8.*add a cast"),
        (lambda x: K.LayerNormalization()(x), "int32", "LayerNormalization.*cast it"),
        (lambda x: K.Softmax()(x, np.ones((1, 2, 3), bool)), "float32", "takes a mask"),
        (lambda x: K.TimeDistributed(K.Softmax(axis=None))(x), "float32", "batch axis"),
        (unbuilt, "float32", "Dense.* is unbuilt"),
    ],
)
def test_refusals_name_their_cause(function, dtype, message):
    with pytest.raises(InvalidGraphError, match=message):
        convert_model(model_of(function, dtype))
