"""What this machine can do with the code for a target, and the script's part in that."""

from dataclasses import dataclass
from typing import Literal

from ...graph.checked import COMPILED_ONLY
from ...graph.passes import PASSES

__all__ = []  # internal

Mode = Literal["native", "compiled", "emulated", "device"]
# Each is asked in turn until two agree on a wrong value.
EMULATORS = ("PoCL", "Oclgrind", "PoCL without optimisation")
SANITIZED_EMULATORS = ("Oclgrind", "PoCL")

NATIVE_RUN = """\
monitor.stage("run", pipeline)
# The pool would hand the last pipeline's results to this one as fresh memory.
tvm.get_global_func("vm.builtin.memory_manager.clear")()
machine = relax.VirtualMachine($executable, tvm.cpu())
with poisoned_memory():
    outputs = machine["main"](*map(tvm.runtime.tensor, INPUTS.values())$weights)
return $arrays"""
EMULATED_RUN = """\
monitor.stage("source", pipeline)
with Emulator(EMULATORS[0]) as emulator:
    machine = emulated_machine(executable, kernels, emulator)
    monitor.stage("kernels", pipeline)
    inputs = [tvm.runtime.tensor(x, tvm.opencl()) for x in [*INPUTS.values()$weights]]
    with poisoned_memory():
        return arrays_in(machine["main"](*inputs))"""
DEVICE_RUN = """\
monitor.stage("kernels", pipeline)
machine = relax.VirtualMachine(executable, device)
inputs = [tvm.runtime.tensor(x, device) for x in [*INPUTS.values()$weights]]
return arrays_in(machine["main"](*inputs))"""
SOURCE_CHECKS = {"nvrtc": "compile_with_nvrtc(executable, target)", "llvm": "assemble(executable)"}


@dataclass(frozen=True, kw_only=True)
class Destination:
    """`obstacle` says why the code is only compiled. `checker` is a key of `SOURCE_CHECKS`."""

    name: str = "llvm"  # the target's kind, or the architecture of another CPU
    is_gpu: bool = False
    mode: Mode = "native"
    checker: str = ""
    obstacle: str = ""
    has_tensor_cores: bool = False

    def takes(self, name: str) -> bool:
        """Whether the optional pass of this name is meant for it."""
        if name == "Processor":
            return self.mode == "native"
        if name.startswith("MetaSchedule") and self.name == "webgpu":
            return False  # it has no design space for that, and says so
        return not {"gpu" if self.is_gpu else "cpu", self.name}.isdisjoint(PASSES[name].devices)

    @property
    def remark(self) -> str:
        return f"{COMPILED_ONLY}: {self.obstacle}" if self.mode == "compiled" else ""

    @property
    def modules(self) -> tuple[str, ...]:
        """None of them starts a driver when it is imported."""
        if self.mode == "emulated":
            return ("pyopencl",)
        return ("cuda.bindings.nvrtc",) if self.checker == "nvrtc" else ()

    @property
    def preparation(self) -> list[str]:
        """The statements before the target is made."""
        if not self.is_gpu:
            return []
        if self.mode == "device":
            return ["import_intrinsics_lazily()", "device = start_cuda()"]
        cuda = ["use_cuda_wheels()"] if self.checker == "nvrtc" else []
        return ["import_intrinsics_lazily()", "generate_source_only()", *cuda]

    @property
    def target(self) -> str:
        if self.mode == "device":
            return "tvm.target.Target(tvm.target.Target.from_device(device), HOST)"
        return f"tvm.target.Target(TARGET{', HOST' if self.is_gpu else ''})"

    @property
    def execution(self) -> str:
        """A template of the statements after the build."""
        runs = {"native": NATIVE_RUN, "emulated": EMULATED_RUN, "device": DEVICE_RUN}
        if self.mode in runs:
            return runs[self.mode]
        if not self.checker:
            return "return executable"
        return f'monitor.stage("source", pipeline)\n{SOURCE_CHECKS[self.checker]}'
