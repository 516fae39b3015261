"""Whatever happened to the cache between runs, the next run gets what it would have made."""

import compileall
import ctypes
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from graphcov.compilers.interpreter import Interpreter
from graphcov.coverage.cache import cache_folder, cached_entry
from graphcov.coverage.native import compile_library


def zero(path):
    path.write_bytes(bytes(path.stat().st_size))


def become_file(path):
    shutil.rmtree(path)
    path.write_text("x")


def become_folder(path):
    path.unlink()
    path.mkdir()


DAMAGE = {
    "a file is deleted": lambda entry: (entry / "inner/table").unlink(),
    "a folder is deleted": lambda entry: shutil.rmtree(entry / "inner"),
    "a file is cut": lambda entry: (entry / "inner/table").write_text("1"),
    "a file is zeroed": lambda entry: zero(entry / "inner/table"),
    "a digit changes": lambda entry: (entry / "inner/table").write_text("1 2 4"),
    "a file is a folder": lambda entry: become_folder(entry / "inner/table"),
    "the entry is deleted": shutil.rmtree,
    "the entry is a file": become_file,
    "its parent is a file": lambda entry: become_file(entry.parent),
    "every file is deleted": lambda entry: [each.unlink() for each in files_in(entry.parent)],
    "every file is zeroed": lambda entry: list(map(zero, files_in(entry.parent))),
    "every file is a folder": lambda entry: list(map(become_folder, files_in(entry.parent))),
}


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHCOV_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_made_again_once(empty_cache, damage):
    fills = []

    def fill(folder):
        fills.append(folder)
        (folder / "inner").mkdir()
        (folder / "inner/table").write_text("1 2 3")

    DAMAGE[damage](cached_entry("kind/entry", fill))
    for _ in range(2):
        entry = cached_entry("kind/entry", fill)
        assert [(path.name, path.read_text()) for path in files_in(entry)] == [("table", "1 2 3")]
    assert len(fills) == 2


def test_a_damaged_library_is_compiled_again(empty_cache, tmp_path):
    (tmp_path / "answer.c").write_text("int answer(void) { return 42; }")
    zero(compile_library(tmp_path / "answer.c"))
    assert ctypes.CDLL(str(compile_library(tmp_path / "answer.c"))).answer() == 42


def test_damaged_bytecode_is_dropped(empty_cache, tmp_path, monkeypatch):
    (tmp_path / "module.py").write_text("ANSWER = 42")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "pycache_prefix", str(cache_folder() / "bytecode"))
        compileall.compile_file(tmp_path / "module.py", quiet=1)
    (path,) = files_in(cache_folder())
    path.write_bytes(path.read_bytes()[:30])
    prefix = f"pycache_prefix={Interpreter(Path(sys.executable)).bytecode_folder()}"
    subprocess.run([sys.executable, "-BX", prefix, "-m", "module"], cwd=tmp_path, check=True)


def test_doctor_rebuilds_a_damaged_probe(graphcov, relax_runner, tmp_path, monkeypatch):
    for entry in cache_folder().glob("probe-*/"):
        shutil.copytree(entry, tmp_path / "cache" / entry.name)
    damaged = files_in(tmp_path / "cache")
    for path in damaged:
        path.write_bytes(path.read_bytes()[:100])
    monkeypatch.setenv("GRAPHCOV_CACHE", str(tmp_path / "cache"))
    assert relax_runner.compiler.build.version in graphcov("doctor")[0]
    assert sum(path.stat().st_size > 100 for path in damaged) == 1
