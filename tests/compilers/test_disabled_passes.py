"""TVM ignores a disabled pass that it does not have, so graphcov must not."""

import json
from pathlib import Path

import pytest

from graphcov.api import InputError, Tvm
from graphcov.compilers.tvm.installation import RELAY_DISABLED_PASSES
from graphcov.experiments.configuration.inheriting import config_for

TESTS = Path(__file__).parents[1]


def check_names(python, real, wrong):
    assert Tvm(python=python, disabled_passes=real).compilation.disabled_passes == tuple(real)
    for name, hint in {"FuseOpz": "did you mean FuseOps", **wrong}.items():
        with pytest.raises(InputError, match=f"unknown pass '{name}'.*{hint}"):
            Tvm(python=python, disabled_passes=[*real, name]).probe()


def test_relax():
    # Of the stock pipeline; with no Python function; optional; with arguments; on kernels.
    real = ["FuseOps", "FuseTIRInner", "CombineParallelMatmul", "ConvertLayout", "tirx.UnrollLoop"]
    check_names(None, real, {"AlterOpLayout": "", "UnrollLoop": "tirx.UnrollLoop"})


def test_relay(relay_python):
    real = [*RELAY_DISABLED_PASSES, "SimplifyExprPostAlterOp", "ConvertLayout", "tir.UnrollLoop"]
    wrong = {"FuseTIR": "", "CombineParallelConv2D": "CombineParallelConv2d"}
    check_names(relay_python, real, wrong)


def test_a_typed_name_is_refused_and_a_recorded_one_is_not(graphcov):
    typed = "disabled_passes=[FuseOpz]"
    assert "'FuseOpz'" in graphcov.refuses("run", "generator=dag", typed)
    case = f"generator.path={TESTS / 'cases'}"
    graphcov("run", "generator=corpus", case, "coverage=none", "limit=1", "minutes=1e-9", "out=run")
    state = graphcov.state("run")
    state["config"]["disabled_passes"] = recorded = ["FuseOpz", "FoldConstant"]
    (graphcov.folder / "run/run.json").write_text(json.dumps(state))
    assert config_for([graphcov.folder / "run"], []).disabled_passes == ["FoldConstant"]
    assert "'FuseOpz'" in graphcov.refuses("export", TESTS / "cases", "--to", "scripts", typed)
    graphcov("resume", "run", "minutes=2e-9")
    state = graphcov.state("run")
    assert (state["resumes"], state["config"]["disabled_passes"]) == (1, recorded)
