"""The script that compiles and runs one case with TVM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template
from typing import Any

from ...frontends.writing.script import Script, checked_script, indented, leaf_sources
from ...frontends.writing.source import Calls, Code, UnsupportedError, literal
from ...graph.gradients import gradients, with_loss
from ...graph.passes import KERNELS, PASSES, name_of
from ...graph.values import Evaluated, evaluate_case
from .dialects import DIALECTS
from .passes import needs_of, plan_passes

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
    def modules(self) -> tuple[str, ...]:
        """What its scripts import, and a fork server should have loaded."""
        return "numpy", "tvm", f"tvm.{self.frontend}"


def script_and_needs(evaluated: Evaluated, compilation: Compilation) -> tuple[Script, set[str]]:
    """Needs are what a TVM must have: "function", "function(keyword)" or "transform.Pass".

    Raises `UnsupportedError` if the IR cannot express the case.
    """
    dialect, derivatives = DIALECTS[compilation.frontend], []
    for name in map(name_of, evaluated.case.passes):
        if not PASSES[name].fits(evaluated.case.graph):
            raise UnsupportedError(f"{name} needs {PASSES[name].needs}")
        if name == "Gradient":
            evaluated = evaluate_case(
                replace(evaluated.case, graph=with_loss(evaluated.case.graph))
            )
            derivatives = gradients(evaluated.case.graph, evaluated.values)
    case, call = evaluated.case, Calls(dialect.prefix)
    plan = plan_passes(case, compilation.frontend, compilation.target)
    call.needs.update(*(needs_of(each, compilation.frontend) for each in case.passes))
    leaves = leaf_sources(evaluated, case.graph.leaves)
    program = Template(dialect.template).substitute(
        statements=indented(dialect.statements(case.graph, leaves, call)),
        steps=indented([*map(dialect.step.format, plan.steps), "return module"]),
        config=literal(plan.config),
        mode=literal(plan.mode),
        executable="linked(executable)" if compilation.is_linked else "executable",
    )
    constants = {"TARGET": plan.target, "DISABLED_PASSES": compilation.disabled_passes}
    may_skip = any(PASSES[name_of(each)].phase == KERNELS for each in case.passes)
    script = checked_script(
        evaluated,
        program,
        compilation.pipelines,
        imports=["import tvm", *dialect.imports],
        constants=constants | ({"NOT_APPLIED": Code("set()")} if may_skip else {}),
        further_outputs=derivatives,
        helpers=HELPERS,
    )
    return (replace(script, launch=STRICT_LAUNCH) if may_skip else script), call.needs
