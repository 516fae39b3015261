import platform
import sys
from pathlib import Path

import pytest
from command import Command
from hypothesis import settings

from graphcov.compilers.tvm import Tvm
from graphcov.runner.cases import Runner
from graphcov.runner.fork_server import Sandbox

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
