"""What each trial had covered of each source file and folder at its end, placed alike for all.

The blocks meter estimates files, and releases estimate differently. A trial's own tables therefore
count only if they agree with the build's layout, which the gaps use too.
"""

from collections import Counter
from collections.abc import Callable
from weakref import WeakKeyDictionary

import pandas as pd

from ...coverage.layout import Layout
from ..store.run_folder import component_of
from .gaps_runs import Counts, find_layout, read_covered
from .reading import read_files
from .results import Results

__all__ = []  # internal

# A report asks three times, and each would read every trial's units.
_RECOUNTED = WeakKeyDictionary[Results, pd.DataFrame]()


def file_counts(results: Results) -> pd.DataFrame:
    """`file`, `covered` and `total` for each trial that counts. Empty if one cannot say."""
    frames = [
        read_files(path).assign(label=label, trial=trial)
        for label, trial, path in _measured(results).to_numpy()
    ]
    if not frames or any(frame.empty for frame in frames):
        return _recounted(results)
    recorded = pd.concat(frames)
    is_stale = _is_stale(results, recorded, "file", str)
    return _recounted(results) if is_stale and len(_recounted(results)) else recorded


def folder_counts(results: Results) -> pd.DataFrame:
    """The same by `component`."""
    recorded = results.components.loc[results.components["trial"].isin(_measured(results)["trial"])]
    if not _is_stale(results, recorded, "component", component_of):
        return recorded
    if (files := _recounted(results)).empty:
        return recorded
    files = files.assign(component=[component_of(file) for file in files["file"]])
    return files.groupby(["label", "trial", "component"], as_index=False).agg(
        covered=("covered", "sum"), total=("total", "sum")
    )


def estimated_files(results: Results) -> dict[str, Counts]:
    """Each file's `total` and `unsure` units. Empty if the meter is exact, or the build unknown."""
    is_estimate = any(state["meter"] == "blocks" for state in results.states.values())
    if not is_estimate or not (layout := _layout(results)):
        return {}
    unsure = layout.unsure or [0] * len(layout.files)
    rows = zip(layout.files, layout.totals.tolist(), unsure, strict=True)
    return {file: Counts(0, total, unsure=count) for file, total, count in rows if total}


def _measured(results: Results) -> pd.DataFrame:
    trials = results.trials
    counts = trials["complete"] & trials["trial"].isin(list(results.states))
    return trials.loc[counts, ["label", "trial", "path"]]


def _layout(results: Results) -> Layout | None:
    runs = {path: results.states[trial] for _, trial, path in _measured(results).to_numpy()}
    totals = {state["total"] for state in runs.values()}
    return find_layout(runs) if len(totals) == 1 and all(totals) else None


def _is_stale(
    results: Results, recorded: pd.DataFrame, key: str, place_of: Callable[[str], str]
) -> bool:
    totals = Counter[str]()
    for file, counts in estimated_files(results).items():
        totals[place_of(file)] += counts.total
    return bool(totals) and [totals[place] for place in recorded[key]] != list(recorded["total"])


def _recounted(results: Results) -> pd.DataFrame:
    """From the units themselves, which is also all that an archive has. Empty without them."""
    if results not in _RECOUNTED:
        layout, rows = _layout(results), []
        for label, trial, path in _measured(results).to_numpy() if layout else ():
            covered = read_covered({path: results.states[trial]}, layout)
            if covered.layout is None:
                rows = []
                break
            rows += [(label, trial, file, x.covered, x.total) for file, x in covered.files.items()]
        columns = ["label", "trial", "file", "covered", "total"]
        _RECOUNTED[results] = pd.DataFrame(rows, columns=columns)
    return _RECOUNTED[results]
