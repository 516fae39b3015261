"""`graphcov export --format pytest`, with pytest run on what it writes."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from graphcov.findings.regression_tests import identifiers_for
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import write_case
from graphcov.graph.model import Case

ROOT = Path(__file__).parents[2]


def results_of(graphcov, cases, *overrides):
    """Of the tests for the folder `cases`, to which these listed bugs are added under new names."""
    (graphcov.folder / "cases").mkdir(exist_ok=True)
    for name, listed in cases.items():
        source = next((ROOT / "docs" / "bugs").rglob(f"{listed}.json"))
        shutil.copy(source, graphcov.folder / "cases" / f"{name}.json")
    graphcov("export", "cases", "--to", "tests", "--format", "pytest", "workers=1", *overrides)
    command = [sys.executable, "-m", "pytest", "tests", "--junitxml=results.xml"]
    subprocess.run(command, cwd=graphcov.folder, capture_output=True, check=False)
    tests = ElementTree.parse(graphcov.folder / "results.xml").iter("testcase")
    return {test.get("name"): [each.tag for each in test] for test in tests}


def add_negation(graphcov, name, shape):
    builder = GraphBuilder()
    builder.apply("negative", builder.input(shape))
    (graphcov.folder / "cases").mkdir(exist_ok=True)
    write_case(Case(builder.build()), graphcov.folder / "cases" / f"{name}.json")


@pytest.mark.slow
def test_tests_for_tvm(graphcov):
    add_negation(graphcov, "right", (2, 3))
    results = results_of(graphcov, {'it\'s "wrong"': "lost_nan", "ill-typed": "meshgrid_xy"})
    failed = ["failure"]
    assert results == {"test_right": [], "test_it_s_wrong": failed, "test_ill_typed": failed}
    assert "@I.ir_module" in (graphcov.folder / "tests" / "test_right.py").read_text()


def test_tests_for_onnx_runtime(graphcov):
    add_negation(graphcov, "right", (2, 3))
    add_negation(graphcov, "large_test", (40, 40))
    cases = {"a crash": "einsum_empty_integer_crash", "wrong": "integer_reciprocal_product"}
    results = results_of(graphcov, cases, "compiler=onnxruntime")
    failed = {"test_a_crash": ["failure"], "test_wrong": ["failure"]}
    assert results == {"test_right": [], "test_large_test": [], **failed}
    assert "unittest.TestCase" in (graphcov.folder / "tests" / "test_right.py").read_text()


def test_names_of_tests_differ():
    names = identifiers_for(["a b", "A-b", "a_b_2", "猫", "", "x" * 300])
    assert names == ["a_b", "a_b_2", "a_b_2_2", "case", "case_2", "x" * 60]
