import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from graphcov.coverage.protocol import MeterError, Subject
from graphcov.coverage.select import create_meter

pytestmark = pytest.mark.usefixtures("private_cache")

MODULE = """\
import os

def sign(number):
    if number < 0:
        return -1
    return 1

def send(number):
    process = os.getpid()
    os.kill(process, number)
    return process

def count():
    yield 1
    yield 2
"""
# Lines with code, in order, are the units of the package's first file.
LINES = [1, 3, 4, 5, 6, 8, 9, 10, 11, 13, 14, 15]


@pytest.fixture(params=["this", "3.8", "3.9", "3.10", "3.12", "3.13"])
def python(request):
    if request.param == "this":
        return Path(sys.executable)
    found = shutil.which(f"python{request.param}")
    ask = [found, "-c", "import sys; print(sys.executable)"]
    answer = found and subprocess.run(ask, capture_output=True, text=True).stdout.strip()
    return Path(answer) if answer else pytest.skip(f"no python{request.param} on PATH")


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "sité packages" / "subject"
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text(MODULE)
    (folder / "lazy.py").write_text("first = 1\nsecond = 2\n")
    (folder / "python2.py").write_text("print 'no'\n")
    (tmp_path / "link").symlink_to(folder.parent)
    return folder


@pytest.fixture
def server(python, package, tmp_path, start_server):
    meter = create_meter("python", Subject(python, package, ()), work_folder=tmp_path, notify=print)
    load = f"import sys, threading; sys.path.append({str(tmp_path / 'link')!r}); import subject"
    server = start_server(meter, load, python=python)
    assert lines(server.commit(server.floor)) == [1, 3, 8, 13]
    return server


def lines(units):
    return [LINES[unit] for unit in units]


def test_counts_exactly_the_lines_that_run(server):
    uncommitted = server.run("subject.sign(-1)")
    assert lines(server.cover("subject.sign(1)")) == [4, 6]
    assert lines(server.cover("subject.sign(1)")) == []
    assert lines(server.commit(uncommitted)) == [5]
    assert lines(server.cover("next(subject.count())")) == [14]
    in_thread = "t = threading.Thread(target=list, args=[subject.count()]); t.start(); t.join()"
    assert lines(server.cover(in_thread)) == [15]
    server.cover("import subject.lazy")
    assert server.meter.snapshot().files == {
        "python/subject/__init__.py": (9, 12),
        "python/subject/lazy.py": (2, 2),
    }


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_a_dying_case_keeps_its_lines(server, number):
    assert lines(server.cover(f"subject.send({number:d})")) == [9, 10]
    assert server.status == -number


def test_an_edited_package_is_listed_again(package, tmp_path):
    subject = Subject(Path(sys.executable), package, ())
    options = {"work_folder": tmp_path, "notify": print, "include": [r".*/lazy\.py"]}
    assert create_meter("python", subject, **options).snapshot().total == 2
    (package / "lazy.py").write_text("only = 1\n")
    assert create_meter("python", subject, **options).snapshot().total == 1


def test_a_package_without_sources_is_refused(tmp_path):
    subject = Subject(Path(sys.executable), tmp_path, ())
    with pytest.raises(MeterError, match="no Python sources"):
        create_meter("python", subject, work_folder=tmp_path, notify=print)
