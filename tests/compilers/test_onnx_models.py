"""Models that reach a compiler untouched: their verdicts, right values and files."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx_files import MODELS, case_in, floats, parse, save

from graphcov.compilers.tvm import Tvm
from graphcov.frontends.onnx.models.layout import open_model, read_models
from graphcov.frontends.writing.source import UnsupportedError
from graphcov.graph.case_file import read_case, write_case
from graphcov.graph.errors import InputError

EXPECTED = json.loads(MODELS.with_name("models-expected.json").read_text())
NEGATION = "g (float[N] x) => (float[N] y) {y = Neg(x)}"


def without_outputs(name, folder):
    shutil.copytree(MODELS / name, folder / name, ignore=shutil.ignore_patterns("output_*"))
    return case_in(folder / name)


@pytest.mark.parametrize("compiler", ["tvm", "onnxruntime"])
def test_each_known_model_gets_its_verdict(graphcov, compiler):
    output, _ = graphcov("replay", MODELS, "--json", f"compiler={compiler}", status=1)
    records = {line["case"]: line for line in map(json.loads, output.splitlines())}
    verdicts = {name: record["verdict"] for name, record in records.items()}
    assert verdicts == {name: each["verdicts"][compiler] for name, each in EXPECTED.items()}
    assert all(each["checked"] == 1 for each in records.values() if each["verdict"] == "ok")


def test_the_stored_outputs_are_the_right_values(runtime_runner, tmp_path):
    for name, stored, verdict in ("a", -2, "ok"), ("b", -2.01, "mismatch"):
        folder = save(tmp_path / name, NEGATION, [floats(1, 2)], [floats(-1, stored)])
        assert runtime_runner.run(case_in(folder)).verdict == verdict


def test_without_them_it_takes_what_evaluators_agree_on(importer_runner, runtime_runner, tmp_path):
    outcome = importer_runner.run(without_outputs("pad_wrap_after_crop", tmp_path))
    assert outcome.verdict == "mismatch"
    assert "graphcov and ONNX Runtime" in outcome.message
    outcome = runtime_runner.run(without_outputs("norm_fusion_dropped_axis", tmp_path))
    assert (outcome.verdict, outcome.pipeline) == ("mismatch", "extended")


@pytest.mark.parametrize("compiler", ["importer", "runtime"])
def test_where_they_disagree_no_compiler_is_blamed(request, compiler, tmp_path):
    runner = request.getfixturevalue(f"{compiler}_runner")
    outcome = runner.run(without_outputs("max_pool_same_lower", tmp_path))
    assert (outcome.verdict, outcome.checked) == ("ok", 0)
    assert "onnx.reference disagrees" in outcome.message


@pytest.mark.parametrize(
    ("text", "verdict", "checked", "remark"),
    [
        (NEGATION, "ok", 1, ""),
        ("g (float[3] x, int64[2] i) => (float[2] y) {y = Gather(x, i)}", "ok", 1, ""),
        ("g (string[2] x) => (string[2] y) {y = Identity(x)}", "ok", 1, ""),
        ("g (float[4] x) => (seq(float[]) y) {y = SplitToSequence(x)}", "ok", 1, ""),
        ("g (float[4] x) => (float[4] y) {y = RandomNormalLike(x)}", "ok", 0, "random"),
        ("g (float[4] x) => (float[4] y) {y = com.microsoft.QuickGelu(x)}", "ok", 0, "no two"),
        ("g (float[4] x) => (float[4] y) {y = mine.Secret(x)}", "unsupported", 0, "Secret"),
        ("g (float[4] x) => (float[4] y) {y = Secret(x)}", "unsupported", 0, "Secret"),
        ("g (float[7] x, int64[2] s) => (float[?,?] y) {y = Expand(x, s)}", "ok", 1, ""),
        ("g (float[77] x, int64[3] s) => (float[?,?,?] y) {y = Tile(x, s)}", "invalid", 0, "store"),
    ],
)
def test_a_bare_model_gets_inputs(runtime_runner, tmp_path, text, verdict, checked, remark):
    outcome = runtime_runner.run(case_in(save(tmp_path, text)))
    assert (outcome.verdict, outcome.checked) == (verdict, checked), outcome.message
    assert remark in outcome.message


def test_open_axes_grow_until_a_window_fits(runtime_runner, tmp_path):
    model = parse("g (float[N,1,H,W] x) => (float[N,1,?,?] y) {y = Conv(x, w)}")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((1, 1, 7, 7), "f"), "w"))
    outcome = runtime_runner.run(case_in(save(tmp_path, model)))
    assert (outcome.verdict, outcome.checked) == ("ok", 1), outcome.message


def test_an_input_too_large_to_draw_is_invalid(runtime_runner, tmp_path):
    text = f"g (float[{2**63 - 1}] x) => (float[?] y) {{y = Neg(x)}}"
    outcome = runtime_runner.run(case_in(save(tmp_path, text)))
    assert outcome.verdict == "invalid" and "too large" in outcome.message


@pytest.mark.parametrize("second", ["Abs", "com.microsoft.QuickGelu"])
def test_a_stored_output_counts_though_others_are_missing(runtime_runner, tmp_path, second):
    text = f"g (float[2] x) => (float[2] y, float[2] z) {{y = Neg(x) z = {second}(x)}}"
    for stored, verdict in (-2, "ok"), (-3, "mismatch"):
        folder = save(tmp_path / verdict, text, [floats(1, 2)], [floats(-1, stored)])
        assert runtime_runner.run(case_in(folder)).verdict == verdict


@pytest.mark.parametrize(
    ("body", "checked"),
    [
        ("t = Constant<value = bool {0}>() z = Dropout(x, half, t)", 1),
        ("t = Constant<value = bool {1}>() z = Dropout(x, half, t)", 0.5),
        ("r = RandomUniformLike(x) m = Less(r, half) z = Compress(x, m)", 0.5),
    ],
)
def test_only_what_depends_on_chance_is_unchecked(runtime_runner, tmp_path, body, checked):
    head = "g (float[99] x) => (float[99] y, float[?] z) <float half = {0.5}>"
    text = f"{head} {{y = Neg(x) {body}}}"
    outcome = runtime_runner.run(case_in(save(tmp_path, text)))
    assert (outcome.verdict, outcome.checked) == ("ok", checked), outcome.message


def test_the_mask_of_an_old_dropout_is_unchecked(runtime_runner, tmp_path):
    model = parse("g (float[2] x) => (float[2] y, bool[2] m) {y, m = Dropout(x)}", opset=11)
    folder = save(tmp_path, model, [floats(1, 2)], [floats(1, 2), np.ones(2, bool)])
    outcome = runtime_runner.run(case_in(folder))
    assert (outcome.verdict, outcome.checked) == ("ok", 0.5), outcome.message


@pytest.mark.parametrize(("level", "verdict"), [(1, "mismatch"), (4, "ok")])
def test_a_product_may_be_coarse_only_where_it_says_so(runtime_runner, tmp_path, level, verdict):
    call = f"com.microsoft.MatMulNBits<K=16, N=1, block_size=16, accuracy_level={level}>(x, w, s)"
    weights = f"<uint8[1,1,8] w = {{{','.join(['153'] * 8)}}}, float[1,1] s = {{1}}>"
    text = f"g (float[1,16] x) => (float[1,1] y) {weights} {{y = {call}}}"
    folder = save(tmp_path, text, [np.ones((1, 16), "f")], [floats(16.3)[None]])
    assert runtime_runner.run(case_in(folder)).verdict == verdict


def test_a_wrongly_declared_inner_shape_is_not_the_compilers_fault(runtime_runner, tmp_path):
    text = "g (float[N] x) => (int64[1] y) <float[5] a> {a = Neg(x) y = Shape(a)}"
    folder = save(tmp_path, text, [floats(1, 2)], [np.array([2])])
    outcome = runtime_runner.run(case_in(folder))
    assert outcome.verdict == "invalid" and "'a'" in outcome.message


@pytest.mark.parametrize(
    ("middle", "verdicts"),
    [("Relu", ("ok", "ok", "mismatch")), ("Identity", ("ok", "mismatch", "mismatch"))],
)
def test_only_a_requantised_result_may_be_a_step_off(runtime_runner, tmp_path, middle, verdicts):
    text = f"""g (uint8[1] x) => (uint8[1] y) <float s = {{0.5}}> {{
        a = DequantizeLinear(x, s) b = {middle}(a) y = QuantizeLinear(b, s) }}"""
    for steps, verdict in enumerate(verdicts):
        given, stored = np.array([8], "uint8"), np.array([8 + steps], "uint8")
        folder = save(tmp_path / str(steps), text, [given], [stored])
        assert runtime_runner.run(case_in(folder)).verdict == verdict


def test_large_integers_must_be_equal(runtime_runner, tmp_path):
    text = "g (int64[1] x) => (int64[1] y) {y = Identity(x)}"
    folder = save(tmp_path, text, [np.array([2**60])], [np.array([2**60 + 1])])
    assert runtime_runner.run(case_in(folder)).verdict == "mismatch"


def test_large_outputs_are_checked(runtime_runner, tmp_path):
    text = "g (float[1500,1500] x) => (float[1500,1500] y) {y = Neg(x)}"
    outcome = runtime_runner.run(case_in(save(tmp_path, text)))
    assert (outcome.verdict, outcome.checked) == ("ok", 1), outcome.message


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.int4])
def test_dtypes_that_numpy_lacks_go_in_and_out(runtime_runner, tmp_path, dtype):
    number = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    name = onnx.TensorProto.DataType.Name(number).lower()
    body = f"{{f = Cast<to=1>(x) n = Neg(f) y = Cast<to={number}>(n)}}"
    model = parse(f"g ({name}[3] x) => ({name}[3] y) {body}", opset=23)
    for last, verdict in (-3, "ok"), (3, "mismatch"):
        given, right = floats(1, 2, 3).astype(dtype), floats(-1, -2, last).astype(dtype)
        outcome = runtime_runner.run(case_in(save(tmp_path, model, [given], [right])))
        assert outcome.verdict == verdict, outcome.log


def test_sequences_are_read_and_compared(runtime_runner, tmp_path):
    text = "g (seq(float[]) s, float[1] x) => (seq(float[]) y) {y = SequenceInsert(s, x)}"
    for last, verdict in (2, "ok"), (3, "mismatch"):
        folder = save(tmp_path, text, [[floats(1)], floats(2)], [[floats(1), floats(last)]])
        assert runtime_runner.run(case_in(folder)).verdict == verdict


def test_tvm_gets_the_dynamic_axes_and_the_import_options(importer_runner, tmp_path):
    text = "g (float[N,2] x) => (float[N,2] y) <float[2] w = {3, 4}> {y = Mul(x, w)}"
    folder = save(tmp_path, text)
    watch = "\nmain = lambda: NOTES.extend(str(each.ty) for each in build()['main'].params)"
    found = {}
    for passes in (), ("Import.shape_dict",), ("Import.keep_params_in_input",):
        source = importer_runner.script(case_in(folder, *passes))
        found[passes] = importer_runner.pool.run(f"{source}\nNOTES = []{watch}").notes
        assert importer_runner.run(case_in(folder, *passes), pipeline="unfused").verdict == "ok"
    plain, static, with_weights = found.values()
    assert "N" in plain[0] and "N" not in static[0]
    assert (len(plain), len(with_weights)) == (1, 2)


def test_a_model_is_not_compiled_for_a_processor_that_this_is_not(importer_runner, tmp_path):
    tvm = importer_runner.compiler.installation
    features = {ir: each - {"processor haswell"} for ir, each in tvm.features.items()}
    older = Tvm.of(replace(tvm, features=features), tvm.compilation("onnx"))
    case = case_in(save(tmp_path, NEGATION), "Processor name=haswell")
    with pytest.raises(UnsupportedError, match="lacks processor haswell"):
        older.write_model_script(case, importer_runner.aside)


MALFORMED = {
    "nodes in a graph must be topologically sorted": "g (float[2] x) => (float[2] y) {y = Neg(z)}",
    "inconsistent type": "g (float[2] x, int32[2] z) => (float[2] y) {y = Add(x, z)}",
    "incompatible dimensions": "g (float[2] x, float[3] z) => (float[2] y) {y = Add(x, z)}",
    "unrecognized attribute": "g (float[2] x) => (float[2] y) {y = Neg<axis=1>(x)}",
    "no block_size": "g (int8[2,2] x, float[1,1] s) => (float[2,2] y) {y = DequantizeLinear(x, s)}",
    "cycle": "g (float[2] x) => (float[2] y) {y = mine.F(x)}\n"
    '<domain: "mine", opset_import: ["mine" : 1]> F (a) => (b) {b = mine.F(a)}',
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_model_is_refused(tmp_path, cause):
    with pytest.raises(InputError, match=f"(?i)model.onnx is no valid ONNX model: .*{cause}"):
        read_models(save(tmp_path, MALFORMED[cause]), unknown_size=1)


def test_an_unknown_data_type_is_refused(tmp_path):
    model = parse("g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {y = Add(x, w)}")
    model.graph.initializer[0].data_type = 99
    with pytest.raises(InputError, match="no valid ONNX model"):
        read_models(save(tmp_path, model), unknown_size=1)


def test_damaged_files_are_refused_with_their_cause(graphcov):
    folder = save(graphcov.folder / "m", NEGATION, [floats(1)], [floats(-1)])
    model, given = folder / "model.onnx", folder / "test_data_set_0/input_0.pb"
    integers = onnx.numpy_helper.from_array(np.arange(2)).SerializeToString()
    for path, data, cause in [
        (model, model.read_bytes()[:-9], "cut short"),
        (model, b"", "holds no graph"),
        (model, b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS"),
        (given, b"\xff\xff", "input_0.pb is cut short"),
        (given, integers, "is int64[2], but it is declared as FLOAT"),
    ]:
        whole = path.read_bytes()
        path.write_bytes(data)
        assert cause in graphcov.refuses("replay", "m")
        path.write_bytes(whole)


def with_weights(folder, location="data/weights.bin"):
    """It shows a bug of ONNX Runtime behind a product with half a megabyte of weights."""
    model = parse("""g (float[N,256] x) => (float[N,512] y) <float one = {1}> {
        p = MatMul(x, w)  same = Cast<to=1>(p)  unit = Div(one, one)  y = Mul(same, unit) }""")
    weights = np.random.default_rng(0).normal(size=(256, 512)).astype("float32")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    (folder / "data").mkdir(parents=True)
    return save(folder, model, save_as_external_data=True, location=location)


def test_external_data_must_be_there_and_within_the_folder(tmp_path):
    folder = with_weights(tmp_path / "m")
    weights = folder / "data/weights.bin"
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(InputError, match="no valid ONNX model"):
        case_in(folder)
    weights.unlink()
    with pytest.raises(InputError, match=r"cannot read .*weights\.bin"):
        case_in(folder)
    path = folder / "model.onnx"
    path.write_bytes(path.read_bytes().replace(b"data/weights", b"../a/weights"))
    with pytest.raises(InputError, match="outside its own folder"):
        case_in(folder)


def test_a_case_file_holds_a_model_as_it_is(tmp_path):
    case = case_in(with_weights(tmp_path / "m"))
    write_case(case, tmp_path / "case.json")
    again = read_case(tmp_path / "case.json")
    assert again == case
    assert again.model.files["model.onnx"].read() == (tmp_path / "m/model.onnx").read_bytes()
    assert len(open_model(again.model).proto.graph.initializer[1].raw_data) == 2**19
    shutil.rmtree(tmp_path / "models")
    with pytest.raises(InputError, match=r"models/\w+ is missing"):
        read_case(tmp_path / "case.json")


def test_a_run_stores_each_model_once_and_needs_nothing_else(graphcov):
    for name in "abc":
        with_weights(graphcov.folder / "corpus" / name)
    arguments = "generator=corpus", "generator.path=corpus", "compiler=onnxruntime", "coverage=none"
    graphcov("run", *arguments, "out=run", "cases=2", "findings.reduce_seconds=0")
    graphcov("resume", "run", "cases=3")
    assert graphcov.state("run")["verdicts"] == {"error": 3}
    assert all("'same' is not a graph input" in each["message"] for each in graphcov.records("run"))
    files = [path for path in (graphcov.folder / "run").rglob("*") if path.is_file()]
    assert [path.parent.name for path in files if path.stat().st_size > 2**18] == ["models"]

    shutil.rmtree(graphcov.folder / "corpus")
    graphcov("replay", "run", "--index", 2, "--expect", "error")
    graphcov("export", "run", "--index", 0, "--to", "scripts")
    (finding,) = graphcov.folder.glob("run/findings/*")
    for script in (finding / "repro.py", *graphcov.folder.glob("scripts/*.py")):
        result = subprocess.run([sys.executable, script], capture_output=True, text=True)
        assert result.returncode == 1 and "'same' is not a graph input" in result.stderr

    graphcov("reduce", finding, "--to", "small")
    small = read_case(graphcov.folder / "small/case.json")
    assert small.operators == ("Cast", "Div", "Mul")
    assert open_model(small.model).inputs["p"].size == 1
    summary = json.loads((graphcov.folder / "small/finding.json").read_text())
    assert summary["culprit_pass"] == "DivMulFusion" and summary["minimal"]
    graphcov("replay", "small/model", "compiler=onnxruntime", "--expect", "error")


def test_each_data_set_is_a_case(graphcov):
    save(graphcov.folder / "m", NEGATION, [floats(1)], [floats(-1)])
    save(graphcov.folder / "m", NEGATION, [floats(1, 2)], [floats(-1, 2)], number=1)
    output, _ = graphcov("replay", "m/model.onnx", "--json", "compiler=onnxruntime", status=1)
    found = [(line["case"], line["verdict"]) for line in map(json.loads, output.splitlines())]
    assert found == [("m", "ok"), ("m-1", "mismatch")]
