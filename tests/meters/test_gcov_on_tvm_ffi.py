"""The gcov meter under the stock TVM wheel, on `apache-tvm-ffi` installed with --coverage."""

import importlib.metadata
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path

import pytest
from filelock import FileLock

from graphcov.compilers.tvm import Tvm
from graphcov.coverage.cache import cache_folder, digest
from graphcov.coverage.select import create_meter
from graphcov.experiments.campaign.trial import run_trial
from graphcov.experiments.configuration.composing import compose_config
from graphcov.graph.case_file import read_case
from graphcov.runner.cases import Runner
from graphcov.runner.fork_server import Sandbox

pytestmark = pytest.mark.slow


def install_instrumented(folder, version):
    """pip builds in the unpacked source package, so the notes stay there."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    source_only = ["--no-deps", "--no-binary=apache-tvm-ffi", f"--dest={folder}"]
    subprocess.run([*pip, "download", *source_only, f"apache-tvm-ffi=={version}"], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "unpacked", filter="data")
    next((folder / "unpacked").iterdir()).rename(folder / "source")
    venv.create(folder / "venv", symlinks=True)
    flags = "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0 -DNDEBUG --coverage"
    target = f"--python={folder / 'venv' / 'bin' / 'python'}"
    subprocess.run([*pip, target, "install", "--no-deps", flags, folder / "source"], check=True)


@pytest.fixture(scope="module")
def instrumented():
    """An interpreter that finds the instrumented package first and the rest here, and its build."""
    version = importlib.metadata.version("apache-tvm-ffi")
    folder = cache_folder() / "tests" / f"tvm-ffi-{digest(version, sys.version, sys.base_prefix)}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Not a cached_entry: a build records its own path, so it cannot be renamed into place.
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            install_instrumented(folder, version)
            (folder / "complete").touch()
        packages = next(folder.glob("venv/lib/python*/site-packages"))
        (packages / "graphcov-tests.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "venv" / "bin" / "python", folder / "source" / "build"


def test_a_campaign_draws_a_rising_curve_of_lines(instrumented, tmp_path):
    python, build = instrumented
    overrides = [f"tvm.python={python}", f"coverage.build={build}", f"out={tmp_path / 'run'}"]
    campaign = ["generator=dag", "limit=150", "step=50", "workers=2", "findings.reduce_seconds=0"]
    state = run_trial(compose_config([*overrides, *campaign, "timeout=600"]))
    rows = (tmp_path / "run" / "data.txt").read_text().splitlines()
    curve = [int(row.split()[1]) for row in rows]
    assert (state["meter"], state["status"]) == ("gcov", "finished")
    assert curve == sorted(curve)
    assert 0 < curve[0] < curve[-1] < state["total"]
    assert "src/ffi/container.cc" in (tmp_path / "run" / "files.csv").read_text()
    assert not list(build.rglob("*.gcda"))


def test_a_run_on_gcovr_resumes_with_its_counters(instrumented, tmp_path):
    python, build = instrumented
    common = [f"tvm.python={python}", f"coverage.build={build}", f"out={tmp_path / 'run'}"]
    common += ["generator=gencog", "generator.vertices=2", "coverage.engine=gcovr", "step=1000"]
    common += ["coverage.include=[src/]", "timeout=600"]
    first = run_trial(compose_config([*common, "limit=2", "minutes=9"]))
    # No time is left for a case, so all coverage beyond the floor comes from the run folder.
    again = run_trial(compose_config([*common, "limit=4", "minutes=1e-9"]), resume=True)
    assert (again["resumes"], again["cases"], again["covered"]) == (1, 1, first["covered"])
    assert int((tmp_path / "run/data.txt").read_text().split()[1]) < again["covered"]


SLEEPER = """
import threading, tvm_ffi
def main():
    tvm_ffi.get_global_func("ffi.json.Parse")("[1.5]")
    print("asleep", flush=True)
    threading.Event().wait()
"""


def time_out(tvm, meter):
    """Runs a case that never ends, with more time if it was stopped before its work was done."""
    for seconds in (1, 8, 64, 512):
        with Runner(tvm, Sandbox(timeout=seconds), meter=meter) as runner:
            outcome = runner.pool.run(SLEEPER)
            assert outcome.verdict == "timeout", outcome.log
            if "asleep" in outcome.log:
                return runner.pool.commit(outcome.trace)
    pytest.fail("the case never reached its wait")


def test_the_engines_agree_line_for_line(instrumented, tmp_path, gcovr_lines):
    python, build = instrumented
    tvm = Tvm(python=str(python))
    meter = create_meter(
        "gcov", tvm.subject, work_folder=tmp_path, notify=print, build=build, html=True
    )
    with Runner(tvm, Sandbox(timeout=600), meter=meter) as runner:
        runner.pool.start()
        outcomes = [
            runner.run(read_case(Path(__file__).parents[1] / "cases" / "dense_relu.json")),
            runner.pool.run(
                "import tvm_ffi\ndef main(): tvm_ffi.get_global_func('ffi.Array')()[1]"
            ),
            runner.pool.run("import ctypes\ndef main(): ctypes.string_at(0)"),
        ]
        assert [outcome.verdict for outcome in outcomes] == ["ok", "error", "crash"]
        for outcome in outcomes:
            runner.pool.commit(outcome.trace)
    assert len(time_out(tvm, meter)) > 0, "a case that timed out keeps its lines"
    assert meter.incremental.lines() == gcovr_lines(meter.gcovr)
