"""The meters for stock wheels, in the real sandbox."""

import platform
import sys

import pytest

from graphcov.compilers.tvm import Tvm
from graphcov.coverage.select import create_meter
from graphcov.graph.case_json import case_from_json
from graphcov.runner.cases import Runner

CASE = {
    "format": 1,
    "inputs": {"x": {"shape": [3, 3], "dtype": "float32"}},
    "nodes": [
        {"op": "matmul", "inputs": ["x", "x"], "outputs": ["y"]},
        {"op": "nn.relu", "inputs": ["y"], "outputs": ["z"]},
    ],
    "outputs": ["z"],
}
CRASH_AFTERWARDS = """
checked = main
def main():
    checked()
    import ctypes
    ctypes.string_at(0)
"""


def cover_one_case(kind, python, folder):
    """Snapshots of the floor, of a case that crashes at its end, and of that case again."""
    tvm = Tvm(python=python)
    meter = create_meter(kind, tvm.subject, work_folder=folder, notify=print)
    with Runner(tvm, meter=meter) as runner:
        runner.pool.start()
        snapshots, source = [meter.snapshot()], runner.script(case_from_json(CASE))
        for script, verdict in [(source + CRASH_AFTERWARDS, "crash"), (source, "ok")]:
            outcome = runner.pool.run(script)
            assert outcome.verdict == verdict, outcome.log
            runner.pool.commit(outcome.trace)
            snapshots.append(meter.snapshot())
    return snapshots


@pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="breakpoints need Linux on x86-64",
)
@pytest.mark.parametrize(
    ("fixture", "folder"),
    [
        (None, "src/relax/"),
        ("relay_python", "src/relay/"),
        ("oldest_relax_python", "src/relax/"),
    ],
)
def test_blocks_of_a_wheel(request, tmp_path, fixture, folder):
    python = request.getfixturevalue(fixture) if fixture else sys.executable
    floor, crashed, again = cover_one_case("blocks", python, tmp_path)
    assert floor.covered == 0
    assert 30_000 < crashed.covered <= again.covered < 1.02 * crashed.covered
    assert 1_000_000 < again.total < 3_000_000
    assert all(name.startswith("src/") and not name.endswith(".cpp") for name in again.files)
    assert sum(counts[0] for name, counts in again.files.items() if name.startswith(folder)) > 5000
    assert again.files["src/target/llvm/codegen_llvm.cc"][0] > 100


def test_python_lines_of_the_wheel(tmp_path):
    floor, crashed, again = cover_one_case("python", sys.executable, tmp_path)
    assert 0 < floor.covered < crashed.covered == again.covered < again.total
    name = "python/tvm/relax/block_builder.py"
    assert floor.files[name][0] < again.files[name][0]
