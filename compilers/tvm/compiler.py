"""TVM behind the compiler protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ...frontends.writing.aside import Aside
from ...frontends.writing.script import Script
from ...frontends.writing.source import UnsupportedError
from ...graph.model import Case, Model
from ...graph.passes import IMPORT, ORIGINAL, PASSES
from ...graph.tensors import DTYPES
from ...graph.values import Evaluated
from ..choices import ChoiceRecording
from ..protocol import Build, Compiler, frontend_title
from .errors import TvmErrorRules
from .installation import FIXES, LEVELS, Installation
from .interpreter import TvmInterpreter, is_source_tree
from .kernel_diff.comparison import compare_choices, recording_appendix
from .passes import needs_of
from .probe import check_disabled_passes, check_target, pass_names, probe
from .script import Compilation, script_and_needs
from .sources import SOURCES

if TYPE_CHECKING:
    from .onnx_script import Importing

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
        self.model_format = "onnx" if frontend == "onnx" else ""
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
            importer="relax/frontend/onnx/" if self.model_format else "",
            frontend=compilation.frontend,
            target=compilation.target,
            backend=f"LLVM {tvm.llvm}",
            runtime=f"Python {tvm.python_version}, NumPy {tvm.numpy_version}",
            versions=tvm.versions | ({"tvm_onnx": tvm.onnx_version} if self.model_format else {}),
        )

    def write_script(self, evaluated: Evaluated, pipeline: str = "") -> Script:
        tvm, compilation = self.installation, self._only(pipeline)
        if self.model_format:
            return self._importing().write_script(evaluated, compilation)
        script, needs = script_and_needs(evaluated, compilation)
        dtypes = {tensor.dtype for tensor in evaluated.case.graph.types.values()}
        if missing := tvm.missing(compilation.frontend, needs | dtypes):
            raise UnsupportedError(f"TVM {tvm.version} lacks {', '.join(missing)}")
        return script

    def write_model_script(self, case: Case, aside: Aside, pipeline: str = "") -> Script:
        if "onnx" not in self.installation.features or self._frontend not in ("auto", "onnx"):
            raise UnsupportedError(f"an ONNX model needs frontend=onnx. {FIXES['onnx']}")
        return self._importing().write_model_script(case, aside, self._only(pipeline))

    def model_of(self, evaluated: Evaluated) -> Model | None:
        return self._importing().model_of(evaluated) if self.model_format else None

    def _importing(self) -> "Importing":
        # Importing onnx takes a second, which other frontends need not pay.
        from .onnx_script import Importing

        return Importing(self.installation.newest_opset)

    def _only(self, pipeline: str) -> Compilation:
        return replace(self.compilation, pipelines=[pipeline]) if pipeline else self.compilation

    def passes(self) -> tuple[str, ...]:
        tvm, ir = self.installation, self.compilation.ir
        names = [name for name, entry in PASSES.items() if ir in entry.frontends]
        names = [name for name in names if not tvm.missing(ir, needs_of(name, ir))]
        if self.model_format:  # those with an oracle of their own need the graph
            names = [name for name in names if PASSES[name].phase != ORIGINAL]
            names += [name for name, entry in PASSES.items() if entry.frontends == IMPORT]
        return tuple(names)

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
                f"{frontend_title(compilation.frontend)}, "
                f"pipelines: {', '.join(compilation.pipelines)}",
            ),
            *(
                ("", f"no {frontend_title(ir)}: {fix}")
                for ir, fix in FIXES.items()
                if ir not in tvm.features
            ),
            ("LLVM", f"{tvm.llvm}, target {compilation.target}"),
            ("dtypes", f"{len(DTYPES) - len(lacking)} of {len(DTYPES)}{unsupported}"),
        ]

    def choice_recording(self) -> ChoiceRecording:
        return ChoiceRecording(recording_appendix(self.compilation.ir), compare_choices)

    def is_source_tree(self, folder: Path) -> bool:
        return is_source_tree(folder)
