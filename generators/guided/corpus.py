"""The programs that are worth varying. Each is the smallest that has shown some feature."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...graph.case_json import case_from_json, case_to_json
from ...graph.errors import InvalidGraphError
from ...graph.limits import check_limits
from ...graph.model import Case
from ...graph.passes import arrange_passes
from ...graph.surgery import with_nodes

__all__ = []  # internal

MOST_PARENTS = 600
LEAST_WORTH = 0.3  # of the features with which a program enters


@dataclass
class Parent:
    """It `owns` the features that no smaller parent has. `near` are its rewritten nodes."""

    case: Case
    owns: dict[str, float]
    near: Sequence[int] = ()
    seconds: float = 0.0  # that it took
    trials: int = 0  # since one of its variants paid

    @property
    def size(self) -> int:
        return self.case.vertices + len(self.case.passes)

    def cut(self) -> Case | None:
        """Only the rewritten nodes and those that feed them, if that leaves any out."""
        graph = self.case.graph
        used = {name for at in self.near for name in graph.nodes[at].inputs}
        kept = {
            *self.near,
            *(at for at, x in enumerate(graph.nodes) if used.intersection(x.outputs)),
        }
        if not 0 < len(kept) < len(graph.nodes):
            return None
        try:
            smaller = with_nodes(graph, kept, {})
            check_limits(smaller)
            passes = arrange_passes(self.case.passes, smaller)
        except InvalidGraphError:
            return None
        return replace(self.case, graph=smaller, passes=passes)


@dataclass
class Corpus:
    """`seen` counts the programs that have shown each feature."""

    parents: dict[int, Parent] = field(default_factory=dict)
    seen: Counter[str] = field(default_factory=Counter)
    entered: int = 0
    _owners: dict[str, int] = field(default_factory=dict)

    def news(self, features: Mapping[str, float]) -> float:
        """The worth of those that are seen here for the first time."""
        self.seen.update(features.keys())
        return sum(worth for name, worth in features.items() if self.seen[name] == 1)

    def offer(self, parent: Parent) -> int | None:
        """After `news` of all that it `owns` so far. Returns its number if it enters."""
        won = {name: x for name, x in parent.owns.items() if self._wins(parent, name)}
        if sum(won.values()) < LEAST_WORTH:
            return None
        for name in won.keys() & self._owners.keys():
            loser = self._owners[name]
            del self.parents[loser].owns[name]
            if not self.parents[loser].owns:
                del self.parents[loser]
        self.entered += 1
        self.parents[self.entered] = replace(parent, owns=won)
        self._owners |= dict.fromkeys(won, self.entered)
        return self.entered

    def _wins(self, parent: Parent, name: str) -> bool:
        if name in self._owners:
            return parent.size < self.parents[self._owners[name]].size
        return self.seen[name] <= 1

    def cull(self, weights: Mapping[int, float]) -> None:
        """Drops the lightest of too many."""
        for number in sorted(weights, key=weights.__getitem__)[:-MOST_PARENTS]:
            for name in self.parents.pop(number).owns:
                del self._owners[name]

    def to_json(self) -> dict[str, Any]:
        parents = {k: vars(x) | {"case": case_to_json(x.case)} for k, x in self.parents.items()}
        return {"parents": parents, "seen": dict(self.seen), "entered": self.entered}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.parents = {
            int(number): Parent(**{**each, "case": case_from_json(each["case"], recorded=True)})
            for number, each in state["parents"].items()
        }
        self.seen, self.entered = Counter(state["seen"]), state["entered"]
        self._owners = {name: at for at, each in self.parents.items() for name in each.owns}
