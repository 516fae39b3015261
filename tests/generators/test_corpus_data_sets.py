"""ONNX models that come with inputs and outputs, in ONNX's test layout."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest

from graphcov.generators.corpus import Corpus
from graphcov.graph.errors import InputError

LEFT, RIGHT = np.array([[5, 7], [1, 2]], "float32"), np.array([1, 4], "float32")


def save_model(folder, text="(float[N, 2] a, float[2] b) => (y) { y = Sub(a, b) }", name="model"):
    folder.mkdir(exist_ok=True)
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> model {text}')
    onnx.save(model, folder / f"{name}.onnx")


def save_data(folder, inputs=(LEFT, RIGHT), outputs=(LEFT - RIGHT,), number=0, names=()):
    data = folder / f"test_data_set_{number}"
    data.mkdir()
    for kind, arrays in (("input", inputs), ("output", outputs)):
        for at, array in enumerate(arrays):
            name = names[at] if names and kind == "input" else None
            onnx.save_tensor(onnx.numpy_helper.from_array(array, name), data / f"{kind}_{at}.pb")
    return data


def inputs_of(corpus):
    leaves = corpus.next_case(None).graph.inputs.values()
    return [None if leaf.values is None else leaf.values.tolist() for leaf in leaves]


@pytest.mark.parametrize(("inputs", "names"), [((LEFT, RIGHT), ()), ((RIGHT, LEFT), "ba")])
def test_the_case_has_the_stored_inputs_by_name_or_number(tmp_path, inputs, names):
    save_model(tmp_path)
    save_data(tmp_path, inputs, names=names)
    for path in (tmp_path, tmp_path / "model.onnx"):
        corpus = Corpus(path=path, unknown_size=7)
        assert inputs_of(corpus) == [LEFT.tolist(), RIGHT.tolist()]
        assert corpus.notes() == {}


def test_the_tenth_input_does_not_come_second(tmp_path):
    names = [f"x{at}" for at in range(12)]
    declared = ", ".join(f"float[1] {name}" for name in names)
    save_model(tmp_path, f"({declared}) => (y) {{ y = Concat <axis = 0> ({', '.join(names)}) }}")
    values = np.arange(12, dtype="float32")
    save_data(tmp_path, values[:, None], [values])
    assert inputs_of(Corpus(path=tmp_path)) == values[:, None].tolist()


def test_a_stored_input_may_decide_a_shape(tmp_path):
    save_model(tmp_path, "(float[2, 2] a, int64[1] shape) => (y) { y = Reshape(a, shape) }")
    with pytest.raises(InputError, match="store inputs in test_data_set_0"):
        Corpus(path=tmp_path)
    save_data(tmp_path, [LEFT, np.array([4])], [LEFT.ravel()])
    graph = Corpus(path=tmp_path).next_case(None).graph
    assert graph.types[graph.outputs[0]].shape == (4,)


def test_outputs_are_held_against_the_real_weights_even_if_the_case_draws_them(tmp_path):
    save_model(tmp_path, "(float[2, 2] a) => (y) <float[2] b = {1, 4}> { y = Sub(a, b) }")
    save_data(tmp_path, [LEFT])
    (weight,) = Corpus(path=tmp_path, max_stored=1).next_case(None).graph.constants.values()
    assert weight.values is None


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"outputs": [LEFT + RIGHT]}, r"output 'y': 4 of 4 values differ; at \[0, 0\] it gives 4"),
        ({"outputs": [(LEFT - RIGHT) * 1.005]}, "3 of 4 values differ"),
        ({"outputs": [LEFT * np.nan]}, "4 of 4 values differ"),
        ({"outputs": [RIGHT]}, r"it is float32\[2, 2\], not float32\[2\]"),
        ({"outputs": [(LEFT - RIGHT).astype(float)]}, "not float64"),
        ({"outputs": [LEFT, LEFT]}, r"output_1\.pb is for no output"),
        ({"inputs": [LEFT]}, "no input_N.pb for the input 'b'"),
        ({"inputs": [LEFT, LEFT]}, r"input 'b': its stored values are float32\[2, 2\]"),
    ],
)
@pytest.mark.parametrize("number", [0, 1])
def test_any_data_set_that_does_not_fit_refuses_the_model(tmp_path, data, message, number):
    save_model(tmp_path)
    save_data(tmp_path, number=1 - number)
    save_data(tmp_path, number=number, **data)
    with pytest.raises(InputError, match=message) as raised:
        Corpus(path=tmp_path)
    assert f"test_data_set_{number}" in str(raised.value)


def test_a_wide_rounding_bound_excuses_no_wrong_output(tmp_path):
    text = "(float[4] a) => (y) <float big = {1e7}> { sum = Add(a, big) y = Sub(sum, big) }"
    save_model(tmp_path, text)
    values = np.array([500, 7, 1, 2], "float32")
    save_data(tmp_path, [values], [values + 0.9])
    with pytest.raises(InputError, match="3 of 4 values differ"):
        Corpus(path=tmp_path)


@pytest.mark.parametrize("length", [0, 5, -1])
def test_a_cut_tensor_file_is_named(tmp_path, length):
    save_model(tmp_path)
    path = save_data(tmp_path) / "input_0.pb"
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"cannot read .*input_0\.pb as an ONNX tensor"):
        Corpus(path=tmp_path)


def test_what_was_not_checked_is_a_warning_that_outlasts_a_resume(tmp_path):
    save_model(tmp_path / "a")
    save_data(tmp_path / "a", outputs=[])
    save_model(tmp_path / "b")
    save_model(tmp_path / "b", name="other")
    save_data(tmp_path / "b")
    ranking = "(float[2] a) => (y) <int64[1] k = {1}> { best, y = TopK(a, k) }"
    save_model(tmp_path / "c", ranking)
    save_data(tmp_path / "c", [np.ones(2, "float32")], [np.array([0])])
    corpus = Corpus(path=tmp_path)
    assert [inputs_of(corpus)[0] is None for _ in range(4)] == [False, False, True, False]
    starts = [
        "a/model.onnx: test_data_set_0 has no output_N.pb",
        "b/other.onnx: test_data_set_0 is not used",
        "c/model.onnx: 1 stored values of test_data_set_0 differ",
    ]
    warnings = corpus.notes()["warnings"]
    assert [text[: len(start)] for text, start in zip(warnings, starts, strict=True)] == starts
    restored = Corpus(path=tmp_path)
    restored.restore_state(json.loads(json.dumps(corpus.save_state())))
    assert restored.notes() == corpus.notes()
