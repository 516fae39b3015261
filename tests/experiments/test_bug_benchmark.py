"""The statistics of confirmed bugs, on runs whose right answers can be worked out by hand."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from graphcov.experiments.analysis import load
from graphcov.experiments.analysis.bug_exhibits import bug_exhibits
from graphcov.experiments.analysis.bug_statistics import bug_summary, fates, time_to_bugs
from graphcov.experiments.analysis.bugs import UNREDUCED, find_bugs
from graphcov.graph.errors import InputError

SAMPLE = Path(__file__).parents[1] / "formats/1/measured"


def write_run(folder, label, seed, findings, cases=10):
    """A case takes 10 CPU seconds. A finding is (name, first case, fate, parts if it is silent)."""
    run = folder / f"{label}-{seed}"
    run.mkdir()
    state = json.loads((SAMPLE / "run.json").read_text())
    state["config"] |= {"label": label, "seed": seed}
    (run / "run.json").write_text(json.dumps(state | {"vertices": cases, "covered": 0}))
    rows = "".join(f"{n},{n},{n},{10 * n},0,\n" for n in range(cases + 1))
    (run / "progress.csv").write_text(f"cases,vertices,seconds,cpu_seconds,covered,units\n{rows}")
    confirmed = {}
    for name, index, fate, parts in findings:
        facts = {"verdict": "error", "signature": name, "title": name, "count": 1, "vertices": 1}
        (run / "findings" / name).mkdir(parents=True)
        summary = facts | {"indices": [index], "minimal": len(parts) < 4}
        summary["parts"] = {"message": name}
        (run / "findings" / name / "finding.json").write_text(json.dumps(summary))
        confirmed[name] = {"fate": fate, "later": "ok", "message": "", "case": "", "place": ""}
        confirmed[name] |= {"parts": list(parts), "is_silent": bool(parts)}
    (run / "confirmed.json").write_text(json.dumps({"release": "2.0.0", "findings": confirmed}))
    return run


@pytest.fixture
def runs(tmp_path):
    write_run(tmp_path, "quick", 1, [("E", 0, "fixed", ""), ("A", 3, "fixed", "a")])
    write_run(tmp_path, "quick", 2, [("E", 2, "fixed", ""), ("AB", 5, "fixed", "ab")])
    write_run(tmp_path, "quick", 3, [("O", 0, "open", ""), ("big", 1, "fixed", "abcd")])
    write_run(tmp_path, "slow", 1, [("E", 14, "fixed", ""), ("F", 0, "flaky", "")], cases=20)
    write_run(tmp_path, "slow", 2, [("X", 1, "fixed", "wxyz"), ("Y", 2, "fixed", "vxyz")])
    write_run(tmp_path, "slow", 3, [])
    return tmp_path


def test_a_bug_counts_once_and_only_within_the_horizon(runs):
    bugs = find_bugs(load(runs))
    assert set(bugs.findings["bug"].dropna()) == {"E", "A", UNREDUCED}
    table = bug_summary(bugs).set_index("label")[["cpu_seconds", "bugs", "together", "alone"]]
    assert table.to_numpy().tolist() == [[100, 2, 2, 2], [100, 0, 1, 1]]
    assert fates(bugs)[["fixed", "open", "flaky"]].to_numpy().tolist() == [[5, 1, 0], [3, 0, 1]]


def bugs_of(folder, findings):
    """A finding is its operators, place, culprit pass and error. It is silent without an error."""
    run = write_run(folder, "one", 1, [(name, 0, "fixed", "") for name in findings])
    data = json.loads((run / "confirmed.json").read_text())
    for name, (parts, place, culprit, error) in findings.items():
        data["findings"][name] |= {"place": place, "parts": parts.split(), "is_silent": not error}
        path = run / "findings" / name / "finding.json"
        facts = {"culprit_pass": culprit, "parts": {"message": error}}
        path.write_text(json.dumps(json.loads(path.read_text()) | facts))
    (run / "confirmed.json").write_text(json.dumps(data))
    return "".join(find_bugs(load(folder)).findings["bug"])


def test_errors_are_one_bug_if_they_share_a_check_and_operators(tmp_path):
    errors = {"A": ("a", "x.cc:1"), "B": ("a b", "x.cc:1"), "C": ("c", "x.cc:1"), "D": ("a", "")}
    assert bugs_of(tmp_path, {name: (*each, "", name) for name, each in errors.items()}) == "AACD"


def test_a_faulty_fusion_is_one_bug_however_it_shows(tmp_path):
    findings = {
        "A": ("MatMul Transpose", "", "MatmulTransposeFusion", "no kernel"),
        "B": ("Gemm Transpose", "", "GemmTransposeFusion", "Dimension mismatch"),
        "C": ("Gemm Transpose", "", "TransposeOptimizer", ""),
        "D": ("Gemm Sub Transpose", "", "GemmTransposeFusion", "Incompatible dimensions"),
        "E": ("Add MatMul Transpose", "", "MatMulAddFusion", "Dimension mismatch"),
        "F": ("Gemm MatMul Transpose", "", "MatmulTransposeFusion", ""),
    }
    assert bugs_of(tmp_path, findings) == "ABBBBB"


def test_failures_that_only_look_alike_stay_apart(tmp_path):
    findings = {
        "A": ("MatMul Transpose", "", "MatmulTransposeFusion", "no kernel"),
        "B": ("BatchNormalization MatMul Transpose", "", "MatMul_BatchNormalization_Fusion", ""),
        "C": ("Mul Sigmoid", "", "QuickGeluFusion", "no kernel"),
        "D": ("MatMul Sub", "x.cc:1", "", "no kernel"),
        "E": ("pad", "x.cc:2", "LegalizeOps", "Divide by zero"),
        "F": ("pad resize", "x.cc:3", "LegalizeOps", "out of bounds"),
    }
    assert bugs_of(tmp_path, findings) == "ABCDEF"


def test_a_trial_that_misses_a_bug_is_censored_at_its_end(runs):
    times = time_to_bugs(find_bugs(load(runs))).set_index(["bug", "label"])
    assert times.loc["E", "quick"].tolist() == pytest.approx([2, 3, 30, (10 + 30 + 100) / 3])
    # The other two had ended by then, so they say nothing against it.
    assert times.loc["E", "slow"].tolist() == [1, 3, 150, 100]
    assert np.isnan(times.loc[UNREDUCED, "slow"]["median"])


def test_the_report_names_a_trial_that_was_not_confirmed(runs):
    shutil.copytree(runs / "quick-1/findings/E", runs / "slow-3/findings/E")
    exhibits = {each.name: each for each in bug_exhibits(load(runs))}
    assert "not confirmed on that release: slow-3" in exhibits["bugs"].text
    assert list(exhibits["bugs"].table["trials"]) == [3, 2]
    assert all(exhibits[name].figure for name in ("bugs", "bug_times", "bug_overlap"))


def test_trials_without_any_finding_have_no_bugs(tmp_path):
    for label in ("one", "other"):
        write_run(tmp_path, label, 1, [])
    exhibits = {each.name: each for each in bug_exhibits(load(tmp_path))}
    assert list(exhibits["bugs"].table["bugs"]) == [0, 0] and "bug_times" not in exhibits
    assert list(bug_exhibits(load(SAMPLE))) == []


@pytest.mark.parametrize("text", ["", "[]", '{"release": "2.0.0", "findings": {"E": 1}}'])
def test_a_damaged_confirmation_is_refused(runs, text):
    (runs / "quick-1/confirmed.json").write_text(text)
    with pytest.raises(InputError, match=r"confirmed\.json is damaged"):
        find_bugs(load(runs))
