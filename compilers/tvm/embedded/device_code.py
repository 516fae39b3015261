"""Takes the code for a target that cannot run here as far as this machine can."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import os
import re
import shlex
from pathlib import Path
from typing import Any, Iterator

import tvm

from .emulators import SourceError

__all__ = []  # internal


def modules_in(module: Any, kind: str) -> list[Any]:
    inner = [found for each in module.imports for found in modules_in(each, kind)]
    return [module, *inner] if module.kind == kind else inner


def assemble(executable: Any) -> None:
    """LLVM makes machine code only on demand."""
    for module in modules_in(executable.mod, "llvm"):
        module.inspect_source("asm")


def generate_source_only() -> None:
    """With a device's runtime loaded, TVM would go on to that device's own compiler."""
    os.environ["TVM_COMPILE_FORCE_FALLBACK"] = "1"


@contextlib.contextmanager
def without_machine_code() -> Iterator[None]:
    """LLVM gets an empty module. It would take longer than all of TVM's own passes."""
    own = tvm.get_global_func("target.build.llvm")
    register = functools.partial(tvm.register_global_func, "target.build.llvm", override=True)
    register(lambda module, target: own(tvm.IRModule({}, attrs=module.attrs), target))
    try:
        yield
    finally:
        register(own)


def use_cuda_wheels() -> Path:
    """TVM looks for CUDA's headers in a toolkit, and NVIDIA's wheels are laid out like one."""
    folders = (Path(each, "cu13") for each in importlib.import_module("nvidia").__path__)
    toolkit = next(each for each in folders if (each / "include/cccl").is_dir())
    os.environ["CUDA_PATH"] = str(toolkit)
    # TVM's default, fast mathematics, would not keep to the reference's bounds.
    options = [f"-I{toolkit}/include/cccl", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"]
    os.environ["TVM_CUDA_NVRTC_EXTRA_OPTS"] = shlex.join(options)
    return toolkit


def start_cuda() -> Any:
    """Importing TVM loads its CUDA runtime only if the system has a toolkit's libraries."""
    toolkit = use_cuda_wheels()
    if not tvm.get_global_func("device_api.cuda", allow_missing=True):
        ctypes.CDLL(str(toolkit / "lib/libcudart.so.13"), ctypes.RTLD_GLOBAL)
        ctypes.CDLL(str(Path(tvm.__path__[0], "lib/libtvm_runtime_cuda.so")))
    return tvm.cuda()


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
