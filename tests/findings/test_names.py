"""One bug is one finding, under one name, and two bugs are two."""

import json
from pathlib import Path

import pytest
from onnx import parser

from graphcov.findings.known import read_known_issues
from graphcov.findings.reduction import reducer_for
from graphcov.findings.signature import signature_of, symptom_of
from graphcov.findings.triage import Triage
from graphcov.frontends.onnx.models.layout import Specimen, as_model
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case
from graphcov.graph.model import Case

ROOT = Path(__file__).parents[2]
SLICE = read_case(ROOT / "tests/cases/slice_reversed_bounds.json")


def signature(runner, case):
    outcome = runner.run(case)
    assert outcome.verdict == "error", outcome.message
    return signature_of(outcome, runner.compiler.errors)


def on_empty(operator, vectors=0, **attributes):
    builder = GraphBuilder()
    operands = builder.input([2, 0]), *(builder.input([0]) for _ in range(vectors))
    builder.apply(operator, *operands, **attributes)
    return Case(builder.build())


@pytest.mark.parametrize(
    "path",
    [
        "tests/cases/slice_reversed_bounds.json",
        "tests/cases/parallel_matmul_vector.json",
        "docs/bugs/rms_norm_all_axes.json",
        "docs/bugs/resize_align_corners.json",
    ],
)
def test_an_id_outlasts_a_release(relax_runner, oldest_relax_runner, path):
    case, runners = read_case(ROOT / path), (relax_runner, oldest_relax_runner)
    outcomes = [runner.run(case) for runner in runners]
    assert symptom_of(outcomes[0]) != symptom_of(outcomes[1])
    new, old = (signature_of(each, relax_runner.compiler.errors) for each in outcomes)
    assert (new.verdict, str(new), new.identifier) == ("error", str(old), old.identifier)


def test_dividing_by_an_empty_axis_is_one_bug_and_a_coordinate_another(relax_runner):
    cases = [
        on_empty("mean", axis=[1]),
        on_empty("nn.layer_norm", 2, axes=[1]),
        on_empty("nn.rms_norm", 1, axes=[1]),
    ]
    (empty,) = {signature(relax_runner, case) for case in cases}
    assert empty != signature(relax_runner, read_case(ROOT / "docs/bugs/resize_align_corners.json"))


def test_two_converters_that_fail_in_one_line_are_two_bugs(relax_runner):
    def through_onnx(operator):
        proto = parser.parse_model(
            '<ir_version: 9, opset_import: ["" : 20]>'
            f"g (double[1,3,2,2] x) => (double[1,3,2,2] y) {{ y = {operator}(x) }}"
        )
        return relax_runner.run(Case.of_model(as_model(Specimen(proto))))

    outcomes = through_onnx("Elu"), through_onnx("ThresholdedRelu")
    assert symptom_of(outcomes[0]) == symptom_of(outcomes[1])
    places = [signature_of(each, relax_runner.compiler.errors).location for each in outcomes]
    assert [place.rpartition(":")[2] for place in places] == ["Elu", "ThresholdedRelu"]


@pytest.mark.parametrize(
    "entry",
    [
        "id: error-e160d31c",
        "pattern: 'strided_slice\\.h:142 from|strided_slice\\.h:142 \\| InternalError'",
    ],
)
def test_what_the_first_release_called_it_is_recognised(relax_runner, tmp_path, entry):
    (tmp_path / "known.yaml").write_text(f"- {entry}\n")
    triage = Triage(relax_runner, tmp_path, read_known_issues(tmp_path / "known.yaml"), 0)
    triage.submit(0, SLICE, relax_runner.run(SLICE))
    triage.wait()
    (summary,) = tmp_path.glob("known/*/finding.json")
    assert [each["id"] for each in json.loads(summary.read_text())["former"]] == ["error-e160d31c"]
    assert summary.parent.name != "error-e160d31c"


def test_a_wrong_shape_is_one_bug_whatever_it_trips(quick_relax_runner):
    def named(operator):
        builder = GraphBuilder()
        grids = builder.apply_all("meshgrid", builder.input([2]), builder.input([3]), indexing="xy")
        builder.apply(operator, grids[0], builder.input([2, 2] if operator == "matmul" else [3, 2]))
        case = Case(builder.build())
        outcome = quick_relax_runner.run(case)
        reducer = reducer_for(quick_relax_runner, case, outcome, 600)
        signature = reducer.identify()
        assert reducer.former == symptom_of(outcome)
        return signature

    assert named("add") == named("matmul")
    assert named("add").culprit == "meshgrid after LegalizeOps"


def test_a_fault_in_a_pass_that_only_prepares_is_no_finding(quick_relax_runner):
    """FuseTIR refuses a group that holds a constant, which is meant for a library."""
    builder = GraphBuilder()
    builder.apply("tanh", builder.apply("add", builder.input([4]), builder.parameter([4])))
    case = Case(builder.build(), passes=("FuseOpsByPattern bind_constants=True",))
    assert quick_relax_runner.run(case).verdict == "ok"
