"""TVM behind the compiler protocol."""

import contextlib
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ...frontends.torch.source import Program
from ...frontends.writing.aside import Aside
from ...frontends.writing.script import Part, Script
from ...frontends.writing.source import UnsupportedError
from ...graph.case_json import target_as_text, target_from_text
from ...graph.errors import InputError
from ...graph.model import Case, Model, Route
from ...graph.passes import ORIGINAL, PASSES, name_of
from ...graph.tensors import DTYPES
from ...graph.values import Evaluated
from ..blame import Blame, Inquiry
from ..choices import ChoiceRecording
from ..protocol import Build, Compiler, frontend_title
from .blame import PassSearch
from .errors import TvmErrorRules
from .importers import IMPORTERS, is_slow
from .installation import FIXES, LEVELS, Installation
from .interpreter import TvmInterpreter, is_source_tree
from .kernel_diff.comparison import compare_choices, recording_appendix
from .pass_sources import sources_of
from .passes import needs_of
from .probe import check_disabled_passes, pass_names, probe
from .releases import RELEASES
from .screening import part_and_needs
from .script import Compilation, script_and_needs, standalone
from .short_form import TvmShortForm
from .sources import SOURCES
from .targets import GPU_KINDS, MIXED, destination_of, for_relax, lacking_dtypes
from .tools import OCLGRIND_FIX, Tools
from .torch_script import torch_script

if TYPE_CHECKING:
    from .onnx_script import Importing

__all__ = []  # internal

ALL = "all"  # as a frontend or a target: each case has its own


