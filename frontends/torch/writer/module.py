"""A graph as the source of an `nn.Module`, with its inputs."""

from string import Template

import numpy as np

from ....graph.errors import InvalidGraphError
from ....graph.outlining import outline
from ....graph.values import Evaluated
from ...writing.script import indented, leaf_sources, variables_of
from ...writing.source import UnsupportedError
from .leaves import TO_TORCH, constant_term, input_term
from .site import Tensor
from .terms import Term
from .walk import Walk
from .writer import Writer

__all__ = []  # internal

CONSTRUCTOR = "def __init__(self):\n    super().__init__()\n{}\n\n"
MODULE = Template("""\
class Model(nn.Module):
$methods


def load():
    inputs = [
$inputs
    ]
    return Model().eval(), tuple(inputs), {}
""")


def write_module(evaluated: Evaluated, *, breaks: bool = False) -> str:
    """Defines `Model`, and `load()`, which gives a new one with new arguments and keywords.

    The same case and seed give the same source. With `breaks`, it has graph breaks for Dynamo.
    """
    try:
        with np.errstate(all="ignore"):
            return _write(evaluated, breaks)
    except (UnsupportedError, InvalidGraphError, MemoryError):
        raise
    except Exception as error:  # a fault of the writer is no finding, and must not end a run
        raise InvalidGraphError(f"the PyTorch writer failed: {error!r}") from error


def _write(evaluated: Evaluated, breaks: bool) -> str:
    graph, w = evaluated.case.graph, Writer(evaluated.case.seed)
    walk, variables, inputs = Walk(evaluated, w, breaks=breaks), variables_of(graph), []
    sources = leaf_sources(evaluated, graph.constants)
    for name, leaf in graph.leaves.items():
        w.start(name)
        values = TO_TORCH(sources[name][1]) if name in sources else None
        if values is None:
            inputs.append(f"{input_term(w, leaf, variables[name])},")
        walk.tensors[name] = Tensor(
            term=constant_term(w, variables[name], evaluated.values[name], values)
            if values
            else Term(variables[name]),
            type=leaf.type,
            known=evaluated.tensors[name],
            storages=frozenset([name]),
            is_writable=values is None and w.style.mutates_inputs,
            values=values,
        )
    outputs = walk.write(outline(graph))
    w.statements.append(f"return {', '.join(map(str, outputs))}")
    members, statements = w.finished()
    parameters = ", ".join(["self", *map(variables.__getitem__, graph.inputs)])
    methods = CONSTRUCTOR.format(indented(members)) if members else ""
    methods += f"def forward({parameters}):\n{indented(statements)}"
    return MODULE.substitute(methods=indented([methods]), inputs=indented([indented(inputs)]))
