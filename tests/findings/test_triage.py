import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from plants import Plant, PlantedRunner
from reduction import triage_plant

from graphcov.compilers.tvm import Tvm
from graphcov.findings.known import read_known_issues
from graphcov.findings.reduction import Reducer
from graphcov.findings.signature import without_specifics
from graphcov.findings.triage import Triage
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case
from graphcov.graph.errors import InputError
from graphcov.graph.model import Case
from graphcov.runner.outcome import Outcome
from graphcov.runner.verdicts import with_gist

CASES = Path(__file__).parents[1] / "cases"


@pytest.mark.parametrize(
    "plant",
    [
        Plant("mismatch", ["nn.softmax"]),
        Plant("error", ["add", "nn.relu"]),
        Plant("crash", ["abs", "sum"]),
    ],
    ids=str,
)
def test_a_planted_fault_is_one_minimal_finding(plant, tmp_path):
    with PlantedRunner(Tvm(llvm_level=0)) as runner:
        runner.plant = plant
        triage_plant(runner, tmp_path, graphs=2, seed=0)
    (folder,) = (tmp_path / "findings").iterdir()
    finding, graph = (
        json.loads((folder / "finding.json").read_text()),
        read_case(folder / "case.json").graph,
    )
    assert (finding["verdict"], finding["count"], finding["original_vertices"]) == (
        plant.verdict,
        2,
        32,
    )
    assert [node.op for node in graph.nodes] == plant.chain
    assert max(tensor.size for tensor in graph.types.values()) == 1


def buried_slice():
    builder = GraphBuilder()
    x = builder.apply("tanh", builder.input([4, 6], "float64"))
    builder.apply("exp", x)
    part = builder.apply("strided_slice", x, axes=[1], begin=[5], end=[2], strides=[2])
    builder.apply("abs", part)
    return Case(builder.build(), passes=("FoldConstant", "Normalize"))


def test_a_real_bug_is_reduced_and_reported(relax_runner, tmp_path):
    triage = Triage(relax_runner, tmp_path, reduce_seconds=600)
    triage.submit(3, buried_slice(), relax_runner.run(buried_slice()))
    other = read_case(CASES / "slice_reversed_bounds.json")
    triage.submit(9, other, relax_runner.run(other))
    triage.wait()
    (folder,) = (tmp_path / "findings").iterdir()
    case = read_case(folder / "case.json")
    assert (case.vertices, case.passes) == (1, ())
    assert "strides" not in case.graph.nodes[0].attrs
    assert [leaf.type.dtype for leaf in case.graph.leaves.values()] == ["float32"]
    finding = json.loads((folder / "finding.json").read_text())
    assert finding["indices"] == [3, 9]
    assert "LegalizeOps | strided_slice.h from transform.py:strided_slice" in finding["signature"]
    assert (
        f"TVM {relax_runner.compiler.build.version} with LLVM" in (folder / "report.md").read_text()
    )
    assert (folder / "graph.png").read_bytes().startswith(b"\x89PNG")
    process = subprocess.run(
        [relax_runner.compiler.interpreter.python, folder / "repro.py"],
        capture_output=True,
        text=True,
    )
    assert process.returncode and "is invalid for axis" in process.stderr


def test_errors_that_follow_from_a_wrong_dtype_are_its_finding(relax_runner):
    builder = GraphBuilder()
    x, vector = builder.input([2, 3], "float16"), builder.input([3], "float16")
    builder.apply("add", builder.apply("nn.batch_norm", x, *[vector] * 4, axis=1), x)
    case = Case(builder.build())
    outcome = relax_runner.run(case)
    signature = Reducer(relax_runner, case, outcome, 600).identify()
    assert (outcome.verdict, str(signature)) == (
        "error",
        "mismatch | check | wrong dtype | nn.batch_norm",
    )


def test_no_budget_means_no_runs(relax_runner):
    reducer = Reducer(relax_runner, buried_slice(), relax_runner.run(buried_slice()), 0)
    reducer.minimise()
    assert (reducer.runs, reducer.case.vertices, reducer.is_minimal) == (0, 4, False)


def test_a_needed_pass_stays_in_the_culprit(relax_runner):
    case = read_case(CASES / "matmul_of_sum_dtype.json")
    case = replace(case, passes=("Normalize", *case.passes, "FoldConstant"))
    signature = Reducer(relax_runner, case, relax_runner.run(case), 600).identify()
    assert signature.culprit == "add + matmul after ExpandMatmulOfSum"


@pytest.mark.parametrize("verdict", ["timeout", "oom"])
def test_what_a_rerun_does_not_confirm_is_no_finding(relax_runner, tmp_path, verdict):
    triage = Triage(relax_runner, tmp_path)
    triage.submit(0, read_case(CASES / "dense_relu.json"), Outcome(verdict=verdict))
    triage.wait()
    assert not list(tmp_path.iterdir())


def test_known_failures_are_counted_and_kept(relax_runner, tmp_path):
    (tmp_path / "known.yaml").write_text(
        "- pattern: maximum\n\tname: lost NaN\n\tlink: https://example.org/1\n",
        encoding="utf-8-sig",
        newline="\r\n",
    )
    triage = Triage(relax_runner, tmp_path, read_known_issues(tmp_path / "known.yaml"))
    for index, name in enumerate(["maximum_nan", "slice_reversed_bounds", "maximum_nan"]):
        case = read_case(CASES / f"{name}.json")
        triage.submit(index, case, relax_runner.run(case))
    triage.wait()
    assert triage.known == {"lost NaN (https://example.org/1)": 2}
    assert [each["id"].split("-")[0] for each in triage.summaries()] == ["error"]
    assert len(list(tmp_path.glob("known/*/repro.py"))) == 1


def test_a_fixed_issue_hides_nothing_in_later_versions():
    issues = read_known_issues(Path(__file__).parents[2] / "conf/known_issues.yaml")
    counts = [
        sum(each.applies_to(v) for each in issues) for v in ("0.9.0", "0.25.0", "0.27.0.post1")
    ]
    assert counts == [6, 6, 4]


def test_a_failure_that_does_not_come_back_after_a_resume_is_kept(relax_runner, tmp_path):
    triage = Triage(relax_runner, tmp_path, reduce_seconds=0)
    triage.take_up([(4, read_case(CASES / "dense_relu.json"), Outcome(verdict="crash"))])
    triage.wait()
    assert [each.indices for each in triage.findings.values()] == [[4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pattern: x", "must be a list"),
        ("- name: x", "entry 1 needs a value for `pattern`"),
        ("- pattern: '('", "no regular expression"),
        ("- pattern: 'a|'", "matches every failure"),
        ("- {pattern: x, lnk: y}", "unknown key 'lnk'"),
        ("- {pattern: x, verdict: ok}", "unknown verdict"),
        ("- pattern: x\n- pattern: 'y", "line 2"),
    ],
)
def test_a_bad_list_of_known_issues_names_the_cause(tmp_path, text, message):
    (tmp_path / "known.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_known_issues(tmp_path / "known.yaml")


def test_normalising_drops_what_varies_and_keeps_the_rest():
    def normalise(message):
        return without_specifics(
            with_gist(Outcome(verdict="error", message=message), Tvm.errors).gist
        )

    first = normalise("In relax.add, lv12 (float32[2, 3]) at 0x7f3a of fused_add_exp, 1.5e-3")
    assert first == normalise("In relax.add, lv (float16[4]) at 0x55 of fused_tanh, -7\nstack")
    assert normalise("In relax.nn.conv2d, bad") != normalise("In relax.nn.conv3d, bad")
