"""Error bounds that are measured, for graphs in which the worst case says too little.

The worst case lets all errors of every layer add up, so it grows exponentially with depth. Here
the graph also runs several times with random rounding errors. After each node the bound is cut
down to a multiple of how far those runs lie from the reference. The next node starts from that
bound, so an element that may cross a step or overflow still goes unchecked.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from . import rounding
from .bounded import SAFETY, Bounded
from .checked import is_within, sizes_of
from .errors import InvalidGraphError
from .evaluate import check_deadline, leaf_tensors, results_of
from .model import Graph
from .rounding import Rounding
from .tensors import FLOAT8, HALF_FLOATS

__all__ = []  # internal

# A worst-case tolerance within this share of a value's size is kept, and no measured one is less.
CLOSE, CLOSE_IN_16_BITS = 2.0**-11, 2.0**-4
# A large graph takes fewer runs: its many elements show how far the worst case is overstated.
RUNS, FEWER_RUNS, LARGE = 8, 4, 2**20
# A bound is this many root-mean-square distances. The tolerance is `SAFETY` times more again.
DISTANCES = 4.0
# So few runs may all miss a kink or pick one branch, so a node cuts a bound only this far.
DEEPEST_CUT = 0.25


def tightened(
    graph: Graph,
    values: Mapping[str, np.ndarray],
    tensors: Mapping[str, Bounded],
    *,
    deadline: float | None,
    narrowed: bool,
) -> dict[str, Bounded]:
    """Those outputs among `tensors` whose worst-case bounds are loose, with measured bounds."""

    def close_share(name: str) -> float:
        is_narrow = narrowed or tensors[name].dtype in HALF_FLOATS + FLOAT8
        return CLOSE_IN_16_BITS if is_narrow else CLOSE

    loose = [
        name for name in graph.outputs if not is_within(tensors[name], close_share(name)).all()
    ]
    if not loose:
        return {}
    try:
        measured = _measure(graph, values, deadline, narrowed=narrowed)
    except InvalidGraphError:  # out of time: the case can still run, and says what it checked
        return {}
    return {name: _tighter(tensors[name], measured[name], close_share(name)) for name in loose}


def _tighter(worst: Bounded, measured: Bounded, close_share: float) -> Bounded:
    least = np.where(measured.error > 0, close_share / SAFETY * sizes_of(measured), 0.0)
    error = np.minimum(worst.error, np.maximum(measured.error, least))
    return Bounded(worst.value, np.asarray(error), worst.dtype)


def _count_runs(graph: Graph) -> int:
    made = sum(graph.types[name].size for node in graph.nodes for name in node.outputs)
    return FEWER_RUNS if made > LARGE else RUNS


def _measure(
    graph: Graph, values: Mapping[str, np.ndarray], deadline: float | None, *, narrowed: bool
) -> dict[str, Bounded]:
    chance = Rounding(is_sharp=True, random=np.random.default_rng(0))
    last_uses = {name: node for node in graph.nodes for name in (*node.outputs, *node.inputs)}
    with np.errstate(all="ignore"):
        with rounding.under(rounding.SHARP):
            tensors = leaf_tensors(graph, values, narrowed=narrowed)
        runs = [_rounded_by_chance(tensors, chance) for _ in range(_count_runs(graph))]
        for node in graph.nodes:
            check_deadline(deadline)
            with rounding.under(rounding.SHARP):
                results = results_of(node, tensors, narrowed=narrowed)
            with rounding.under(chance):
                for run in runs:
                    run |= _rounded_by_chance(results_of(node, run, narrowed=narrowed), chance)
            for name, result in results.items():
                tensors[name] = _cut_down(result, [run[name].value for run in runs])
            for name in {*node.inputs, *node.outputs}.difference(graph.outputs):
                for held in (tensors, *runs) if last_uses[name] is node else ():
                    del held[name]
    return tensors


def _rounded_by_chance(tensors: Mapping[str, Bounded], chance: Rounding) -> dict[str, Bounded]:
    """Spends what error is left, such as that of an attribute which the dtype cannot hold."""

    def spent(tensor: Bounded) -> Bounded:
        assert chance.random
        if tensor.is_exact:
            return tensor
        value = tensor.value
        if tensor.is_float:
            value = rounding.disturbed(value, tensor.error, chance.random)
        return Bounded(value, np.broadcast_to(0.0, value.shape), tensor.dtype)

    return {name: spent(tensor) for name, tensor in tensors.items()}


def _cut_down(tensor: Bounded, runs: Sequence[np.ndarray]) -> Bounded:
    is_open = np.isfinite(tensor.value) & (tensor.error > 0) & ~tensor.undefined
    if not is_open.any():
        return tensor
    squares = sum(np.square((run - tensor.value) / tensor.error) for run in runs) / len(runs)
    squares = np.fmin(DISTANCES**2 * squares, 1.0)
    # An element whose own few runs happen to agree is held to what is usual in its tensor.
    usual = max(float(np.mean(squares, where=is_open)), DEEPEST_CUT**2)
    cuts = np.where(is_open, np.sqrt(np.maximum(squares, usual)), 1.0)
    return Bounded(tensor.value, np.asarray(tensor.error * cuts), tensor.dtype)
