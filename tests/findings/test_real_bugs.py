"""Public TVM reports, with their right values and their verdicts on two versions."""

import json
from pathlib import Path

import numpy as np
import pytest

from graphcov.findings.known import find_known, read_known_issues
from graphcov.findings.reduction import Reducer
from graphcov.graph.case_file import read_case
from graphcov.graph.values import evaluate_case

TESTS = Path(__file__).parents[1]
BUGS = json.loads((TESTS / "findings" / "real_bugs.json").read_text())


@pytest.mark.parametrize("name", BUGS)
def test_the_reference_gives_the_right_values(name):
    case = read_case(TESTS / "cases" / f"{name}.json")
    tensors = evaluate_case(case).tensors
    for output, right in zip(case.graph.outputs, BUGS[name]["right"], strict=True):
        values = np.array([float(value) for value in right["values"]]).reshape(right["shape"])
        assert tensors[output].dtype == right["dtype"]
        np.testing.assert_array_equal(tensors[output].value, values, strict=True)


@pytest.mark.parametrize("runner_name", ["relax_runner", "oldest_relax_runner"])
@pytest.mark.parametrize("name", BUGS)
def test_the_verdict_and_the_known_issue(request, runner_name, name):
    runner, case = request.getfixturevalue(runner_name), read_case(TESTS / "cases" / f"{name}.json")
    outcome = runner.run(case)
    assert outcome.verdict == BUGS[name]["verdicts"][runner.compiler.build.version], outcome.message
    if outcome.failed:
        issues = read_known_issues(TESTS.parent / "conf" / "known_issues.yaml")
        signature = Reducer(runner, case, outcome, 600).identify()
        assert find_known(issues, signature, outcome).link == BUGS[name]["report"]
