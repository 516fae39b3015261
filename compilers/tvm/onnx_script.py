"""The script that takes one model through TVM's own ONNX importer."""

from dataclasses import dataclass, replace

import numpy as np

from ...frontends.onnx.embedded.files import flattened
from ...frontends.onnx.models.graphs import program_of_graph
from ...frontends.onnx.models.judging import program_of_model
from ...frontends.onnx.models.layout import as_model
from ...frontends.onnx.models.source import Program, model_script
from ...frontends.writing.aside import Aside
from ...frontends.writing.script import Script, indented
from ...frontends.writing.source import UnsupportedError
from ...graph.model import Case, Model
from ...graph.passes import IMPORT, ORIGINAL, PASSES, name_of
from ...graph.values import Evaluated
from .dialects import RELAX, RELAX_RUN
from .script import HELPERS, Compilation, compiling_code, constants_of, finished

__all__ = []  # internal

ONNX = replace(
    RELAX,
    template="""\
WEIGHTS = []


def build():
    with tempfile.TemporaryDirectory() as folder:
        model = onnx.load(write_model(FILES, folder))
$statements


"""
    + RELAX_RUN,
    weights=", *WEIGHTS",
    arrays="arrays_in(outputs)",
)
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


def _script(program: Program, case: Case, compilation: Compilation) -> Script:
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
    statements = [
        f"module = from_onnx({', '.join(arguments)})",
        *(DETACHING if "Import.keep_params_in_input" in names else ()),
        "return module",
    ]
    if not compilation.is_run:
        program = replace(program, expected=None, tolerances=())
    script = model_script(
        program,
        compiling_code(ONNX, plan, compilation, indented(statements)),
        compilation.pipelines,
        imports=IMPORTS,
        constants=constants_of(plan, compilation),
        helpers=HELPERS,
        decorator=compilation.decorator,
    )
    return finished(script, plan, compilation)
