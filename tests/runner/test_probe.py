import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from graphcov.compilers.tvm import Tvm
from graphcov.compilers.tvm.interpreter import TvmInterpreter
from graphcov.compilers.tvm.probe import probe
from graphcov.graph.case_file import read_case
from graphcov.graph.errors import InputError
from graphcov.runner.cases import Runner

CASES = Path(__file__).parents[1] / "cases"


def test_an_interpreter_without_tvm_is_refused(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    with pytest.raises(InputError, match=r"has no TVM.*apache-tvm"):
        probe(TvmInterpreter.find(str(tmp_path / "bin" / "python")))


def test_a_tvm_without_llvm_is_refused(tmp_path):
    # The real TVM, less the one function that a build without LLVM lacks.
    (tmp_path / "sitecustomize.py").write_text(
        "import tvm, tvm_ffi\ntvm_ffi.remove_global_func('target.build.llvm')"
    )
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{tmp_path}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    with pytest.raises(InputError, match=r"without LLVM.*USE_LLVM"):
        probe(TvmInterpreter.find(str(python)))


def test_auto_takes_the_ir_that_the_tvm_has(relax_runner, relay_runner):
    assert relax_runner.compiler.compilation.pipelines == ("unfused", "fused")
    assert relay_runner.compiler.compilation.pipelines == tuple(
        f"level {level}" for level in range(5)
    )
    with pytest.raises(InputError, match="make relay"):
        Tvm(frontend="relay").probe()
    assert relay_runner.run(read_case(CASES / "matmul_of_sum_dtype.json")).verdict == "unsupported"


@pytest.mark.parametrize("feature", ["nn.relu", "float32"])
def test_what_the_probe_did_not_find_is_unsupported(relax_runner, feature):
    found = relax_runner.compiler.installation
    tvm = replace(found, features={"relax": found.features["relax"] - {feature}})
    with Runner(Tvm.of(tvm, tvm.compilation())) as runner:
        outcome = runner.run(read_case(CASES / "dense_relu.json"))
    assert (outcome.verdict, outcome.message) == (
        "unsupported",
        f"TVM {tvm.version} lacks {feature}",
    )
