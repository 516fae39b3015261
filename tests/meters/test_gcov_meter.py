"""The gcov meter on real data. Set CXX to try another compiler."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from graphcov.coverage.gcov.formats import COUNTER_KINDS
from graphcov.coverage.protocol import MeterError, Subject
from graphcov.coverage.select import choose_kind, create_meter

CXX = os.environ.get("CXX", "g++")
pytestmark = [
    pytest.mark.skipif(not shutil.which(CXX), reason=f"needs {CXX}"),
    pytest.mark.usefixtures("private_cache"),
]

CASES = [
    *(f"subject.templates({number})" for number in (3, -1, 200)),
    *(f"subject.exceptions({number})" for number in (4, 3)),
    *(f"subject.control({number})" for number in (1, 0, 8)),
    "subject.other(9)",
    "subject.die(0)",
    "subject.die(15)",
    "subject.die(1)",
]
# As apache-tvm-ffi is linked: no symbol of libgcov is left.
HIDDEN = ("-s", "-Wl,--exclude-libs,ALL")


class Tree:
    """A source tree with a build in it."""

    def __init__(self, root, *flags, compiler=CXX, relative=False):
        self.root, self.build = root, root / "build"
        self.library = self.build / "libsubject.so"
        self.subject = Subject(Path(sys.executable), root, (self.library,), root)
        self.load = f"import ctypes; subject = ctypes.CDLL({str(self.library)!r})"
        self._command = [compiler, "-std=c++17", "-fPIC", "-w", "--coverage", *flags]
        self._sources = Path("..") if relative else root
        shutil.copytree(Path(__file__).parent / "subjects" / "gcov", root)
        (self.build / "other").mkdir(parents=True)
        for name in ("entry", "other/entry", "unlinked"):
            self.compile(name)
        self.link()

    def compile(self, name, *flags):
        source = self._sources / "src" / f"{name}.cc"
        self._run(*flags, f"-I{self._sources / 'include'}", "-c", source, "-o", f"{name}.cc.o")

    def link(self):
        self._run("-shared", *HIDDEN, "entry.cc.o", "other/entry.cc.o", "-o", self.library)

    def line_of(self, name, text):
        lines = (self.root / name).read_text().splitlines()
        return name, next(number for number, line in enumerate(lines, 1) if text in line)

    def _run(self, *arguments):
        subprocess.run([*self._command, *arguments], cwd=self.build, check=True)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return Tree(tmp_path_factory.mktemp("gcov") / "source trée", "-O0")


@pytest.fixture
def own_tree(tree, tmp_path):
    """The tree for a test that changes it. A build records its path, so it is restored in place."""
    saved = shutil.copytree(tree.root, tmp_path / "saved")
    yield tree
    shutil.rmtree(tree.root)
    shutil.move(saved, tree.root)


@pytest.fixture
def messages():
    return []


@pytest.fixture
def measure(tmp_path_factory, messages):
    def create(tree, **options):
        folder = tmp_path_factory.mktemp("work")
        return create_meter(
            "auto", tree.subject, work_folder=folder, notify=messages.append, **options
        )

    return create


@pytest.fixture
def serve(measure, start_server):
    def start(tree, **options):
        server = start_server(measure(tree, **options), tree.load)
        server.commit(server.floor)
        return server

    return start


def assert_engines_agree(server, cases, gcovr_lines):
    meter, counts = server.meter, []
    for case in ["pass", *cases]:
        server.cover(case)
        assert meter.incremental.lines() == gcovr_lines(meter.gcovr), case
        counts.append(meter.snapshot().covered)
    assert meter.snapshot() == meter.gcovr.snapshot()
    return counts


def test_the_engines_agree_line_for_line_after_every_case(tree, serve, gcovr_lines):
    counts = assert_engines_agree(serve(tree, html=True), CASES, gcovr_lines)
    assert counts[0] > 0, "loading the library covers its static initialisers"
    assert counts == sorted(counts)
    assert len(set(counts)) > len(CASES) - 2


def test_the_engines_agree_on_optimised_code_with_relative_paths(tmp_path, serve, gcovr_lines):
    tree = Tree(tmp_path / "tree", "-O2", "-frandom-seed=1", relative=True)
    assert_engines_agree(serve(tree, html=True), ["; ".join(CASES[:9])], gcovr_lines)


def test_the_engines_agree_where_some_paths_are_remapped(own_tree, serve, gcovr_lines):
    own_tree.compile("other/entry", f"-ffile-prefix-map={own_tree.root}/=")
    own_tree.link()
    floor, covered = assert_engines_agree(
        serve(own_tree, html=True), ["subject.other(1)"], gcovr_lines
    )
    assert covered > floor


def test_the_notes_of_cmakes_compiler_check_are_passed_over(own_tree, serve, gcovr_lines):
    folder = own_tree.build / "CMakeFiles/3.25.1/CompilerIdCXX"
    folder.mkdir(parents=True)
    (folder / "CMakeCXXCompilerId.cpp").write_text("int main() { return 0; }")
    subprocess.run([CXX, "--coverage", "CMakeCXXCompilerId.cpp"], cwd=folder, check=True)
    assert_engines_agree(serve(own_tree, html=True), [], gcovr_lines)


@pytest.mark.parametrize("engine", ["incremental", "gcovr"])
def test_notes_outside_the_counted_sources_do_not_matter(own_tree, serve, engine):
    def count(**options):
        server = serve(own_tree, **options)
        server.cover("subject.other(1)")
        return server.meter.snapshot()

    clean = count()
    # What autoconf leaves of a trial program. The name sorts before every other object's.
    folder = own_tree.build / "backtrace"
    folder.mkdir()
    (folder / "conftest.cpp").write_text("int main() { return 0; }")
    subprocess.run([CXX, "--coverage", "conftest.cpp"], cwd=folder, check=True)
    (folder / "conftest.cpp").unlink()
    notes = next(folder.glob("*.gcno")).read_bytes()
    (folder / "other_compiler.gcno").write_bytes(notes[:5] + b"9" + notes[6:])
    (folder / "cut.gcno").write_bytes(notes[:-9])
    (folder / "empty.gcno").touch()
    (folder / "dangling.gcno").symlink_to("nowhere")
    (own_tree.root / "vendor/outside.h").unlink()  # which a counted object includes
    assert count(engine=engine) == clean


def test_counters_kept_under_the_numbers_of_all_notes_are_taken_up(own_tree, serve, tmp_path):
    first = serve(own_tree, engine="gcovr")
    first.meter.keep_in(tmp_path)
    first.cover("subject.other(1)")
    (own_tree.build / "a-conftest.gcno").touch()
    for path in list((tmp_path / "counters").glob("object-*.gcda")):
        path.rename(path.with_stem(str(int(path.stem.removeprefix("object-")) + 1)))
    second = serve(own_tree, engine="gcovr")
    second.meter.keep_in(tmp_path)
    assert second.meter.snapshot().files["src/other/entry.cc"][0] > 0


def test_the_gcovr_engine_gives_the_same_snapshots(tree, serve):
    filters = {"include": ["src/", "vendor/"], "exclude": [".*/other/"]}
    servers = [serve(tree, engine=engine, **filters) for engine in ("incremental", "gcovr")]
    for server in servers:
        server.cover("subject.control(3); subject.other(1)")
    first, second = (server.meter.snapshot() for server in servers)
    assert first == second
    assert set(first.files) == {"src/entry.cc", "src/unlinked.cc", "vendor/outside.h"}


def test_a_case_reports_only_what_it_ran(tree, serve):
    server = serve(tree)
    assert len(server.meter.read(server.run("pass", in_server="subject.other(1)")).units) == 0
    uncommitted, before = server.run("subject.other(1)"), server.meter.snapshot()
    assert server.cover("pass") == []
    assert server.meter.snapshot() == before
    assert len(server.commit(uncommitted)) == server.meter.snapshot().covered - before.covered > 0


@pytest.mark.parametrize(
    ("how", "number"),
    [(0, signal.SIGABRT), (1, signal.SIGSEGV), (2, signal.SIGSEGV), (15, signal.SIGTERM)],
    ids=["abort", "fault", "stack overflow", "timeout"],
)
def test_a_dying_case_keeps_its_lines_and_its_signal(tree, serve, how, number):
    server = serve(tree)
    server.cover(f"subject.other(1); subject.die({how})")
    assert server.status == -number
    assert server.meter.incremental.lines()[tree.line_of("src/other/entry.cc", "only in other")]


def test_a_killed_case_is_lost_and_says_so(tree, serve, messages, tmp_path):
    server = serve(tree)
    assert server.cover("subject.die(9)") == server.cover("subject.die(9)") == []
    server.meter.finish(tmp_path)
    assert "before it could save" in messages[-2]
    assert "2 cases" in messages[-1]


def test_runs_leave_the_tree_alone_and_ignore_its_counters(own_tree, serve, tmp_path):
    def contents():
        paths = [own_tree.root, *own_tree.root.rglob("*")]
        return {path: path.stat().st_mtime_ns for path in paths}

    environment = {name: value for name, value in os.environ.items() if name != "GCOV_PREFIX"}
    stale = [sys.executable, "-c", f"{own_tree.load}; subject.other(1)"]
    subprocess.run(stale, env=environment, check=True)
    assert (own_tree.build / "other" / "entry.cc.gcda").exists()
    before = contents()
    busy, idle = serve(own_tree, html=True), serve(own_tree, engine="gcovr")
    busy.cover("subject.other(1)")
    busy.meter.finish(tmp_path)
    assert idle.meter.snapshot().files["src/other/entry.cc"][0] == 0
    for server in (busy, idle):
        server.process.communicate()  # a normal exit, which runs libgcov's finaliser
    assert contents() == before
    pages = (tmp_path / "coverage-html").glob("index.entry.cc.*.html")
    assert any("only in other" in page.read_text() for page in pages)


def test_an_unknown_format_falls_back_to_gcovr(tree, serve, messages, monkeypatch):
    known = serve(tree)
    for major in list(COUNTER_KINDS):
        monkeypatch.delitem(COUNTER_KINDS, major)
    monkeypatch.setitem(COUNTER_KINDS, 3, 5)
    unknown = serve(tree)
    assert "Falling back to gcovr" in messages[-1]
    for server in (known, unknown):
        server.cover("subject.exceptions(3)")
    assert unknown.meter.snapshot() == known.meter.snapshot()


@pytest.mark.skipif(not all(map(shutil.which, ["clang++", "llvm-cov"])), reason="needs Clang")
def test_a_clang_build_falls_back_to_gcovr(tmp_path, serve, messages):
    server = serve(Tree(tmp_path / "tree", "-O0", compiler="clang++"))
    assert "Falling back to gcovr" in messages[-1]
    assert server.meter.snapshot().files["src/other/entry.cc"][0] == 0
    server.cover("subject.other(1); subject.die(0)")
    assert server.meter.snapshot().files["src/other/entry.cc"][0] > 0


def test_notes_may_lie_elsewhere(own_tree, serve, tmp_path):
    elsewhere = tmp_path / "notes"
    shutil.copytree(own_tree.build, elsewhere, ignore=shutil.ignore_patterns("*.o", "*.so"))
    for path in own_tree.build.rglob("*.gcno"):
        path.unlink()
    with pytest.raises(MeterError, match=r"no \.gcno files under .* set coverage\.build"):
        choose_kind("auto", own_tree.subject)
    assert serve(own_tree, build=elsewhere).cover("subject.other(1)")


def test_a_library_without_counters_is_refused(tree):
    subject = Subject(Path(sys.executable), tree.root, (Path(sys.executable),), tree.root)
    assert choose_kind("auto", subject) != "gcov"
    with pytest.raises(MeterError, match="without gcov counters"):
        choose_kind("gcov", subject)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "fast"}, "choose from: incremental, gcovr"),
        ({"gcov": "no-such-gcov"}, "`no-such-gcov` cannot be run"),
        ({"include": ["source/"]}, "no source file passes"),
        ({"include": ["source/"], "engine": "gcovr"}, "no source file passes"),
    ],
)
def test_bad_options_give_no_curve(tree, measure, options, message):
    with pytest.raises(MeterError, match=message):
        measure(tree, **options).snapshot()


def test_a_gcov_of_another_version_is_refused(tree, measure, tmp_path):
    notes = bytearray((tree.build / "unlinked.cc.gcno").read_bytes())
    notes[5] = ord("9")  # the minor version, as another release of the compiler would write it
    (tmp_path / "unlinked.cc.gcno").write_bytes(notes)
    with pytest.raises(MeterError, match=r"no gcov matches the compiler.*reads format"):
        measure(tree, build=tmp_path, engine="gcovr")
    shutil.copy(tree.build / "entry.cc.gcno", tmp_path)
    with pytest.raises(MeterError, match="different compilers"):
        measure(tree, build=tmp_path)


@pytest.mark.parametrize("engine", ["incremental", "gcovr"])
def test_a_rebuild_stops_the_run(own_tree, serve, start_server, engine):
    server = serve(own_tree, engine=engine)
    own_tree.compile("entry")
    with pytest.raises(MeterError, match="rebuilt during the run"):
        server.meter.snapshot()
    with pytest.raises(MeterError, match=r"entry\.cc that has no \.gcno file"):
        serve(own_tree, engine=engine)  # the library is now older than its notes
    own_tree.link()
    restarted = start_server(server.meter, own_tree.load)
    with pytest.raises(MeterError, match="rebuilt during the run"):
        restarted.cover("pass")


@pytest.mark.parametrize(("engine", "name"), [("incremental", "counters"), ("gcovr", "*.gcda")])
def test_truncated_counters_are_refused_at_any_length(tree, serve, engine, name):
    server = serve(tree, engine=engine)
    folder = server.run("subject.other(1); subject.control(2)")
    path = next(folder.rglob(name))
    data = path.read_bytes()
    for length in range(0, len(data) - 4, max(1, len(data) // 150)):
        path.write_bytes(data[:length])
        with pytest.raises(MeterError, match="truncated"):
            server.commit(folder)
    path.unlink()
    with pytest.raises(MeterError, match="full disk"):
        server.commit(folder)


def test_truncated_notes_are_refused(own_tree, measure):
    path = own_tree.build / "entry.cc.gcno"
    data = path.read_bytes()
    for length in (0, 7, 18, len(data) - 1):
        path.write_bytes(data[:length])
        with pytest.raises(MeterError, match=r"entry\.cc\.gcno is truncated"):
            measure(own_tree)
