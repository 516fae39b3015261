"""Stands in for TVM's OpenCL runtime, which its wheel lacks."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import re
from typing import Any, Callable, Iterator

import numpy as np
import tvm
from tvm import relax

from ....frontends.writing.check import Mismatch
from .emulators import EmulatorError, KernelError, SourceError

__all__ = []  # internal


@contextlib.contextmanager
def recorded_kernels() -> Iterator[dict[str, tuple[Any, str]]]:
    """Collects each kernel that TVM generates, with its source."""
    kernels, generate = {}, tvm.get_global_func("target.build.opencl")

    def record(module: Any, target: Any) -> Any:
        built = generate(module, target)
        parts = re.split(r"^// Function: (\w+)\n", built.inspect_source(), flags=re.MULTILINE)
        for name, source in zip(parts[1::2], parts[2::2]):
            kernels[name] = module[name], source
        return built

    tvm.register_global_func("target.build.opencl", record, override=True)
    try:
        yield kernels
    finally:
        tvm.register_global_func("target.build.opencl", generate, override=True)


def emulated_machine(executable: Any, kernels: dict[str, tuple[Any, str]], emulator: Any) -> Any:
    """The device's memory is the CPU's, and each kernel is a global function."""
    memory_api = tvm.get_global_func("device_api.cpu")
    tvm.register_global_func("device_api.opencl", memory_api, override=True)
    sizes: dict[int, int] = {}
    if kernels:
        emulator.ask("build", {name: source for name, (_, source) in kernels.items()})
    for name, (kernel, _) in kernels.items():
        launcher = functools.partial(launch_kernel, emulator, name, kernel, sizes)
        tvm.register_global_func(name, launcher, override=True)
    waiting = [executable.mod]
    while waiting:
        imports = list((module := waiting.pop()).imports)
        if any(each.kind == "opencl" for each in imports):
            module.clear_imports()
        waiting += imports

    def measure(_: Any, __: str, is_before: bool, ___: Any, *arguments: Any) -> int:
        """A kernel gets bare addresses, so each tensor's size is noted on the way there."""
        sizes.clear()
        for each in arguments if is_before else ():
            if hasattr(each, "numpy"):
                size = int(np.prod(each.shape)) * max(1, each.dtype.bits // 8)
                address = address_of(each)
                sizes[address] = max(size, sizes.get(address, 0))
        return 0

    device: Any = tvm.opencl()
    machine = relax.VirtualMachine(executable, device, memory_cfg="naive")
    instrument: Any = measure
    machine.set_instrument(instrument)
    return machine


def address_of(tensor: Any) -> int:
    """It is the first field of a DLPack tensor."""
    opened = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    capsule = tensor.__dlpack__()
    start = opened(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return ctypes.c_size_t.from_address(start).value


def launch_kernel(
    emulator: Any, name: str, kernel: Any, sizes: dict[int, int], *given: Any
) -> None:
    """After the kernel's own arguments comes one size for each of its launch tags."""
    allocated = ctypes.CDLL(None).malloc_usable_size
    allocated.restype = ctypes.c_size_t
    memory, arguments = {}, []
    for parameter, value in zip(kernel.params, given):
        if isinstance(value, (int, float)):
            dtype = getattr(parameter, "dtype", None) or parameter.ty.dtype
            arguments.append(np.dtype(str(dtype)).type(value))
            continue
        address = value.value if value else 0
        size = sizes.get(address)
        size = allocated(ctypes.c_void_p(address)) if size is None else size  # of a workspace
        memory[address] = bytearray(ctypes.string_at(address, size) if size else 1)
        sizes[address] = size
        arguments.append(address)
    extents = dict(
        zip(map(str, kernel.attrs["tirx.kernel_launch_params"]), given[len(arguments) :])
    )
    groups, items = (
        [max(1, extents.get(f"{scope}.{axis}", 1)) for axis in "xyz"]  # as TVM's runtime does
        for scope in ("blockIdx", "threadIdx")
    )
    for address, data in emulator.ask("launch", name, memory, arguments, groups, items).items():
        ctypes.memmove(address, bytes(data), sizes[address])


def confirmed(emulators: list[str], remarks: list[str]) -> Callable[..., Any]:
    """Wraps a `main` that runs on `emulators[0]`, so that a wrong value must show on another."""

    def confirm(main: Callable[..., None], *monitor: Any) -> None:
        first, wrong, right, obstacles = emulators[0], None, "", []
        while emulators:
            try:
                main(*monitor)
            except Mismatch as error:
                if wrong:
                    raise with_proof(wrong, f"{first} and {emulators[0]} are both wrong") from None
                if error.args[1] in ("dtype", "shape"):  # which no kernel decides
                    raise
                first, wrong = emulators[0], error
            except KernelError as error:
                if wrong:
                    raise with_proof(wrong, f"{first} is wrong, with this fault: {error}") from None
                raise
            except (EmulatorError, SourceError) as error:
                # No other would look for races, and none may excuse source that is rejected.
                if not wrong and (first == "Oclgrind" or isinstance(error, SourceError)):
                    raise
                obstacles.append(str(error).partition("\n")[0])
            else:
                right = right or emulators[0]
                if wrong and emulators[0] == "Oclgrind":
                    # Its memory starts as zeros. Tracking that has false alarms, so it comes last.
                    emulators.insert(1, "Oclgrind with shadows")
            del emulators[0]
            if right and emulators[:1] != ["Oclgrind with shadows"]:
                if wrong:
                    remarks.append(f"right on {right}; {first} alone gives wrong values")
                return
        unconfirmed = [f"no second emulator can confirm {first}'s wrong values"] if wrong else []
        raise EmulatorError("; ".join([*unconfirmed, *obstacles]))

    return lambda main: functools.wraps(main)(functools.partial(confirm, main))


def with_proof(wrong: Mismatch, proof: str) -> Mismatch:
    return Mismatch(f"{wrong}\nConfirmed: {proof}", *wrong.args[1:])
