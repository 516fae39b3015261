"""Runs the `graphcov` command for a test."""

import contextlib
import json
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from graphcov.experiments.commands.cli import main

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["graphcov.api", "matplotlib.backends.backend_agg"])

OWN_GENERATORS = '''
import numpy as np
from graphcov.generators.protocol import Generator
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case


class Chains:
    """Knows nothing of graphcov's base class."""

    def __init__(self, length=3):
        self.length, self.heard = length, []

    def next_case(self, random):
        builder = GraphBuilder()
        x = builder.input(random.integers(1, 4, 2))
        for _ in range(self.length):
            x = builder.apply(str(random.choice(["abs", "tanh", "nn.softmax", "permute_dims"])), x)
        return Case(builder.build())

    def observe(self, feedback):
        self.heard.append(feedback.new_coverage)

    def notes(self):
        return {"heard": self.heard}


class Faulty(Chains):
    """Some of its cases meet two real bugs."""

    def next_case(self, random):
        builder = GraphBuilder()
        x = builder.apply("abs", builder.input([int(random.integers(4, 7))]))
        kind = random.integers(5)
        if kind == 0:
            builder.apply("strided_slice", x, axes=[0], begin=[3], end=[1])
        elif kind == 1:
            builder.apply("maximum", builder.constant(np.nan, "float32"), x)
        else:
            builder.apply(str(random.choice(["tanh", "nn.softmax", "sum", "exp"])), x)
        return Case(builder.build())


class Subclass(Chains, Generator):
    """Has state, and inherits the default of no checkpoint."""


class Broken:
    def next_case(self, random):
        raise KeyError("a bug of its own")
'''


def run_command(arguments, folder, environment, logs):
    for number, log in enumerate(logs, start=1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    main(arguments)


class Command:
    """The real `graphcov`, started in an empty folder that holds a user's generators."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "mine.py").write_text(OWN_GENERATORS)

    def _environment(self):
        return {**os.environ, "PYTHONPATH": str(self.folder), "PYTHONDONTWRITEBYTECODE": "1"}

    def start(self, *arguments, limits=None):
        def prepare():
            # A shell starts background jobs, such as a CI run, with Ctrl-C ignored.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            for kind, amount in (limits or {}).items():
                resource.setrlimit(kind, (amount, amount))

        return subprocess.Popen(
            [Path(sys.executable).with_name("graphcov"), *map(str, arguments)],
            cwd=self.folder,
            env=self._environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=prepare,
        )

    def __call__(self, *arguments, status=0, tracebacks=0):
        """Forks it from a process that has loaded its libraries, which saves most of its time."""
        with tempfile.TemporaryDirectory() as name:
            logs = Path(name, "output"), Path(name, "errors")
            given = list(map(str, arguments)), self.folder, self._environment(), logs
            process = FORKS.Process(target=run_command, args=given)
            process.start()
            process.join()
            output, errors = (log.read_text() for log in logs)
        assert process.exitcode == status, output + errors
        assert errors.count("Traceback") == tracebacks, errors
        return output, errors

    def refuses(self, *arguments):
        before = set(self.folder.rglob("*"))
        _, errors = self(*arguments, status=2)
        assert errors.startswith("error: "), errors
        assert errors.count("error: ") == 1
        assert set(self.folder.rglob("*")) == before
        return errors

    def unshared(self, options, script):
        """Runs a shell script in namespaces of its own, where `graphcov` is on the path."""
        command = ["unshare", *options, "sh", "-c"]
        if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
            pytest.skip("this system forbids user namespaces")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run(
            [*command, script],
            cwd=self.folder,
            env={**self._environment(), "PATH": path},
            capture_output=True,
            text=True,
        )

    def with_disk(self, size, script):
        """The script sees a small, empty file system in the folder `disk`."""
        (self.folder / "disk").mkdir(exist_ok=True)
        mount = f"mount -t tmpfs -o size={size} none disk || exit 99"
        result = self.unshared(["--map-root-user", "--mount"], f"{mount}; {script}")
        if result.returncode == 99:
            pytest.skip("this system does not let a test mount a small disk")
        return result

    def wait_for_cases(self, process, run, count):
        while process.poll() is None:
            found = self.folder.glob(f"{run}/cases.jsonl")
            if sum(path.read_bytes().count(b"\n") for path in found) >= count:
                return
            time.sleep(0.01)

    def descendants(self, process):
        children = []
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            for path in Path(f"/proc/{process}/task").glob("*/children"):
                children += map(int, path.read_text().split())
        return children + [each for child in children for each in self.descendants(child)]

    def state(self, run):
        return json.loads((self.folder / run / "run.json").read_text())

    def records(self, run):
        return [
            json.loads(line)
            for line in (self.folder / run / "cases.jsonl").read_text().splitlines()
        ]
