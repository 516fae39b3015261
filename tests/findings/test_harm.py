"""The worst finding comes first, and says what data it needs."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from graphcov.findings.ordinary import data_names, is_ordinary
from graphcov.findings.reduction import reducer_for
from graphcov.findings.triage import Triage
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case
from graphcov.graph.model import Case
from graphcov.graph.values import evaluate_case

ROOT = Path(__file__).parents[2]


def listed(name):
    return read_case(ROOT / f"docs/bugs/{name}.json")


@pytest.mark.parametrize(
    ("name", "shows"),
    [
        ("pixel_shuffle", True),
        ("norm_ignores_center", True),
        ("batch_norm_float16", False),
        ("collapse_empty", False),
        ("lost_nan", False),
        ("onnx/gemm_integer_alpha", False),
        ("onnx/resize_fractional_scale", True),
    ],
)
def test_whether_a_bug_shows_on_ordinary_data(relax_runner, name, shows):
    case = listed(name)
    found = reducer_for(relax_runner, case, relax_runner.run(case), 600).find_ordinary()
    assert (found is not None, bool(found)) == (True, shows)
    if found and not found.model:
        assert is_ordinary(evaluate_case(found).values.values())


def test_a_silent_wrong_result_on_ordinary_data_leads(quick_relax_runner, tmp_path):
    triage = Triage(quick_relax_runner, tmp_path, reduce_seconds=600)
    for index, name in enumerate(["pixel_shuffle", "expand_matmul_dtype", "norm_ignores_center"]):
        triage.submit(index, listed(name), quick_relax_runner.run(listed(name)))
    triage.wait()
    assert [each["harm"] for each in triage.summaries()] == [
        "silent wrong result in a default pipeline on ordinary data",
        "error in a default pipeline on ordinary data",
        "silent wrong result in an optional pass only on unusual data",
    ]
    (folder,) = tmp_path.glob("findings/error-*")
    assert json.loads((folder / "finding.json").read_text())["ordinary"] is True
    assert "also shows with float32 and ordinary sizes" in (folder / "report.md").read_text()
    assert quick_relax_runner.run(read_case(folder / "ordinary.json")).verdict == "error"


def test_an_unreduced_title_names_what_is_known(quick_relax_runner, tmp_path):
    builder = GraphBuilder()
    x = builder.input([4, 2, 2])
    for operator in ("abs", "tanh", "exp", "negative", "sin"):
        x = builder.apply(operator, x)
    builder.apply("nn.pixel_shuffle", x, upscale_factor=2)
    wrong = listed("norm_ignores_center")
    triage = Triage(quick_relax_runner, tmp_path, reduce_seconds=0)
    for index, case in enumerate([Case(builder.build()), replace(wrong, seed=1)]):
        triage.submit(index, case, quick_relax_runner.run(case))
    triage.wait()
    mismatch, error = (each["title"] for each in triage.summaries())
    assert mismatch == f"{wrong.operators[0]}: wrong value (unreduced, 1 operator)"
    assert error.startswith("LegalizeOps, nn.py:_nn_pixel_shuffle: AttributeError")
    assert error.endswith("(unreduced, 6 operators)")


def test_text_is_not_taken_for_data():
    arrays = {"text": np.array(["cat"], object), "count": np.array([1])}
    assert list(data_names(arrays)) == [{"count"}]
