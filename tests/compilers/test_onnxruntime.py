"""ONNX Runtime as a compiler: its levels, settings, errors and culprits."""

import csv
import platform

import pytest
from onnx_files import MODELS, case_in, floats, parse, save

from graphcov.compilers.errors import Raised
from graphcov.compilers.onnxruntime import OnnxRuntime
from graphcov.compilers.onnxruntime.compiler import RULES
from graphcov.findings.reduction import reducer_for
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case

WATCH = """
NOTES, _open = [], onnxruntime.InferenceSession
def watched(path, options, **keywords):
    fields = {key: str(getattr(options, key)) for key in dir(options) if key[0] != "_"}
    fields = {key: text for key, text in fields.items() if "bound method" not in text}
    try:
        fields["entry"] = options.get_session_config_entry(%r)
    except RuntimeError:
        pass
    NOTES.append(fields)
    return _open(path, options, **keywords)
def counted(*arguments, _run=run_session):
    NOTES.append("run")
    return _run(*arguments)
onnxruntime.InferenceSession, run_session = watched, counted
"""


def test_the_library_has_every_rule_and_setting_that_is_named(runtime_runner):
    compiler = runtime_runner.compiler
    library = compiler.build.libraries[0].read_bytes()
    keys = [name.replace("Session.", "session.") for name in compiler.passes() if name[8].islower()]
    assert len(keys) > 5
    assert [name for name in (*RULES, *keys) if name.encode() + b"\0" not in library] == []


@pytest.mark.parametrize("name", OnnxRuntime().passes())
def test_a_setting_reaches_the_session_and_keeps_the_result(runtime_runner, name):
    def sessions(*passes):
        source = runtime_runner.script(case_in(MODELS / "split_uneven", *passes), pipeline="all")
        outcome = runtime_runner.pool.run(source + WATCH % name.replace("Session", "session"))
        assert outcome.verdict == "ok", outcome.log
        return outcome.notes

    assert sessions(name) != sessions()


def test_levels_and_disabled_passes_choose_what_runs(graphcov):
    replay = "replay", MODELS / "norm_fusion_dropped_axis", "compiler=onnxruntime"
    graphcov(*replay, "levels=[1]")
    graphcov(*replay, "levels=[2]", "--expect", "mismatch")
    graphcov(*replay, "disabled_passes=[SimplifiedLayerNormFusion]")
    assert "did you mean GeluFusion" in graphcov.refuses(*replay, "disabled_passes=[GeluFusionL]")
    assert "only frontend=onnx" in graphcov.refuses(*replay, "frontend=relax")
    assert "does not take llvm_level" in graphcov.refuses(*replay, "llvm_level=0")


@pytest.mark.parametrize(
    ("name", "culprit"),
    [
        ("noop_cast_times_folded_one", "DivMulFusion"),
        ("norm_fusion_dropped_axis", "SimplifiedLayerNormFusion"),
    ],
)
def test_the_optimiser_is_blamed(runtime_runner, name, culprit):
    case = case_in(MODELS / name)
    reducer = reducer_for(runtime_runner, case, runtime_runner.run(case), 300)
    assert reducer.identify().compiler_pass == culprit


def test_no_optimiser_is_blamed_for_what_fails_without_them(runtime_runner, tmp_path):
    text = "g (float[1] x) => (float[1] y) {a = Abs(x) y = Neg(a)}"
    case = case_in(save(tmp_path, parse(text), [floats(1)], [floats(5)]))
    reducer = reducer_for(runtime_runner, case, runtime_runner.run(case), 300)
    signature = reducer.identify()
    assert (signature.compiler_pass, signature.culprit) == ("", "Abs + Neg")
    reducer.minimise()
    assert not reducer.is_minimal, "no evaluator knows what a part of it should give"


def test_a_kernel_that_is_lacking_only_after_optimisation_is_no_refusal():
    message = "[ONNXRuntimeError] : 9 : NOT_IMPLEMENTED : Could not find an implementation for X"
    for kind, is_refusal in ("NotImplemented", True), ("OnlyWhenOptimised", False):
        raised = Raised(types=[kind, "Exception"], message=message, frames=[])
        assert OnnxRuntime.errors.read_error(raised).is_refusal == is_refusal


def test_an_error_has_its_place_and_no_made_up_name(runtime_runner, tmp_path):
    gists = set()
    for name in ("first", "second"):
        text = f"g (float[4] x, int64[1] s) => (float[?] y) {{[{name}] y = Reshape(x, s)}}"
        given = [floats(1, 2, 3, 4), floats(len(name)).astype("int64")]
        outcome = runtime_runner.run(case_in(save(tmp_path, text, given, [floats(0)])))
        assert outcome.location.startswith("onnxruntime/core/providers/cpu/tensor/reshape")
        gists.add(outcome.gist)
    assert len(gists) == 1


def test_a_graph_runs_by_way_of_the_writer(runtime_runner):
    builder = GraphBuilder()
    builder.apply(
        "nn.softmax", builder.apply("matmul", builder.input([3, 4]), builder.parameter([4, 5]))
    )
    outcome = runtime_runner.run(Case(builder.build()))
    assert (outcome.verdict, outcome.checked) == ("ok", 1)
    assert runtime_runner.run(Case(builder.build(), passes=("FuseOps",))).verdict == "unsupported"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the block meter needs x86-64")
def test_blocks_are_counted_by_source_folder(graphcov):
    graphcov("run", "generator=gencog", "compiler=onnxruntime", "limit=60", "out=run")
    state = graphcov.state("run")
    assert (state["compiler"], state["frontend"], state["meter"]) == (
        "ONNX Runtime",
        "onnx",
        "blocks",
    )
    assert "python_lines" not in state and state["verdicts"]["ok"]
    with (graphcov.folder / "run/components.csv").open() as file:
        covered = {row["component"]: int(row["covered"]) for row in csv.DictReader(file)}
    assert covered["onnxruntime/core/optimizer"] > 1000 < covered["onnxruntime/core/providers"]
    graphcov("report", "run", "--to", "report")
    assert (
        f"ONNX Runtime {state['versions']['onnxruntime']}"
        in (graphcov.folder / "report/index.html").read_text()
    )
    assert "ONNX Runtime" in graphcov("doctor", "compiler=onnxruntime")[0]


def test_its_telemetry_is_off(runtime_runner, monkeypatch, tmp_path):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    assert runtime_runner.compiler.interpreter.environment(tmp_path)["ORT_DISABLE_TELEMETRY"] == "1"
    source = runtime_runner.script(case_in(MODELS / "relu_nan"))
    assert source.index("ORT_DISABLE_TELEMETRY") < source.index("import onnxruntime")
