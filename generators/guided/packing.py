"""Makes the most of a slow compiler's time."""

from collections.abc import Callable
from dataclasses import replace

from ...graph.builder import GraphBuilder
from ...graph.model import Case
from ...graph.values import Evaluated
from .program import Program

__all__ = []  # internal

RECURRENT = {"torch.rnn_tanh", "torch.gru", "torch.lstm"}


def side_by_side(first: Program, second: Program, evaluate: Callable[[Case], Evaluated]) -> Program:
    """With the seed and the passes of the first. Each keeps the values that it would have alone."""
    builder, outputs = GraphBuilder(), []
    for program in (first, second):
        graph = evaluate(program.case).case.graph
        known = {
            name: builder.leaf(leaf, constant=name in graph.constants)
            for name, leaf in graph.leaves.items()
        }
        for node in graph.nodes:
            results = builder.apply_all(node.op, *(known[x] for x in node.inputs), **node.attrs)
            known.update(zip(node.outputs, results, strict=False))
        outputs += [known[name] for name in graph.outputs]
    return replace(
        first,
        case=replace(first.case, graph=builder.build(outputs)),
        choices=tuple(dict.fromkeys([*first.choices, *second.choices])),
        features={**first.features, **second.features},
    )


def with_static_steps(program: Program) -> Program:
    """With dynamic shapes, the unrolled steps of a recurrent layer take minutes to compile."""
    case = program.case
    if RECURRENT.isdisjoint(case.operators):
        return program
    passes = (x.replace("=dynamic_", "=").replace("=dynamic", "=static") for x in case.passes)
    return replace(program, case=replace(case, passes=tuple(passes)))
