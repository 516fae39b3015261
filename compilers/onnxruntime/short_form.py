"""Short scripts for ONNX Runtime, with the model in ONNX's text syntax."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ...frontends.onnx.models import text
from ...frontends.onnx.models.judging import program_of_model
from ...frontends.onnx.models.source import HELPERS, Program
from ...frontends.writing.arrays import Arrays
from ...frontends.writing.short import Aim, Short, block, repeated
from ...frontends.writing.source import Code, literal
from ...graph.passes import parse_pass
from ..short_form import Request, ShortForm
from .script import LEVELS, setting_lines

if TYPE_CHECKING:
    from .compiler import OnnxRuntime

__all__ = []  # internal

IMPORTS = ("import onnx", "import onnxruntime", "import tempfile")


class RuntimeShortForm(ShortForm):
    uses_unittest = True

    def __init__(self, compiler: "OnnxRuntime") -> None:
        self._compiler = compiler

    def drafts(self, request: Request) -> Iterator[Short]:
        case, aim = request.case, request.aim
        if case.model:
            arrays = Arrays()
            program = program_of_model(case.model, case.seed, request.aside, self._compiler.name)
        else:
            arrays = Arrays(evaluated := request.aside.evaluate(case))
            program = self._compiler.program_of(evaluated)
        opening = text.model_statements(program, arrays, aim)
        if aim.runs:
            inputs = text.input_sources(program, arrays, aim)
            opening += f"\ninputs = {literal({name: Code(x) for name, x in inputs.items()})}"
        chosen = dict(map(parse_pass, case.passes))
        lines = [*self._session(chosen), *_running(program, "Session.RunTwice" in chosen, aim)]
        levels = [
            f"onnxruntime.GraphOptimizationLevel.{LEVELS[name]}"
            for name in aim.pipelines([*dict.fromkeys(["off", *self._compiler.pipelines])])
        ]
        loop = repeated("level", levels, lines)
        if re.search(r"\bpath\b", loop):
            loop = f"path = folder + '/model'\n{loop}"
            loop = block("with tempfile.TemporaryDirectory() as folder", [loop])
        yield Short([opening, loop], IMPORTS).with_helpers(HELPERS)

    def _session(self, chosen: dict[str, dict[str, object]]) -> list[str]:
        lines = [
            "options = onnxruntime.SessionOptions()",
            "options.graph_optimization_level = $level",
        ]
        lines += setting_lines(chosen)
        opening = "session = onnxruntime.InferenceSession({}, options{})"
        names = self._compiler.disabled
        disabled = f", disabled_optimizers={literal(names)}" if names else ""
        lines.append(opening.format("model.SerializeToString()", disabled))
        if "Session.SaveAndLoad" in chosen:
            off = f"onnxruntime.GraphOptimizationLevel.{LEVELS['off']}"
            lines += [lines[0], lines[1].replace("$level", off), opening.format("saved", "")]
        return lines

    def own_words(self, message: str) -> str:
        return re.sub(r"^\w+: ", "", message)  # the long script wraps an optimiser's errors


def _running(program: Program, is_twice: bool, aim: Aim) -> list[str]:
    if not aim.runs:
        return []
    values = [*program.specimen.inputs.values(), *(program.expected or ())]
    dtypes = [each.dtype.type for each in values if isinstance(each, np.ndarray)]
    is_plain = all(each.__module__ == "numpy" for each in dtypes)
    call = "session.run(None, inputs)" if is_plain else "run_session(session, inputs)"
    outputs = call if text.gives_only_tensors(program) else f"flattened({call})"
    last = f"outputs = {outputs}" if aim.checks else call
    return [*[call] * is_twice, last, *text.output_assertions(program, aim)]
