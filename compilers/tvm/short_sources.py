"""How a short script comes by its Relax module, in each frontend, and checks what that computes."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...frontends.relax.tvmscript import tvmscript
from ...frontends.torch import short as torch_short
from ...frontends.torch.source import HELPERS as TORCH_HELPERS
from ...frontends.torch.source import IMPORTS as TORCH_IMPORTS
from ...frontends.writing.arrays import Arrays, assertions
from ...frontends.writing.script import expectation, variables_of
from ...frontends.writing.short import Aim, Short, block, from_file
from ...frontends.writing.source import Calls, Code, UnsupportedError, literal
from ...graph.gradients import differentiated
from ...graph.model import Case
from ...graph.passes import name_of
from ...graph.values import Evaluated
from ..short_form import Request
from .dialects import RELAX, RELAY, Dialect
from .script import HELPERS, statements_of
from .torch_script import KEYWORDS

__all__ = []  # internal

IMPORTS = (
    *("import tvm", "from tvm import relax", "from tvm import s_tir"),
    *("from tvm.s_tir import dlight", "from tvm.s_tir import meta_schedule"),
    *(f"from tvm.script import {name}" for name in ("ir as I", "relax as R", "tirx as T")),
    "from tvm.s_tir.schedule.testing import verify_trace_roundtrip",
    "from typing import TypeVar",
)
# TVM 0.25 has the first names.
TYPES = [
    f"{x.lower()}_type = getattr(relax, '{x}StructInfo', None) or relax.{x}Type\n"
    for x in ("Tensor", "Tuple")
]
DETACHING = "mod, weights = relax.frontend.detach_params(mod)"
WEIGHTS = ", *weights.get('main', [])"
ARRAYS = "[x.numpy() for x in {}]"


@dataclass(frozen=True, kw_only=True)
class Source:
    """`definition` ends by binding `mod`, and `inputs` binds that name.

    `collecting` has a place for the call of `main`. It binds what the `assertions` are about.
    """

    definition: Sequence[str]
    inputs: str
    collecting: str
    assertions: Sequence[str]
    arguments: str = "*map(tvm.runtime.tensor, inputs)"
    imports: Sequence[str] = ()
    helpers: Sequence[Path] = ()
    is_faithful: bool = False  # to the long script, at the cost of more lines


def graph_source(evaluated: Evaluated, dialect: Dialect, aim: Aim) -> Source:
    """With the statements of the long script."""
    derivatives = []
    if "Gradient" in evaluated.case.passes:
        evaluated, derivatives = differentiated(evaluated)
    graph, arrays = evaluated.case.graph, Arrays(evaluated)
    values = {name: arrays.source(evaluated.values[name], aim) for name in graph.inputs}
    values |= {name: arrays.source(evaluated.values[name], aim) for name in graph.constants}
    leaves = {name: (variable, values[name]) for name, variable in variables_of(graph).items()}
    *lines, last = statements_of(dialect, evaluated.case, leaves, Calls(dialect.prefix))
    text = "\n".join([*lines, f"mod = {last.removeprefix('return ')}"])
    text = "".join(x for x in TYPES if f"{x.partition(' ')[0]}(" in text) + text
    pairs = [expectation(each) for each in [*evaluated.outputs, *derivatives]]
    outputs = [f"outputs[{at}]" for at in range(len(pairs))]
    checks = assertions(outputs, *zip(*pairs, strict=True), aim) if aim.checks else []  # pyright: ignore
    return Source(
        definition=[text],
        inputs=f"inputs = [{', '.join(values[name] for name in graph.inputs)}]",
        collecting=f"outputs = {ARRAYS}",
        assertions=checks,
        is_faithful=True,
    )


def relay_source(evaluated: Evaluated, aim: Aim) -> Source:
    return graph_source(evaluated, RELAY, aim)


def relax_sources(request: Request) -> Iterator[Source]:
    evaluated = request.aside.evaluate(request.case)
    built, has_gradient = graph_source(evaluated, RELAX, request.aim), False
    if "Gradient" in evaluated.case.passes:
        evaluated, has_gradient = differentiated(evaluated)[0], True
    graph, arrays = evaluated.case.graph, Arrays(evaluated)
    constants = {x: arrays.source(evaluated.values[x], request.aim) for x in graph.constants}
    try:
        plain, exact = (tvmscript(graph, constants, binds_tuple=x) for x in (False, True))
    except UnsupportedError:
        with suppress(UnsupportedError):
            yield replace(built, definition=[*_printed(request, built), "mod = Module"])
        yield built
        return
    source = replace(built, definition=[*plain, "mod = Module"], is_faithful=False)
    if has_gradient:  # which wants each output in a variable of its own
        source = replace(source, collecting="outputs = arrays_in({})")
        yield from (source, replace(source, is_faithful=True))
        return
    if len(graph.outputs) == 1:
        checks = [line.replace("outputs[0]", "output") for line in built.assertions]
        source = replace(source, collecting="output = {}.numpy()", assertions=checks)
    # TVMScript's parser would wrap the error in one of its own.
    if (request.aim.verdict, request.aim.stage) != ("error", "build"):
        yield from (source, replace(built, definition=[*exact, "mod = Module"]))
    yield built


def _printed(request: Request, built: Source) -> list[str]:
    """TVM's own TVMScript of the module, without the types that the parser infers again."""
    constants = re.findall(r"^((c\d+) = relax\.const.*)", built.definition[0], re.MULTILINE)
    question = f"NOTES = script_naming(mod, dict({', '.join(f'{x}={x}' for _, x in constants)}))"
    asking = Short([*built.definition, question], IMPORTS).with_helpers(HELPERS)
    if not (text := request.ask(from_file(asking.script))[0]):
        raise UnsupportedError("TVM cannot print it")
    used = [line for line, name in constants if re.search(rf"\b{name}\b", text)]
    tree = ast.parse(text)
    for node in ast.walk(tree):
        for body in (getattr(node, field, None) for field in ("body", "orelse")):
            for at, each in enumerate(body if isinstance(body, list) else ()):
                if body and isinstance(each, ast.AnnAssign) and each.value:
                    body[at] = ast.Assign([each.target], each.value, lineno=0)
    text = re.sub(r"\) -> .*:$", "):", ast.unparse(tree), flags=re.MULTILINE)
    text = text.replace("Module:\n\n", "Module:\n")

    def merged(found: re.Match[str]) -> str:
        is_passed_on = len(re.findall(rf"\b{found[1]}\b", text)) == 2
        return f"{found[3]} = {found[2]}" if is_passed_on else found[0]

    merging = re.compile(r"\b(\w+) = (.*)\n +(\w+) = \1$", re.MULTILINE)
    return ["\n".join(used), merging.sub(merged, text)]


