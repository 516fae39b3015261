"""What is known of the TVM under test."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...coverage.identity import identify
from ...coverage.protocol import Subject
from ...frontends.torch.saved import INSTALLING as TORCH_FIX
from ...graph.errors import InputError, describe_unknown
from .destinations import Destination
from .interpreter import TvmInterpreter
from .passes import with_target_option
from .script import Compilation
from .sources import SOURCES

__all__ = []  # internal

LEVELS = (0, 1, 2, 3, 4)
# GenCoG's experiments run Relay without these.
RELAY_DISABLED_PASSES = ("AlterOpLayout", "CombineParallelDense")
FIXES = {
    "relay": "Relay left TVM in 0.20. Run `make relay` and pass tvm=relay, "
    "or name your own build of 0.8 to 0.19 with tvm.root=…",
    "relax": "graphcov needs the Relax of TVM 0.25 or later: pip install apache-tvm",
    "onnx": "It needs the Relax of TVM 0.25 or later, and beside it: pip install onnx",
    "torch": f"It needs the Relax of TVM 0.25 or later, and beside it PyTorch: {TORCH_FIX}",
}


@dataclass(frozen=True, kw_only=True)
class Installation:
    """`features` holds, for each usable frontend, its functions, keywords, passes and dtypes."""

    interpreter: TvmInterpreter
    version: str
    llvm: str
    python_version: str
    numpy_version: str
    package: Path
    libraries: tuple[Path, ...]
    target: str
    features: Mapping[str, frozenset[str]]
    onnx_version: str = ""
    newest_opset: int = 0
    torch_version: str = ""

    @property
    def subject(self) -> Subject:
        python, root = self.interpreter.python, self.interpreter.root
        return Subject(python, self.package, self.libraries, root, SOURCES)

    @property
    def versions(self) -> dict[str, str]:
        return {
            "tvm": self.version,
            "llvm": self.llvm,
            "tvm_python": self.python_version,
            "tvm_numpy": self.numpy_version,
        }

    def identify_build(self) -> str:
        return identify(self.subject)

    def missing(self, frontend: str, needs: Collection[str]) -> list[str]:
        lacking = set(needs) - self.features[frontend]
        return sorted(
            name for name in lacking if "(" not in name or name.split("(")[0] not in lacking
        )

    def compilation(
        self,
        frontend: str = "auto",
        *,
        levels: Sequence[int] = LEVELS,
        disabled_passes: Sequence[str] | None = None,
        target: str | Mapping[str, Any] | None = None,
        llvm_level: int | None = None,
        destination: Destination | None = None,
    ) -> Compilation:
        if frontend == "auto":
            frontend = next(iter(self.features))
        if frontend not in FIXES:
            raise InputError(describe_unknown("frontend", frontend, ["auto", *FIXES]))
        if frontend not in self.features:
            raise InputError(
                f"TVM {self.version} cannot run frontend={frontend}. {FIXES[frontend]}"
            )
        is_relay = frontend == "relay"
        if disabled_passes is None:
            disabled_passes = RELAY_DISABLED_PASSES if is_relay else ()
        target = target or self.target
        destination, host = destination or Destination(), self.target
        is_linked = llvm_level == 0 and destination.mode == "native"
        if is_linked and not any(map(shutil.which, ("g++", "gcc", "clang++", "clang"))):
            raise InputError(
                "llvm_level=0 links each module, so it needs gcc or clang; install one"
            )
        if llvm_level is not None and destination.is_gpu:
            host = with_target_option(host, "opt-level", llvm_level)
        elif llvm_level is not None and (destination.mode == "native" or destination.checker):
            target = with_target_option(target, "opt-level", llvm_level)
        # A GPU's kernels get their threads from its default pipeline, so there is no other.
        pipelines = ("fused",) if destination.is_gpu else ("unfused", "fused")
        return Compilation(
            frontend=frontend,
            pipelines=tuple(f"level {level}" for level in levels) if is_relay else pipelines,
            target=target,
            disabled_passes=tuple(disabled_passes),
            is_linked=is_linked,
            destination=destination,
            host=host,
        )
