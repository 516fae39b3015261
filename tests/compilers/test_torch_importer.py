"""Graphs and saved programs through `torch.export` and TVM's importer."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from torch_programs import BYTES, LONGS, chain, halved_longs, least_byte, saved, saved_case

from graphcov.experiments.store.inputs import collect_cases
from graphcov.findings.reduction import reducer_for
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case
from graphcov.graph.model import Case
from graphcov.graph.passes import EXPORT, PASSES
from graphcov.graph.tensors import Leaf, TensorType

FLOATS = "(torch.randn(4, 6),)"


def test_true_division_of_integers_is_a_mismatch(torch_runner):
    for case in halved_longs(), saved_case(torch_runner, "return x / 2", LONGS):
        outcome = torch_runner.run(case)
        assert (outcome.verdict, outcome.difference) == ("mismatch", "dtype"), outcome.log


def test_the_least_byte_is_right(torch_runner):
    for case in least_byte(), saved_case(torch_runner, "return x.min()", BYTES):
        outcome = torch_runner.run(case)
        assert (outcome.verdict, outcome.checked) == ("ok", 1), outcome.log


def test_every_option_keeps_a_layer_right(torch_runner):
    builder = GraphBuilder()
    builder.apply(
        "nn.relu", builder.apply("nn.dense", builder.input([3, 4]), builder.parameter([2, 4]))
    )
    options = [name for name, entry in PASSES.items() if entry.frontends == EXPORT]
    assert set(options) < set(torch_runner.compiler.passes())
    for passes in options[::2], options[1::2], options[2:3], ["FoldConstant"]:
        outcome = torch_runner.run(Case(builder.build(), passes=tuple(passes)), pipeline="fused")
        assert outcome.verdict == "ok", (passes, outcome.log)


def test_symbols_and_the_option_reach_tvm_as_dynamic_shapes(torch_runner):
    def shape_in_relax(case):
        notes = "\nmain = lambda: globals().update(NOTES=build()['main'].script())"
        return torch_runner.pool.run(torch_runner.script(case) + notes).notes

    builder = GraphBuilder()
    builder.apply(
        "tanh", builder.leaf(Leaf(TensorType((3, 4)), symbols=("n", None)), constant=False)
    )
    assert "(3, 4)" in shape_in_relax(chain("tanh"))
    assert "(3, 4)" not in (text := shape_in_relax(Case(builder.build()))) and ", 4)" in text
    assert ", 4)" not in shape_in_relax(chain("tanh", passes=("Export.dynamic_shapes",)))


@pytest.mark.parametrize(
    ("fault", "stage"),
    [
        ("x0.sin()", "eager"),
        ("x0.nothing()", "eager"),
        ("x0.tanh() + torch.compiler.is_exporting()", "export"),
    ],
)
def test_a_fault_before_tvm_is_no_finding(torch_runner, fault, stage):
    outcome = torch_runner.pool.run(torch_runner.script(chain("tanh")).replace("x0.tanh()", fault))
    assert (outcome.verdict, outcome.stage) == ("invalid", stage), outcome.log


def test_a_missing_converter_is_unsupported(torch_runner):
    outcome = torch_runner.run(chain("torch.lgamma"))
    assert outcome.verdict == "unsupported" and "lgamma" in outcome.message


def test_an_operator_of_pytorch_needs_its_frontend(relax_runner, runtime_runner):
    for runner in relax_runner, runtime_runner:
        outcome = runner.run(chain("torch.elu"))
        assert outcome.verdict == "unsupported" and "torch.elu" in outcome.message


def test_only_its_own_frontend_pays_for_pytorch(relax_runner, torch_runner):
    source = "import sys\nNOTES = 'torch' in sys.modules\ndef main(): pass"
    assert [each.pool.run(source).notes for each in (relax_runner, torch_runner)] == [False, True]
    assert relax_runner.run(saved_case(torch_runner, "return x.min()", BYTES)).verdict == "ok"


def test_a_saved_model_with_weights_and_keywords_is_checked(torch_runner):
    members = "self.net = nn.Sequential(nn.Linear(6, 700), nn.LayerNorm(700), nn.Softmax(1))"
    body, inputs = "return {'a': self.net(x), 'b': y.sum(0)}", f"{FLOATS}, {{'y': torch.ones(2)}}"
    case = saved_case(torch_runner, body, inputs, "x, y", members)
    outcome = torch_runner.run(case)
    assert (outcome.verdict, outcome.checked) == ("ok", 1) and torch_runner.write(case).stored


def test_the_baseline_is_tight_enough_to_catch_a_small_error(torch_runner):
    script = torch_runner.write(saved_case(torch_runner, "return x.exp().cumsum(1)", FLOATS))
    body = script.body.replace(
        "return arrays_in(outputs)", "return [arrays_in(outputs)[0] * 1.001]"
    )
    assert torch_runner.pool.run_script(script).verdict == "ok"
    assert torch_runner.pool.run_script(replace(script, body=body)).verdict == "mismatch"


def test_a_random_output_is_not_checked(torch_runner):
    outcome = torch_runner.run(
        saved_case(torch_runner, "return x + torch.randn_like(x), -x", FLOATS)
    )
    assert (outcome.verdict, outcome.checked) == ("ok", 0.5), outcome.log


def test_a_program_without_inputs_says_so(torch_runner):
    case = saved_case(torch_runner, "return -x", LONGS, afterwards="program.example_inputs = None")
    outcome = torch_runner.run(case)
    assert outcome.verdict == "invalid" and "without example inputs" in outcome.message


def test_a_graph_is_reduced_to_its_culprit(torch_runner):
    builder = GraphBuilder()
    x = builder.apply("abs", builder.apply("negative", builder.input([5], "int64")))
    half = builder.apply(
        "divide", builder.apply("astype", x, dtype="float32"), builder.constant(2, "f4")
    )
    case = Case(builder.build([builder.apply("flip", half, axis=0)]))
    signature = reducer_for(torch_runner, case, torch_runner.run(case), 200).identify()
    assert signature.culprit == "astype + divide through torch"


def test_a_saved_program_is_reduced_and_its_reproducer_fails_alone(graphcov, torch_runner):
    body = "return ((x.abs() + 1) / 2).flip(0)"
    (graphcov.folder / "my model.PT2").write_bytes(saved(torch_runner, body, LONGS))
    graphcov("reduce", "my model.PT2", "--to", "bug")
    folder = graphcov.folder / "bug"
    assert read_case(folder / "case.json").operators == ("div.Tensor",)
    assert (folder / "graph.png").exists() and zipfile.is_zipfile(folder / "program.pt2")
    for name, words in (("repro_full", "dtype is int64, expected float32"), ("repro", "int64")):
        command = [sys.executable, folder / f"{name}.py"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 1 and words in result.stderr


def test_a_run_counts_the_importers_lines_and_the_host_loads_no_torch(graphcov, torch_runner):
    (graphcov.folder / "least.pt2").write_bytes(saved(torch_runner, "return x.min()", BYTES))
    (graphcov.folder / "host.py").write_text(
        "import sys\nfrom graphcov.generators.corpus import Corpus\n"
        "class Host(Corpus):\n    def notes(self): return {'torch': 'torch' in sys.modules}\n"
    )
    generator = "generator=corpus", "generator._target_=host.Host", "generator.path=least.pt2"
    graphcov("run", *generator, "frontend=torch", "workers=1", "out=run")
    state = graphcov.state("run")
    assert (state["verdicts"], state["notes"]) == ({"ok": 1}, {"torch": False})
    rows = (graphcov.folder / "run/python_coverage.csv").read_text().splitlines()
    floor, last = (int(rows[at].split(",")[-1]) for at in (1, -1))
    assert last > floor + 100
    assert "exported_program_translator" in (graphcov.folder / "run/python_files.csv").read_text()


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", None, "no graph", "odd graph"])
def test_a_file_that_is_no_program_is_refused(graphcov, content):
    path = graphcov.folder / "model.pt2"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content:
        with zipfile.ZipFile(path, "w") as archive:
            name = "a/data.pkl" if content == "no graph" else "a/models/model.json"
            archive.writestr(name, json.dumps({"graph_module": 3}))
    assert ("torch.export.save" if path.exists() else "cannot read") in graphcov.refuses(
        "replay", path
    )


@pytest.mark.parametrize("choice", ["frontend=torch", "compiler=inductor"])
def test_without_pytorch_the_message_says_what_to_install(graphcov, oldest_relax_python, choice):
    assert ".[torch]" in graphcov.refuses("run", choice, f"compiler.python={oldest_relax_python}")


def baseline_of(runner, body, inputs=FLOATS):
    notes = "NOTES = [[x.tolist() for x in each] for each in (EXPECTED, TOLERANCES)], CHECKED"
    script = runner.write(saved_case(runner, body, inputs))
    body = f"{script.body}\ndef main(monitor):\n    global NOTES\n    vouch(monitor)\n    {notes}"
    return runner.pool.run_script(replace(script, body=body)).notes


def test_a_branch_gets_the_baseline_that_it_has_alone(torch_runner):
    cancelling = "lambda x: ((x + 100) ** 2).mean() - (x + 100).mean() ** 2"
    (([alone], [bound]), _), (([within], [other]), _) = (
        baseline_of(torch_runner, body)
        for body in (
            f"return ({cancelling})(x)",
            f"return torch.cond(x.abs().sum() > 0, {cancelling}, lambda x: x.sum(), [x])",
        )
    )
    assert within == alone and bound > 1e-3 and other > 1e-3


def test_a_rare_random_event_leaves_its_output_unchecked(torch_runner):
    body = "return nn.functional.dropout(x, 0.001), x * (torch.rand_like(x) < 0.001), -x, -x"
    assert baseline_of(torch_runner, body)[1] == [0.5]


def test_a_program_that_cannot_be_loaded_says_why(torch_runner):
    register = (
        "import dataclasses; self.Out = dataclasses.make_dataclass('Out', ['y']); "
        "torch.export.register_dataclass(self.Out, serialized_type_name='my.Out')"
    )
    outcome = torch_runner.run(
        saved_case(torch_runner, "return self.Out(-x)", LONGS, members=register)
    )
    assert outcome.verdict == "invalid" and "cannot be loaded" in outcome.message
    assert "my.Out" in outcome.message


def test_a_program_from_a_gpu_is_refused(graphcov):
    with zipfile.ZipFile(graphcov.folder / "model.pt2", "w") as archive:
        archive.writestr(
            "a/models/model.json", json.dumps({"device": {"type": "cuda", "index": 0}})
        )
    assert "needs the device cuda" in graphcov.refuses("replay", "model.pt2")


def test_a_program_beside_an_onnx_model_is_a_case_too(graphcov, torch_runner):
    folder = shutil.copytree(
        Path(__file__).parents[1] / "models/split_uneven", graphcov.folder / "both"
    )
    (folder / "least.pt2").write_bytes(saved(torch_runner, "return x.min()", BYTES))
    assert [each.case.model.frontend for each in collect_cases([folder])] == ["onnx", "torch"]
    _, errors = graphcov(
        "export", "both/least.pt2", "--to", "out", "compiler=onnxruntime", status=2
    )
    assert "takes only ONNX models" in errors
