"""The running totals of a campaign, and when they are due for a snapshot."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..graph.model import Case
from ..runner.outcome import FAILURES, VERDICTS, Outcome
from .diversity import Diversity


def next_snapshot(vertices: int, step: int) -> int:
    """The first count above `vertices` on the grid, which is ten times finer in the first step."""
    if vertices >= step:
        return (vertices // step + 1) * step
    return min(mark for tenth in range(1, 11) if (mark := tenth * step // 10) > vertices)


@dataclass
class Totals:
    diversity: Diversity
    started: float = field(default_factory=time.monotonic)
    vertices: int = 0
    covered: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    operators: Counter[str] = field(default_factory=Counter)
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    failed: list[int] = field(default_factory=list)

    @property
    def cases(self) -> int:
        return self.verdicts.total()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def validity(self) -> float | None:
        return 1 - self.verdicts["invalid"] / self.cases if self.cases else None

    def add(self, index: int, case: Case | None, outcome: Outcome, vertices: int) -> None:
        self.vertices += vertices
        self.verdicts[outcome.verdict] += 1
        self.spend(outcome.seconds)
        if outcome.verdict in FAILURES:
            self.failed.append(index)
        if case and vertices:
            self.diversity.add(case.graph)
            self.operators.update(node.op for node in case.graph.nodes)

    def spend(self, seconds: Mapping[str, float]) -> None:
        for stage, amount in seconds.items():
            self.seconds[stage] += amount

    def to_json(self) -> dict[str, Any]:
        seconds = {**self.seconds, "wall": self.elapsed}
        return {
            "vertices": self.vertices,
            "cases": self.cases,
            "covered": self.covered,
            "verdicts": {name: self.verdicts[name] for name in VERDICTS if self.verdicts[name]},
            "failed": self.failed,
            "validity": self.validity,
            "diversity": {"vertex": self.diversity.vertex, "edge": self.diversity.edge},
            "operators": dict(self.operators.most_common()),
            "seconds": {stage: round(amount, 3) for stage, amount in seconds.items()},
        }