def onnx_sources(request: Request, newest_opset: int) -> Iterator[Source]:
    # Importing onnx takes a second, which other frontends need not pay.
    from ...frontends.onnx.models import text
    from ...frontends.onnx.models.graphs import program_of_graph
    from ...frontends.onnx.models.judging import program_of_model

    case, aim, names = request.case, request.aim, set(map(name_of, request.case.passes))
    if case.model:
        arrays, program = Arrays(), program_of_model(case.model, case.seed, request.aside, "TVM")
    else:
        arrays = Arrays(evaluated := request.aside.evaluate(case))
        program = program_of_graph(evaluated, newest_opset)
    keeps_weights = "Import.keep_params_in_input" in names
    options = ", keep_params_in_input=True" * keeps_weights
    if "Import.shape_dict" in names:
        shapes = {name: list(getattr(x, "shape")) for name, x in program.specimen.inputs.items()}  # noqa: B009
        options += f", shape_dict={shapes!a}"
    importing = [f"mod = from_onnx(model{options})", *[DETACHING] * keeps_weights]
    inputs = text.input_sources(program, arrays, aim).values()
    general = Source(
        definition=[text.model_statements(program, arrays, aim), "\n".join(importing)],
        inputs=f"inputs = [{', '.join(inputs)}]",
        collecting="outputs = arrays_in({})",
        assertions=text.output_assertions(program, aim),
        arguments=Source.arguments + WEIGHTS * keeps_weights,
        imports=("import onnx", "from tvm.relax.frontend.onnx import from_onnx"),
        is_faithful=True,
    )
    graph = program.specimen.proto.graph
    # What is computed from a shape may come back as one.
    if text.gives_only_tensors(program) and all(x.op_type != "Shape" for x in graph.node):
        listing = ARRAYS if graph.output[1:] else "[{}.numpy()]"
        yield replace(general, collecting=f"outputs = {listing}", is_faithful=False)
    yield general


