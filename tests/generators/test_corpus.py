import json

import numpy as np
import onnx
import onnx.parser
import pytest

from graphcov.frontends.keras import import_keras
from graphcov.generators.corpus import Corpus
from graphcov.generators.protocol import ExhaustedError
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import case_to_json, write_case
from graphcov.graph.errors import InputError, InvalidGraphError
from graphcov.graph.model import Case

RANDOM = np.random.default_rng(0)


def case_of(op, shape=(2, 3)):
    builder = GraphBuilder()
    builder.apply(op, builder.input(shape))
    return Case(builder.build(), seed=7)


def line_of(op):
    return json.dumps(case_to_json(case_of(op)))


def save_onnx(op, path):
    text = f"""<ir_version: 8, opset_import: ["" : 18]>
        model (float[N, 3] x) => (float[N, 3] y) {{ y = {op}(x) }}"""
    onnx.save(onnx.parser.parse_model(text), path)


def drain(corpus):
    """The first operator of each case, and the message of each failure."""
    seen = []
    while True:
        try:
            seen.append(corpus.next_case(RANDOM).graph.nodes[0].op)
        except InvalidGraphError as error:
            seen.append(str(error))
        except ExhaustedError:
            return seen


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.json").write_text("{")
    write_case(case_of("exp"), tmp_path / "b.json")
    (tmp_path / "c.jsonl").write_text(f"{line_of('sin')}\n\n[1\n{line_of('cos')}\n")
    (tmp_path / "d").mkdir()
    save_onnx("Tanh", tmp_path / "d" / "good.onnx")
    save_onnx("Hardmax", tmp_path / "d" / "unknown.onnx")
    (tmp_path / "e.onnx").write_text("not a model")
    write_case(case_of("abs", (2**14, 2**14)), tmp_path / "f.json")
    (tmp_path / "g.jsonl").write_bytes(b"\x80\x81")
    (tmp_path / "notes.txt").write_text("ignored")
    (tmp_path / ".hidden.json").write_text("ignored")
    return tmp_path


def test_a_folder_is_read_in_order_and_failures_are_named(folder):
    corpus = Corpus(path=str(folder))
    expected = [
        *("a.json: ", "exp", "sin", "c.jsonl, line 3: not JSON", "cos", "tanh"),
        "d/unknown.onnx: node 'y' (Hardmax): graphcov has no such operator",
        *("e.onnx: cannot read", "f.json: ", "g.jsonl: unreadable"),
    ]
    seen = drain(corpus)
    assert [text[: len(start)] for text, start in zip(seen, expected, strict=True)] == expected
    failures = [text for text in seen if ": " in text]
    assert [f"{each['file']}: {each['reason']}" for each in corpus.notes()["skipped"]] == failures
    assert drain(corpus) == []


def test_a_case_file_comes_back_unchanged(folder):
    assert Corpus(path=folder / "b.json").next_case(RANDOM) == case_of("exp")


def test_a_run_gives_its_cases_and_nothing_else(tmp_path):
    run = tmp_path / "run"
    (run / "findings").mkdir(parents=True)
    (run / "run.json").write_text("{}")
    write_case(case_of("abs"), run / "findings" / "case.json")
    records = ['{"index": 0, "case": null}', f'{{"index": 1, "case": {line_of("sin")}}}']
    (run / "cases.jsonl").write_text("\n".join(records))
    assert drain(Corpus(path=run)) == drain(Corpus(path=tmp_path)) == ["sin"]


def test_a_restored_corpus_continues_where_it_stopped(folder):
    original, restored = Corpus(path=folder), Corpus(path=folder)
    with pytest.raises(InvalidGraphError):
        original.next_case(RANDOM)
    original.next_case(RANDOM)
    original.next_case(RANDOM)
    state = json.loads(json.dumps(original.save_state()))
    restored.restore_state(state)
    assert drain(restored) == drain(original)
    assert restored.notes() == original.notes()

    (folder / "a.json").unlink()
    with pytest.raises(InputError, match="has changed"):
        Corpus(path=folder).restore_state(state)


def test_a_useless_corpus_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match=r"set generator\.path"):
        Corpus()
    with pytest.raises(InputError, match="does not exist"):
        Corpus(path=tmp_path / "missing")
    with pytest.raises(InputError, match="holds no case or model"):
        Corpus(path=tmp_path)
    (tmp_path / "empty.jsonl").touch()
    with pytest.raises(InputError, match="holds no usable case"):
        Corpus(path=tmp_path)
    for name in ("a.onnx", "b.keras", "c.h5", "d.json"):
        (tmp_path / name).write_text("junk")
    with pytest.raises(InputError, match=r"(?s)a\.onnx: .*b\.keras: .*and 1 more"):
        Corpus(path=tmp_path)


def test_a_keras_model_keeps_its_small_weights(tmp_path):
    keras = import_keras()
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(4, activation="relu")])
    model.save(tmp_path / "model.keras")
    case = Corpus(path=tmp_path, unknown_size=2, max_stored=4).next_case(RANDOM)
    assert case.origin == "model.keras"
    assert [node.op for node in case.graph.nodes] == ["nn.dense", "nn.bias_add", "nn.relu"]
    assert case.graph.types[case.graph.outputs[0]].shape == (2, 4)
    assert [leaf.values is None for leaf in case.graph.constants.values()] == [True, False]
