"""The share of each source folder, and of each pass, that trials had covered at their ends."""

import posixpath
import re
from pathlib import PurePosixPath

import pandas as pd

from .comparison import ranked_labels
from .gaps_runs import find_layout, read_covered
from .reading import read_files
from .results import Results

__all__ = []  # internal

# Compilers keep a file for each pass, or each family of passes, in folders of these names.
PASS_FOLDER = re.compile(r"transforms?|(\w+_)?passes|optimizer|primitive")
ALL_PASSES = "All passes"


def component_shares(results: Results) -> pd.DataFrame:
    """Median shares: source folders with their `total` in rows, and labels in columns."""
    return _shares(results, results.components, "component")


def pass_shares(results: Results) -> pd.DataFrame:
    """The same for all passes together, and for each one's source file.

    Empty unless the trials say what they covered of each file.
    """
    if (files := _files(results)).empty:
        return files
    names = _pass_names(set(files["file"]))
    files["pass"] = [names.get(file) for file in files["file"]]
    files = files.dropna(subset="pass")
    return _shares(results, pd.concat([files.assign(**{"pass": ALL_PASSES}), files]), "pass")


def _files(results: Results) -> pd.DataFrame:
    """From each trial's files.csv. An archive has none, but its units may be of a known build."""
    trials = results.trials.loc[results.trials["complete"], ["label", "trial", "path"]].to_numpy()
    frames = [read_files(path) for _, _, path in trials]
    if not frames or any(frame.empty for frame in frames):
        runs = {path: results.states.get(trial, {}) for _, trial, path in trials}
        totals = {state.get("total") for state in runs.values()}
        if len(totals) != 1 or not all(totals) or not (layout := find_layout(runs)):
            return pd.DataFrame()
        covered = [read_covered({path: state}, layout) for path, state in runs.items()]
        if any(each.layout is None for each in covered):
            return pd.DataFrame()
        rows = ([(name, x.covered, x.total) for name, x in each.files.items()] for each in covered)
        frames = [pd.DataFrame(each, columns=["file", "covered", "total"]) for each in rows]
    pairs = zip(frames, trials, strict=True)
    return pd.concat(frame.assign(label=label, trial=trial) for frame, (label, trial, _) in pairs)


def _pass_names(files: set[str]) -> dict[str, str]:
    """A file's path without its suffix, its folder of passes, and the start that all share."""
    folders = {
        file: [part for part in parts if not PASS_FOLDER.fullmatch(part)]
        for file in files
        if any(map(PASS_FOLDER.fullmatch, parts := PurePosixPath(file).parent.parts))
    }
    start = posixpath.commonpath(["./" + "/".join(parts) for parts in folders.values()] or ["."])
    shared = len(PurePosixPath(start).parts)
    return {
        file: "/".join([*parts[shared:], PurePosixPath(file).stem])
        for file, parts in folders.items()
    }


def _shares(results: Results, counts: pd.DataFrame, key: str) -> pd.DataFrame:
    """The most covered first. What no trial reached comes last, the largest first."""
    complete = results.trials.loc[results.trials["complete"], "trial"]
    counts = counts.loc[counts["trial"].isin(complete) & (counts["total"] > 0)]
    if counts.empty:
        return pd.DataFrame()
    sums = counts.groupby([key, "label", "trial"], as_index=False).agg(
        covered=("covered", "sum"), total=("total", "sum")
    )
    sums["share"] = sums["covered"] / sums["total"]
    table = sums.pivot_table("share", key, "label", aggfunc="median")
    totals = sums.groupby(key).agg(total=("total", "max"))["total"].astype(int)
    sizes = pd.DataFrame({"covered": table.max(axis=1) * totals, "total": totals})
    order = sizes.sort_values(["covered", "total"], ascending=False, kind="stable").index
    table = table.loc[order, [label for label in ranked_labels(results) if label in table]]
    return table.set_index(totals[order], append=True).rename_axis(columns=None)
