"""What some runs of one build covered together, file by file, from their folders alone."""

import csv
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ...coverage.layout import LAYOUT_FILE, Layout
from ...graph.errors import InputError
from ...graph.text_files import read_text
from ..store.journal import PROGRESS, Journal
from .gaps_table import table_of_build

__all__ = []  # internal

State = Mapping[str, Any]
Runs = Mapping[Path, State]  # each folder with its run.json


@dataclass(frozen=True)
class Counts:
    covered: int
    total: int
    loaded: int = 0  # of those covered, how many by loading the compiler
    unsure: int = 0  # of the total, how many may be another file's

    @property
    def is_uncertain(self) -> bool:
        return 3 * self.unsure > self.total


@dataclass(frozen=True, eq=False)
class Covered:
    files: Mapping[str, Counts]
    units: np.ndarray | None  # a flag for each, if the runs recorded them
    layout: Layout | None  # if their files are known too
    state: State  # the first run's


def read_covered(runs: Runs, layout: Layout | None, limit: int | None = None) -> Covered:
    """Up to `limit` vertices, where the runs can say."""
    state = next(iter(runs.values()))
    flags = _read_units(runs, limit)
    if flags is None or layout is None:
        return Covered(_best_counts(runs), flags and flags[0], None, state)
    covered, loaded = (layout.count(each).tolist() for each in flags)
    unsure = layout.unsure or [0] * len(layout.files)
    rows = zip(layout.files, covered, layout.totals.tolist(), loaded, unsure, strict=True)
    files = {name: Counts(*counts) for name, *counts in rows if counts[1]}
    return Covered(files, flags[0], layout, state)


def find_layout(runs: Runs) -> Layout | None:
    """That of any run, since they share a build. Older runs and archives keep none."""
    for folder, state in runs.items():
        if (path := folder / LAYOUT_FILE).is_file():
            try:
                return Layout.from_json(json.loads(read_text(path)), state["total"])
            except (ValueError, LookupError, TypeError, RecursionError) as error:
                raise InputError(
                    f"{path} is damaged ({error}); restore it from a copy, or move it away"
                ) from None
    folder, state = next(iter(runs.items()))
    if table := table_of_build(state):
        return table.layout
    if state["meter"] == "python" and (folder / "files.csv").is_file():
        return layout_of_lines(folder / "files.csv", state["total"])
    return None


def layout_of_lines(path: Path, total: int) -> Layout | None:
    """The Python meter numbers its lines in the order of their paths."""
    counts = read_counts(path)
    files = sorted(counts, key=PurePosixPath)
    sizes = [counts[name].total for name in files]
    return Layout(files, np.repeat(np.arange(len(files)), sizes)) if sum(sizes) == total else None


def read_counts(path: Path) -> dict[str, Counts]:
    """Of a files.csv or a components.csv."""
    counts = {}
    try:
        for name, covered, total in list(filter(None, csv.reader(read_text(path).splitlines())))[
            1:
        ]:
            counts[name] = Counts(int(covered), int(total))
            if not 0 <= int(covered) <= int(total):
                raise ValueError(f"{name} has {covered} of {total}")
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} is damaged ({error}); restore it from a copy") from None
    return counts


def count_passes(runs: Runs) -> dict[str, Counter[str]] | None:
    """How often each optional pass `ran` and `changed` the IR. The first release did not count."""
    passes: dict[str, Counter[str]] = defaultdict(Counter)
    for folder, state in runs.items():
        if "passes" not in state and state["config"].get("protocol") == "passes":
            return None
        try:
            for name, x in state.get("passes", {}).items():
                passes[name]["ran"] += x["cases"] + x["screened"]
                passes[name]["changed"] += x["changed"] + x["screened_changed"]
        except (AttributeError, LookupError, TypeError):
            raise InputError(f"{folder / 'run.json'} is damaged: check its field passes") from None
    return passes


def _read_units(runs: Runs, limit: int | None) -> tuple[np.ndarray, np.ndarray] | None:
    """Flags for those covered, and for those that loading covers."""
    total = next(iter(runs.values()))["total"]
    covered, loaded = np.zeros(total, bool), np.zeros(total, bool)
    for folder, state in runs.items():
        points = list(Journal(folder).points())
        if not points or (state["covered"] and not points[-1][0].covered):
            return None
        for point, units in points:
            if len(units) and not 0 <= units.min() <= units.max() < total:
                raise InputError(f"{folder / PROGRESS} has units that its run.json does not count")
            covered[units] |= limit is None or point.vertices <= limit
        loaded[points[0][1]] = True
    return covered, loaded


def _best_counts(runs: Runs) -> dict[str, Counts]:
    """The most that one run has of each file. An archive may know only folders."""
    has_files = all((folder / "files.csv").is_file() for folder in runs)
    best: dict[str, Counts] = {}
    for folder, state in runs.items():
        path = folder / ("files.csv" if has_files else "components.csv")
        counts = read_counts(path)
        if (total := sum(each.total for each in counts.values())) != state["total"]:
            raise InputError(
                f"{path} is cut: it comes to {total}, not {state['total']}. Restore it from a copy."
            )
        for name, each in counts.items():
            place = name if has_files else f"{name}/"
            if each.total and (place not in best or each.covered > best[place].covered):
                best[place] = each
    return best


def notes_on(covered: Covered, others: Sequence[Covered] = ()) -> list[str]:
    """What a reader must know of how units were put in files."""
    notes, files = [], covered.files.values()
    if any(each.layout is None for each in (covered, *others)):
        notes.append(
            "These runs do not say which file each unit lies in, so several runs count as the best "
            "one in each file, and what only one side covers is a lower bound."
        )
    if covered.state["meter"] == "blocks":
        unsure = sum(each.unsure for each in files) / sum(each.total for each in files)
        notes.append(
            "Blocks are put in files by estimate, and shared inline code counts under the first "
            "file that uses it."
            + f" {unsure:.0%} of them may be another file's; ~ marks files with over a third."
            * (unsure >= 0.005)
        )
    return notes
