import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

import pytest


class Server:
    """Runs Python snippets as cases under a meter's agent."""

    def __init__(self, meter, load, folder, python):
        self.meter, self._folder, self._retired = meter, folder, []
        spec = meter.agent()
        self.floor = self._new_folder()
        setup = json.dumps([str(spec.path), dict(spec.options), load, str(self.floor)])
        self.process = subprocess.Popen(
            [python, "-I", "-B", Path(__file__).with_name("driver.py"), setup],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | dict(spec.environment),
        )
        self.started = bool(self.process.stdout.readline())

    def run(self, source, *, in_server=""):
        """Returns the case's folder; `status` is then its exit code, or minus its signal."""
        folder = self._new_folder()
        request = json.dumps([self._retired, in_server, source, str(folder)])
        print(request, file=self.process.stdin, flush=True)
        self._retired = []
        self.status = int(self.process.stdout.readline())
        return folder

    def commit(self, folder):
        new = self.meter.commit(self.meter.read(folder)).tolist()
        self._retired += new
        return new

    def cover(self, source):
        return self.commit(self.run(source))

    def _new_folder(self):
        return Path(tempfile.mkdtemp(dir=self._folder))


@pytest.fixture
def start_server(tmp_path):
    with ExitStack() as stack:

        def start(meter, load, *, python=sys.executable):
            server = Server(meter, load, tmp_path, python)
            stack.enter_context(server.process)
            return server

        yield start


@pytest.fixture
def private_cache(tmp_path_factory, monkeypatch):
    """Keeps the indexes of throw-away subjects out of the user's cache."""
    monkeypatch.setenv("GRAPHCOV_CACHE", str(tmp_path_factory.getbasetemp() / "meter-cache"))


@pytest.fixture
def gcovr_lines(tmp_path):
    """Whether each line is covered, by gcovr's own report."""

    def report(engine):
        path = tmp_path / "gcovr.xml"
        engine.report([f"--sonarqube={path}"])
        return {
            (file.get("path"), int(line.get("lineNumber"))): (line.get("covered") == "true")
            for file in ElementTree.parse(path).iter("file")
            for line in file
        }

    return report
