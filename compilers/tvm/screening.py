"""A case as a part of a batch, in which nothing runs and no machine code is made."""

from collections.abc import Sequence
from pathlib import Path
from string import Template

from ...frontends.writing.script import Part, indented, variables_of
from ...frontends.writing.source import Calls, Code, UnsupportedError, leaf_source, literal
from ...graph.model import Case
from ...graph.passes import PASSES, name_of
from ...graph.values import values_of, with_first_ranges
from .dialects import RELAX, RELAX_BUILD
from .passes import Plan, needs_of
from .script import HELPERS, Compilation, statements_of, transform_code

__all__ = []  # internal

SCREEN = Template("""\
TARGET, HOST, NOT_APPLIED = $constants
$build


$transform


@PassWatch.reporting
def main(monitor):
    monitor.stage("build")
$preparation
    module, target = build(), $target
    monitor.stage("compile")
    instruments = [$instruments]
    with tvm.transform.PassContext(2, [], $disabled, instruments, $config):
        with target:
            module = transform(module)
$lowering
""")
LOWERING = Template("""\
        with without_machine_code():
            relax.build(module, target, relax_pipeline=$pipeline, exec_mode=$mode)""")


def screening_part(
    build: str,
    plan: Plan,
    compilation: Compilation,
    imports: Sequence[str],
    helpers: Sequence[Path] = (),
    *,
    pipeline: str = "",
) -> Part:
    """`build` defines that function. With a `pipeline`, the module also goes through that."""
    is_gpu = compilation.destination.is_gpu
    passes = "relax.get_default_pipeline(target)" if pipeline == "fused" else "'default'"
    code = SCREEN.substitute(
        constants=f"{literal(plan.target)}, {literal(compilation.host)}, set()",
        build=build,
        transform=transform_code(RELAX, plan),
        preparation=indented(["import_intrinsics_lazily()", "generate_source_only()"] * is_gpu),
        target=f"tvm.target.Target(TARGET{', HOST' * is_gpu})",
        instruments=", ".join(["shared_tracer(monitor)", *plan.instruments]),
        disabled=literal(compilation.disabled_passes),
        config=literal(plan.config),
        lowering=pipeline and LOWERING.substitute(pipeline=passes, mode=literal(plan.mode)),
    )
    return Part(code, tuple(imports), (*HELPERS, *helpers))


def part_and_needs(case: Case, compilation: Compilation, pipeline: str) -> tuple[Part, set[str]]:
    """No reference is computed, so constants may have other values than in the whole case."""
    graph, call = with_first_ranges(case).graph, Calls(RELAX.prefix)
    for name in map(name_of, case.passes):
        if name == "Gradient" or not PASSES[name].fits(graph):
            raise UnsupportedError(f"{name} cannot be screened on this graph")
    call.needs.update(*(needs_of(each, "relax") for each in case.passes))
    wanted = graph.leaves if "BindParams" in case.passes else graph.constants
    values = {name: leaf_source(leaf, values_of(leaf)) for name, leaf in wanted.items()}
    leaves = {name: (each, values.get(name, Code())) for name, each in variables_of(graph).items()}
    statements = statements_of(RELAX, case, leaves, call)
    build = Template(RELAX_BUILD).substitute(statements=indented(statements))
    if "BindParams" in case.passes:
        build += f"\nINPUTS = {literal({0: values[list(graph.inputs)[-1]]})}"
    plan, imports = compilation.plan(case), ["import tvm", *RELAX.imports]
    return screening_part(build, plan, compilation, imports, pipeline=pipeline), call.needs
