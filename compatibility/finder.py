"""Makes the paths in `MOVED` importable. What they lead to is loaded only when it is used."""

import functools
import importlib
import importlib.abc
import importlib.machinery
import pkgutil
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from .moved import MOVED

__all__ = []  # internal

_MODULES = {path.partition(":")[0] for path in MOVED}


def keep_released_paths() -> None:
    """Each package that has lost a module or a name calls this as it is imported."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def _look_up(module: str, name: str) -> Any:
    if new := MOVED.get(f"{module}:{name}"):
        return pkgutil.resolve_name(f"graphcov.{new}")
    if module in MOVED and name == "__all__":
        own = [each for each in vars(_successor(module)) if not each.startswith("_")]
        return own + [path.partition(":")[2] for path in MOVED if path.startswith(f"{module}:")]
    if module in MOVED and not name.startswith("__"):
        return getattr(_successor(module), name)
    raise AttributeError(f"module 'graphcov.{module}' has no attribute {name!r}")


def _successor(module: str) -> ModuleType:
    return importlib.import_module(f"graphcov.{MOVED[module]}")


def _add_fallback(module: ModuleType) -> None:
    name = module.__name__.removeprefix("graphcov.")
    vars(module)["__getattr__"] = functools.partial(_look_up, name)


class _Remaining(importlib.machinery.SourceFileLoader):
    """For a module that is still there, and has lost some names."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_fallback(module)


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != "graphcov" or name not in _MODULES:
            return None
        spec = importlib.machinery.PathFinder.find_spec(fullname, path)
        if spec and spec.origin:
            spec.loader = _Remaining(fullname, spec.origin)
            return spec
        is_package = any(each.startswith(f"{name}.") for each in _MODULES)
        return importlib.machinery.ModuleSpec(fullname, self, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        _add_fallback(module)


_FINDER = _Finder()
