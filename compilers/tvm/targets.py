"""Finds out, once for each build and machine, what can be done with a target."""

import dataclasses
import json
import platform
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...coverage.cache import cached_entry, digest
from ...frontends.writing.source import literal
from ...graph.case_json import target_as_text, target_from_text
from ...graph.errors import InputError
from ...graph.tensors import DTYPES, FLOAT8
from .destinations import Destination
from .installation import Installation
from .probe import open_pool, try_dtype
from .script import HELPERS, Compilation, standalone
from .tools import Tools

__all__ = []  # internal

GPU_KINDS = ("cuda", "opencl", "metal", "webgpu")
# Those of `tvm.target=all`. The A100 has tensor cores, and AArch64 and RISC-V scalable vectors.
MIXED = (
    *("llvm", "opencl", "cuda", "nvidia/nvidia-a100", "metal", "webgpu"),
    "qcom/adreno-opencl-texture",
    target_as_text({"kind": "llvm", "mtriple": "aarch64-linux-gnu", "mattr": ["+v8.2a", "+sve"]}),
    "riscv/licheepi3a",
    target_as_text({"kind": "llvm", "mtriple": "armv7l-linux-gnueabihf", "mattr": ["+neon"]}),
)
DESCRIBE = """\
def main():
    target = tvm.target.Target({target})
    keys, triple = list(map(str, target.keys)), str(target.attrs.get("mtriple", ""))
    NOTES.update(kind=str(target.kind.name), keys=keys, triple=triple, has_device=False)
    NOTES.update(generation=str(target.attrs.get("arch", "")))
    if {may_have_device}:
        with contextlib.suppress(OSError):  # a build without CUDA
            NOTES.update(has_device=bool(start_cuda().exist))

NOTES = {{}}
"""


def for_relax(target: str | Mapping[str, Any]) -> str | Mapping[str, Any]:
    """Its TVMs take options only as a mapping, where older ones took `llvm -mtriple=…`."""
    target = target_from_text(target) if isinstance(target, str) else target
    if not isinstance(target, str) or not re.fullmatch(r"\w+( +--?[\w-]+=\S+)+", target):
        return target
    kind, *words = target.split()
    options: dict[str, Any] = {"kind": kind}
    for key, _, value in (word.lstrip("-").partition("=") for word in words):
        plain = int(value) if value.isdecimal() else value
        options[key] = value.split(",") if key in ("mattr", "keys", "libs", "cl-opt") else plain
    return options


def destination_of(tvm: Installation, tools: Tools, target: str | Mapping[str, Any]) -> Destination:
    """Raises `InputError` for a target with which every case would become a finding."""
    compilation = tvm.compilation(tvm.compilation().ir, levels=[0], target=target)
    if compilation.ir == "relax":
        find = partial(_describe, tvm, tools, target)
        # A device may be busy, or given to another job.
        facts = find() if tools.has_cuda_driver else _cached(tvm, ["target", target, tools], find)
        if (destination := Destination(**facts)).mode != "native":
            return destination
    # Never cached, since the machines of a cluster may share a cache.
    with open_pool(tvm, compilation) as pool:
        outcome = try_dtype(pool, compilation, "float32")
    if outcome.verdict == "ok":
        return Destination()
    if compilation.ir == "relax" and outcome.stage == "run":
        return Destination(mode="compiled", checker="llvm", obstacle="this CPU cannot run it")
    hint = " With Relay, name a CPU target that this machine can run." * (compilation.ir == "relay")
    raise InputError(f"{_refusal(target, outcome.headline)}{hint}")


def lacking_dtypes(tvm: Installation, compilation: Compilation) -> list[str]:
    """Those for which TVM generates not even an addition."""
    destination = Destination(is_gpu=True, mode="compiled")
    trial = tvm.compilation("relax", target=compilation.target, destination=destination)

    def find() -> list[str]:
        with open_pool(tvm, trial) as pool:
            verdicts = {dtype: try_dtype(pool, trial, dtype).verdict for dtype in DTYPES}
        return [dtype for dtype in DTYPES if verdicts[dtype] in ("unsupported", "error")]

    lacking = _cached(tvm, ["dtypes", trial.target, DTYPES], find)
    # Where a target has no float8, TVM stores it as uint8.
    return [*lacking, *FLOAT8] if "uint8" in lacking else lacking


def _cached(tvm: Installation, parts: list[Any], find: Callable[[], Any]) -> Any:
    def fill(folder: Path) -> None:
        (folder / "target.json").write_text(json.dumps(find()))

    sources = [each.read_bytes() for each in (Path(__file__), *HELPERS)]
    key = digest(tvm.interpreter, tvm.identify_build(), sources, platform.machine(), parts)
    return json.loads((cached_entry(f"target-{key}", fill) / "target.json").read_text())


def _describe(tvm: Installation, tools: Tools, target: str | Mapping[str, Any]) -> dict[str, Any]:
    with open_pool(tvm, tvm.compilation("relax")) as pool:
        may_have_device = target == "cuda" and tools.has_cuda_driver and tools.has_nvrtc
        code = DESCRIBE.format(target=literal(target), may_have_device=may_have_device)
        outcome = pool.run(standalone(code))
        if outcome.verdict != "ok":
            raise InputError(_refusal(target, outcome.headline))
        destination = _choose(tools, **outcome.notes)
        if destination.mode != "native":
            trial = tvm.compilation("relax", target=target, destination=destination)
            if (outcome := try_dtype(pool, trial, "float32")).verdict != "ok":
                raise InputError(_refusal(target, outcome.headline))
    return dataclasses.asdict(destination)


def _choose(
    tools: Tools, kind: str, keys: list[str], triple: str, generation: str, has_device: bool
) -> Destination:
    other = Destination(name=kind, is_gpu="gpu" in keys, mode="compiled")
    if kind == "cuda" and int(re.sub(r"\D", "", generation) or 0) >= 70:
        other = replace(other, has_tensor_cores=True)
    if kind == "llvm":
        architecture = triple.partition("-")[0].replace("arm64", "aarch64")
        if architecture in ("", platform.machine().replace("arm64", "aarch64")):
            return Destination()
        return replace(other, name=architecture, checker="llvm", obstacle="it is for another CPU")
    if kind == "cuda" and tools.has_nvrtc:
        mode = "device" if has_device else "compiled"
        obstacle = "only tvm.target=cuda runs, and only on a CUDA device"
        return replace(other, mode=mode, checker="nvrtc", obstacle="" if has_device else obstacle)
    if kind == "cuda":
        return replace(other, obstacle=f"not even by NVRTC; {tools.fix}")
    if kind == "opencl" and "adreno" in keys:
        return replace(other, name="adreno", obstacle="its textures are not emulated")
    if kind == "opencl":
        if tools.has_pocl:
            return replace(other, mode="emulated")
        return replace(other, obstacle=f"OpenCL kernels need pyopencl and PoCL; {tools.fix}")
    return replace(other, obstacle="nothing here can run its code")


def _refusal(target: str | Mapping[str, Any], cause: str) -> str:
    return (
        f"tvm.target={target_as_text(target)} cannot compile and run an addition here ({cause}). "
        f"Name a target such as llvm, {', '.join(GPU_KINDS)}, or one of TVM's tags."
    )
