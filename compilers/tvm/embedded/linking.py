"""TVM's JIT always generates code at LLVM's highest level, whatever the target asks for."""

import tempfile
from typing import Any

import tvm

__all__ = []  # internal


def linked(module: Any) -> Any:
    """The module as a shared library, whose code is generated at the target's level."""
    with tempfile.TemporaryDirectory() as folder:
        module.export_library(f"{folder}/module.so")
        return tvm.runtime.load_module(f"{folder}/module.so")
