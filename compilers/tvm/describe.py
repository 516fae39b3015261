"""Prints, as a last line of JSON, where this interpreter's TVM is or what it offers."""

from __future__ import annotations

import contextlib
import importlib
import importlib.metadata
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
    specs = map(importlib.util.find_spec, ("tvm", "tvm_ffi", "numpy", "onnx", "torch"))
    return {"origins": [spec and spec.origin for spec in specs]}


def gpu_packages() -> dict[str, Any]:
    opencl, nvidia = map(importlib.util.find_spec, ("pyopencl", "nvidia"))
    folders = (nvidia and nvidia.submodule_search_locations) or ()
    needed = ("lib/libnvrtc.so.13", "include/cuda_runtime.h", "include/cccl")
    has_wheels = any(all(Path(x, "cu13", each).exists() for each in needed) for x in folders)
    has_bindings = importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.bindings")
    return {
        "prefix": sys.prefix,
        "pyopencl": str(Path(opencl.origin).parent) if opencl and opencl.origin else "",
        "has_nvrtc": bool(has_wheels and has_bindings),
    }


def describe() -> dict[str, Any]:
    torch = importlib.metadata.version("torch") if importlib.util.find_spec("torch") else ""
    tvm: Any = importlib.import_module("tvm")
    has_llvm = tvm.get_global_func("target.build.llvm", True) is not None
    return {
        "version": tvm.__version__,
        "llvm": str(tvm.target.codegen.llvm_version_major()) if has_llvm else None,
        "python_version": platform.python_version(),
        "numpy_version": importlib.import_module("numpy").__version__,
        "package": str(Path(tvm.__file__).parent),
        "libraries": _libraries(Path(tvm.__file__).parent),
        "onnx": _onnx(),
        "torch": torch,
        "settings": sorted(map(str, tvm.transform.PassContext.list_configs())),
        "functions": {
            frontend: _functions(frontend)
            for frontend in ("relay", "relax")
            if importlib.util.find_spec(f"tvm.{frontend}")
        },
    }


def _onnx() -> dict[str, Any] | None:
    try:
        onnx: Any = importlib.import_module("onnx")
    except ImportError:
        return None
    return {"version": onnx.__version__, "newest_opset": onnx.defs.onnx_opset_version()}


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


def pass_names() -> dict[str, Any]:
    """For each frontend, the names by which a `PassContext` knows passes."""
    tvm: Any = importlib.import_module("tvm")
    frontends = [each for each in ("relay", "relax") if importlib.util.find_spec(f"tvm.{each}")]
    names = {frontend: _traced_passes(tvm, frontend) for frontend in frontends}
    for path, module in list(sys.modules.items()):
        parts = path.split(".")
        if parts[0] == "tvm" and parts[-1] == "transform":
            for frontend in [parts[1]] if parts[1] in names else names:
                # Graph passes have bare names, and the others start with their package's.
                names[frontend] |= _offered_passes(module, "" if parts[1] in names else parts[1])
    return {frontend: sorted(found) for frontend, found in names.items()}


def _traced_passes(tvm: Any, frontend: str) -> set[str]:
    """Those of the stock pipelines, some of which have no Python function."""
    names, ir = set(), importlib.import_module(f"tvm.{frontend}")

    @tvm.instrument.pass_instrument
    class Recorder:
        def run_before_pass(self, module: Any, info: Any) -> None:
            names.add(str(info.name))

    # Code generation fails where the default triple is another machine's, but it comes last.
    with contextlib.suppress(Exception), tvm.transform.PassContext(4, instruments=[Recorder()]):
        if frontend == "relay":
            importlib.import_module("tvm.autotvm").tophub.AUTOTVM_TOPHUB_DEFAULT_LOC = "NONE"
            x = ir.var("x", shape=[4])
            ir.build(tvm.IRModule.from_expr(x + ir.const(1.0) * ir.const(2.0)), target="llvm")
        else:
            tensor_type = getattr(ir, "TensorStructInfo", None) or ir.TensorType
            x, builder = ir.Var("x", tensor_type([4], "float32")), ir.BlockBuilder()
            with builder.function("main", [x]):
                builder.emit_func_output(builder.emit(ir.op.add(x, x)))
            target = tvm.target.Target("llvm")
            for pipeline in ("default", ir.get_default_pipeline(target)):
                ir.build(builder.get(), target, relax_pipeline=pipeline)
    return names


def _offered_passes(module: Any, package: str) -> set[str]:
    names = set()
    for name, factory in inspect.getmembers(module, callable):
        is_function = inspect.isfunction(factory)
        is_class = inspect.isclass(factory) and hasattr(factory, "info")
        if name[0].isupper() and (is_function or (is_class and not name.endswith("Pass"))):
            try:
                names |= _names_within(factory())
            except Exception:  # it needs arguments, so go by TVM's convention
                names.add(f"{package}.{name}".lstrip("."))
    return names


def _names_within(step: Any) -> set[str]:
    return {str(step.info.name)}.union(*map(_names_within, getattr(step, "passes", ())))


if __name__ == "__main__":
    del sys.path[0]  # graphcov's own folder must not shadow anything that TVM imports
    questions = {each.__name__: each for each in (locate, gpu_packages, describe, pass_names)}
    print("\n" + json.dumps(questions[sys.argv[1]]()), flush=True)
    os._exit(0)  # an instrumented TVM would write its counters