def torch_sources(request: Request) -> Iterator[Source]:
    case, aim, names = request.case, request.aim, list(map(name_of, request.case.passes))
    if case.model:
        module = torch_short.module_of_saved(case.model, request.ask)
        bounds = torch_short.measured_bounds(module, request.ask) if aim.checks else {}
    else:
        module = torch_short.module_of_graph(evaluated := request.aside.evaluate(case))
        bounds = torch_short.reference_bounds(evaluated)
    keywords = "".join(f", {name}=True" for name in KEYWORDS if f"Export.{name}" in names)
    keeps_weights = "Export.keep_params_as_input" in names
    inputs = ", ".join(module.inputs.values()) + "," * (len(module.inputs) == 1)
    importing = [
        f"model = Model().eval()\ninputs = ({inputs})",
        block("with torch.no_grad()", _exporting(case, names)),
        f"mod = from_exported_program(program, run_ep_decomposition=False{keywords})",
        *[DETACHING] * keeps_weights,
    ]
    count, wrong = torch_short.output_count(module), aim.wrong_output
    places = sorted(range(count), key=lambda at: at != wrong)
    pairs = {
        f"output {at}": (f"outputs[{at}]", f"expected[{at}]" if count > 1 else "expected")
        for at in places
        if aim.checks_all or at == wrong
    }
    checks = [f"np.testing.assert_equal(len(outputs), {count})"] * (aim.checks_all or not pairs)
    checks += ["expected = model(*inputs)"] * bool(pairs)
    checks += torch_short.closeness(pairs, bounds, aim)
    general = Source(
        definition=[module.definition, "\n".join(importing)],
        inputs="",
        collecting="outputs = [to_torch(x) for x in arrays_in({})]",
        assertions=checks if aim.checks else [],
        arguments="*(tvm.runtime.tensor(to_numpy(x)) for x in inputs)" + WEIGHTS * keeps_weights,
        imports=(*TORCH_IMPORTS, "from tvm.relax.frontend.torch import from_exported_program"),
        helpers=TORCH_HELPERS,
        is_faithful=True,
    )
    is_tuple = count > 1 or "Export.unwrap_unit_return_tuple" not in names
    tensor = "tvm.runtime.from_dlpack(x.contiguous().clone())"
    yield replace(
        general,
        collecting=f"outputs = [torch.from_dlpack(x) for x in {'{}' if is_tuple else '[{}]'}]",
        arguments=f"*({tensor} for x in inputs)" + WEIGHTS * keeps_weights,
        is_faithful=False,
    )
    yield general


def _exporting(case: Case, passes: Sequence[str]) -> list[str]:
    axes = [
        {at: Code("torch.export.Dim.AUTO") for at, symbol in enumerate(leaf.symbols) if symbol}
        for leaf in case.graph.inputs.values()
    ]
    shapes = (
        "any_size(inputs)" if "Export.dynamic_shapes" in passes else any(axes) and literal(axes)
    )
    lines = [
        f"program = torch.export.export(model, inputs{f', dynamic_shapes={shapes}' * bool(shapes)})"
    ]
    if "Export.undecomposed" in passes:
        return lines
    table = "decompositions_for_importer()" * ("Export.partly_decomposed" in passes)
    return [*lines, f"program = program.run_decompositions({table})"]
