"""A job that fails only on new bugs."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from graphcov.findings.known import find_known, read_known_issues
from graphcov.findings.signature import UNREDUCED, Signature
from graphcov.graph.case_file import read_case, write_case
from graphcov.graph.errors import InputError
from graphcov.runner.outcome import Outcome

TESTS = Path(__file__).parents[1]
NAN, SLICE, VECTOR = "maximum_nan", "slice_reversed_bounds", "parallel_matmul_vector"
SIGNATURE = Signature("mismatch", "check", message="wrong nan", culprit="maximum")


def night(graphcov, name, cases, known=None, status=0, seconds=30):
    (folder := graphcov.folder / f"{name}-cases").mkdir()
    for case in cases:
        shutil.copy(TESTS / f"cases/{case}.json", folder)
    keys = [f"generator.path={folder}", f"out={name}", f"findings.reduce_seconds={seconds}"]
    keys += ["coverage=none", "llvm_level=0", "workers=1", "fail_on_findings=true"]
    keys += [f"findings.known={known}"] * bool(known)
    output, errors = graphcov("run", "generator=corpus", *keys, status=status)
    return graphcov.state(name), output + errors


def test_a_baseline_is_carried_from_night_to_night(graphcov):
    first, output = night(graphcov, "one", [SLICE, NAN], status=1)
    assert [(x["id"][:5], x["listed"].split()[0]) for x in first["findings"]] == [
        ("misma", "relax/lost_nan"),
        ("error", "relax/reversed_slice"),
    ]
    assert "2 of the 2 findings repeat bugs" in output
    second, _ = night(graphcov, "two", [VECTOR], known="one", status=1, seconds=0)
    assert len(second["findings"]) == 1
    shutil.rmtree(graphcov.folder / "one")
    third, _ = night(graphcov, "three", [SLICE, NAN, VECTOR], known="two")
    assert set(third["known"]) == {x["id"] for x in first["findings"] + second["findings"]}
    shutil.rmtree(graphcov.folder / "two")
    graphcov("resume", "three", "limit=9999")


def test_a_suite_vouches_only_for_the_failures_that_it_expects(graphcov):
    (graphcov.folder / "suite.yaml").write_text(
        f"open:\n  cases: {TESTS}/cases/{SLICE}.json\n  expect: error\n"
        f"fixed:\n  cases: {TESTS}/cases/{VECTOR}.json\n"
    )
    state, _ = night(graphcov, "run", [SLICE, VECTOR], known="suite.yaml", status=1, seconds=0)
    assert (state["known"], len(state["findings"])) == ({SLICE: 1}, 1)


def test_a_list_takes_in_a_released_run_and_the_listed_bugs(graphcov):
    shutil.copytree(TESTS / "formats/1/killed", graphcov.folder / "lists/old")
    (graphcov.folder / "lists/known.yaml").write_text("- from: old\n")
    state, _ = night(graphcov, "old", ["matmul_of_sum_dtype", NAN], "lists/known.yaml", status=1)
    assert (list(state["known"]), len(state["findings"])) == (["mismatch-8a662c0d"], 1)
    (graphcov.folder / "lists/known.yaml").write_text("- from: listed\n")
    state, _ = night(graphcov, "new", [SLICE], "lists/known.yaml")
    assert [name.split()[0] for name in state["known"]] == ["relax/reversed_slice"]


def test_an_unreduced_wrong_value_hides_no_other(graphcov):
    case = "matmul_of_sum_dtype"
    (first,) = night(graphcov, "one", [case], status=1, seconds=0)[0]["findings"]
    other = replace(read_case(TESTS / f"cases/{case}.json"), seed=5)
    write_case(other, graphcov.folder / "other.json")
    keys = "coverage=none", "findings.reduce_seconds=0", "findings.known=one", "llvm_level=0"
    graphcov("run", "generator=corpus", "generator.path=other.json", "out=other", *keys)
    assert [each["id"] for each in graphcov.state("other")["findings"]] == [first["id"]]
    assert night(graphcov, "same", [case], known="one")[0]["findings"] == []


def test_a_known_wrong_value_is_known_without_time_to_reduce_it(graphcov):
    night(graphcov, "v0.27", ["matmul_of_sum_dtype"], status=1)
    assert night(graphcov, "two", ["matmul_of_sum_dtype"], "v0.27", seconds=0)[0]["known"]
    shutil.rmtree(graphcov.folder / "v0.27")
    graphcov("resume", "two", "limit=9999")


def read(tmp_path, text):
    (tmp_path / "known.yaml").write_text(text)
    return read_known_issues(tmp_path / "known.yaml")


@pytest.mark.parametrize(
    "entry",
    [f"signature: {SIGNATURE}", f"signatures: ['{SIGNATURE}']", f"id: {SIGNATURE.identifier}"],
)
def test_an_exact_entry_matches_nothing_else(tmp_path, entry):
    issues, outcome = read(tmp_path, f"- {entry}"), Outcome(verdict="mismatch")
    assert find_known(issues, SIGNATURE, outcome)
    for culprit in ("minimum", "maximum + sum", f"{UNREDUCED}maximum"):
        other = Signature("mismatch", "check", message="wrong nan", culprit=culprit)
        assert not find_known(issues, other, outcome)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (f"pattern: '{SIGNATURE}'", "Write `signature:`"),
        (f"pattern: '^{SIGNATURE}$'", "Write `signature:`"),
        ("pattern: mismatch|check|wrong nan|maximum", "Write `signature:`"),
        ("signature: wrong nan", "is no signature"),
        ("id: 8912f4da", "is no finding's ID"),
        ("pattern: [abc]", "put it in single quotes"),
    ],
)
def test_a_mistaken_entry_is_refused(tmp_path, entry, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, f"- {entry}")


def test_part_of_a_signature_as_a_pattern_gets_a_warning(tmp_path):
    issues = read(tmp_path, "- pattern: wrong nan | maximum\n- pattern: wrong nan \\| max|min")
    assert [bool(each.warning) for each in issues] == [True, False]


def test_a_bad_baseline_is_refused_before_the_run(graphcov):
    (graphcov.folder / "empty").mkdir()
    (graphcov.folder / "loop.yaml").write_text("- from: loop.yaml")
    assert "holds no run" in graphcov.refuses("run", "findings.known=empty")
    assert "from itself" in graphcov.refuses("run", "findings.known=loop.yaml")
