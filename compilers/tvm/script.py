"""The script that compiles and runs one case with TVM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template
from typing import Any

from ...frontends.relax.functions import relax_statements
from ...frontends.writing.script import Script, checked_script, indented, leaf_sources, with_support
from ...frontends.writing.source import Calls, Code, UnsupportedError, literal
from ...graph.gradients import differentiated
from ...graph.model import Case
from ...graph.passes import PASSES, name_of
from ...graph.values import Evaluated
from .destinations import EMULATORS, SANITIZED_EMULATORS, Destination
from .dialects import DIALECTS, RELAX, Dialect
from .importers import IMPORTERS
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
    destination: Destination = field(default_factory=Destination)
    host: str | Mapping[str, Any] = "llvm"  # of a GPU
    is_sanitized: bool = False  # OpenCL kernels run on Oclgrind

    @property
    def ir(self) -> str:
        return "relax" if self.frontend in IMPORTERS else self.frontend

    @property
    def modules(self) -> tuple[str, ...]:
        """What its scripts import, and a fork server should have loaded."""
        name = self.frontend
        importer = (name, f"tvm.relax.frontend.{name}") if name in IMPORTERS else ()
        return "numpy", "tvm", f"tvm.{self.ir}", *importer, *self.destination.modules

    @property
    def is_run(self) -> bool:
        return self.destination.mode != "compiled"

    @property
    def is_emulated(self) -> bool:
        return self.destination.mode == "emulated"

    def decorator(self, plan: Plan) -> str:
        decorators = ["PassWatch.reporting"] * bool(plan.steps)
        return "\n@".join(decorators + ["confirmed(EMULATORS, REMARKS)"] * self.is_emulated)

    def plan(self, case: Case) -> Plan:
        return plan_passes(case, self.ir, self.target, is_gpu=self.destination.is_gpu)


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
    plan = compilation.plan(case)
    call.needs.update(*(needs_of(each, compilation.frontend) for each in case.passes))
    leaves = leaf_sources(evaluated, case.graph.leaves)
    program = compiling_code(
        dialect, plan, compilation, indented(statements_of(dialect, case, leaves, call))
    )
    script = checked_script(
        evaluated,
        program,
        compilation.pipelines,
        imports=["import tvm", *dialect.imports],
        constants=constants_of(plan, compilation),
        further_outputs=derivatives,
        helpers=HELPERS,
        decorator=compilation.decorator(plan),
        is_compared=compilation.is_run,
    )
    return finished(script, plan, compilation), call.needs


def standalone(code: str) -> str:
    """With the embedded functions that it uses."""
    return "\n\n".join(
        ["from __future__ import annotations", *with_support(code, (), HELPERS), code]
    )


def statements_of(
    dialect: Dialect, case: Case, leaves: dict[str, tuple[Code, Code]], call: Calls
) -> list[str]:
    """Closures are lifted as the module is built, unless the case does that itself at once."""
    if dialect is RELAX and case.passes[:1] == ("LambdaLift",):
        return relax_statements(case.graph, leaves, call, lifts_closures=False)
    return dialect.statements(case.graph, leaves, call)


def transform_code(dialect: Dialect, plan: Plan) -> str:
    lines = ["watch = PassWatch(module)"] * bool(plan.steps)
    for name, step in zip(plan.names, map(dialect.step.format, plan.steps), strict=True):
        lines.append(f"module = watch.{f'after({name!r}, ' if name else 'unseen('}{step})")
    return f"def transform(module):\n{indented([*lines, 'return module'])}"


def compiling_code(dialect: Dialect, plan: Plan, compilation: Compilation, statements: str) -> str:
    destination = compilation.destination
    executable = "linked(executable)" if compilation.is_linked else "executable"
    execution = Template(destination.execution).substitute(
        executable=executable, weights=dialect.weights, arrays=dialect.arrays
    )
    return Template(dialect.template).substitute(
        statements=statements,
        transform=transform_code(dialect, plan),
        config=literal(plan.config),
        instruments=", ".join(["pass_tracer(monitor)", *plan.instruments]),
        mode=literal(plan.mode),
        executable=executable,
        preparation=indented(['monitor.stage("build", pipeline)', *destination.preparation]),
        target=destination.target,
        recording="recorded_kernels() as kernels, " if compilation.is_emulated else "",
        execution=indented([execution]),
    )


def constants_of(plan: Plan, compilation: Compilation) -> dict[str, Any]:
    constants = {"TARGET": plan.target, "DISABLED_PASSES": compilation.disabled_passes}
    if compilation.destination.is_gpu:
        constants["HOST"] = compilation.host
    if compilation.is_emulated:
        emulators = SANITIZED_EMULATORS if compilation.is_sanitized else EMULATORS
        constants |= {"EMULATORS": list(emulators), "REMARKS": []}
    return constants | ({"NOT_APPLIED": Code("set()")} if plan.may_skip else {})


def finished(script: Script, plan: Plan, compilation: Compilation) -> Script:
    launch = STRICT_LAUNCH if plan.may_skip else script.launch
    return replace(script, launch=launch, remark=compilation.destination.remark or script.remark)
