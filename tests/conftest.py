import copy
import os
import platform
import sys
from pathlib import Path

import pytest
from command import Command
from hypothesis import settings

from graphcov.compilers.inductor import Inductor
from graphcov.compilers.onnxruntime import OnnxRuntime
from graphcov.compilers.tvm import Tvm
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case
from graphcov.graph.values import evaluate_case
from graphcov.runner.cases import Runner
from graphcov.runner.fork_server import Sandbox

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import it themselves

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def graphcov(tmp_path):
    return Command(tmp_path)


def other_python(folder, target):
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("this TVM wheel is set up only on Linux x86-64")
    python = ROOT / folder / "bin" / "python"
    assert python.exists(), f"run `make {target}` first"
    return str(python)


@pytest.fixture(scope="session")
def relay_python():
    if sys.version_info >= (3, 13) and not (ROOT / ".venv-relay/ready").exists():
        pytest.skip("the Relay wheel needs Python 3.11 or 3.12: make relay RELAY_PYTHON=...")
    return other_python(".venv-relay", "relay")


@pytest.fixture(scope="session")
def oldest_relax_python():
    return other_python(".venv-tvm25", "tvm25")


def open_runner(python=None):
    # These tests judge values, not speed. Relay needs half a minute for a recurrent layer.
    with Runner(Tvm(python=python), Sandbox(timeout=300)) as runner:
        yield runner


@pytest.fixture(scope="session")
def relax_runner():
    yield from open_runner()


@pytest.fixture(scope="session")
def oldest_relax_runner(oldest_relax_python):
    yield from open_runner(oldest_relax_python)


@pytest.fixture(scope="session")
def relay_runner(relay_python):
    yield from open_runner(relay_python)


def quick(runner):
    """The same server with LLVM's optimiser off, which saves Relax half of its time or more.

    Not for half precision, whose conversions would come from whichever libgcc the machine has.
    """
    twin = copy.copy(runner)
    installation = runner.compiler.installation
    twin.compiler = Tvm.of(installation, installation.compilation(llvm_level=0))
    return twin


@pytest.fixture(scope="session")
def quick_relax_runner(relax_runner):
    return quick(relax_runner)


@pytest.fixture(scope="session")
def quick_oldest_relax_runner(oldest_relax_runner):
    return quick(oldest_relax_runner)


@pytest.fixture(scope="session")
def quick_relay_runner(relay_runner):
    return quick(relay_runner)


def side_by_side(cases):
    """One graph of them all, in which each keeps the values that it would have alone."""
    builder, outputs = GraphBuilder(), []
    for case in cases:
        graph = evaluate_case(case).case.graph
        known = {
            name: builder.leaf(leaf, constant=name in graph.constants)
            for name, leaf in graph.leaves.items()
        }
        for node in graph.nodes:
            results = builder.apply_all(node.op, *map(known.get, node.inputs), **node.attrs)
            known.update(zip(node.outputs, results, strict=False))
        outputs += map(known.get, graph.outputs)
    return Case(builder.build(outputs))


@pytest.fixture(scope="session")
def failures_among():
    """Gives the outcomes that are not `ok`, by name, of named cases without passes.

    Much of a small case's time is overhead, so they are compiled as one graph, which is halved for
    as long as it fails. Cases that fail only together are named together.
    """

    def find(runner, cases, pipeline=""):
        names = list(cases)
        if not names:
            return {}
        whole = side_by_side(cases.values()) if names[1:] else cases[names[0]]
        outcome = runner.run(whole, pipeline=pipeline)
        if outcome.verdict == "ok":
            return {}
        found, middle = {}, len(names) // 2
        for half in (names[:middle], names[middle:]) if middle else ():
            found |= find(runner, {name: cases[name] for name in half}, pipeline)
        return found or {" with ".join(names): outcome}

    return find


@pytest.fixture(scope="session")
def runtime_runner():
    with Runner(OnnxRuntime(), Sandbox(timeout=300)) as runner:
        yield runner


@pytest.fixture(scope="session")
def opencl_runner():
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("the OpenCL emulator is set up only on Linux x86-64")
    with Runner(Tvm(target="opencl"), Sandbox(timeout=300)) as runner:
        assert runner.compiler.compilation.is_emulated, "run `make gpu` first"
        yield runner


@pytest.fixture(scope="session")
def oclgrind(opencl_runner):
    if not opencl_runner.compiler.tools.oclgrind:
        pytest.skip("needs Oclgrind")


@pytest.fixture(scope="session")
def importer_runner():
    with Runner(Tvm(frontend="onnx"), Sandbox(timeout=300)) as runner:
        yield runner


@pytest.fixture(scope="session")
def torch_runner():
    with Runner(Tvm(frontend="torch"), Sandbox(timeout=300)) as runner:
        yield runner


@pytest.fixture(scope="session")
def inductor_runner():
    with Runner(Inductor(), Sandbox(timeout=300)) as runner:
        yield runner