class Tvm(Compiler):
    """The arguments are the config keys of those names; `build_folder` is `coverage.build`."""

    name = "TVM"
    errors = TvmErrorRules()
    releases = RELEASES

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
        sanitizer: str = "none",
    ) -> None:
        super().__init__(python=python)
        self._root, self._build_folder = root, build_folder
        self._mixes_targets, self._mixes_frontends = target == ALL, frontend == ALL
        default = "opencl" if sanitizer == "oclgrind" else None
        self._target = None if self._mixes_targets else target or default
        self._frontend = "auto" if self._mixes_frontends else frontend
        self._levels, self._sanitizer = levels, sanitizer
        self._others: dict[Route, Tvm | str] = {}  # or why it does not work
        self._lock = threading.Lock()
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
    def tools(self) -> Tools:
        return Tools.find(self.interpreter)

    @cached_property
    def compilation(self) -> Compilation:
        tvm, target, destination = self.installation, self._target, None
        if target:
            is_relax = tvm.compilation(self._frontend).ir == "relax"
            target = for_relax(target) if is_relax else target
            destination = destination_of(tvm, self.tools, target)
        if self._disabled_passes:
            check_disabled_passes(tvm, self._frontend, self._disabled_passes)
        compilation = tvm.compilation(
            self._frontend,
            levels=self._levels,
            disabled_passes=self._disabled_passes,
            target=target,
            llvm_level=self._llvm_level,
            destination=destination,
        )
        return replace(compilation, is_sanitized=self._sanitizer == "oclgrind")

    @cached_property
    def _lacking_dtypes(self) -> Sequence[str]:
        is_gpu = self.compilation.destination.is_gpu
        return lacking_dtypes(self.installation, self.compilation) if is_gpu else ()

    def probe(self) -> Build:
        tvm, compilation = self.installation, self.compilation
        self._check_sanitizer()
        used = [compilation, *(self.along(route).compilation for route in self.routes())]
        frontends = dict.fromkeys(each.frontend for each in used)
        importers = [IMPORTERS[name] for name in frontends if name in IMPORTERS]
        versions = {"onnx": tvm.onnx_version, "torch": tvm.torch_version}
        has_tensor_cores = any(each.destination.has_tensor_cores for each in used)
        preparation = standalone("load_gpu_intrinsics()\n") if has_tensor_cores else ""
        return Build(
            version=tvm.version,
            package=tvm.package,
            libraries=tvm.libraries,
            tree=SOURCES,
            modules=tuple(dict.fromkeys(name for each in used for name in each.modules)),
            preparation=preparation + "".join(each.preparation for each in importers),
            importers=tuple(path for each in importers for path in each.sources),
            frontend=ALL if self._mixes_frontends else compilation.frontend,
            target=compilation.target,
            is_gpu=compilation.destination.is_gpu,
            warnings=self._warnings(used),
            backend=f"LLVM {tvm.llvm}",
            runtime=f"Python {tvm.python_version}, NumPy {tvm.numpy_version}",
            versions=tvm.versions | {f"tvm_{k}": x for k, x in versions.items() if k in frontends},
        )

    def _warnings(self, used: Sequence[Compilation]) -> tuple[str, ...]:
        dropped = (f"left out: {each}" for each in self._others.values() if isinstance(each, str))
        destinations = (each.destination for each in used)
        lacking = (f"{x.name} is {x.remark}" for x in destinations if Tools.fix in x.obstacle)
        return tuple(dict.fromkeys([*dropped, *lacking]))

    def _check_sanitizer(self) -> None:
        if self._sanitizer != "oclgrind":
            return
        if self._target and self.compilation.destination.name != "opencl":
            raise InputError(
                "sanitizer=oclgrind checks OpenCL kernels, so it needs tvm.target=opencl"
            )
        if not self.tools.oclgrind:
            raise InputError(f"sanitizer=oclgrind needs Oclgrind; {OCLGRIND_FIX}")
        if not self.tools.has_pocl:
            raise InputError(f"sanitizer=oclgrind needs pyopencl and PoCL; {self.tools.fix}")

    def routes(self) -> list[Route]:
        if not (self._mixes_frontends or self._mixes_targets):
            return []
        ir, features = self.compilation.ir, self.installation.features
        frontends = [ir, *(name for name in IMPORTERS if ir == "relax" and name in features)]
        targets = MIXED if ir == "relax" else MIXED[:1]
        routes = []
        for frontend in frontends if self._mixes_frontends else [""]:
            # Export is slow, and what the importer then does is the same for every target.
            own = targets[:1] if is_slow(frontend) else targets
            for target in own if self._mixes_targets else [self._own_route.target]:
                with contextlib.suppress(UnsupportedError):
                    self.along(Route(frontend, target))
                    routes.append(Route(frontend, target))
        return routes

    @property
    def _own_route(self) -> Route:
        is_elsewhere = self._target and self.compilation.destination.mode != "native"
        return Route(target=target_as_text(self._target or "") if is_elsewhere else "")

    def route_of(self, case: Case) -> Route:
        frontend = case.route.frontend and (case.model or case.route).frontend
        return Route(
            frontend if self._frontend == "auto" else "",
            self._own_route.target if self._target else case.route.target,
        )

    def along(self, route: Route) -> "Tvm":
        if route == self._own_route:
            return self
        with self._lock:
            if route not in self._others:
                self._others[route] = self._other(route)
        if isinstance(other := self._others[route], str):
            raise UnsupportedError(other)
        return other

    def _other(self, route: Route) -> "Tvm | str":
        target = target_from_text(route.target) or self._target
        other = Tvm(
            target=None if target == "llvm" else target,
            frontend=route.frontend or self._frontend,
            levels=self._levels,
            llvm_level=self._llvm_level,
            disabled_passes=self._disabled_passes,
            sanitizer=self._sanitizer if target == "opencl" else "none",
        )
        other.interpreter, other.installation = self.interpreter, self.installation
        other.tools = self.tools
        try:
            other.build = other.probe()
        except InputError as error:
            return str(error)
        return other

    def target_groups(self, stage: str) -> list[tuple[str, str]]:
        own = self.compilation.destination
        if own.mode == "native":
            return [("", "")]
        # The last of them are the quickest to try.
        kinds = GPU_KINDS[::-1] if own.is_gpu and stage == "compile" else ()
        return [("", "llvm"), *(("gpu", x) for x in kinds if x != own.name), (own.name, "")]

    def write_script(self, evaluated: Evaluated, pipeline: str = "") -> Script:
        compilation = self._only(pipeline)
        self._check_dtypes(evaluated.case)
        if compilation.frontend == "torch":
            self._check_processor(evaluated.case)
            return torch_script(Program.of_graph(evaluated), evaluated.case, compilation)
        if self.model_format:
            self._check_processor(evaluated.case)
            return self._importing().write_script(evaluated, compilation)
        script, needs = script_and_needs(evaluated, compilation)
        self._check_needs(evaluated.case, needs)
        return script

    def write_model_script(self, case: Case, aside: Aside, pipeline: str = "") -> Script:
        assert case.model
        name = case.model.frontend
        if name not in self.installation.features or self._frontend not in ("auto", name):
            raise UnsupportedError(f"{IMPORTERS[name].takes} needs frontend={name}. {FIXES[name]}")
        self._check_processor(case)
        if name == "torch":
            return torch_script(Program.of_model(case.model), case, self._only(pipeline))
        return self._importing().write_model_script(case, aside, self._only(pipeline))

    @property
    def screens(self) -> bool:
        return self.compilation.ir == "relax" and not is_slow(self.compilation.frontend)

    def write_part(self, case: Case, pipeline: str | None = None) -> Part:
        pipelines = self.compilation.pipelines
        pipeline = "" if pipeline is None else pipeline or pipelines[case.seed % len(pipelines)]
        self._check_processor(case)
        frontend = case.model.frontend if case.model else self.compilation.frontend
        if slow := next(filter(is_slow, [frontend, self.compilation.frontend]), None):
            raise UnsupportedError(f"{IMPORTERS[slow].takes} is not screened")
        if case.model:
            from .onnx_script import model_part

            return model_part(case, self.compilation, pipeline)
        if self.model_format:
            raise UnsupportedError("a graph becomes a model only with its reference")
        part, needs = part_and_needs(case, self.compilation, pipeline)
        self._check_dtypes(case)
        self._check_needs(case, needs)
        return part

    def _check_dtypes(self, case: Case) -> None:
        dtypes = _dtypes_of(case)
        if dtypes - {"float32"} and (lacking := dtypes.intersection(self._lacking_dtypes)):
            raise UnsupportedError(f"{self.compilation.destination.name} lacks {min(lacking)} here")

    def _check_needs(self, case: Case, needs: set[str]) -> None:
        tvm = self.installation
        if missing := tvm.missing(self.compilation.frontend, needs | _dtypes_of(case)):
            raise UnsupportedError(f"TVM {tvm.version} lacks {', '.join(missing)}")

    def _check_processor(self, case: Case) -> None:
        """`passes` can vouch only for the default one."""
        named = [each for each in case.passes if name_of(each) == "Processor"]
        needs = [need for each in named for need in needs_of(each, "relax")]
        if missing := self.installation.missing("relax", needs):
            raise UnsupportedError(f"TVM {self.installation.version} lacks {', '.join(missing)}")

    def model_of(self, evaluated: Evaluated) -> Model | None:
        return self._importing().model_of(evaluated) if self.model_format else None

    def _importing(self) -> "Importing":
        # Importing onnx takes a second, which other frontends need not pay.
        from .onnx_script import Importing

        return Importing(self.installation.newest_opset)

    def _only(self, pipeline: str) -> Compilation:
        return replace(self.compilation, pipelines=[pipeline]) if pipeline else self.compilation

    def blame(self, inquiry: Inquiry) -> Blame | None:
        return PassSearch(inquiry, self.compilation).blame()

    def short_form(self) -> TvmShortForm:
        return TvmShortForm(self)

    def passes(self) -> tuple[str, ...]:
        tvm, ir = self.installation, self.compilation.ir
        names = [name for name, entry in PASSES.items() if ir in entry.frontends]
        names = [name for name in names if self.compilation.destination.takes(name)]
        names = [name for name in names if not tvm.missing(ir, needs_of(name, ir))]
        if (frontend := self.compilation.frontend) in IMPORTERS:
            # Those with an oracle of their own need the graph.
            names = [name for name in names if PASSES[name].phase != ORIGINAL]
            names += [name for name, entry in PASSES.items() if frontend in entry.frontends]
        return tuple(names)

    def sources_of(self, name: str) -> Sequence[str]:
        return sources_of(name, self.compilation.ir)

    def can_disable(self, name: str) -> bool:
        return name in pass_names(self.installation, self._frontend)

    def describe(self) -> list[tuple[str, str]]:
        tvm, compilation = self.installation, self.compilation
        lacking = sorted({*tvm.missing(compilation.frontend, DTYPES), *self._lacking_dtypes})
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
            *([("", remark)] if (remark := compilation.destination.remark) else []),
            ("dtypes", f"{len(DTYPES) - len(lacking)} of {len(DTYPES)}{unsupported}"),
            *(self.tools.describe() if compilation.ir == "relax" else ()),
        ]

    def choice_recording(self) -> ChoiceRecording:
        return ChoiceRecording(recording_appendix(self.compilation.ir), compare_choices)

    def is_source_tree(self, folder: Path) -> bool:
        return is_source_tree(folder)


def _dtypes_of(case: Case) -> set[str]:
    return {tensor.dtype for tensor in case.graph.types.values()}
