"""Targets other than this CPU: their verdicts, their findings, and runs that mix them."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from graphcov.compilers.tvm import Tvm
from graphcov.compilers.tvm.targets import for_relax
from graphcov.findings.version_diff import Pair
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import read_case, write_case
from graphcov.graph.errors import InputError
from graphcov.graph.model import Case, Route
from graphcov.runner.cases import Runner
from graphcov.runner.outcome import Outcome

TESTS = Path(__file__).parents[1]
CASES = TESTS / "gpu"
EXPECTED = json.loads((TESTS / "gpu-expected.json").read_text())
FOREIGN = '{"kind": "llvm", "mtriple": "riscv64-unknown-linux-gnu"}'

pytestmark = pytest.mark.usefixtures("opencl_runner")


def addition(dtype="float32", target=""):
    builder = GraphBuilder()
    builder.apply("add", builder.input([40], dtype), builder.input([40], dtype))
    return Case(builder.build(), route=Route(target=target))


def named(name, target):
    return replace(read_case(CASES / f"{name}.json"), route=Route(target=target))


@pytest.mark.parametrize("target", ["cuda", "opencl"])
def test_each_known_case_gets_its_verdict(graphcov, target):
    output, _ = graphcov("replay", CASES, "--json", f"tvm.target={target}", status=1)
    records = {line["case"]: line for line in map(json.loads, output.splitlines())}
    for name, each in EXPECTED.items():
        assert records[name]["verdict"] == each["verdicts"].get(target, "ok"), records[name]
    is_run = target == "opencl" or Path("/dev/nvidiactl").exists()
    assert records["matmul_softmax"]["checked"] == is_run


@pytest.mark.parametrize("target", ["webgpu", "apple/m1-gpu", "nvidia/nvidia-a100", FOREIGN])
def test_what_cannot_run_is_compiled_and_says_so(relax_runner, target):
    outcome = relax_runner.run(addition(target=target))
    assert (outcome.verdict, outcome.checked) == ("ok", 0), outcome.log
    assert outcome.message.startswith("compiled only: ")
    assert ("source" in outcome.seconds) == (target not in ("webgpu", "apple/m1-gpu"))


def test_a_dtype_that_a_target_lacks_is_no_finding(relax_runner):
    outcome = relax_runner.run(addition("int64", "webgpu"))
    assert (outcome.verdict, outcome.message) == ("unsupported", "webgpu lacks int64 here")
    assert relax_runner.run(addition("int32", "webgpu")).verdict == "ok"


def test_a_case_with_an_unknown_target_is_unsupported(relax_runner):
    outcome = relax_runner.run(addition(target="kuda'\nraise SystemExit"))
    assert outcome.verdict == "unsupported" and "kuda" in outcome.message


def test_options_may_be_written_as_older_tvms_took_them():
    assert for_relax("llvm -mtriple=aarch64-linux-gnu -mattr=+v8.2a,+sve -num-cores=4") == {
        "kind": "llvm",
        "mtriple": "aarch64-linux-gnu",
        "mattr": ["+v8.2a", "+sve"],
        "num-cores": 4,
    }


@pytest.mark.parametrize("target", ["opencl", FOREIGN])
def test_a_case_file_keeps_its_route(tmp_path, target):
    case = replace(addition(), route=Route("onnx", target))
    write_case(case, tmp_path / "case.json")
    assert read_case(tmp_path / "case.json") == case
    data = json.loads((tmp_path / "case.json").read_text())
    for key, value in ("target", 3), ("frontend", "keras"):
        (tmp_path / "case.json").write_text(json.dumps({**data, key: value}))
        with pytest.raises(InputError, match=key):
            read_case(tmp_path / "case.json")


def test_the_configured_target_goes_before_the_cases_own(opencl_runner):
    assert opencl_runner.run(named("conv_row_kernel", "cuda")).verdict == "ok"


def test_the_importer_and_the_oldest_tvm_reach_the_emulator(opencl_runner, oldest_relax_runner):
    case = replace(addition(), route=Route("onnx", "opencl"))
    for runner, each in (opencl_runner, case), (oldest_relax_runner, addition(target="opencl")):
        outcome = runner.run(each)
        assert (outcome.verdict, outcome.checked) == ("ok", 1), outcome.log
        assert "kernels" in outcome.seconds


def test_relay_takes_no_gpu(relay_python):
    with pytest.raises(InputError, match="With Relay, name a CPU target"):
        Runner(Tvm(python=relay_python, target="cuda"))


def test_a_run_records_its_target_and_says_what_it_only_compiled(graphcov):
    arguments = "generator=sweep", "ops=[abs]", "cases=2", "coverage=none", "out=run"
    output, _ = graphcov("run", *arguments, "tvm.target=metal")
    assert "2 of the ok cases were compiled only" in " ".join(output.split())
    assert (graphcov.state("run")["checked"], graphcov.state("run")["compiled_only"]) == (0, 2)
    assert [each["case"]["target"] for each in graphcov.records("run")] == ["metal"] * 2


def test_one_bug_on_three_targets_is_one_finding(graphcov):
    cases = [named("mean_of_vector", each) for each in ("cuda", "opencl", "metal")]
    cases += [named("conv_row_kernel", "cuda"), named("float64_constant", "opencl")]
    everywhere = read_case(TESTS.parent / "docs/bugs/reversed_slice.json")
    cases.append(replace(everywhere, route=Route(target="cuda")))
    (graphcov.folder / "corpus").mkdir()
    for position, case in enumerate(cases):
        write_case(case, graphcov.folder / f"corpus/{position}.json")
    arguments = "generator=corpus", "generator.path=corpus", "coverage=none", "out=run"
    graphcov("run", *arguments, "findings.reduce_seconds=8")
    folders = {
        json.loads(path.read_text())["indices"][0]: path.parent
        for path in graphcov.folder.glob("run/findings/*/finding.json")
    }
    found = {at: json.loads((each / "finding.json").read_text()) for at, each in folders.items()}
    assert {at: each["parts"]["target"] for at, each in found.items()} == {
        0: "gpu",
        3: "cuda",
        4: "opencl",
        5: "",
    }
    assert (found[0]["count"], found[0]["targets"]) == (3, ["cuda", "metal", "opencl"])
    assert read_case(folders[5] / "case.json").route.target == "llvm"
    assert "Confirmed: PoCL and " in (folders[4] / "report.md").read_text()

    script = shutil.copy(folders[4] / "repro.py", graphcov.folder)
    assert "from graphcov" not in Path(script).read_text()
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert result.returncode == 1 and "Confirmed: PoCL and " in result.stderr


def test_a_hunt_mixes_frontends_and_targets_and_resumes(graphcov):
    arguments = "experiment=hunt", "ops=[abs,add]", "generator.vertices=1", "protocol=stock"
    graphcov("run", *arguments, "coverage=none", "llvm_level=0", "workers=1", "cases=12", "out=run")
    graphcov("resume", "run", "cases=24")
    cases = [each["case"] for each in graphcov.records("run")]
    assert {each["frontend"] for each in cases} == {"relax", "onnx", "torch"}
    assert {"llvm", "opencl"} < {str(each["target"]) for each in cases}
    assert sum(graphcov.state("run")["notes"]["routes"].values()) == 24


def test_a_reduction_that_was_put_off_is_resumed(graphcov):
    builder = GraphBuilder()
    builder.apply("exp", builder.apply("mean", builder.apply("sin", builder.input([3]))))
    write_case(Case(builder.build(), route=Route(target="metal")), graphcov.folder / "case.json")
    first = TESTS / "gpu/conv_row_kernel.json"
    (graphcov.folder / "a.json").write_text(
        json.dumps(json.loads(first.read_text()) | {"target": "cuda"})
    )
    arguments = "generator=corpus", "generator.path=.", "coverage=none", "workers=1", "out=run"
    output, _ = graphcov("run", *arguments, "findings.share=0.000001")
    assert "2 of the findings; to reduce them: graphcov resume run" in output
    _, waiting = [each for each in graphcov.state("run")["findings"] if each.get("put_off")]
    reduced = graphcov.folder / "run/findings" / waiting["id"] / "case.json"
    assert read_case(reduced).vertices == 3
    assert "Unreduced" not in graphcov("resume", "run")[0]
    assert read_case(reduced).operators == ("mean",)
    assert "is finished" in graphcov("resume", "run")[0]


def test_a_build_that_only_compiled_has_fixed_no_wrong_value():
    compiled = Outcome(verdict="ok", message="compiled only: no PoCL", seconds={"compile": 1})
    assert Pair("", Outcome(verdict="mismatch", stage="check"), compiled).kind == "changed"
    assert Pair("", Outcome(verdict="error", stage="compile"), compiled).kind == "fixed"


def test_doctor_explains_what_is_missing(graphcov):
    output, _ = graphcov("doctor")
    assert "runs on PoCL" in output
    bare = graphcov.folder / "bare"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bare], check=True)
    described = dict(Tvm(python=str(bare / "bin/python")).tools.describe())
    assert "pyopencl is missing; run `make gpu`" in described["OpenCL"]
    assert "make gpu" in described["NVRTC"]
