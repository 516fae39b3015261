"""The package list and the import rules of docs/architecture.md."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "conf": set(),
    "graph": set(),
    "coverage": set(),
    "frontends": {"graph"},
    "generators": {"graph", "frontends"},
    "runner": {"graph", "frontends", "coverage"},
    "findings": {"graph", "frontends", "coverage", "runner"},
    "experiments": {"conf", "graph", "frontends", "generators", "coverage", "runner", "findings"},
}
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
WORKER_FILES = [
    path
    for pattern in SETTINGS["tool"]["ruff"]["per-file-target-version"]
    for path in ROOT.glob(pattern)
]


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
    folders = {path.parent for top in MAY_IMPORT for path in (ROOT / top).rglob("*.py")}
    found = {".".join(["graphcov", *folder.relative_to(ROOT).parts]) for folder in folders}
    assert set(SETTINGS["tool"]["setuptools"]["packages"]) == found | {"graphcov"}


def test_nothing_shadows_coverage_py():
    assert not (ROOT / "__init__.py").exists()
    assert not (ROOT / "coverage" / "__init__.py").exists()


@pytest.mark.parametrize("top", MAY_IMPORT)
def test_imports_point_downwards(top):
    for path in (ROOT / top).rglob("*.py"):
        for name in imports_of(path):
            if name[0] == "graphcov":
                assert name[1] in {top, *MAY_IMPORT[top]}, f"{path} imports {'.'.join(name)}"
            assert name[0] != "tvm" or path in WORKER_FILES, f"{path} imports TVM on the host"


def test_worker_files_need_only_python_38_numpy_and_tvm():
    assert len(WORKER_FILES) > 5
    for path in WORKER_FILES:
        ast.parse(path.read_text(), feature_version=(3, 8))
        for name in imports_of(path):
            is_sibling = name[:3] == ("graphcov", "runner", "worker")
            assert is_sibling or name[0] in {*sys.stdlib_module_names, "numpy", "tvm"}, (path, name)


def test_the_campaign_loads_neither_tvm_nor_tensorflow():
    code = "import sys, graphcov.experiments.trial; print({'tvm', 'tensorflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
