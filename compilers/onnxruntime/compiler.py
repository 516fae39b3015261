"""ONNX Runtime behind the compiler protocol."""

import copy
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ...coverage.source_tree import SourceTree
from ...frontends.onnx.models.graphs import program_of_graph
from ...frontends.onnx.models.judging import program_of_model
from ...frontends.onnx.models.layout import FRONTEND, as_model
from ...frontends.onnx.models.source import Program
from ...frontends.writing.aside import Aside
from ...frontends.writing.script import Script
from ...frontends.writing.source import UnsupportedError
from ...graph.errors import InputError, describe_unknown
from ...graph.model import Case, Model
from ...graph.passes import PASSES, SESSION
from ...graph.values import Evaluated
from ...runner.fork_server import Sandbox
from ...runner.servers import ServerPool
from ..blame import Blame, Inquiry
from ..protocol import Build, Compiler
from .blame import with_models
from .errors import RuntimeErrorRules
from .releases import RELEASES
from .script import LEVELS, runtime_script
from .short_form import RuntimeShortForm

__all__ = []  # internal

DESCRIBE = Path(__file__).with_name("describe.py")
SOURCES = SourceTree(name="ONNX Runtime", roots=("onnxruntime/",), root_key="compiler.python")
# Its log names only the transformers that apply these rules.
RULES = (
    *("EliminateIdentity", "EliminateSlice", "UnsqueezeElimination", "EliminateDropout"),
    *("ExpandElimination", "CastElimination", "PreShapeNodeElimination", "NoopElimination"),
    *("DivMulFusion", "FuseReluClip", "GemmSumFusion", "GemmTransposeFusion", "NotWhereFusion"),
    *("ConvAddFusion", "ConvMulFusion", "ConvBNFusion", "Pad_Fusion", "LabelEncoderFusion"),
    *("MatMul_BatchNormalization_Fusion", "ClipQuantRewrite", "ReluQuantRewrite"),
)


class OnnxRuntime(Compiler):
    """The arguments are the config keys of those names."""

    name = "ONNX Runtime"
    errors = RuntimeErrorRules()
    releases = RELEASES
    model_format = FRONTEND

    def __init__(
        self,
        *,
        python: str | None = None,
        frontend: str = "auto",
        levels: Sequence[int] = range(len(LEVELS)),
        disabled_passes: Sequence[str] = (),
    ) -> None:
        super().__init__(python=python)
        if frontend not in ("auto", FRONTEND):
            raise InputError(f"ONNX Runtime takes only frontend=onnx; omit frontend={frontend}")
        self._levels, self.disabled = levels, tuple(disabled_passes)

    @cached_property
    def _facts(self) -> dict[str, Any]:
        with ServerPool(self.interpreter, (), Sandbox(timeout=600), self.errors) as pool:
            outcome = pool.run(DESCRIBE.read_text(encoding="utf-8"))
        if outcome.verdict != "ok":
            raise InputError(
                f"{self.interpreter.python} cannot run ONNX Runtime ({outcome.headline}). "
                "Install onnxruntime and onnx there, or set compiler.python."
            )
        return outcome.notes

    @cached_property
    def pipelines(self) -> list[str]:
        # Older releases have no level for layouts alone.
        return [name for at, name in enumerate(LEVELS) if at in self._levels and self._has(name)]

    def _has(self, pipeline: str) -> bool:
        return LEVELS[pipeline] in self._facts["levels"]

    def probe(self) -> Build:
        facts = self._facts
        for name in self.disabled:
            if not self.can_disable(name):
                problem = describe_unknown("optimiser", name, self.removable_passes())
                raise InputError(f"disabled_passes, for ONNX Runtime: {problem}")
        return Build(
            version=facts["version"],
            package=Path(facts["package"]),
            libraries=(Path(facts["library"]),),
            tree=SOURCES,
            modules=("numpy", "onnx", "onnxruntime", "tempfile"),
            frontend=FRONTEND,
            target="CPUExecutionProvider",
            runtime=f"Python {facts['python_version']}, NumPy {facts['numpy_version']}",
            versions={"onnxruntime_onnx": facts["onnx_version"]},
        )

    def write_script(self, evaluated: Evaluated, pipeline: str = "") -> Script:
        return self._script(self.program_of(evaluated), evaluated.case, pipeline)

    def write_model_script(self, case: Case, aside: Aside, pipeline: str = "") -> Script:
        assert case.model
        if case.model.frontend != FRONTEND:
            raise UnsupportedError("ONNX Runtime takes only ONNX models")
        program = program_of_model(case.model, case.seed, aside, self.name)
        return self._script(program, case, pipeline)

    def model_of(self, evaluated: Evaluated) -> Model:
        return as_model(self.program_of(evaluated).specimen)

    def program_of(self, evaluated: Evaluated) -> Program:
        return program_of_graph(evaluated, self._facts["newest_opset"])

    def _script(self, program: Program, case: Case, pipeline: str) -> Script:
        # Only beside the first can a refusal be told from an optimiser's fault.
        pipelines = [*dict.fromkeys(["off", *([pipeline] if pipeline else self.pipelines)])]
        return runtime_script(program, case.passes, pipelines, self.disabled)

    def short_form(self) -> RuntimeShortForm:
        return RuntimeShortForm(self)

    def passes(self) -> list[str]:
        return [name for name, entry in PASSES.items() if entry.frontends == SESSION]

    def removable_passes(self) -> list[str]:
        logged = re.findall(r"GraphTransformer (\w+) modified", self._facts["log"])
        groups = [name for name in logged if "RuleBased" in name]
        return [*dict.fromkeys([*groups, *RULES, *logged])]

    def can_disable(self, name: str) -> bool:
        return name in self.removable_passes()

    def without_passes(self, names: Sequence[str]) -> Self:
        twin = copy.copy(self)
        twin.disabled = (*self.disabled, *names)
        return twin

    def blame(self, inquiry: Inquiry) -> Blame | None:
        found = super().blame(inquiry)
        return found and with_models(found, inquiry, self.removable_passes())

    def describe(self) -> list[tuple[str, str]]:
        facts = self._facts
        return [
            (
                "Compiler",
                f"{self.title} in {facts['package']}, with {self.build.runtime}",
            ),
            ("ONNX", f"opsets to {facts['newest_opset']}, pipelines: {', '.join(self.pipelines)}"),
        ]
