"""A graph as the source of an `nn.Module`, with its inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import Template

import numpy as np

from ....graph.errors import InvalidGraphError
from ....graph.outlining import outline
from ....graph.values import Evaluated
from ...writing.script import indented, leaf_sources, variables_of
from ...writing.source import UnsupportedError
from .leaves import constant_term, input_term
from .site import Tensor
from .terms import Term
from .walk import Walk
from .writer import Writer

__all__ = []  # internal

TO_TORCH = Term("to_torch")
CONSTRUCTOR = "def __init__(self):\n    super().__init__()\n{}\n\n"
LOAD = Template("""\
def load():
    inputs = [
$inputs
    ]
    return Model().eval(), tuple(inputs), {}
""")


@dataclass(frozen=True)
class Module:
    """The statements of `__init__` and of `forward`, and an expression for each parameter."""

    members: Sequence[str]
    statements: Sequence[str]
    inputs: Mapping[str, str]

    @property
    def definition(self) -> str:
        methods = CONSTRUCTOR.format(indented(self.members)) if self.members else ""
        methods += f"def forward({', '.join(['self', *self.inputs])}):\n{indented(self.statements)}"
        return f"class Model(nn.Module):\n{indented([methods])}"

    @property
    def source(self) -> str:
        inputs = indented([indented([f"{each}," for each in self.inputs.values()])])
        return f"{self.definition}\n\n\n{LOAD.substitute(inputs=inputs)}"


def write_module(evaluated: Evaluated, *, breaks: bool = False) -> str:
    """Defines `Model`, and `load()`, which gives a new one with new arguments and keywords.

    The same case and seed give the same source. With `breaks`, it has graph breaks for Dynamo.
    """
    graph = evaluated.case.graph
    constants = leaf_sources(evaluated, graph.constants)
    tensors = {
        name: TO_TORCH(constants[name][1] if name in constants else Term("INPUTS")[str(variable)])
        for name, variable in variables_of(graph).items()
    }
    return module_of(evaluated, tensors, breaks=breaks).source


def module_of(evaluated: Evaluated, tensors: Mapping[str, Term], *, breaks: bool) -> Module:
    """`tensors` has an expression for each leaf."""
    try:
        with np.errstate(all="ignore"):
            return _write(evaluated, tensors, breaks)
    except (UnsupportedError, InvalidGraphError, MemoryError):
        raise
    except Exception as error:  # a fault of the writer is no finding, and must not end a run
        raise InvalidGraphError(f"the PyTorch writer failed: {error!r}") from error


def _write(evaluated: Evaluated, tensors: Mapping[str, Term], breaks: bool) -> Module:
    graph, w = evaluated.case.graph, Writer(evaluated.case.seed)
    walk, variables, inputs = Walk(evaluated, w, breaks=breaks), variables_of(graph), {}
    for name, leaf in graph.leaves.items():
        w.start(name)
        values = tensors[name] if name in graph.constants else None
        if values is None:
            inputs[variables[name]] = str(input_term(w, leaf, tensors[name]))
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
    return Module(*w.finished(), inputs)
