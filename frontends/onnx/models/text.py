"""A model in ONNX's text syntax, for a short script."""

import re
import textwrap
from collections.abc import Sequence

import onnx
from onnx import numpy_helper

from ...writing.arrays import MOST_LISTED, Arrays, assertions, is_replaced
from ...writing.formatting import WIDTH
from ...writing.short import Aim
from ...writing.source import UnsupportedError, literal
from ..loading import tensors_in
from .source import Program

__all__ = []  # internal

NOTES = ("doc_string", "producer_name", "producer_version", "metadata_props", "model_version")
MARGIN = 8  # a test indents the text
SPACE_IN_STRING = "\0"


def model_statements(program: Program, arrays: Arrays, aim: Aim) -> str:
    """They define `model`. Weights that NumPy writes better than the text are added to it."""
    model, added = onnx.ModelProto(), []
    if program.specimen.proto.ByteSize() > 2**24:
        raise UnsupportedError("the model is too large to show")
    model.CopyFrom(program.specimen.proto)
    for name in NOTES:
        model.ClearField(name)  # pyright: ignore
    for tensor in list(model.graph.initializer):
        values = numpy_helper.to_array(tensor)
        is_foreign = values.dtype.type.__module__ != "numpy"
        if is_foreign or is_replaced(values, aim) or arrays.drawn(values):
            model.graph.initializer.remove(tensor)
            source = arrays.source(values, aim)
            value = f"onnx.numpy_helper.from_array({source}, {literal(tensor.name)})"
            added.append(f"model.graph.initializer.append({value})")
    return "\n".join([f'model = onnx.parser.parse_model("""\n{_text_of(model)}\n""")', *added])


def _text_of(model: onnx.ModelProto) -> str:
    values = _values_in(model)
    if any(size > MOST_LISTED for _, size, _ in values):
        raise UnsupportedError("its weights are too many to list")
    try:
        header, _, rest = onnx.printer.to_text(model).partition("\n>\n")
        lines = [f"<{' '.join(header[1:].split())}>", *rest.replace("\n{\n", " {\n").split("\n")]
        text = "\n".join(piece for line in lines for piece in _wrapped(line))
        is_faithful = _values_in(onnx.parser.parse_model(text)) == values
    except (onnx.parser.ParseError, ValueError, TypeError, RuntimeError):
        is_faithful = False
    else:
        escaped = (line.encode("unicode_escape").decode() for line in text.split("\n"))
        if is_faithful:
            return "\n".join(escaped).replace('"""', r"\"\"\"")
    raise UnsupportedError("ONNX's text syntax cannot hold it")


def _values_in(model: onnx.ModelProto) -> list[tuple[str, int, object]]:
    arrays = [numpy_helper.to_array(each) for each in tensors_in(model) if each.data_type]
    return [
        (x.dtype.name, x.size, x.tolist() if x.dtype == object else x.tobytes()) for x in arrays
    ]


def _wrapped(line: str) -> list[str]:
    """Spaces mean nothing outside strings."""
    parts = re.split(r'("(?:[^"\\]|\\.)*")', line.rstrip())
    for at, part in enumerate(parts):
        spaced = re.sub(r",(?=\S)", ", ", part).replace("=  {", "= {")
        parts[at] = part.replace(" ", SPACE_IN_STRING) if at % 2 else spaced
    pieces = textwrap.wrap(
        "".join(parts),
        WIDTH - MARGIN,
        subsequent_indent=" " * 6,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [piece.replace(SPACE_IN_STRING, " ") for piece in pieces]


def input_sources(program: Program, arrays: Arrays, aim: Aim) -> dict[str, str]:
    """Those without a default first, in the model's order."""
    inputs = program.specimen.inputs
    names = [*(each.name for each in program.specimen.needed_inputs), *inputs]
    return {name: arrays.source(inputs[name], aim) for name in names}


def gives_only_tensors(program: Program) -> bool:
    return all(each.type.HasField("tensor_type") for each in program.specimen.proto.graph.output)


def output_assertions(program: Program, aim: Aim) -> Sequence[str]:
    """About the list `outputs`."""
    if program.expected is None or not aim.checks:
        return []
    count, lines = len(program.expected), []
    if aim.checks_all or aim.wrong_output is None:
        lines.append(f"np.testing.assert_equal(len(outputs), {count})")
    outputs = [f"outputs[{at}]" for at in range(count)]
    return [*lines, *assertions(outputs, program.expected, program.tolerances, aim)]
