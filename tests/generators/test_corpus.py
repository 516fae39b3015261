import errno
import gzip
import json
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

from graphcov.frontends.keras import import_keras
from graphcov.generators.corpus import Corpus
from graphcov.generators.protocol import ExhaustedError
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import write_case
from graphcov.graph.case_json import case_to_json
from graphcov.graph.errors import InputError, InvalidGraphError
from graphcov.graph.model import Case

RANDOM = np.random.default_rng(0)
LOG = (Path(__file__).parents[1] / "cudnn_logs" / "v9.log").read_text()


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
    save_onnx("NonZero", tmp_path / "d" / "unknown.onnx")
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
        "d/unknown.onnx: node 'y' (NonZero): graphcov has no such operator",
        *("e.onnx: cannot read", "f.json: ", "g.jsonl: unreadable"),
    ]
    seen = drain(corpus)
    assert [text[: len(start)] for text, start in zip(seen, expected, strict=True)] == expected
    failures = [text for text in seen if ": " in text]
    assert [f"{each['file']}: {each['reason']}" for each in corpus.notes()["skipped"]] == failures
    assert drain(corpus) == []


def test_no_exception_of_a_reader_stops_the_corpus(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise AttributeError("a reader's own bug")

    for reader in ("frontends.onnx.agreement.load_model", "frontends.keras.load_model"):
        monkeypatch.setattr(f"graphcov.{reader}", fail)
    monkeypatch.setattr("graphcov.generators.corpus.read_log", fail)
    names = ["a.onnx", "b.keras", "c.log", "e.onnx", "f.keras", "g.log"]
    for name in names:
        (tmp_path / name).touch()
    for name in ("d.json", "h.json"):
        write_case(case_of("exp"), tmp_path / name)
    corpus = Corpus(path=tmp_path)
    reason = "the reader failed on it with AttributeError: a reader's own bug"
    assert [each for each in drain(corpus) if reason not in each] == ["exp", "exp"]
    assert corpus.notes()["skipped"] == [{"file": name, "reason": reason} for name in names]


def test_a_full_disk_is_not_blamed_on_a_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("graphcov.frontends.keras.load_model", fail)
    (tmp_path / "a.keras").touch()
    with pytest.raises(OSError, match="No space"):
        Corpus(path=tmp_path)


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


def test_a_cudnn_log_gives_each_convolution_once(tmp_path):
    larger = LOG.replace("val=[2,3,8,8]", "val=[64,3,8,8]").replace("[2,4,4,4]", "[64,4,4,4]")
    path = tmp_path / "cudnn_1234"
    path.write_text(LOG + larger + LOG[:1000], encoding="utf-16")
    corpus = Corpus(path=path)
    first_ops = ["nn.conv2d", "nn.conv2d_transpose", "permute_dims", "nn.conv2d", "nn.conv2d"]
    assert drain(corpus) == first_ops
    assert "cut off" in corpus.notes()["warnings"][0]
    assert len(drain(Corpus(path=path, max_batch=None))) == 8
    case = Corpus(path=path, max_batch=1).next_case(RANDOM)
    assert case.graph.types[case.graph.outputs[0]].shape == (1, 4, 4, 4)
    assert case.origin.startswith("cudnn_1234: cudnnConvolutionForward(x=FLOAT[2, 3, 8, 8]")


def test_a_folder_of_logs_names_unusable_calls_and_resumes(tmp_path):
    (tmp_path / "a.log").write_text("epoch 1")
    (tmp_path / "b.log").write_text(LOG.partition("\n\n")[0])
    (tmp_path / "c.log.gz").write_bytes(gzip.compress(LOG.replace("INT8x4", "BFLOAT16").encode()))
    seen = drain(Corpus(path=tmp_path))
    assert (len(seen), seen[0]) == (6, "b.log: no whole convolution call")
    assert seen[-1].startswith("c.log.gz, call 5: cudnnConvolutionForward: no dtype matches")
    restored = Corpus(path=tmp_path)
    restored.restore_state({"done": 3, "last": "c.log.gz, call 2", "skipped": []})
    assert drain(restored) == seen[3:]
    with pytest.raises(InputError, match="is no cuDNN API log"):
        Corpus(path=tmp_path / "a.log")


def test_tvm_runs_a_logged_gradient(tmp_path, relax_runner):
    (tmp_path / "cudnn.log").write_text(LOG.split("\n\n\n")[3])
    case = Corpus(path=tmp_path).next_case(RANDOM)
    assert "BackwardFilter" in case.origin
    assert relax_runner.run(case, pipeline="unfused").verdict == "ok"
