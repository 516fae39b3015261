"""The bugs among the trials' findings: those that a later release fixes, each counted once."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...findings.confirmation import FIXED
from ...findings.finding import SUMMARY
from ...graph.errors import InputError
from ...graph.text_files import read_text
from ..store.confirmed import Confirmed, finding_folders, read_confirmed
from .results import AXES, Results

__all__ = []  # internal

MOST_PARTS = 3  # an unreduced case with more operators and passes says little about its cause
UNREDUCED = "silent failures that were not reduced"
COLUMNS = ("label", "trial", "id", "fate", "bug", "title", *AXES)


@dataclass(frozen=True, kw_only=True, eq=False)
class Bugs:
    """
    | Frame | A row for each | Columns beside `label` and `trial` |
    |---|---|---|
    | `trials` | trial that counts | `vertices`, `seconds`, `cpu_seconds` at its end |
    | `findings` | finding of one | `id`, `fate`, `title`, the same three when it was first met, |
    | | | and `bug` if it is fixed |
    """

    results: Results
    release: str  # the later one
    trials: pd.DataFrame
    findings: pd.DataFrame
    left_out: tuple[str, ...]  # trials with findings that this release was not tried on


def find_bugs(results: Results) -> Bugs | None:
    """`None` unless a trial was run with `findings.fixed_in`. It needs no compiler."""
    counted = results.trials.loc[results.trials["complete"] & results.trials["seed"].notna()]
    paths: dict[str, Path] = dict(zip(counted["trial"], counted["path"], strict=True))
    records = {trial: each for trial, path in paths.items() if (each := read_confirmed(path))}
    whole = {
        trial: each
        for trial, each in records.items()
        if each.findings.keys() >= {folder.name for folder in finding_folders(paths[trial])}
    }
    if not whole:
        return None
    releases = [each.release for each in whole.values()]
    release = max(sorted(releases), key=releases.count)
    kept = counted.loc[[x in whole and whole[x].release == release for x in counted["trial"]]]
    rows = [
        row | {"label": label, "trial": trial}
        for label, trial in zip(kept["label"], kept["trial"], strict=True)
        for row in _read_findings(
            paths[trial], whole[trial], results.curves.loc[results.curves["trial"] == trial]
        )
    ]
    _name_bugs([row for row in rows if row["fate"] == FIXED])
    return Bugs(
        results=results,
        release=release,
        trials=kept.loc[:, ["label", "trial", *AXES]].reset_index(drop=True),
        findings=pd.DataFrame(rows).reindex(columns=COLUMNS),
        left_out=tuple(trial for trial in paths if trial not in set(kept["trial"])),
    )


def _read_findings(
    run: Path, confirmed: Confirmed, curve: pd.DataFrame
) -> Iterator[dict[str, Any]]:
    for folder in finding_folders(run):
        try:
            data = json.loads(read_text(folder / SUMMARY))
            after = curve.loc[curve["cases"] > min(data["indices"], default=0)]
            facts = {
                "title": str(data["title"]),
                "is_minimal": bool(data["minimal"]),
                "culprit_pass": data.get("culprit_pass", ""),
                "error": data["parts"]["message"] if data["verdict"] == "error" else "",
            }
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{folder / SUMMARY} is damaged ({error!r})") from None
        if len(after):  # or the run was killed before its case was committed
            moment = {axis: after.iloc[0][axis] for axis in AXES}
            yield {"id": folder.name, **vars(confirmed.findings[folder.name]), **facts, **moment}


def _name_bugs(fixed: Sequence[dict[str, Any]]) -> None:
    """A finding counts for the simplest one that is alike and needs only some of its parts."""
    simplest = sorted(fixed, key=lambda x: (not _is_reduced(x), len(x["parts"]), x["id"]))
    named: list[dict[str, Any]] = []
    for row in simplest:
        matches = (
            each for rule in (_fails_alike, _is_same_damage) for each in named if rule(row, each)
        )
        if same := next(matches, None):
            row["bug"] = same["bug"]
        elif row["is_silent"] and not _is_reduced(row):
            row["bug"] = UNREDUCED
            continue
        else:
            is_taken = any(each["bug"] == row["title"] for each in named)
            row["bug"] = f"{row['title']} ({row['id']})" if is_taken else row["title"]
        named.append(row)


def _is_reduced(row: Mapping[str, Any]) -> bool:
    return row["is_minimal"] or len(row["parts"]) <= MOST_PARTS


def _fails_alike(row: Mapping[str, Any], simpler: Mapping[str, Any]) -> bool:
    if row["is_silent"] != simpler["is_silent"]:
        return False
    parts, needed = set(row["parts"]), set(simpler["parts"])
    has_parts = bool(needed) and needed <= parts  # a case without operators says nothing
    if row["is_silent"]:
        return has_parts or parts == needed
    if row["id"] == simpler["id"]:
        return True
    if row["place"] != simpler["place"]:
        return False
    # The blame may fall on any pass that prepares the graph for the faulty one.
    is_one_error = bool(row["error"] and parts & needed) and row["error"] == simpler["error"]
    # One check may fail at several stages, and under several messages.
    return is_one_error or (bool(row["place"]) and has_parts)


def _is_same_damage(row: Mapping[str, Any], simpler: Mapping[str, Any]) -> bool:
    """A graph that a pass has damaged fails in many ways, wherever the damage is noticed."""
    parts, needed = set(row["parts"]), set(simpler["parts"])
    is_one_pass = bool(row["culprit_pass"]) and row["culprit_pass"] == simpler["culprit_pass"]
    # One operator alone is too common to say that two failures belong together.
    return len(needed) > 1 and (parts == needed or (is_one_pass and needed < parts))
