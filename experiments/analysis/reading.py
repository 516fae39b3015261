"""Reads one trial: a run folder, also one in progress, or a bare curve."""

import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...findings.finding import SUMMARY
from ...findings.harm import Harm
from ...graph.errors import InputError
from ...graph.text_files import read_text
from ..store.diversity import ANY_POOL
from ..store.journal import PROGRESS, Journal, Point
from ..store.run_folder import COVERAGE_COLUMNS, METRIC_COLUMNS, STATE, read_state

COMPONENT_COLUMNS = ("component", "covered", "total")
FINDING_COLUMNS = (
    *("id", "verdict", "signature", "title", "count"),
    *("vertices", "minimal", "first", "folder"),
    *("harm", "rank", "listed"),
)
TEXT_COLUMNS = ("component", "file")
COMMENT = re.compile(r"#(?![A-Z]+[!?/]).*")  # a spreadsheet's #REF! or #N/A is none


@dataclass(frozen=True, kw_only=True)
class Trial:
    path: Path
    curve: pd.DataFrame
    state: dict[str, Any] = field(default_factory=dict)  # empty for a bare curve
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)
    components: pd.DataFrame = field(default_factory=pd.DataFrame)
    findings: pd.DataFrame = field(default_factory=pd.DataFrame)
    damage: str = ""  # why it would falsify a comparison

    @property
    def reached(self) -> int:
        return int(self.curve["vertices"].iloc[-1])


def read_run(folder: Path) -> Trial:
    state, points = read_state(folder), [point for point, _ in Journal(folder).points()]
    if points and (points[-1].covered or not state.get("covered")):
        source, curve = PROGRESS, pd.DataFrame(points)
    else:  # gcovr measures only at snapshots
        source, curve = "coverage.csv", _read_table(folder / "coverage.csv", COVERAGE_COLUMNS)
    if curve.empty:
        curve = pd.DataFrame([Point(0, 0, 0.0, 0.0, 0)])
    trial = Trial(
        path=folder,
        curve=curve,
        state=state,
        metrics=_read_table(folder / "metrics.csv", METRIC_COLUMNS, list(ANY_POOL)),
        components=_read_table(folder / "components.csv", COMPONENT_COLUMNS),
        findings=pd.DataFrame(map(_read_finding, sorted(folder.glob(f"findings/*/{SUMMARY}")))),
    )
    return replace(trial, damage=next(_find_damage(trial, points, source), ""))


def _find_damage(trial: Trial, points: Sequence[Point], source: str) -> Iterator[str]:
    """Tables that hold less than run.json says. A run writes them first, so none ever should."""
    state, ends = trial.state, []
    if (trial.path / PROGRESS).exists():
        ends.append((PROGRESS, "vertices", points[-1].vertices if points else 0))
    if source != PROGRESS and state["status"] == "finished":
        ends += [(source, name, trial.curve[name].iloc[-1]) for name in ("vertices", "covered")]
    if "vertices" in trial.metrics and state["status"] == "finished":
        whole = trial.metrics.dropna(subset=trial.metrics.columns[-1])
        ends.append(("metrics.csv", "vertices", max(whole["vertices"], default=0)))
    if "total" in trial.components and state["status"] == "finished":
        ends.append(("components.csv", "total", trial.components["total"].sum()))
    for file, name, end in ends:
        if not end >= state[name]:
            fix = ", or move it away to compare by snapshots alone" if file == PROGRESS else ""
            yield (
                f"{trial.path / file} is cut: it comes to {name}={end:.0f}, and {STATE} to "
                f"{state[name]}. Restore it from a copy{fix}."
            )
    for count, point in enumerate(points):
        if point.cases != count:
            yield f"{trial.path / PROGRESS} lacks the row cases={count}; restore it from a copy"


def read_files(trial: Path) -> pd.DataFrame:
    """Covered and total for each source file. Empty for a bare curve or a published trial."""
    table = _read_table(path := trial / "files.csv", ("file", "covered", "total"))
    if not path.exists():
        return table
    if table.isna().to_numpy().any() or not np.isfinite(table[["covered", "total"]]).all(axis=None):
        raise InputError(f"{path} has a cell with no name or count; restore it from a copy")
    state, total = read_state(trial), table["total"].to_numpy().sum()
    if state["status"] == "finished" and total < state["total"]:
        raise InputError(
            f"{path} is cut: it comes to total={total:.0f}, and {STATE} to {state['total']}. "
            "Restore it from a copy, or move it away to do without coverage by pass."
        )
    return table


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


def _read_table(path: Path, columns: Sequence[str], newer: Sequence[str] = ()) -> pd.DataFrame:
    """Empty if a run has not written it yet. An older run lacks the `newer` columns."""
    if not path.exists():
        return pd.DataFrame()
    types: Any = {name: str if name in TEXT_COLUMNS else float for name in (*columns, *newer)}
    try:
        table = pd.read_csv(io.StringIO(read_text(path)), dtype=types)
        return table.loc[:, [*columns, *(name for name in newer if name in table)]]
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} needs the columns {','.join(columns)}: {error}") from None


def _read_finding(path: Path) -> dict[str, Any]:
    try:
        data = {**json.loads(read_text(path)), "id": path.parent.name, "folder": path.parent}
        data["first"] = min(data["indices"], default=0)
        data["rank"] = float(data.get("rank", Harm.of_verdict(data["verdict"]).rank))
        data |= {name: str(data.get(name) or "") for name in ("harm", "listed")}
        return {name: data[name] for name in FINDING_COLUMNS}
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error!r})") from None
