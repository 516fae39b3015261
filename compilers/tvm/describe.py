"""Prints, as a last line of JSON, where this interpreter's TVM is or what it offers."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import json
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

__all__ = []  # internal


def locate() -> dict[str, Any]:
    """Imports nothing, so it is quick enough to tell whether a cached description still holds."""
    specs = [importlib.util.find_spec(name) for name in ("tvm", "tvm_ffi", "numpy")]
    return {"origins": [spec and spec.origin for spec in specs]}


def describe() -> dict[str, Any]:
    tvm: Any = importlib.import_module("tvm")
    has_llvm = tvm.get_global_func("target.build.llvm", True) is not None
    return {
        "version": tvm.__version__,
        "llvm": str(tvm.target.codegen.llvm_version_major()) if has_llvm else None,
        "python_version": platform.python_version(),
        "numpy_version": importlib.import_module("numpy").__version__,
        "package": str(Path(tvm.__file__).parent),
        "libraries": _libraries(Path(tvm.__file__).parent),
        "settings": sorted(map(str, tvm.transform.PassContext.list_configs())),
        "functions": {
            frontend: _functions(frontend)
            for frontend in ("relay", "relax")
            if importlib.util.find_spec(f"tvm.{frontend}")
        },
    }


def _libraries(package: Path) -> list[str]:
    try:
        mapped = Path("/proc/self/maps").read_text()
        paths = set(re.findall(r" (/.*/libtvm[^/\n]*\.so[\d.]*)$", mapped, re.MULTILINE))
    except OSError:
        paths = set(map(str, package.glob("**/libtvm*")))
    return sorted(paths, key=os.path.getsize, reverse=True)


def _functions(frontend: str) -> list[str]:
    """In the notation of a script's needs."""
    root = importlib.import_module(f"tvm.{frontend}")
    operators = root if frontend == "relay" else root.op
    modules = {"": operators, "transform.": root.transform}
    modules.update({f"{name}.": getattr(operators, name, None) for name in ("nn", "image")})
    modules["qnn.op."] = getattr(getattr(root, "qnn", None), "op", None)
    found = []
    for prefix, module in modules.items():
        for name, function in inspect.getmembers(module, callable):
            found.append(prefix + name)
            with contextlib.suppress(TypeError, ValueError):
                found += [
                    f"{prefix}{name}({key})" for key in inspect.signature(function).parameters
                ]
    return found


if __name__ == "__main__":
    del sys.path[0]  # graphcov's own folder must not shadow anything that TVM imports
    print("\n" + json.dumps({"locate": locate, "describe": describe}[sys.argv[1]]()), flush=True)
    os._exit(0)  # an instrumented TVM would write its counters
