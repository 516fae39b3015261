"""TVM behind the compiler protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ...frontends.writing.script import Script
from ...frontends.writing.source import UnsupportedError
from ...graph.passes import PASSES
from ...graph.tensors import DTYPES
from ...graph.values import Evaluated
from ..choices import ChoiceRecording
from ..protocol import Build, Compiler
from .errors import TvmErrorRules
from .installation import FIXES, LEVELS, Installation
from .interpreter import TvmInterpreter, is_source_tree
from .kernel_diff.comparison import compare_choices, recording_appendix
from .passes import needs_of
from .probe import check_disabled_passes, check_target, pass_names, probe
from .script import Compilation, script_and_needs
from .sources import SOURCES

__all__ = []  # internal


class Tvm(Compiler):
    """The arguments are the config keys of those names; `build_folder` is `coverage.build`."""

    name = "TVM"
    errors = TvmErrorRules()

    def __init__(
        self,
        *,
        python: str | None = None,
        root: str | None = None,
        build_folder: str | None = None,
        target: str | Mapping[str, Any] | None = None,
        frontend: str = "auto",
        levels: Sequence[int] = LEVELS,
        llvm_level: int | None = None,
        disabled_passes: Sequence[str] | None = None,
    ) -> None:
        super().__init__(python=python)
        self._root, self._build_folder = root, build_folder
        self._target, self._frontend, self._levels = target, frontend, levels
        self._llvm_level, self._disabled_passes = llvm_level, disabled_passes

    @classmethod
    def of(cls, installation: Installation, compilation: Compilation) -> Self:
        """From parts that are at hand, with no probe."""
        tvm = cls()
        tvm.interpreter = installation.interpreter
        tvm.installation, tvm.compilation = installation, compilation
        return tvm

    @cached_property
    def interpreter(self) -> TvmInterpreter:
        return TvmInterpreter.find(self.python, self._root, self._build_folder)

    @cached_property
    def installation(self) -> Installation:
        return probe(self.interpreter)

    @cached_property
    def compilation(self) -> Compilation:
        if self._target:
            check_target(self.installation, self._frontend, self._target)
        if self._disabled_passes:
            check_disabled_passes(self.installation, self._frontend, self._disabled_passes)
        return self.installation.compilation(
            self._frontend,
            levels=self._levels,
            disabled_passes=self._disabled_passes,
            target=self._target,
            llvm_level=self._llvm_level,
        )

    def probe(self) -> Build:
        tvm, compilation = self.installation, self.compilation
        return Build(
            version=tvm.version,
            package=tvm.package,
            libraries=tvm.libraries,
            tree=SOURCES,
            modules=compilation.modules,
            frontend=compilation.frontend,
            target=compilation.target,
            backend=f"LLVM {tvm.llvm}",
            runtime=f"Python {tvm.python_version}, NumPy {tvm.numpy_version}",
            versions=tvm.versions,
        )

    def write_script(self, evaluated: Evaluated, pipeline: str = "") -> Script:
        tvm, compilation = self.installation, self.compilation
        if pipeline:
            compilation = replace(compilation, pipelines=[pipeline])
        script, needs = script_and_needs(evaluated, compilation)
        dtypes = {tensor.dtype for tensor in evaluated.case.graph.types.values()}
        if missing := tvm.missing(compilation.frontend, needs | dtypes):
            raise UnsupportedError(f"TVM {tvm.version} lacks {', '.join(missing)}")
        return script

    def passes(self) -> tuple[str, ...]:
        tvm, frontend = self.installation, self.compilation.frontend
        names = (name for name, entry in PASSES.items() if frontend in entry.frontends)
        return tuple(name for name in names if not tvm.missing(frontend, needs_of(name, frontend)))

    def can_disable(self, name: str) -> bool:
        return name in pass_names(self.installation, self._frontend)

    def describe(self) -> list[tuple[str, str]]:
        tvm, compilation = self.installation, self.compilation
        lacking = tvm.missing(compilation.frontend, DTYPES)
        unsupported = f"; unsupported: {', '.join(lacking)}" if lacking else ""
        return [
            ("TVM", f"{tvm.version} in {tvm.package}, on Python {tvm.python_version}"),
            (
                "IR",
                f"{compilation.frontend.title()}, pipelines: {', '.join(compilation.pipelines)}",
            ),
            *(
                ("", f"no {ir.title()}: {fix}")
                for ir, fix in FIXES.items()
                if ir not in tvm.features
            ),
            ("LLVM", f"{tvm.llvm}, target {compilation.target}"),
            ("dtypes", f"{len(DTYPES) - len(lacking)} of {len(DTYPES)}{unsupported}"),
        ]

    def choice_recording(self) -> ChoiceRecording:
        return ChoiceRecording(recording_appendix(self.compilation.frontend), compare_choices)

    def is_source_tree(self, folder: Path) -> bool:
        return is_source_tree(folder)
