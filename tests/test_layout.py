"""The package list and the import rules of docs/architecture.md."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from graphcov import api

ROOT = Path(__file__).parents[1]
# What each folder may import besides itself. The longest name that fits a module is its folder.
BASE = {"graph", "coverage", "frontends.writing", "compilers"}
IMPORTED = {"frontends.onnx", "frontends.torch"}
MAY_IMPORT = {
    "conf": set(),
    "graph": set(),
    "coverage": set(),
    "frontends": set(),
    "frontends.writing": {"graph"},
    "frontends.keras": {"graph"},
    "frontends.onnx": {"graph", "frontends.writing"},
    "frontends.torch": {"graph", "frontends.writing"},
    "frontends.cudnn": {"graph"},
    "frontends.relax": {"graph", "frontends.writing"},
    "frontends.relay": {"graph", "frontends.writing"},
    "generators": {
        *("graph", "coverage", "frontends", "frontends.writing"),
        *("frontends.keras", "frontends.onnx", "frontends.cudnn", "frontends.torch"),
    },
    "compilers": BASE,
    "runner": BASE,
    "compilers.tvm": {*BASE, "runner", "frontends.relax", "frontends.relay", *IMPORTED},
    "compilers.inductor": {*BASE, "runner", "frontends.torch"},
    "compilers.onnxruntime": {*BASE, "runner", "frontends.onnx"},
    "findings": {*BASE, "runner", "frontends.cudnn", *IMPORTED},
    "experiments": set(),
}
_below = {*BASE, "conf", "generators", "runner", "findings", "frontends.cudnn", *IMPORTED}
for _folder, _siblings in {
    "store": [],
    "configuration": ["store"],
    "campaign": ["store", "configuration"],
    "analysis": ["store", "configuration"],
    "commands": ["store", "configuration", "campaign", "analysis"],
}.items():
    MAY_IMPORT[f"experiments.{_folder}"] = _below | {f"experiments.{each}" for each in _siblings}
MAY_IMPORT["api"] = MAY_IMPORT["compatibility"] = set(MAY_IMPORT)
# These import nothing of graphcov's until they are called, so any folder may use them.
SHIMS = {("compatibility", name) for name in ("finder", "defaults", "checkpoints")}

SOURCES = [path for top in MAY_IMPORT if "." not in top for path in (ROOT / top).rglob("*.py")]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
WORKER_FILES = [
    path
    for pattern in SETTINGS["tool"]["ruff"]["per-file-target-version"]
    for path in ROOT.glob(pattern)
]


def parts_of(path):
    return path.relative_to(ROOT).with_suffix("").parts


def folder_of(parts):
    return next(name for name in (".".join(parts[:2]), parts[0]) if name in MAY_IMPORT)


def imports_of(path):
    """Absolute names, with graphcov's own under `graphcov`."""
    package = ("graphcov", *path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            assert not (node.module or "").startswith("graphcov"), f"{path}: import it relatively"
            module = node.module.split(".") if node.module else []
            yield from ((*base, *module, alias.name) for alias in node.names)


def test_the_package_list_is_complete():
    found = {".".join(["graphcov", *parts_of(path)[:-1]]) for path in SOURCES}
    assert set(SETTINGS["tool"]["setuptools"]["packages"]) == found | {"graphcov"}


def test_nothing_shadows_coverage_py():
    assert not (ROOT / "__init__.py").exists()
    assert not (ROOT / "coverage" / "__init__.py").exists()


@pytest.mark.parametrize("top", ["experiments", "frontends"])
def test_no_module_lies_loose(top):
    assert [path.name for path in (ROOT / top).glob("*.py")] == ["__init__.py"]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_point_downwards(folder):
    paths = [path for path in SOURCES if folder_of(parts_of(path)) == folder]
    assert paths
    for path in paths:
        for name in imports_of(path):
            if name[0] == "graphcov" and name[1:3] not in SHIMS:
                allowed = {folder, *MAY_IMPORT[folder]}
                assert folder_of(name[1:]) in allowed, f"{path} imports {'.'.join(name)}"
            if name[0] == "tvm":
                assert folder == "compilers.tvm" and path in WORKER_FILES, f"{path} imports TVM"
            assert name[0] != "onnxruntime" or path in WORKER_FILES, f"{path} imports ONNX Runtime"
            assert name[0] != "torch" or path in WORKER_FILES, f"{path} imports PyTorch"


def test_the_folders_behind_the_protocol_name_no_compiler():
    # A field of format 1, whatever the compiler; and the program that reads Clang's notes.
    kept = r'tvm_cpu_seconds|"tvm": self\.|llvm-cov'
    for path in SOURCES:
        folder = folder_of(parts_of(path))
        if folder.startswith(("runner", "coverage", "findings", "experiments")) or folder in (
            "compilers",
            "frontends.writing",
        ):
            text = re.sub(kept, "", path.read_text())
            assert not re.findall(
                r"tvm|relax|relay|llvm|onnx ?runtime|inductor", text, re.IGNORECASE
            ), path


def test_a_new_module_says_what_it_offers():
    """Or all in it would be public from the next release on."""
    released = {
        line for path in ROOT.glob("tests/release/*.txt") for line in path.read_text().split()
    }
    for path in SOURCES:
        name = ".".join(["graphcov", *parts_of(path)]).removesuffix(".__init__")
        is_empty = len(ast.parse(path.read_text()).body) < 2
        assert name in released or is_empty or "\n__all__ = " in path.read_text(), path


def test_the_api_page_lists_the_api():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    listed = {name for row in rows for name in re.findall(r"`(\w+)", row)}
    assert listed == set(api.__all__)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_uses_only_the_api(path):
    source = "".join(
        "".join(cell["source"]) + "\n" for cell in json.loads(path.read_text())["cells"]
    )
    assert set(re.findall(r"(?:from|import) (graphcov\S*)", source)) == {"graphcov.api"}


def test_worker_files_need_only_python_38_numpy_and_their_compiler():
    assert len(WORKER_FILES) > 5
    allowed = {
        *sys.stdlib_module_names,
        "numpy",
        "tvm",
        "onnx",
        "onnxruntime",
        "torch",
        "ml_dtypes",
    }
    for path in WORKER_FILES:
        ast.parse(path.read_text(), feature_version=(3, 8))
        for name in imports_of(path):
            is_sibling = name[:-2] == ("graphcov", *parts_of(path)[:-1])
            is_sibling |= name[:3] == ("graphcov", "runner", "worker")
            # Every script holds these files beside what it embeds.
            for held in ("check", "monitor"):
                is_sibling |= name[:4] == ("graphcov", "frontends", "writing", held)
            is_sibling |= name[:4] == ("graphcov", "frontends", "torch", "embedded")
            assert is_sibling or name[0] in allowed, (path, name)


def test_the_host_loads_neither_tvm_nor_tensorflow():
    heavy = {"tvm", "onnxruntime", "tensorflow", "torch"}
    code = f"import sys, graphcov.api; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
