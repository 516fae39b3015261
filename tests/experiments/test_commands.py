import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from graphcov.findings.suites import read_suites
from graphcov.graph.errors import InputError

TESTS = Path(__file__).parents[1]
CASES = TESTS / "cases"
SUITES = """\
quick <&>:
  cases: [my cases/dense*.json, my cases/maximum_nan.json]
hurried:
  cases: my cases/dense_relu.json
  timeout: 0.001
  expect: timeout
  slow: true
"""


def test_run_py_is_the_same_app():
    command = [sys.executable, TESTS.parent / "run.py", "generator=dag", "seed=5", "--cfg", "job"]
    assert "seed: 5" in subprocess.check_output(command, text=True)


def test_doctor_reports_what_it_found(graphcov, relax_runner):
    output, _ = graphcov("doctor")
    for text in (
        relax_runner.compiler.build.version,
        "Relax",
        "LLVM",
        "meter",
        "sandbox",
        "make relay",
    ):
        assert text in output
    assert "not a Python interpreter" in graphcov.refuses("doctor", "tvm.python=absent")


def test_the_shipped_suites_pass_on_both_versions(graphcov, oldest_relax_python):
    for overrides in ([], [f"tvm.python={oldest_relax_python}"]):
        assert (
            "total: 7 passed, 0 failed" in graphcov("replay", TESTS / "suites.yaml", *overrides)[0]
        )


def test_suites_have_their_own_limits_and_verdicts(graphcov):
    shutil.copytree(CASES, graphcov.folder / "my cases")
    (graphcov.folder / "suites.yaml").write_text(SUITES, encoding="utf-8-sig", newline="\r\n")
    output, _ = graphcov(
        "replay", "suites.yaml", "--junit", "junit.xml", "--log", "replay.log", status=1
    )
    assert "quick <&>: 1 passed, 1 failed" in output and "hurried" not in output
    assert "maximum_nan: mismatch, expected ok" in (graphcov.folder / "replay.log").read_text()
    suite = ElementTree.parse(graphcov.folder / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("name", "tests", "failures")] == ["quick <&>", "2", "1"]
    assert "hurried: 1 passed" in graphcov("replay", "suites.yaml", "--suite", "hurried")[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- a", "must map each suite"),
        ("a: {cases: [absent.json]}", "nothing matches"),
        ("a: {cases: ., timeout: soon}", "timeout must be"),
        ("a: {cases: ., timeout: 1e10}", "at most 1,000,000,000"),
        ("a: {cases: ., expect: [[ok]]}", "unknown verdict"),
        ("a: {cases: ., expect: fine}", "unknown verdict 'fine'"),
        ("a: {cases: .}\na: {cases: .}", "line 2: the key 'a' appears twice"),
    ],
)
def test_a_bad_suite_names_the_cause(tmp_path, text, message):
    (tmp_path / "suites.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_suites(tmp_path / "suites.yaml")


def test_an_expected_verdict_follows_the_closest_version(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "a: {cases: ., expect: {0.2: crash, 0.20: error, 0.20.1: oom}}"
    )
    (suite,) = read_suites(tmp_path / "s.yaml")
    assert [suite.expected("x", v) for v in ("0.20.0", "0.20.1", "0.25.0")] == [
        "error",
        "oom",
        "ok",
    ]


def test_replay_prints_a_json_line_for_each_case(graphcov):
    output, _ = graphcov(
        "replay", CASES / "dense_relu.json", "--json", CASES / "maximum_nan.json", status=1
    )
    assert [json.loads(line)["verdict"] for line in output.splitlines()] == ["ok", "mismatch"]


def test_replay_refuses_bad_input(graphcov):
    (graphcov.folder / "bad.json").write_text("{")
    (graphcov.folder / "empty").mkdir()
    assert "bad.json, line 1" in graphcov.refuses("replay", CASES, "bad.json")
    assert "holds no case" in graphcov.refuses("replay", "empty")
    assert "cannot read" in graphcov.refuses("replay", "absent.json")
    assert "no .log file" in graphcov.refuses("replay", CASES, "--log", "bad.json")


def test_export_writes_a_script_for_each_case(graphcov):
    graphcov("export", CASES, "--to", "scripts")
    assert len(list(graphcov.folder.glob("scripts/*.py"))) == 7
    assert "already used" in graphcov.refuses("export", CASES, "--to", "scripts")


def test_reduce_writes_a_finding(graphcov):
    graphcov("reduce", CASES / "maximum_nan.json", "--to", "small")
    inputs = json.loads((graphcov.folder / "small/case.json").read_text())["inputs"]
    assert inputs["a"]["values"] == ["nan"]
    graphcov("replay", "small", "--expect", "mismatch")
    assert "no failure to reduce" in graphcov.refuses("reduce", CASES / "dense_relu.json")


@pytest.mark.parametrize(
    ("folder", "least", "overrides"),
    [
        ("", 50, []),
        ("onnxruntime", 10, ["compiler=onnxruntime"]),
        pytest.param("onnx", 30, [], marks=pytest.mark.slow),
        pytest.param("torch", 15, ["frontend=torch"], marks=pytest.mark.slow),
        pytest.param("inductor", 5, ["compiler=inductor"], marks=pytest.mark.slow),
        pytest.param("gpu", 15, [], marks=pytest.mark.slow),
        pytest.param("gpu/sanitized", 1, ["sanitizer=oclgrind"], marks=pytest.mark.slow),
    ],
)
def test_the_listed_bugs_still_fail(request, graphcov, folder, least, overrides):
    if folder.startswith("gpu"):
        request.getfixturevalue("oclgrind")
    bugs = TESTS.parent / "docs/bugs" / folder
    waiting = {path.stem for path in bugs.glob("*.json")}
    assert len(waiting) >= least
    # A kernel that reads out of bounds finds the right value there now and then.
    for _ in range(3):
        process = graphcov.start("replay", bugs / "suite.yaml", "--json", *overrides)
        lines = map(json.loads, process.communicate()[0].splitlines())
        waiting -= {line["case"] for line in lines if line["verdict"] == line["expected"]}
        if not waiting:
            break
    assert not waiting


def test_export_overwrites_no_script(graphcov):
    case = (CASES / "dense_relu.json").read_text()
    for name in ("a", "a-2"):
        (graphcov.folder / f"{name}.json").write_text(case)
    graphcov("export", "a.json", "a.json", "a-2.json", "--to", "scripts")
    assert len(list((graphcov.folder / "scripts").iterdir())) == 3
