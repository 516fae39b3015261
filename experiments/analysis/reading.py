"""Reads one trial: a run folder, also one in progress, or a bare curve."""

import io
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ...findings.finding import SUMMARY
from ...graph.errors import InputError
from ...graph.text_files import read_text
from ..store.journal import PROGRESS, Journal, Point
from ..store.run_folder import COVERAGE_COLUMNS, METRIC_COLUMNS, STATE, read_state

COMPONENT_COLUMNS = ("component", "covered", "total")
FINDING_COLUMNS = (
    *("id", "verdict", "signature", "title", "count"),
    *("vertices", "minimal", "first", "folder"),
)
COMMENT = re.compile(r"#(?![A-Z]+[!?/]).*")  # a spreadsheet's #REF! or #N/A is none


@dataclass(frozen=True, kw_only=True)
class Trial:
    path: Path
    curve: pd.DataFrame
    state: dict[str, Any] = field(default_factory=dict)  # empty for a bare curve
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)
    components: pd.DataFrame = field(default_factory=pd.DataFrame)
    findings: pd.DataFrame = field(default_factory=pd.DataFrame)


def read_run(folder: Path) -> Trial:
    state, points = read_state(folder), [point for point, _ in Journal(folder).points()]
    # A run writes its journal before its state, so even one in progress has these cases.
    if (folder / PROGRESS).exists() and (held := max(len(points) - 1, 0)) < state["cases"]:
        raise InputError(
            f"{folder / PROGRESS} is cut: it has {held:,} of the {state['cases']:,} cases in "
            f"{STATE}. Restore it from a copy, or move it away to compare by snapshots alone."
        )
    if points and (points[-1].covered or not state.get("covered")):
        curve = pd.DataFrame(points)
    else:  # gcovr measures only at snapshots
        curve = _read_table(folder / "coverage.csv", COVERAGE_COLUMNS)
        _check_whole(folder / "coverage.csv", curve, state, ("vertices", "covered"))
    if curve.empty:
        curve = pd.DataFrame([Point(0, 0, 0.0, 0.0, 0)])
    metrics = _read_table(folder / "metrics.csv", METRIC_COLUMNS)
    if (folder / "metrics.csv").exists():
        _check_whole(folder / "metrics.csv", metrics, state, ("vertices",))
    components = _read_table(folder / "components.csv", COMPONENT_COLUMNS)
    if (folder / "components.csv").exists():
        _check_whole(folder / "components.csv", components[["total"]].cumsum(), state, ("total",))
    return Trial(
        path=folder,
        curve=curve,
        state=state,
        metrics=metrics,
        components=components,
        findings=pd.DataFrame(map(_read_finding, sorted(folder.glob(f"findings/*/{SUMMARY}")))),
    )


def _check_whole(
    path: Path, table: pd.DataFrame, state: Mapping[str, Any], columns: Sequence[str]
) -> None:
    """A finished run's tables end where its state does."""
    for name in columns if state["status"] == "finished" else ():
        if not (last := table[name].iloc[-1] if len(table) else 0) >= state[name]:
            raise InputError(
                f"{path} is cut or lost: it comes to {name}={last:.0f}, and {STATE} to "
                f"{state[name]}. Restore it from a copy."
            )


def read_bare(path: Path) -> Trial:
    return Trial(path=path, curve=pd.DataFrame(parse_curve(read_text(path), path)))


def parse_curve(text: str, path: Path) -> list[dict[str, int]]:
    """Two columns, vertices and covered, as `numpy.savetxt` or a spreadsheet writes them."""
    rows: list[dict[str, int]] = []
    lines = [re.findall(r'[^\s,;"\x1a]+', COMMENT.sub("", line)) for line in text.split("\n")]
    filled = [(number, cells) for number, cells in enumerate(lines, start=1) if cells]
    places, width = [0, 1], 2
    if filled and all(math.isnan(_number(cell)) for cell in filled[0][1]):
        names = [cell.lower() for cell in filled.pop(0)[1]]
        if "vertices" in names and "covered" in names:
            places, width = [names.index("vertices"), names.index("covered")], len(names)
        elif names[-1].startswith("vert"):
            places.reverse()
    for number, cells in filled:
        values = [_number(cells[place]) for place in places] if len(cells) == width else [-1.0]
        if not all(0 <= value <= 2**53 and value.is_integer() for value in values):
            raise InputError(
                f"{path}, line {number}: expected two whole numbers, vertices and covered, "
                f"not {' '.join(cells)[:60]!r}"
            )
        if rows and values[0] < rows[-1]["vertices"]:
            raise InputError(f"{path}, line {number}: the vertices fall; give one curve a file")
        rows.append({"vertices": int(values[0]), "covered": int(values[1])})
    if not rows:
        raise InputError(f"{path} holds no curve; it needs lines of vertices and covered")
    return rows


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def _read_table(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """Empty if a run has not written it yet."""
    if not path.exists():
        return pd.DataFrame()
    types: Any = {name: str if name == "component" else float for name in columns}
    try:
        return pd.read_csv(io.StringIO(read_text(path)), dtype=types).loc[:, list(columns)]
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} needs the columns {','.join(columns)}: {error}") from None


def _read_finding(path: Path) -> dict[str, Any]:
    try:
        data = {**json.loads(read_text(path)), "id": path.parent.name, "folder": path.parent}
        data["first"] = min(data["indices"], default=0)
        return {name: data[name] for name in FINDING_COLUMNS}
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error!r})") from None
