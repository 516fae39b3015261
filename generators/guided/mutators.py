"""The ways to vary a parent. Each keeps the passes that made it worth keeping."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...graph.errors import require
from ...graph.model import Case, Graph
from ...graph.passes import PASSES, name_of, spell_pass
from .draft import Draft
from .growth import Style
from .mutations import MUTATIONS, Change, rebuild, renamed_symbols
from .pass_lists import PassLists, is_step

__all__ = []  # internal


@dataclass(frozen=True)
class Workbench:
    """`other` is a second parent. `grow` adds so many nodes to the draft."""

    draft: Draft
    style: Style
    passes: PassLists
    grow: Callable[[int], None]
    parent: Case
    other: Case

    def copy(self, graph: Graph, change: Change) -> None:
        change = replace(change, leaves={**renamed_symbols(graph), **change.leaves})
        rebuild(self.draft, self.style, graph, change)


# Builds the variant's graph in the draft, and returns its passes. May raise `InvalidGraphError`.
Mutator = Callable[[Workbench], Sequence[str]]


def _changing(mutation: Callable[[Draft, Style, Graph], Change]) -> Mutator:
    def mutate(bench: Workbench) -> Sequence[str]:
        bench.copy(bench.parent.graph, mutation(bench.draft, bench.style, bench.parent.graph))
        return bench.parent.passes

    return mutate


def _growth(bench: Workbench) -> Sequence[str]:
    bench.copy(bench.parent.graph, Change())
    bench.grow(bench.draft.sampler.integer(1, 2))
    return bench.parent.passes


def _splice(bench: Workbench) -> Sequence[str]:
    for each in (bench.other, bench.parent):
        bench.copy(each.graph, Change())
    names = set(map(name_of, bench.parent.passes))
    return [*(x for x in bench.other.passes if name_of(x) not in names), *bench.parent.passes]


def _passes(bench: Workbench) -> Sequence[str]:
    require(bench.passes.offered, "there are no passes")
    bench.copy(bench.parent.graph, Change())
    passes = list(bench.parent.passes)
    for each in bench.passes.on_operators(3):
        passes.insert(bench.draft.sampler.integer(0, len(passes)), each)
    return passes


def _options(bench: Workbench) -> Sequence[str]:
    """Another seed puts a schedule in another place."""
    passes, sampler = list(bench.parent.passes), bench.draft.sampler
    varied = [at for at, each in enumerate(passes) if PASSES[name_of(each)].options]
    require(varied, "its passes have no options")
    bench.copy(bench.parent.graph, Change())
    position = varied[-1] if sampler.coin() else sampler.choice(varied)
    passes[position] = spell_pass(name_of(passes[position]), sampler)
    return passes


def _schedule(bench: Workbench) -> Sequence[str]:
    """One more step. If TVM accepts it, the variant may become a parent in turn."""
    passes = bench.parent.passes
    require(any(map(is_step, passes)), "it has no schedule of single steps")
    bench.copy(bench.parent.graph, Change())
    return [*passes, *bench.passes.steps(1)]


MUTATORS: Mapping[str, Mutator] = {
    **{name: _changing(mutation) for name, mutation in MUTATIONS.items()},
    "growth": _growth,
    "splice": _splice,
    "passes": _passes,
    "options": _options,
    "schedule": _schedule,
}
