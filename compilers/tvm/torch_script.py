"""The script that takes a PyTorch program through `torch.export` and TVM's own importer."""

from collections.abc import Collection
from dataclasses import replace

from ...frontends.torch.source import Program
from ...frontends.writing.script import Script, indented
from ...frontends.writing.source import Code, UnsupportedError, literal
from ...graph.model import Case
from ...graph.passes import EXPORT, ORIGINAL, PASSES, name_of
from .dialects import RELAX, RELAX_RUN
from .script import HELPERS, Compilation, compiling_code, constants_of, finished

__all__ = []  # internal

BUILD = """\
WEIGHTS = []


@functools.lru_cache(None)
def build():
$statements


"""
TORCH = replace(
    RELAX, template=BUILD + RELAX_RUN, weights=", *WEIGHTS", arrays="arrays_in(outputs)"
)
IMPORTS = (
    *("import functools", "import tvm", "from tvm import relax"),
    "from tvm.relax.frontend.torch import from_exported_program",
)
EXPORTING = """\
@functools.lru_cache(None)
@torch.no_grad()
def exported():
{statements}


"""
# The importer decomposes in the same way by default, but then PyTorch's faults look like its own.
MAIN = """\
def main(monitor=Monitor()):
    vouch(monitor)
    monitor.stage("export")
    model, arguments, keywords = exported().module(), *load()[1:]
    INPUTS.update(zip({names}, map(to_numpy, tensors_in([arguments, keywords]))))
    with torch.no_grad():
        outputs = tensors_in(copy.deepcopy(model)(*arguments, **keywords))
    check({{"the exported program": list(map(to_numpy, outputs))}}, EXPECTED, TOLERANCES, SOURCE)
    compile_and_check(monitor)


{decorator}def compile_and_check(monitor):
    results = {{pipeline: run(pipeline, monitor) for pipeline in PIPELINES}}
"""
CHECKING = """\
    monitor.stage("check")
    check(results, EXPECTED, TOLERANCES, SOURCE)
"""
KEYWORDS = ("keep_params_as_input", "unwrap_unit_return_tuple", "no_bind_return_tuple")
DETACHING = (
    "module, weights = relax.frontend.detach_params(module)",
    'WEIGHTS[:] = weights.get("main", [])',
)


def torch_script(program: Program, case: Case, compilation: Compilation) -> Script:
    names = [name_of(each) for each in case.passes]
    if unfit := [name for name in names if PASSES[name].phase == ORIGINAL]:
        raise UnsupportedError(f"{unfit[0]} needs frontend=relax")
    later = tuple(each for each in case.passes if PASSES[name_of(each)].frontends != EXPORT)
    plan = compilation.plan(replace(case, passes=later))
    keywords = "".join(f", {name}=True" for name in KEYWORDS if f"Export.{name}" in names)
    statements = [
        f"module = from_exported_program(exported(), run_ep_decomposition=False{keywords})",
        *(DETACHING if "Export.keep_params_as_input" in names else ()),
        "return module",
    ]
    code = EXPORTING.format(statements=indented(_exporting(case, names)))
    code += compiling_code(TORCH, plan, compilation, indented(statements))
    decorator = compilation.decorator(plan)
    main = MAIN.format(
        names="itertools.count()" if case.model else "list(INPUTS)",
        decorator=decorator and f"@{decorator}\n",
    )
    script = program.script(
        code,
        compilation.pipelines,
        main + (CHECKING if compilation.is_run else "    CHECKED.clear()\n" * bool(case.model)),
        imports=(*IMPORTS, "import copy", *["import itertools"] * bool(case.model)),
        constants={
            **constants_of(plan, compilation),
            "SOURCE": "eager mode in float64" if case.model else "NumPy",
        },
        helpers=HELPERS,
    )
    script = script if compilation.is_run else replace(script, checked=0.0)
    return finished(script, plan, compilation)


def _exporting(case: Case, passes: Collection[str]) -> list[str]:
    if case.model:
        if "Export.dynamic_shapes" in passes:
            raise UnsupportedError("a saved program keeps the shapes that it was exported with")
        lines = ["program = saved_program()"]
    else:
        shapes = "any_size(inputs)" if "Export.dynamic_shapes" in passes else _dynamic_shapes(case)
        arguments = f", dynamic_shapes={shapes}" if shapes else ""
        lines = [
            "model, inputs, _ = load()",
            f"program = torch.export.export(model, inputs{arguments})",
        ]
    if "Export.undecomposed" in passes:
        return [*lines, "return program"]
    table = "decompositions_for_importer()" if "Export.partly_decomposed" in passes else ""
    return [*lines, f"return program.run_decompositions({table})"]


def _dynamic_shapes(case: Case) -> str:
    """PyTorch finds out itself which of the axes are equal, or must keep their size."""
    axes = [
        {at: Code("torch.export.Dim.AUTO") for at, symbol in enumerate(leaf.symbols) if symbol}
        for leaf in case.graph.inputs.values()
    ]
    return literal(axes) if any(axes) else ""
