"""The tables of what reaches each unit, which benchmarks/reach.py measures for a pinned build."""

import base64
import functools
import json
import lzma
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...compatibility.defaults import IMPLIED_COMPILER
from ...coverage.layout import Layout

__all__ = []  # internal

COMPILERS = Path(__file__).parents[2] / "compilers"
UNREACHED = 0  # in `way_of_unit`; way `n` is `n + 1`


@dataclass(frozen=True)
class Way:
    """Something that reaches code, and the overrides of `graphcov run` that bring it about."""

    kind: str  # operator, pass, frontend, target or generator
    name: str
    overrides: Sequence[str]


@dataclass(frozen=True)
class Barrier:
    """Why no case reaches the files that match `pattern`."""

    pattern: str
    reason: str
    is_of_build: bool  # if so, another build may lack it


@dataclass(frozen=True, kw_only=True, eq=False)
class ReachTable:
    compiler: str
    version: str
    build: str
    meter: str
    total: int
    runs: int
    programs: int
    ways: Sequence[Way]
    passes: Mapping[str, Sequence[str]]  # the optional ones, with overrides that make them run
    targets: Sequence[str]  # those that were measured, the default first
    targets_of_file: Mapping[str, Sequence[str]]  # for files that the default hardly reaches
    barriers: Sequence[Barrier]
    spans: Mapping[str, Any]  # `layout`, as JSON
    packed_ways: str

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout.from_json(self.spans, self.total)

    @functools.cached_property
    def way_of_unit(self) -> np.ndarray:
        return np.frombuffer(lzma.decompress(base64.b64decode(self.packed_ways)), "<u2")

    def is_of_build(self, state: Mapping[str, Any]) -> bool:
        """Whether the run numbers its units alike. A filter would change the total."""
        own = self.build, self.meter, self.total
        return own == (state.get("build"), state["meter"], state["total"])


def pack_ways(way_of_unit: np.ndarray) -> str:
    return base64.b64encode(lzma.compress(way_of_unit.astype("<u2").tobytes())).decode()


@functools.cache
def shipped_tables() -> list[ReachTable]:
    tables = []
    for path in sorted(COMPILERS.glob("*/reach/*.json")):
        data = json.loads(path.read_bytes())
        data["ways"] = [Way(*row) for row in data["ways"]]
        data["barriers"] = [Barrier(*row) for row in data["barriers"]]
        tables.append(ReachTable(**data))
    return tables


def table_of_build(state: Mapping[str, Any]) -> ReachTable | None:
    return next((table for table in shipped_tables() if table.is_of_build(state)), None)


def nearest_table(state: Mapping[str, Any], files: Collection[str]) -> ReachTable | None:
    """The build's own, else the one of its compiler that shares the most files with it."""

    def shared(table: ReachTable) -> int:
        return len(set(files).intersection(table.spans["files"]))

    name = state.get("compiler", IMPLIED_COMPILER)
    tables = [table for table in shipped_tables() if table.compiler == name and shared(table)]
    return table_of_build(state) or max(tables, key=shared, default=None)
