"""Gives every input and constant of a case its values."""

import zlib
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace

import numpy as np

from . import draws
from .bounded import Bounded
from .errors import UndefinedBehaviourError
from .evaluate import evaluate
from .measured import tightened
from .model import Case, Graph
from .passes import name_of
from .tensors import ANY_FLOATS, Draw, Leaf

# Tried in turn for the leaves that name no range: one for floats, one for integers.
RANGES = (
    (Draw(-2, 2), Draw(-5, 6)),
    (Draw(0.1, 0.9), Draw(1, 6)),
    (Draw(1.1, 2), Draw(1, 3)),
    (Draw(-0.5, 0.5), Draw(0, 2)),
)
GOOD_SHARE = 0.9


@dataclass(frozen=True)
class Evaluated:
    """A case in which every leaf has values or a seeded draw, with its reference result."""

    case: Case
    values: Mapping[str, np.ndarray]
    tensors: Mapping[str, Bounded]

    @property
    def outputs(self) -> list[Bounded]:
        return [self.tensors[name] for name in self.case.graph.outputs]

    @property
    def informative_share(self) -> float:
        """The mean share of an output's elements that are finite and can be checked."""
        shares = [
            np.mean(np.isfinite(each.value) & ~each.undefined)
            for each in self.outputs
            if each.value.size
        ]
        return float(np.mean(shares)) if shares else 1.0


def evaluate_case(case: Case, *, deadline: float | None = None, measure: bool = True) -> Evaluated:
    """Chooses open ranges so that few outputs are NaN, infinite or undefined. Deterministic.

    Without `measure`, the bounds are those of the worst case, which is several times quicker.
    """
    narrowed = is_narrowed(case)
    best = _with_best_ranges(case, deadline, narrowed=narrowed)
    if not measure:
        return best
    outputs = tightened(
        best.case.graph, best.values, best.tensors, deadline=deadline, narrowed=narrowed
    )
    return replace(best, tensors={**best.tensors, **outputs})


def is_narrowed(case: Case) -> bool:
    """Whether the compiler may hold any float32 as a float16."""
    return "ToMixedPrecision" in map(name_of, case.passes)


def _with_best_ranges(case: Case, deadline: float | None, *, narrowed: bool) -> Evaluated:
    leaves = case.graph.leaves
    unset = {name for name, leaf in leaves.items() if leaf.values is None and leaf.draw is None}
    values: dict[str, np.ndarray] = {}
    best, failure = None, UndefinedBehaviourError()
    for ranges in RANGES if unset else RANGES[:1]:
        settled = _settle(case, *ranges)
        values = {
            name: values_of(leaf) if name in unset or name not in values else values[name]
            for name, leaf in settled.graph.leaves.items()
        }
        try:
            tensors = evaluate(settled.graph, values, deadline=deadline, narrowed=narrowed)
        except UndefinedBehaviourError as error:
            failure = error.with_traceback(None)  # whose frames hold every tensor
            continue
        attempt = Evaluated(settled, values, tensors)
        if best is None or attempt.informative_share > best.informative_share:
            best = attempt
        if best.informative_share >= GOOD_SHARE:
            break
        del attempt, tensors  # so that at most two attempts take memory
    if best is None:
        raise failure
    return best


def values_of(leaf: Leaf) -> np.ndarray:
    """The values of a leaf that has its own, or a draw with a seed."""
    values = leaf.values
    if values is None:
        assert leaf.draw is not None and leaf.draw.seed is not None
        values = draws.draw(leaf.type.shape, leaf.type.dtype, *astuple(leaf.draw))
    for change in leaf.edits:
        values = draws.edit(values, *astuple(change))
    return values


def with_first_ranges(case: Case) -> Case:
    """Every leaf has values or a seeded draw, whatever the results are then."""
    return _settle(case, *RANGES[0])


def _settle(case: Case, floats: Draw, integers: Draw) -> Case:
    def settle(name: str, leaf: Leaf) -> Leaf:
        if leaf.values is not None:
            return leaf
        draw = leaf.draw or (floats if leaf.type.dtype in ANY_FLOATS else integers)
        if draw.seed is None:
            draw = replace(draw, seed=zlib.crc32(f"{case.seed} {name!a}".encode()))
        return replace(leaf, draw=draw)

    return replace(case, graph=case.graph.with_leaves(settle))


def with_unit_values(case: Case) -> Case:
    """GenCoG's data: all floats from [0, 1), and only the first input given at run time."""

    def redraw(_: str, leaf: Leaf) -> Leaf:
        # A scalar constant spells out part of an operator, such as the 3 in a hard sigmoid.
        keep = leaf.type.dtype not in ANY_FLOATS or (leaf.values is not None and not leaf.type.rank)
        return leaf if keep else Leaf(leaf.type, draw=Draw(0, 1), symbols=leaf.symbols)

    graph = case.graph.with_leaves(redraw)
    inputs = list(graph.inputs.items())
    given = {name: leaf for at, (name, leaf) in enumerate(inputs) if not at or leaf.symbols}
    constants = {name: leaf for name, leaf in graph.leaves.items() if name not in given}
    return replace(case, graph=Graph(given, graph.nodes, graph.outputs, constants))
