import platform
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from graphcov.coverage.protocol import MeterError, Subject
from graphcov.coverage.select import choose_kind, create_meter

pytestmark = [
    pytest.mark.skipif(
        (platform.system(), platform.machine()) != ("Linux", "x86_64"),
        reason="breakpoints need Linux on x86-64",
    ),
    pytest.mark.usefixtures("private_cache"),
]

TREE = Path(__file__).resolve().parent / "subjects" / "blocks"
SOURCES = ["src/core/branches.c", "src/faults.c", "vendor/solver.c"]


def link(library, *flags, sources=SOURCES):
    files = [TREE / source for source in sources]
    subprocess.run(["cc", "-O0", "-shared", "-fPIC", *flags, *files, "-o", library], check=True)
    return library


@pytest.fixture(scope="module", params=["-g", "-s"], ids=["symbols", "stripped"])
def library(request, tmp_path_factory):
    return link(tmp_path_factory.mktemp("blocks") / "libsubject.so", request.param)


def measure(library, folder, **options):
    subject = Subject(Path(sys.executable), library.parent, (library,))
    return create_meter("blocks", subject, work_folder=folder, notify=print, **options)


def load(library):
    return f"import ctypes, threading; subject = ctypes.CDLL({str(library)!r})"


@pytest.fixture
def server(library, tmp_path, start_server):
    return start_server(measure(library, tmp_path), load(library))


def test_counts_exactly_the_blocks_that_run(server):
    assert server.commit(server.floor) == []
    assert server.meter.snapshot().files == {"src/core/branches.c": (0, 6), "src/faults.c": (0, 2)}
    assert server.cover("assert subject.sign(5) == 1") == [0, 1, 2, 5]
    assert server.cover("assert subject.sign(7) == 1") == []
    assert server.cover("assert subject.sign(-2) == -1") == [3]
    assert server.cover("assert subject.sign(0) == 0") == [4]
    assert server.cover("subject.solve(1)") == []
    snapshot = server.meter.snapshot()
    assert (server.status, snapshot.covered, snapshot.total) == (0, 6, 8)


def test_only_committed_blocks_lose_their_breakpoints(server):
    first, second = server.run("subject.sign(1)"), server.run("subject.sign(-1)")
    assert server.meter.read(second).units.tolist() == [0, 3, 5]
    assert server.meter.snapshot().covered == 0
    server.commit(first)
    assert server.meter.read(server.run("subject.sign(-1)")).units.tolist() == [3]


@pytest.mark.parametrize(
    ("ending", "number", "block"),
    [
        ("subject.crash()", signal.SIGSEGV, 6),
        ("subject.send(9)", signal.SIGKILL, 7),
        ("subject.send(5)", signal.SIGTRAP, 7),
    ],
)
def test_a_dying_case_keeps_its_blocks_and_its_signal(server, ending, number, block):
    assert server.cover(f"subject.sign(-1); {ending}") == [0, 3, 5, block]
    assert server.status == -number


def test_threads_may_race_for_a_breakpoint(server):
    source = """
threads = [threading.Thread(target=subject.sign, args=[n % 3 - 1]) for n in range(12)]
for thread in threads: thread.start()
for thread in threads: thread.join()
"""
    assert (server.cover(source), server.status) == (list(range(6)), 0)


def test_what_the_server_runs_neither_counts_nor_hides_blocks(server):
    assert server.commit(server.run("pass", in_server="subject.sign(1)")) == []
    assert server.cover("subject.sign(1)") == [0, 1, 2, 5]


def test_a_case_that_never_began_covers_nothing(library, tmp_path):
    assert len(measure(library, tmp_path).read(tmp_path).units) == 0


def test_filters_choose_files(library, tmp_path, start_server):
    server = start_server(measure(library, tmp_path, exclude=["src/core/"]), load(library))
    server.cover("subject.sign(1); subject.send(0)")
    assert server.meter.snapshot().files == {"src/faults.c": (1, 2)}
    with pytest.raises(MeterError, match="no source file passes"):
        measure(library, tmp_path, include=["source/"])


def test_a_library_is_indexed_once_a_build(tmp_path):
    library = link(tmp_path / "libonce.so", "-Wl,--build-id=0x0123456789")
    subject, messages = Subject(Path(sys.executable), tmp_path, (library,)), []
    for _ in range(2):
        create_meter("auto", subject, work_folder=tmp_path, notify=messages.append)
    assert len(messages) == 1


def test_a_library_replaced_in_mid_run_is_refused(tmp_path, start_server):
    library = link(tmp_path / "libsubject.so")
    meter = measure(library, tmp_path)
    link(library, sources=SOURCES[::-1])
    assert not start_server(meter, load(library)).started


def test_unreadable_libraries_are_named(tmp_path):
    (tmp_path / "text.so").write_text("not ELF")
    with pytest.raises(MeterError, match=r"text\.so.*coverage=python"):
        measure(tmp_path / "text.so", tmp_path)
    with pytest.raises(MeterError, match="names none of TVM's source files"):
        measure(link(tmp_path / "foreign.so", sources=SOURCES[2:]), tmp_path)


def test_without_a_compiler_auto_takes_the_python_meter(library, monkeypatch):
    subject = Subject(Path(sys.executable), library.parent, (library,))
    assert choose_kind("auto", subject) == "blocks"
    monkeypatch.setenv("CC", "no-such-compiler")
    assert choose_kind("auto", subject) == "python"
    with pytest.raises(MeterError, match="needs a C compiler"):
        choose_kind("blocks", subject)
