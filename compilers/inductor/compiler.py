"""`torch.compile` behind the compiler protocol."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ...coverage.source_tree import SourceTree
from ...frontends.torch.saved import FRONTEND
from ...frontends.torch.source import Program
from ...frontends.writing.aside import Aside
from ...frontends.writing.script import Script
from ...frontends.writing.source import UnsupportedError
from ...graph.errors import InputError, describe_unknown
from ...graph.model import Case
from ...graph.passes import COMPILE, COMPILE_PIPELINES, PASSES, parse_pass
from ...graph.values import Evaluated
from ..blame import Blame, Inquiry
from ..protocol import Build, Compiler
from .blame import blame_stage
from .errors import InductorErrorRules
from .installation import MODULES, TorchInterpreter, examine, preparation
from .releases import RELEASES
from .script import compile_script
from .short_form import InductorShortForm

__all__ = []  # internal

MEASURED = ("_inductor/", "_dynamo/", "_functorch/")  # the last holds AOTAutograd


class Inductor(Compiler):
    """The arguments are the config keys of those names."""

    name = "Inductor"
    errors = InductorErrorRules()
    releases = RELEASES
    blames_passes = True

    def __init__(
        self,
        *,
        python: str | None = None,
        frontend: str = "auto",
        pipelines: Sequence[str] = COMPILE_PIPELINES[:3],
    ) -> None:
        super().__init__(python=python)
        if frontend not in ("auto", FRONTEND):
            raise InputError(f"Inductor takes only frontend=torch; omit frontend={frontend}")
        listed = pipelines if isinstance(pipelines, list | tuple) else [pipelines]
        self._pipelines = list(map(str, listed))
        for name in self._pipelines or [""]:
            if name not in COMPILE_PIPELINES:
                problem = describe_unknown("pipeline", name, COMPILE_PIPELINES)
                raise InputError(f"compiler.pipelines: {problem}")
        self._is_free = self._pipelines == list(COMPILE_PIPELINES[:3])

    @cached_property
    def interpreter(self) -> TorchInterpreter:
        return TorchInterpreter.find(self.python)

    @cached_property
    def _examined(self) -> tuple[dict[str, Any], Path]:
        return examine(self.interpreter)

    def probe(self) -> Build:
        facts, headers = self._examined
        return Build(
            version=facts["version"],
            package=Path(facts["package"]),
            measured=MEASURED,
            tree=SourceTree(name="PyTorch", root_key="compiler.python"),
            modules=MODULES,
            preparation=preparation(headers, has_vectors=facts["has_vectors"]),
            frontend=FRONTEND,
            is_slow=True,
            target=f"cpu ({facts['vectors']})",
            backend=facts["backend"],
            runtime=f"Python {facts['python_version']}, NumPy {facts['numpy_version']}",
            versions={"torch": facts["version"]},
        )

    def write_script(self, evaluated: Evaluated, pipeline: str = "") -> Script:
        breaks = "Compile.graph_breaks" in evaluated.case.passes
        return self._script(Program.of_graph(evaluated, breaks=breaks), evaluated.case, pipeline)

    def write_model_script(self, case: Case, aside: Aside, pipeline: str = "") -> Script:
        assert case.model
        return self._script(Program.of_model(case.model), case, pipeline)

    def pipelines_of(self, case: Case) -> Sequence[str]:
        only = [x["pipeline"] for name, x in map(parse_pass, case.passes) if name == "Compile.only"]
        # A case must not overrule the pipelines that the user has chosen.
        return only[:1] if only and self._is_free else self._pipelines

    def _script(self, program: Program, case: Case, pipeline: str) -> Script:
        own = self.pipelines_of(case)
        # Or reduction would drop the option without which a reproducer runs no such pipeline.
        if pipeline and pipeline not in (*own, *self._pipelines, "static"):
            raise UnsupportedError(f"the case does not run the pipeline {pipeline}")
        return compile_script(program, case.passes, [pipeline] if pipeline else own)

    def blame(self, inquiry: Inquiry) -> Blame | None:
        return blame_stage(inquiry)

    def short_form(self) -> InductorShortForm:
        return InductorShortForm(self)

    def passes(self) -> list[str]:
        return [name for name, entry in PASSES.items() if entry.frontends == COMPILE]

    def describe(self) -> list[tuple[str, str]]:
        build = self.build
        return [
            ("Compiler", f"{self.title} in {build.package}, with {build.runtime}"),
            ("Kernels", f"{build.backend} for {build.target}"),
            ("Pipelines", ", ".join(self._pipelines)),
        ]
