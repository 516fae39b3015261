"""The script that compiles and runs one case with TVM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template
from typing import Any

from ...frontends.writing.script import Script, checked_script, indented, leaf_sources
from ...frontends.writing.source import Calls, Code, UnsupportedError, literal
from ...graph.gradients import differentiated
from ...graph.passes import PASSES, name_of
from ...graph.values import Evaluated
from .dialects import DIALECTS, Dialect
from .passes import Plan, needs_of, plan_passes

__all__ = []  # internal

HELPERS = sorted(Path(__file__).parent.glob("embedded/*.py"))
STRICT_LAUNCH = """\
main()
if NOT_APPLIED:
    raise SystemExit(f"{min(NOT_APPLIED)} did not apply, so this is no test of it")
"""


@dataclass(frozen=True, kw_only=True)
class Compilation:
    """How cases are compiled. Relax's pipelines are `unfused` and `fused`; Relay's `level N`."""

    frontend: str = "relax"
    pipelines: Sequence[str] = ("unfused", "fused")
    target: str | Mapping[str, Any] = "llvm"
    disabled_passes: Sequence[str] = ()
    is_linked: bool = False  # run as a shared library, not through the JIT

    @property
    def ir(self) -> str:
        return "relax" if self.frontend == "onnx" else self.frontend

    @property
    def modules(self) -> tuple[str, ...]:
        """What its scripts import, and a fork server should have loaded."""
        importer = ("onnx", "tvm.relax.frontend.onnx") if self.frontend == "onnx" else ()
        return "numpy", "tvm", f"tvm.{self.ir}", *importer


def script_and_needs(evaluated: Evaluated, compilation: Compilation) -> tuple[Script, set[str]]:
    """Needs are what a TVM must have: "function", "function(keyword)" or "transform.Pass".

    Raises `UnsupportedError` if the IR cannot express the case.
    """
    dialect, derivatives = DIALECTS[compilation.frontend], []
    for name in map(name_of, evaluated.case.passes):
        if not PASSES[name].fits(evaluated.case.graph):
            raise UnsupportedError(f"{name} needs {PASSES[name].needs}")
        if name == "Gradient":
            evaluated, derivatives = differentiated(evaluated)
    case, call = evaluated.case, Calls(dialect.prefix)
    plan = plan_passes(case, compilation.frontend, compilation.target)
    call.needs.update(*(needs_of(each, compilation.frontend) for each in case.passes))
    leaves = leaf_sources(evaluated, case.graph.leaves)
    program = compiling_code(
        dialect, plan, compilation, indented(dialect.statements(case.graph, leaves, call))
    )
    script = checked_script(
        evaluated,
        program,
        compilation.pipelines,
        imports=["import tvm", *dialect.imports],
        constants=constants_of(plan, compilation),
        further_outputs=derivatives,
        helpers=HELPERS,
    )
    return with_launch(script, plan), call.needs


def compiling_code(dialect: Dialect, plan: Plan, compilation: Compilation, statements: str) -> str:
    return Template(dialect.template).substitute(
        statements=statements,
        steps=indented([*map(dialect.step.format, plan.steps), "return module"]),
        config=literal(plan.config),
        mode=literal(plan.mode),
        executable="linked(executable)" if compilation.is_linked else "executable",
    )


def constants_of(plan: Plan, compilation: Compilation) -> dict[str, Any]:
    constants = {"TARGET": plan.target, "DISABLED_PASSES": compilation.disabled_passes}
    return constants | ({"NOT_APPLIED": Code("set()")} if plan.may_skip else {})


def with_launch(script: Script, plan: Plan) -> Script:
    return replace(script, launch=STRICT_LAUNCH) if plan.may_skip else script
