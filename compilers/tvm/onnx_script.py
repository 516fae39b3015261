"""The script that takes one model through TVM's own ONNX importer."""

from dataclasses import dataclass, replace
from string import Template

import numpy as np

from ...frontends.onnx.embedded.files import flattened
from ...frontends.onnx.models.graphs import program_of_graph
from ...frontends.onnx.models.judging import program_of_model
from ...frontends.onnx.models.layout import as_model, open_model, own_files
from ...frontends.onnx.models.source import HELPERS as MODEL_HELPERS
from ...frontends.onnx.models.source import Program, files_source, model_script
from ...frontends.writing.aside import Aside
from ...frontends.writing.script import Part, Script, indented
from ...frontends.writing.source import UnsupportedError, literal
from ...graph.model import Case, Model
from ...graph.passes import IMPORT, ORIGINAL, PASSES, name_of
from ...graph.values import Evaluated
from .dialects import RELAX, RELAX_RUN
from .passes import Plan
from .screening import screening_part
from .script import HELPERS, Compilation, compiling_code, constants_of, finished

__all__ = []  # internal

BUILD = """\
WEIGHTS = []


def build():
    with tempfile.TemporaryDirectory() as folder:
        model = onnx.load(write_model(FILES, folder))
$statements


"""
ONNX = replace(RELAX, template=BUILD + RELAX_RUN, weights=", *WEIGHTS", arrays="arrays_in(outputs)")
IMPORTS = ("import tvm", "from tvm import relax", "from tvm.relax.frontend.onnx import from_onnx")
OPTIONS = {
    "Import.keep_params_in_input": "keep_params_in_input=True",
    "Import.shape_dict": "shape_dict={name: list(x.shape) for name, x in INPUTS.items()}",
}
DETACHING = (
    "module, weights = relax.frontend.detach_params(module)",
    'WEIGHTS[:] = weights.get("main", [])',
)


@dataclass(frozen=True)
class Importing:
    newest_opset: int

    def write_script(self, evaluated: Evaluated, compilation: Compilation) -> Script:
        return _script(program_of_graph(evaluated, self.newest_opset), evaluated.case, compilation)

    def write_model_script(self, case: Case, aside: Aside, compilation: Compilation) -> Script:
        assert case.model
        return _script(program_of_model(case.model, case.seed, aside, "TVM"), case, compilation)

    def model_of(self, evaluated: Evaluated) -> Model:
        return as_model(program_of_graph(evaluated, self.newest_opset).specimen)


def model_part(case: Case, compilation: Compilation, pipeline: str) -> Part:
    """Only of a model that is small, and has its inputs with it."""
    assert case.model
    specimen, files = open_model(case.model), own_files(case.model)
    has_inputs = all(each.name in specimen.inputs for each in specimen.needed_inputs)
    if not (has_inputs and all(each.is_inline for each in files.values())):
        raise UnsupportedError("only a small model with its inputs can be screened")
    plan, statements = _plan(Program(specimen, files), case, compilation)
    shapes = {name: np.shape(value) for name, value in specimen.inputs.items()}  # pyright: ignore
    build = Template(BUILD).substitute(statements=indented(statements))
    build += f"FILES = {files_source(files)}\n"
    build += f"INPUTS = {{name: np.empty(shape) for name, shape in {literal(shapes)}.items()}}"
    return screening_part(build, plan, compilation, IMPORTS, MODEL_HELPERS, pipeline=pipeline)


def _plan(program: Program, case: Case, compilation: Compilation) -> tuple[Plan, list[str]]:
    """With the statements that import the model."""
    specimen = program.specimen
    values = [*specimen.inputs.values(), *flattened(list(program.expected or ()))]
    if not all(isinstance(each, np.ndarray) and each.dtype != object for each in values):
        raise UnsupportedError("Relax has no strings, and takes no sequence or optional input")
    if len(specimen.inputs) > len(specimen.needed_inputs):
        raise UnsupportedError("TVM's importer makes a constant of an input that has a default")
    names = [name_of(each) for each in case.passes]
    if unfit := [name for name in names if PASSES[name].phase == ORIGINAL]:
        raise UnsupportedError(f"{unfit[0]} needs frontend=relax")
    later = tuple(each for each in case.passes if PASSES[name_of(each)].frontends != IMPORT)
    plan = compilation.plan(replace(case, passes=later))
    arguments = ["model", *(text for name, text in OPTIONS.items() if name in names)]
    return plan, [
        f"module = from_onnx({', '.join(arguments)})",
        *(DETACHING if "Import.keep_params_in_input" in names else ()),
        "return module",
    ]


def _script(program: Program, case: Case, compilation: Compilation) -> Script:
    plan, statements = _plan(program, case, compilation)
    if not compilation.is_run:
        program = replace(program, expected=None, tolerances=())
    script = model_script(
        program,
        compiling_code(ONNX, plan, compilation, indented(statements)),
        compilation.pipelines,
        imports=IMPORTS,
        constants=constants_of(plan, compilation),
        helpers=HELPERS,
        decorator=compilation.decorator(plan),
    )
    return finished(script, plan, compilation)
