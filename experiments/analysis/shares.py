"""The share of each source folder, and of each pass, that trials had covered at their ends."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

import pandas as pd

from ..store.run_folder import component_of
from .comparison import ranked_labels
from .gaps_runs import Counts
from .places import estimated_files, file_counts, folder_counts
from .results import Results

__all__ = []  # internal

# Compilers keep a file for each pass, or each family of passes, in folders of these names.
PASS_FOLDER = re.compile(r"transforms?|(\w+_)?passes|optimizer|primitive")
ALL_PASSES = "All passes"


def component_shares(results: Results) -> pd.DataFrame:
    """Median shares: source folders with their `total` in rows, and labels in columns."""
    return _shares(results, folder_counts(results), "component")


def pass_shares(results: Results) -> pd.DataFrame:
    """The same for all passes together, and for each one's source file.

    Empty unless the trials say what they covered of each file.
    """
    if (files := file_counts(results)).empty:
        return pd.DataFrame()
    names = _pass_names(set(files["file"]))
    files = files.assign(**{"pass": [names.get(x) for x in files["file"]]}).dropna(subset="pass")
    return _shares(results, pd.concat([files.assign(**{"pass": ALL_PASSES}), files]), "pass")


def uncertain_folders(results: Results) -> set[str]:
    """Those of which over a third may be another file's code, as `graphcov gaps` marks files."""
    files = estimated_files(results)
    return _uncertain((component_of(file), counts) for file, counts in files.items())


def uncertain_passes(results: Results) -> set[str]:
    files = estimated_files(results)
    passes = [(name, files[file]) for file, name in _pass_names(set(files)).items()]
    return _uncertain([*passes, *((ALL_PASSES, counts) for _, counts in passes)])


def _uncertain(parts: Iterable[tuple[str, Counts]]) -> set[str]:
    totals, unsure = Counter[str](), Counter[str]()
    for name, counts in parts:
        totals[name] += counts.total
        unsure[name] += counts.unsure
    return {name for name in totals if Counts(0, totals[name], unsure=unsure[name]).is_uncertain}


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
    counts = counts.loc[counts["total"] > 0]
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
