"""Takes the code for a target that cannot run here as far as this machine can."""

from __future__ import annotations

import importlib
import os
import re
from typing import Any

from .emulators import SourceError

__all__ = []  # internal


def modules_in(module: Any, kind: str) -> list[Any]:
    inner = [found for each in module.imports for found in modules_in(each, kind)]
    return [module, *inner] if module.kind == kind else inner


def assemble(executable: Any) -> None:
    """LLVM makes machine code only on demand."""
    for module in modules_in(executable.mod, "llvm"):
        module.inspect_source("asm")


def use_cuda_wheels() -> None:
    """TVM looks for CUDA's headers in a toolkit, and NVIDIA's wheels are laid out like one."""
    for folder in importlib.import_module("nvidia").__path__:
        if os.path.isdir(f"{folder}/cu13/include/cccl"):  # noqa: PTH112
            os.environ["CUDA_PATH"] = f"{folder}/cu13"
            # TVM's default, fast mathematics, would not keep to the reference's bounds.
            precise = "--ftz=false --prec-div=true --prec-sqrt=true"
            os.environ["TVM_CUDA_NVRTC_EXTRA_OPTS"] = f"-I{folder}/cu13/include/cccl {precise}"


def compile_with_nvrtc(executable: Any, target: Any) -> None:
    """As TVM does when it loads the module on a device."""
    nvcc = importlib.import_module("tvm.support.nvcc")
    architecture = str(target.attrs["arch"])
    if int(re.sub(r"\D", "", architecture)) < 75:
        architecture = "sm_75"  # the oldest that NVRTC 13 takes
    for module in modules_in(executable.mod, "cuda"):
        try:
            nvcc.compile_cuda(module.inspect_source(), "cubin", architecture, compiler="nvrtc")
        except RuntimeError as error:
            found = re.search(r"(?:\(\d+\): |ptxas )[\w ]*?error *: (.*)", str(error))
            if not found:
                raise
            raise SourceError(f"NVRTC: {found[1]}\n{str(error)[found.start() :][:3000]}") from None
