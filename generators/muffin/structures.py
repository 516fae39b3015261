"""Muffin's four model structures. Each returns the model's outputs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from .assembly import Assembly, Tip
from .layers import POOLING
from .sampler import Sample, Sampler

_ADJACENT = 0.9
_SHORTEST_BRANCH = 4  # An input and the adapter's three slots.
_REDUCTION_NODES = 2


@dataclass(frozen=True)
class Wiring:
    """Nodes in execution order. An input has no predecessor, and an output no successor."""

    predecessors: Sequence[Sequence[int]]
    outputs: Sequence[int]


def draw_wiring(sampler: Sampler, nodes: int, input_count: int, output_count: int) -> Wiring:
    interior = sampler.shuffled(range(1, nodes - 1))
    inputs = {0, *interior[: input_count - 1]}
    outputs = {nodes - 1, *interior[input_count - 1 :][: output_count - 1]}
    predecessors: list[list[int]] = [[] for _ in range(nodes)]

    def neighbour(adjacent: int, others: range, barred: set[int]) -> int:
        if adjacent not in barred and sampler.coin(_ADJACENT):
            return adjacent
        return sampler.one_of([other for other in others if other not in barred])

    for node in range(nodes):
        if node not in outputs:
            predecessors[neighbour(node + 1, range(node + 1, nodes), inputs)].append(node)
    for node in range(nodes):
        if node not in inputs and not predecessors[node]:
            predecessors[node].append(neighbour(node - 1, range(node), outputs))
    return Wiring(predecessors, sorted(outputs))


def draw_branches(sampler: Sampler, nodes: int) -> list[int]:
    """The length of each branch before a merge, out of `nodes` for all but the merge."""
    lengths = [sampler.between(_SHORTEST_BRANCH, nodes // 2) for _ in range(2)]
    while (left := nodes - sum(lengths)) >= _SHORTEST_BRANCH and sampler.coin():
        lengths.append(sampler.between(_SHORTEST_BRANCH, left))
    return lengths


def _expand(
    assembly: Assembly,
    wiring: Wiring,
    targets: Sequence[Sample],
    source: Tip | None = None,
    among: Iterable[str] | None = None,
) -> list[Tip]:
    """With a `source`, the input node is a random layer that continues it."""
    imposed = dict(zip(wiring.outputs, targets, strict=True))
    tips: list[Tip] = []
    for node, predecessors in enumerate(wiring.predecessors):
        operands = [tips[predecessor] for predecessor in predecessors]
        if not operands:
            tip = assembly.extend(source, among=among) if source else assembly.input()
        elif len(operands) > 1:
            tip = assembly.merge(operands, imposed.get(node))
        else:
            tip = assembly.extend(operands[0], among=among)
            if node in imposed:
                tip = assembly.adapt(tip, imposed[node])
        tips.append(tip)
    return [tips[node] for node in wiring.outputs]


def _sequence(assembly: Assembly, nodes: int) -> list[Tip]:
    return [assembly.extend(assembly.input(), nodes - 1)]


def _merge(assembly: Assembly, nodes: int) -> list[Tip]:
    lengths = draw_branches(assembly.sampler, nodes - 1)
    tips = [assembly.extend(assembly.input(), length - _SHORTEST_BRANCH) for length in lengths]
    return [assembly.extend(assembly.merge(tips), nodes - 1 - sum(lengths))]


def _dag(assembly: Assembly, nodes: int) -> list[Tip]:
    sampler = assembly.sampler
    counts = [(inputs, outputs) for inputs in (1, 2, 3) for outputs in (1, 2, 3)]
    inputs, outputs = sampler.one_of([pair for pair in counts if sum(pair) <= nodes])
    targets = [sampler.sample() for _ in range(outputs)]
    return _expand(assembly, draw_wiring(sampler, nodes, inputs, outputs), targets)


def _template(assembly: Assembly, nodes: int) -> list[Tip]:
    sampler = assembly.sampler
    # The original draws any of the three, then discards a model whose rank it cannot pool.
    ranks = [rank for rank in (3, 4, 5) if assembly.eligible(rank, "", POOLING)]
    rank = sampler.one_of(ranks or (3, 4, 5))

    def cell(source: Tip | None, size: int, among: Iterable[str] | None = None) -> Tip:
        wiring = draw_wiring(sampler, size, 1, 1)
        return _expand(assembly, wiring, [sampler.sample(rank)], source, among)[0]

    tip = cell(cell(cell(None, nodes), _REDUCTION_NODES, POOLING), nodes)
    return [assembly.add("Softmax", assembly.project(tip, sampler.size()), axis=1)]


@dataclass(frozen=True)
class Structure:
    build: Callable[[Assembly, int], list[Tip]]
    default_nodes: int
    fewest_nodes: int = 2


STRUCTURES = {
    "seq": Structure(_sequence, 32),
    "merge": Structure(_merge, 32, fewest_nodes=2 * _SHORTEST_BRANCH + 1),
    "dag": Structure(_dag, 16),
    "template": Structure(_template, 10),
}
