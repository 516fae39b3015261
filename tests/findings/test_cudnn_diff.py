import json
from pathlib import Path

import pytest

from graphcov.experiments.commands import diff
from graphcov.graph.errors import InputError

LOGS = Path(__file__).parents[1] / "cudnn_logs"
OLD, NEW = str(LOGS / "v7.log"), str(LOGS / "v9.log")
TEXT = Path(NEW).read_text()


def test_changed_and_lone_calls_are_listed(capsys):
    assert diff.main([OLD, NEW]) == 1
    output, errors = capsys.readouterr()
    header, algorithm, only_old, only_new, total = output.strip().split("\n\n")
    assert header.startswith("old: cuDNN 7605: 5 convolution calls, 5 distinct\nnew: cuDNN 92900")
    assert algorithm.startswith("Another algorithm (1):\n  cudnnConvolutionForward(x=FLOAT[1, 1, 5")
    assert algorithm.endswith("- GEMM (1 call)\n    + WINOGRAD (1 call)")
    assert only_old.startswith("Only in the old log (1):\n  cudnnConvolutionForward(x=HALF")
    assert only_new.startswith("Only in the new log (1):\n  cudnnConvolutionForward(x=INT8x4")
    assert (total, errors) == ("3 differences; compared 4 calls", "")


def test_json_has_a_line_a_difference_and_a_summary(capsys):
    assert diff.main([OLD, NEW, "--json"]) == 1
    changed, *_, summary = records = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [each["kind"] for each in records] == ["algorithm", "only_old", "only_new", "summary"]
    assert (changed["old"], changed["new"]) == ({"GEMM": 1}, {"WINOGRAD": 1})
    assert changed["call"]["w"]["shape"] == [1, 1, 3, 3]
    assert summary["differences"] == {"algorithm": 1, "only_old": 1, "only_new": 1}


def test_a_longer_run_that_was_cut_off_is_no_difference(tmp_path, capsys):
    longer = tmp_path / "längerer Lauf.txt"
    longer.write_text(TEXT * 3 + TEXT[:1000])
    assert diff.main([NEW, str(longer)]) == 0
    output, errors = capsys.readouterr()
    assert "15 convolution calls, 5 distinct\n\nno difference" in output
    assert errors.startswith(f"warning: {longer} is cut off")


def test_tensor_cores_are_another_algorithm(tmp_path, capsys):
    (tmp_path / "new.log").write_text(TEXT.replace("DEFAULT_MATH (0)", "TENSOR_OP_MATH (1)", 1))
    assert diff.main([NEW, str(tmp_path / "new.log")]) == 1
    assert "+ IMPLICIT_PRECOMP_GEMM with TENSOR_OP_MATH (1 call)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([OLD], "exactly two cuDNN logs"),
        ([OLD, NEW, "timeout=3"], "exactly two cuDNN logs"),
        ([OLD, "missing.log"], "cannot read missing.log"),
        ([OLD, __file__], "is no cuDNN API log"),
        (["idle.log", "idle.log"], "neither log holds a whole call"),
    ],
)
def test_bad_input_is_refused(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("idle.log").write_text(TEXT.partition("\n\n")[0])
    with pytest.raises(InputError, match=message):
        diff.main(arguments)
