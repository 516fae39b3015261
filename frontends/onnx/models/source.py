"""A model as a standalone script, whichever compiler it is for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from onnx import numpy_helper

from ....graph.checked import checked_within
from ....graph.contents import Content
from ....graph.tensors import DTYPES
from ...writing.script import Script, framed_script, tolerance_source, with_support
from ...writing.source import Code, array_source, content_source, literal
from .layout import Specimen, Value

__all__ = []  # internal

EMBEDDED = Path(__file__).parents[1] / "embedded"
HELPERS = tuple(EMBEDDED / f"{name}.py" for name in ("files", "sessions", "evaluators"))
EVALUATION = """\
FILES = {files}
INPUTS = {inputs}
NOTES = {{}}


def main():
    for name, evaluate in {functions}.items():
        NOTES[name] = opinion(evaluate, FILES, INPUTS)
"""


@dataclass(frozen=True)
class Program:
    """A model's files and inputs, with the tensors that it should give, if those are known.

    Of an expected `None`, not even the shape is known. For the positions in `own_baseline`, only
    the compiler under test vouches, without optimising. `excuse` is that of a `Script`.
    """

    specimen: Specimen
    files: Mapping[str, Content]
    expected: Sequence[np.ndarray | None] | None = None
    tolerances: Sequence[np.ndarray] = ()
    source: str = ""  # of the expected values, if they are not a graph's reference
    remark: str = ""
    own_baseline: frozenset[int] = frozenset()
    excuse: str = ""

    @property
    def checked(self) -> float:
        if self.expected is None:
            return 0.0
        known = {at: each for at, each in enumerate(self.expected) if each is not None}
        bounds = [
            np.array(np.inf) if at in self.own_baseline else self.tolerances[at] for at in known
        ]
        share = len(known) / len(self.expected) if self.expected else 1.0
        return share * checked_within(list(known.values()), bounds)


class _Writer:
    """Writes values as source, and collects what is too large for that."""

    def __init__(self) -> None:
        self.stored: list[Content] = []

    def content(self, content: Content) -> Code:
        self.stored += [] if content.is_inline else [content]
        return content_source(content)

    def files(self, files: Mapping[str, Content]) -> Code:
        return literal({name: self.content(content) for name, content in files.items()})

    def value(self, value: Value) -> Code:
        if not isinstance(value, np.ndarray):
            return literal(value and list(map(self.value, value)))
        if value.dtype.name in DTYPES and value.nbytes <= 2**20:
            return array_source(value)
        data = numpy_helper.from_array(value).SerializeToString()
        return Code(f"tensor({self.content(Content.of(data))})")

    def inputs(self, inputs: Mapping[str, Value]) -> dict[str, Code]:
        return {name: self.value(value) for name, value in inputs.items()}


def files_source(files: Mapping[str, Content]) -> Code:
    return _Writer().files(files)


def model_script(
    program: Program,
    code: str,
    pipelines: Sequence[str],
    *,
    imports: Sequence[str] = (),
    constants: Mapping[str, Any],
    helpers: Sequence[Path] = (),
    decorator: str = "",
) -> Script:
    """`code` defines `run(pipeline, monitor)`. It finds the model in `FILES`, by name."""
    writer = _Writer()
    needed = [each.name for each in program.specimen.needed_inputs]
    inputs = {name: program.specimen.inputs[name] for name in [*needed, *program.specimen.inputs]}
    expected = program.expected
    script = framed_script(
        code,
        pipelines,
        inputs=writer.inputs(inputs),
        expected=None if expected is None else list(map(writer.value, expected)),
        tolerances=list(map(tolerance_source, program.tolerances)),
        imports=imports,
        constants=constants,
        helpers=(*HELPERS, *helpers),
        source=program.source,
        decorator=decorator,
        data=f"FILES = {writer.files(program.files)}\n",
    )
    return replace(
        script,
        stored=tuple(writer.stored),
        checked=program.checked,
        remark=program.remark,
        excuse=program.excuse,
    )


def evaluator_script(
    functions: Mapping[str, str], files: Mapping[str, Content], inputs: Mapping[str, Value]
) -> Script:
    writer = _Writer()
    code = EVALUATION.format(
        files=writer.files(files),
        inputs=literal(writer.inputs(inputs)),
        functions=literal({name: Code(function) for name, function in functions.items()}),
    )
    imports, support = with_support(code, ["import numpy as np"], HELPERS)
    return Script(body=f"{imports}\n\n\n{support}\n\n\n{code}", stored=tuple(writer.stored))
