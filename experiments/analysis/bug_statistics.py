"""Compares labels by the confirmed bugs that they find, and by how soon."""

import itertools

import numpy as np
import pandas as pd
from scipy import stats

from ...findings.confirmation import FATES
from ...graph.errors import InputError, describe_unknown
from . import statistics
from .bugs import Bugs
from .results import AXES

__all__ = []  # internal

GRID_POINTS = 201


def horizon(bugs: Bugs, axis: str = "cpu_seconds") -> float:
    """As far as every trial went."""
    if axis not in AXES:
        raise InputError(describe_unknown("axis", axis, AXES))
    return float(bugs.trials[axis].to_numpy(float).min())


def first_hits(bugs: Bugs, axis: str = "cpu_seconds") -> pd.DataFrame:
    """When each trial first met each bug: a row for a trial, and infinity for never."""
    horizon(bugs, axis)
    fixed = bugs.findings.dropna(subset="bug")
    names = sorted(set(fixed["bug"]))
    hits = pd.DataFrame(np.inf, index=pd.Index(bugs.trials["trial"]), columns=pd.Index(names))
    for trial, bug, moment in zip(fixed["trial"], fixed["bug"], fixed[axis], strict=True):
        hits.loc[trial, bug] = min(hits.loc[trial, bug], moment)
    return hits


def _by_label(bugs: Bugs, axis: str) -> dict[str, pd.DataFrame]:
    """Each label's `first_hits`, the label with the most bugs first."""
    hits, end = first_hits(bugs, axis), horizon(bugs, axis)
    groups = {str(x): hits.loc[list(rows["trial"])] for x, rows in bugs.trials.groupby("label")}

    def score(label: str) -> tuple[float, float]:
        counts = _counts(groups[label], end)
        return -float(np.median(counts)), -float(counts.mean())

    return {label: groups[label] for label in sorted(groups, key=score)}


def _counts(hits: pd.DataFrame, at: float) -> np.ndarray:
    return (hits.to_numpy(float) <= at).sum(axis=1)


def bugs_found(bugs: Bugs, axis: str = "cpu_seconds") -> dict[str, set[str]]:
    """By any of each label's trials, within the horizon."""
    end = horizon(bugs, axis)
    return {
        label: {bug for bug in hits.columns if hits[bug].to_numpy().min() <= end}
        for label, hits in _by_label(bugs, axis).items()
    }


def bug_summary(bugs: Bugs, axis: str = "cpu_seconds") -> pd.DataFrame:
    """A trial's median bugs at the horizon, with the 95% interval, and `at_end`, at its own end.

    `together` are those of all the label's trials, and `alone` those that no other label has.
    """
    end, found, rows = horizon(bugs, axis), bugs_found(bugs, axis), []
    for label, hits in _by_label(bugs, axis).items():
        interval = map(float, statistics.median_with_interval(_counts(hits, end)))
        alone = found[label].difference(*(x for other, x in found.items() if other != label))
        at_end = float(np.median(np.isfinite(hits.to_numpy(float)).sum(axis=1)))
        rows.append((label, len(hits), end, *interval, len(found[label]), len(alone), at_end))
    columns = ["label", "trials", axis, "bugs", "low", "high", "together", "alone", "at_end"]
    return pd.DataFrame(rows, columns=columns)


def bug_curves(bugs: Bugs, axis: str = "cpu_seconds") -> pd.DataFrame:
    """The median bugs of each label's trials up to the horizon, with a 95% band."""
    grid, frames = np.linspace(0, horizon(bugs, axis), GRID_POINTS), []
    for label, hits in _by_label(bugs, axis).items():
        counts = np.array([_counts(hits, at) for at in grid]).T
        median, low, high = statistics.median_with_interval(counts)
        columns = {"label": label, axis: grid, "median": median, "low": low, "high": high}
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def bug_significance(bugs: Bugs, axis: str = "cpu_seconds") -> pd.DataFrame:
    """Mann-Whitney U on every pair's bugs at the horizon, with Holm's correction and A12."""
    end = horizon(bugs, axis)
    counts = {label: _counts(hits, end) for label, hits in _by_label(bugs, axis).items()}
    rows = [
        (label, rival, *statistics.mann_whitney(counts[label], counts[rival])[::-1])
        for label, rival in itertools.combinations(counts, 2)
    ]
    table = pd.DataFrame(rows, columns=["label", "rival", "a12", "p"])
    return table.assign(p_holm=statistics.holm(list(table["p"])) if rows else [])


def time_to_bugs(bugs: Bugs, axis: str = "cpu_seconds") -> pd.DataFrame:
    """For each bug and label. A trial that misses a bug is censored at its own end.

    `median` is Kaplan and Meier's, and is empty unless the estimate falls to a half.
    `restricted_mean` is the area under that estimate up to the horizon, so a miss counts as the
    horizon. `found` counts the trials that met the bug at any time.
    """
    end, rows = horizon(bugs, axis), []
    ends = dict(zip(bugs.trials["trial"], bugs.trials[axis], strict=True))
    for label, hits in _by_label(bugs, axis).items():
        own_ends = np.array([ends[trial] for trial in hits.index], float)
        for bug in hits.columns:
            times = hits[bug].to_numpy(float)
            # No trial is censored before the horizon, so the area is a plain mean.
            mean, is_found = np.minimum(times, end).mean(), np.isfinite(times)
            median = _median_time(times[is_found], own_ends[~is_found])
            rows.append((bug, label, int(is_found.sum()), len(times), median, mean))
    columns = ["bug", "label", "found", "trials", "median", "restricted_mean"]
    table = pd.DataFrame(rows, columns=columns)
    ease = table.groupby("bug")["restricted_mean"].transform("mean")
    return table.iloc[np.lexsort((table["bug"].to_numpy(str), ease))].reset_index(drop=True)


def _median_time(found: np.ndarray, censored: np.ndarray) -> float:
    if not len(found):
        return np.nan
    survival = stats.ecdf(stats.CensoredData(found, right=censored)).sf
    halved = survival.quantiles[survival.probabilities <= 0.5 + 1e-9]
    return float(halved[0]) if len(halved) else np.nan


def fates(bugs: Bugs) -> pd.DataFrame:
    """What the later release makes of the findings of each label's trials, added up."""
    rows = []
    for label in _by_label(bugs, "cpu_seconds"):
        own = list(bugs.findings.loc[bugs.findings["label"] == label, "fate"])
        rows.append((label, len(own), *map(own.count, FATES)))
    return pd.DataFrame(rows, columns=["label", "findings", *FATES])
