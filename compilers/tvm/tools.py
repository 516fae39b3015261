"""The optional programs that check and run a GPU's code without one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .embedded.emulators import driver_of
from .interpreter import TvmInterpreter
from .probe import ask

__all__ = []  # internal

OCLGRIND_FIX = "install it (Debian: apt install oclgrind)"


@dataclass(frozen=True, kw_only=True)
class Tools:
    has_pyopencl: bool
    pocl: Path | None
    oclgrind: Path | None
    has_nvrtc: bool
    has_cuda_driver: bool
    fix = 'run `make gpu`, or pip install ".[gpu]", in the checkout'

    @classmethod
    def find(cls, interpreter: TvmInterpreter) -> Self:
        facts = ask(interpreter, "gpu_packages")
        return cls(
            has_pyopencl=bool(facts["pyopencl"]),
            pocl=driver_of("PoCL", facts["prefix"], facts["pyopencl"]),
            oclgrind=driver_of("Oclgrind"),
            has_nvrtc=facts["has_nvrtc"],
            has_cuda_driver=Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists(),
        )

    @property
    def has_pocl(self) -> bool:
        return self.has_pyopencl and bool(self.pocl)

    def describe(self) -> list[tuple[str, str]]:
        lacking = "PoCL" if self.has_pyopencl else "pyopencl"
        needed = "it confirms wrong values, and sanitizer=oclgrind needs it"
        return [
            (
                "OpenCL",
                f"runs on PoCL, from {self.pocl}"
                if self.has_pocl
                else f"compiled only, since {lacking} is missing; {self.fix}",
            ),
            ("Oclgrind", str(self.oclgrind or f"missing; {needed}: {OCLGRIND_FIX}")),
            ("NVRTC", "found" if self.has_nvrtc else f"missing; {self.fix}"),
            ("CUDA driver", "found" if self.has_cuda_driver else "none, so cuda is compiled only"),
        ]
