"""Runs OpenCL kernels on the CPU. An emulator has its own process, so it can crash alone."""

from __future__ import annotations

import importlib
import multiprocessing
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from .half_precision import with_own_half

__all__ = []  # internal


class EmulatorError(NotImplementedError):
    """The emulator cannot run a kernel, which says nothing against the kernel."""


class SourceError(Exception):
    """A device's compiler rejects the source that TVM generated."""


class KernelError(Exception):
    """A kernel has a data race, or an access out of bounds."""


def driver_of(emulator: str, prefix: str = sys.prefix, pyopencl: str = "") -> Path | None:
    """What OpenCL's loader needs to find it. `pyopencl` is that package's folder."""
    if emulator.startswith("Oclgrind"):
        program = shutil.which("oclgrind")
        top = Path(program or "/usr/bin/oclgrind").resolve().parents[1]
        library = "liboclgrind-rt-icd.so"
        places = [top / each / library for each in ("lib", "lib64", "lib/oclgrind")]
    else:
        folders = [f"{prefix}/pocl", prefix, "/"]
        places = [Path(each, "etc/OpenCL/vendors/pocl.icd") for each in folders]
        places += [Path(pyopencl, ".libs/pocl.icd")] if pyopencl else []
    return next(filter(Path.is_file, places), None)


class Emulator:
    """`name` is "PoCL", "PoCL without optimisation", "Oclgrind" or "Oclgrind with shadows"."""

    def __init__(self, name: str) -> None:
        self.name = name
        # Its slowness must not pass for a kernel that hangs.
        self._deadline = time.monotonic() + 20 if name.startswith("Oclgrind") else None
        self._failure: Exception | None = None
        self._pipe, theirs = multiprocessing.Pipe()
        self._folder = tempfile.TemporaryDirectory()
        arguments = name, theirs, self._pipe, Path(self._folder.name)
        self._process = multiprocessing.get_context("fork").Process(target=serve, args=arguments)
        self._process.start()
        theirs.close()

    def __enter__(self) -> Emulator:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._folder.cleanup()
        if self._failure:  # on its way through TVM's code, it has lost its type
            raise self._failure from None

    def ask(self, *request: Any) -> Any:
        """Calls a method of `Device`."""
        try:
            self._pipe.send(request)
            is_ready = self._pipe.poll(self._deadline and max(0, self._deadline - time.monotonic()))
            kind, answer = self._pipe.recv() if is_ready else ("", "it is too slow for this case")
        except (EOFError, OSError):
            kind, answer = "", "it crashed"
        if kind == "done":
            return answer
        known = {"SourceError": SourceError, "KernelError": KernelError}
        self._failure = known[kind](answer) if kind in known else None
        self._failure = self._failure or EmulatorError(f"{self.name}: {answer}")
        raise self._failure


def serve(name: str, pipe: Any, other_end: Any, folder: Path) -> None:
    other_end.close()
    device = None
    while request := pipe.recv():
        try:
            device = device or Device(name, folder)
            pipe.send(("done", getattr(device, request[0])(*request[1:])))
        except Exception as error:
            pipe.send((type(error).__name__, str(error)))


class Device:
    def __init__(self, name: str, folder: Path) -> None:
        self._opencl: Any = importlib.import_module("pyopencl")
        driver = driver_of(name, pyopencl=self._opencl.__path__[0])
        if not driver:
            raise EmulatorError("it is not installed")
        self._log = folder / "oclgrind.log"
        os.environ.update(
            OCL_ICD_VENDORS=str(driver),
            POCL_CACHE_DIR=str(folder),
            POCL_MAX_PTHREAD_COUNT="1",
            POCL_CPU_MAX_CU_COUNT="1",
            OCLGRIND_LOG=str(self._log),
            OCLGRIND_DATA_RACES="1",
            OCLGRIND_UNINITIALIZED=str(int(name.endswith("shadows"))),
            OCLGRIND_MAX_ERRORS="5",
            OCLGRIND_NUM_THREADS="1",
            OCLGRIND_LOCAL_MEM_SIZE=str(2**20),
        )
        self._is_oclgrind, platforms = name.startswith("Oclgrind"), self._opencl.get_platforms()
        wanted = [each for each in platforms if (each.name == "Oclgrind") == self._is_oclgrind]
        self._context = self._opencl.Context(wanted[0].get_devices()[:1])
        self._queue = self._opencl.CommandQueue(self._context)
        self._options = b"-w" + b" -cl-opt-disable" * name.endswith("optimisation")
        self._kernels: dict[str, Any] = {}

    def build(self, sources: dict[str, str]) -> None:
        """TVM's runtime builds each kernel alone, which is slower and seldom matters."""
        try:
            programs = dict.fromkeys(sources, self._compile("".join(sources.values())))
        except (EmulatorError, SourceError):
            if len(sources) == 1:
                raise
            programs = {name: self._compile(source) for name, source in sources.items()}
        try:
            self._kernels = {name: self._opencl.Kernel(x, name) for name, x in programs.items()}
        except self._opencl.Error:
            raise EmulatorError("it cannot interpret the kernel's types or instructions") from None

    def _compile(self, source: str) -> Any:
        device = self._context.devices[0]
        is_bare = self._is_oclgrind or "cl_khr_fp16" in device.extensions
        given = source if is_bare else with_own_half(source)
        program = self._opencl._cl._Program(self._context, given)  # with no cache
        try:
            program._build(options=self._options)
        except self._opencl.Error:
            log = program.get_build_info(device, self._opencl.program_build_info.LOG)
            found = re.search(r"\.cl:\d+:\d+(?: <.*?>)?: (?:error: )?(.*)", log)
            if not found or given != source:
                raise EmulatorError(found[1] if found else log.strip()) from None
            raise SourceError(f"OpenCL C: {found[1]}\n{log[:3000]}\n{source[:9000]}") from None
        return program

    def launch(
        self, name: str, memory: dict[int, bytearray], arguments: list, groups: list, items: list
    ) -> dict[int, bytearray]:
        """An argument is a NumPy number, or the key of a buffer in `memory`."""
        opencl, flag = self._opencl, self._opencl.mem_flags.COPY_HOST_PTR
        buffers = {key: opencl.Buffer(self._context, flag, hostbuf=x) for key, x in memory.items()}
        kernel = self._kernels[name]
        for position, each in enumerate(arguments):
            kernel.set_arg(position, buffers[each] if type(each) is int else each)
        total = [count * size for count, size in zip(groups, items)]
        opencl.enqueue_nd_range_kernel(self._queue, kernel, total, items)
        for key, buffer in buffers.items():
            opencl.enqueue_copy(self._queue, memory[key], buffer)
        if self._log.exists() and (log := self._log.read_text().strip()):
            faults = r"Invalid (read|write)|.*data race|Work-group divergence|Unaligned \w+"
            faults += r"|.*[Uu]ninitialized value"
            if fault := re.search(rf"^({faults})", log, re.MULTILINE):
                space = re.search(r" at (\w+ memory)", log[fault.start() :].partition("\n")[0])
                place = f" in {space[1]}" if space else ""
                raise KernelError(f"{fault[0].lower()}{place}, by Oclgrind\n{log[:3000]}")
            if "FATAL ERROR" in log:
                raise EmulatorError(" ".join(log.splitlines()[1:2]))
        return memory
