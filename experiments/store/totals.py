"""The running totals of a campaign, and when they are due for a snapshot."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...graph.checked import BARELY_CHECKED, COMPILED_ONLY
from ...runner.outcome import FAILURES, VERDICTS
from .diversity import Diversity
from .journal import Entry, Point
from .pass_counts import PassCounts
from .refusals import Refusals

__all__ = []  # internal

STAGES_IN_SANDBOX = (
    *("load", "read", "eager", "baseline", "export", "build", "compile", "source", "run"),
    *("kernels", "check", "leaks"),
)


def next_snapshot(vertices: int, step: int) -> int:
    """The first count above `vertices` on the grid, which is ten times finer in the first step."""
    if vertices >= step:
        return (vertices // step + 1) * step
    return min(mark for tenth in range(11) if (mark := tenth * step // 10) > vertices)


@dataclass
class Totals:
    """`covered` is the meter's count. `units` is the journal's, which gcovr leaves at 0."""

    diversity: Diversity
    started: float = field(default_factory=time.monotonic)
    vertices: int = 0
    covered: int = 0
    units: int = 0
    cpu_seconds: float = 0.0
    tvm_cpu_seconds: float = 0.0
    leak_checks: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    operators: Counter[str] = field(default_factory=Counter)
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    failed: list[int] = field(default_factory=list)
    compared: int = 0  # cases whose outputs were held against the reference
    checked_sum: float = 0.0
    barely_checked: int = 0
    compiled_only: int = 0
    refusals: Refusals = field(default_factory=Refusals)
    python_lines: int = 0
    # Of the programs that were only "screened" or "lowered": how many, and their CPU seconds.
    programs: Counter[str] = field(default_factory=Counter)
    program_seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    screened_units: int = 0  # that one of them reached first
    passes: PassCounts = field(default_factory=PassCounts)

    @property
    def cases(self) -> int:
        return self.verdicts.total()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def validity(self) -> float | None:
        return 1 - self.verdicts["invalid"] / self.cases if self.cases else None

    @property
    def checked(self) -> float | None:
        """The mean over the compared cases. Unknown if the first release ran them all."""
        if self.compared:
            return round(self.checked_sum / self.compared, 4)
        return None if self.verdicts["ok"] else 0.0

    @property
    def point(self) -> Point:
        times = round(self.elapsed, 3), round(self.cpu_seconds, 3)
        return Point(self.cases, self.vertices, *times, self.units)

    def add(self, entry: Entry) -> None:
        self.vertices += entry.vertices
        self.covered += len(entry.all_units)
        self.units += len(entry.all_units)
        self.python_lines += len(entry.all_python_lines)
        for program in entry.screened:
            kind = "lowered" if program.has_kernels else "screened"
            self.programs[kind] += 1
            self.program_seconds[kind] += program.seconds
        self.screened_units += len(entry.all_units) - len(entry.units)
        self.passes.add(entry)
        self.verdicts[entry.verdict] += 1
        self.spend(entry.stages)
        self.tvm_cpu_seconds += entry.tvm_cpu_seconds
        self.leak_checks += "leaks" in entry.stages
        self.refusals.add(entry)
        if entry.checked is not None and (entry.checked or entry.verdict == "ok"):
            self.compared += 1
            self.checked_sum += entry.checked
            self.barely_checked += entry.verdict == "ok" and entry.checked < BARELY_CHECKED
        self.compiled_only += entry.verdict == "ok" and entry.message.startswith(COMPILED_ONLY)
        if entry.verdict in FAILURES:
            self.failed.append(entry.index)
        if entry.case and entry.vertices:
            self.operators.update(entry.case.operators)
            if not entry.case.model:
                self.diversity.add(entry.case.graph)

    def spend(self, seconds: Mapping[str, float]) -> None:
        for stage, amount in seconds.items():
            self.seconds[stage] += amount

    def resume_at(self, point: Point, recorded: Mapping[str, float]) -> None:
        """`recorded` has the stages that belong to no case. The pause does not count as time."""
        self.started = time.monotonic() - point.seconds
        self.cpu_seconds, self.units = point.cpu_seconds, point.covered
        self.spend({stage: recorded.get(stage, 0.0) for stage in ("snapshot", "findings")})

    def to_json(self, other_seconds: Mapping[str, float]) -> dict[str, Any]:
        seconds = Counter(self.seconds)
        seconds.update({**other_seconds, "wall": self.elapsed})
        cpu_seconds = {"cases": self.cpu_seconds, "tvm": self.tvm_cpu_seconds}
        cpu_seconds |= self.program_seconds
        fields = {
            "vertices": self.vertices,
            "cases": self.cases,
            "screened": self.programs["screened"],
            "lowered": self.programs["lowered"],
            "covered": self.covered,
            "verdicts": {name: self.verdicts[name] for name in VERDICTS if self.verdicts[name]},
            "failed": self.failed,
            "refusals": self.refusals.to_json(),
            "checked": self.checked,
            "barely_checked": self.barely_checked,
            "validity": self.validity,
            "diversity": self.diversity.to_json(),
            "operators": dict(self.operators.most_common()),
            "seconds": {stage: round(amount, 3) for stage, amount in seconds.items()},
            "cpu_seconds": {part: round(amount, 3) for part, amount in cpu_seconds.items()},
        }
        if self.programs:
            fields["covered_by_screening"] = self.screened_units
        if self.passes.counts:
            fields["passes"] = self.passes.to_json()
        if self.compiled_only:
            fields["compiled_only"] = self.compiled_only
        if self.leak_checks:
            share = seconds["leaks"] / sum(seconds[stage] for stage in STAGES_IN_SANDBOX)
            fields["leaks"] = {
                "checks": self.leak_checks,
                "seconds": seconds["leaks"],
                "share": share,
            }
        return fields
