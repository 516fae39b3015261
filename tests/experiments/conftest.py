import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

OWN_GENERATORS = '''
import numpy as np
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


class Broken:
    def next_case(self, random):
        raise KeyError("a bug of its own")
'''


class Command:
    """The real `graphcov`, started in an empty folder that holds a user's generators."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "mine.py").write_text(OWN_GENERATORS)

    def start(self, *arguments):
        return subprocess.Popen(
            [Path(sys.executable).with_name("graphcov"), *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "PYTHONPATH": str(self.folder), "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell starts background jobs, such as a CI run, with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def __call__(self, *arguments, status=0):
        process = self.start(*arguments)
        output, errors = process.communicate()
        assert process.returncode == status, output + errors
        assert "Traceback" not in errors
        return output, errors

    def refuses(self, *arguments):
        before = set(self.folder.rglob("*"))
        _, errors = self(*arguments, status=2)
        assert errors.startswith("error: ")
        assert set(self.folder.rglob("*")) == before
        return errors

    def state(self, run):
        return json.loads((self.folder / run / "run.json").read_text())

    def records(self, run):
        return [
            json.loads(line)
            for line in (self.folder / run / "cases.jsonl").read_text().splitlines()
        ]


@pytest.fixture
def graphcov(tmp_path):
    return Command(tmp_path)
