"""A graph as a model, with the graph's reference as its right values."""

from ....graph.contents import Content
from ....graph.errors import InvalidGraphError
from ....graph.values import Evaluated
from ...writing.script import expectation
from ...writing.source import UnsupportedError
from ..writer.model import write_model
from .layout import MODEL, Specimen
from .source import Program

__all__ = []  # internal


def program_of_graph(evaluated: Evaluated, newest_opset: int) -> Program:
    try:
        written = write_model(evaluated, newest_opset=newest_opset)
    except (UnsupportedError, InvalidGraphError, MemoryError):
        raise
    except Exception as error:  # a fault of the writer is no finding, and must not end a run
        raise InvalidGraphError(f"the ONNX writer failed: {error!r}") from None
    names = [each.name for each in written.model.graph.output]
    expected, tolerances = zip(*map(expectation, written.references), strict=True)
    specimen = Specimen(
        written.model,
        written.feeds,
        dict(zip(names, expected, strict=True)),
        dict(zip(names, tolerances, strict=True)),
    )
    files = {MODEL: Content.of(written.model.SerializeToString())}
    return Program(specimen, files, expected, tolerances)
