"""Tables that compare labels. Between two cases, coverage is that of the earlier one."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...graph.errors import InputError, describe_unknown
from ..store.diversity import ANY_POOL
from ..store.journal import Journal
from . import statistics
from .places import folder_counts
from .results import AXES, Results

GRID_POINTS = 201
COUNTS = ("vertices", "cases")
METRICS = ("validity", "vertex_diversity", "edge_diversity")
VARIETY = ("operators", "operator_pairs", "distinct_calls")
QUANTITIES = ("covered", *METRICS, *ANY_POOL)


def final_coverage(
    results: Results, axis: str = "vertices", at: float | None = None
) -> pd.DataFrame:
    """Each trial's coverage at exactly `at`: by default `limit`, or the time that all have run."""
    curves = list(_curves(results, axis))
    if at is None:
        ends = [curve[axis].iloc[-1] for _, _, curve in curves]
        at = results.limit if axis == "vertices" else min(ends, default=0)
    rows = [
        (label, trial, at, _held(curve, axis, np.array([at]))[0])
        for label, trial, curve in curves
        if curve[axis].iloc[-1] >= at
    ]
    return pd.DataFrame(rows, columns=["label", "trial", axis, "covered"])


def median_curves(
    results: Results, axis: str = "vertices", quantity: str = "covered"
) -> pd.DataFrame:
    """The median of each label's trials on one grid, with a 95% band, as far as all of them go."""
    if quantity not in QUANTITIES:
        raise InputError(describe_unknown("quantity", quantity, QUANTITIES))
    frame = results.curves if quantity == "covered" else _metrics_to_limit(results)
    groups = _grouped(_curves(results, axis, frame))
    ends = {label: min(each[axis].iloc[-1] for each in group) for label, group in groups.items()}
    if axis == "vertices":
        ends = dict.fromkeys(ends, results.limit)
    grid = np.union1d(np.linspace(0, max(ends.values(), default=0), GRID_POINTS), [*ends.values()])
    rows = []
    for label, group in groups.items():
        points = grid[grid <= ends[label]]
        samples = np.array([_held(curve, axis, points, quantity) for curve in group])
        bands = zip(points, *statistics.median_with_interval(samples), strict=True)
        rows += [(label, *band, len(group)) for band in bands]
    return pd.DataFrame(rows, columns=["label", axis, "median", "low", "high", "trials"])


def summary(results: Results) -> pd.DataFrame:
    """For each label, the best first: medians at `limit`, and its trials' distinct findings."""
    finals, rows = _samples(final_coverage(results)), []
    metrics = _grouped(_curves(results, "vertices", _metrics_to_limit(results)))
    for label, covered in finals.items():
        row: dict[str, Any] = {"label": label, "trials": len(covered)}
        if results.has_coverage:
            interval = map(float, statistics.median_with_interval(covered))
            row |= dict(zip(("covered", "low", "high"), interval, strict=True))
        ends = [each.tail(1) for each in metrics.get(label, [])]
        if ends:
            trials = results.trials.loc[results.trials["complete"]]
            row["validity"] = trials.loc[trials["label"] == label, "validity"].median()
            row |= dict(pd.concat(ends).loc[:, list(METRICS[1:])].median())
        if any(state["frontend"] for state in results.states.values()):
            row["findings"] = len(_signatures(results, label))
        rows.append(row)
    return pd.DataFrame(sorted(rows, key=lambda row: -np.nan_to_num(row.get("covered", 0))))


def diversity(results: Results) -> pd.DataFrame:
    """For each label, medians at `limit` of the measures that count every operator."""
    metrics = _metrics_to_limit(results)
    counted = results.trials.loc[results.trials["complete"], "trial"]
    ends = metrics.loc[metrics["trial"].isin(counted)].groupby("trial").tail(1)
    columns = [*VARIETY, *(name for name in ANY_POOL if name not in VARIETY)]
    medians = ends.groupby("label")[columns].median().dropna(how="all")
    order = [label for label in ranked_labels(results) if label in medians.index]
    return medians.loc[order].reset_index()


def at_equal_cpu(results: Results) -> pd.DataFrame:
    """For each label, the best first: a trial's medians at the CPU time that all have had."""
    finals, rows = final_coverage(results, "cpu_seconds"), []
    groups = _grouped(_curves(results, "cpu_seconds"))
    findings = median_findings(results, "cpu_seconds")
    for label in _ranked(samples := _samples(finals)):
        at = finals["cpu_seconds"].iloc[:1].to_numpy(float)
        done = {
            str(curve["trial"].iloc[0]): [_held(curve, "cpu_seconds", at, x)[0] for x in COUNTS]
            for curve in groups[label]
        }
        coverage = map(float, statistics.median_with_interval(samples[label]))
        counts = np.median([*done.values()], axis=0)
        rows.append((label, len(done), at[0], *coverage, findings[label], *counts))
    columns = ["label", "trials", "cpu_seconds", "covered", "low", "high", "findings", *COUNTS]
    return pd.DataFrame(rows, columns=columns)


def median_findings(results: Results, axis: str) -> dict[str, float]:
    """The distinct findings of each label's median trial, where `final_coverage` compares."""
    at = final_coverage(results, axis)[axis].iloc[:1].to_numpy(float)
    found: dict[str, list[int]] = {}
    for label, trial, curve in _curves(results, axis):
        cases = _held(curve, axis, at, "cases")[0]
        found.setdefault(label, []).append(len(_met(results, trial, cases)))
    return {label: float(np.median(counts)) for label, counts in found.items()}


def significance(results: Results, axis: str = "vertices", at: float | None = None) -> pd.DataFrame:
    """Mann-Whitney U on every pair's final coverage, with Holm's correction and A12."""
    finals = _samples(final_coverage(results, axis, at))
    pairs = list(itertools.combinations(_ranked(finals), 2))
    tests = [statistics.mann_whitney(finals[label], finals[rival]) for label, rival in pairs]
    corrected, rows = statistics.holm([p for p, _ in tests]) if tests else [], []
    for (label, rival), (p, a12), p_holm in zip(pairs, tests, corrected, strict=True):
        conclusion = "higher" if a12 > 0.5 else "lower"
        if p_holm >= statistics.ALPHA:
            sizes = len(finals[label]), len(finals[rival])
            is_enough = statistics.can_be_significant(*sizes, len(pairs))
            conclusion = "no difference shown" if is_enough else "too few trials"
        ratio = np.median(finals[label]) / (np.median(finals[rival]) or np.nan)
        rows.append((label, rival, ratio, a12, p, p_holm, conclusion))
    columns = ["label", "rival", "ratio", "a12", "p", "p_holm", "conclusion"]
    return pd.DataFrame(rows, columns=columns)


def time_to_reach(results: Results) -> pd.DataFrame:
    """The median vertices and seconds that a label needs for a rival's median final coverage.

    Only cases within `limit` count. A median is empty unless most trials get there.
    """
    finals, rows = _samples(final_coverage(results)), []
    groups = _grouped(_curves(results, "vertices"))
    for label, rival in itertools.permutations(_ranked(finals), 2):
        target, firsts = np.median(finals[rival]), []
        for curve in groups[label]:
            there = curve[(curve["covered"] >= target) & (curve["vertices"] <= results.limit)]
            firsts.append(there.iloc[0][["vertices", "seconds"]] if len(there) else [np.inf] * 2)
        needs = np.array(firsts, float)
        medians = np.median(needs, axis=0)
        reached = int(np.isfinite(needs[:, 0]).sum()), len(needs)
        rows.append((label, rival, target, *np.where(np.isinf(medians), np.nan, medians), *reached))
    columns = ["label", "rival", "target", "vertices", "seconds", "reached", "trials"]
    return pd.DataFrame(rows, columns=columns)


def covered_units(results: Results) -> dict[str, np.ndarray]:
    """The numbers of the units that each label's trials cover together within `limit`.

    Empty unless every trial recorded its units, which bare curves and gcovr do not.
    """
    unions = dict.fromkeys(ranked_labels(results), np.arange(0))
    complete = results.trials.loc[results.trials["complete"]]
    for label, path in zip(complete["label"], complete["path"], strict=True):
        points = list(Journal(path).points())
        if not any(point.covered for point, _ in points):
            return {}
        units = [new for point, new in points if point.vertices <= results.limit]
        unions[label] = np.flatnonzero(np.bincount(np.concatenate([unions[label], *units])))
    return unions


def unique_coverage(results: Results) -> pd.DataFrame:
    """What a label's trials cover together within `limit`, and how much of it no other label does.

    Empty unless every trial recorded its units, which bare curves and gcovr do not.
    """
    columns, unions = ["label", "trials", "together", "alone"], covered_units(results)
    complete = results.trials.loc[results.trials["complete"]]
    owners = np.bincount(np.concatenate([np.arange(0), *unions.values()]))
    rows = [
        (
            label,
            int((complete["label"] == label).sum()),
            len(units),
            int((owners[units] == 1).sum()),
        )
        for label, units in unions.items()
    ]
    return pd.DataFrame(sorted(rows, key=lambda row: -row[3]), columns=columns)


def components(results: Results) -> pd.DataFrame:
    """Median coverage at the trials' ends: source folders in rows, and labels in columns."""
    table = folder_counts(results).pivot_table("covered", "component", "label", aggfunc="median")
    order = [label for label in ranked_labels(results) if label in table]
    most = table.max(axis=1).sort_values(ascending=False)
    return table.loc[most.loc[most > 0].index, order].rename_axis(columns=None)


def ranked_labels(results: Results, axis: str = "vertices") -> list[str]:
    """Those that count, the best first."""
    return _ranked(_samples(final_coverage(results, axis)))


def _metrics_to_limit(results: Results) -> pd.DataFrame:
    """They are known only at snapshots, so the one that reached the limit stands for it."""
    metrics = results.metrics
    earlier = metrics.groupby("trial")["vertices"].shift(fill_value=-1)
    kept = metrics.loc[earlier < results.limit]
    return kept.assign(vertices=kept["vertices"].clip(upper=results.limit))


def _signatures(results: Results, label: str) -> set[str]:
    """Those met within the limit."""
    signatures = set()
    for _, trial, curve in (each for each in _curves(results, "vertices") if each[0] == label):
        cases = _held(curve, "vertices", np.array([results.limit]), "cases")[0]
        signatures |= _met(results, trial, cases)
    return signatures


def _met(results: Results, trial: str, cases: float) -> set[str]:
    """Without a culprit, failures of one symptom count once."""
    own = results.findings.loc[results.findings["trial"] == trial]
    met = own.loc[own["first"] < cases, "signature"]
    return {signature.partition(" | unreduced")[0] for signature in met}


def _curves(
    results: Results, axis: str, frame: pd.DataFrame | None = None
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Of the complete trials that have this axis."""
    frame = results.curves if frame is None else frame
    if axis not in AXES or axis not in frame:
        raise InputError(describe_unknown("axis", axis, [each for each in AXES if each in frame]))
    complete = set(results.trials.loc[results.trials["complete"], "trial"])
    for trial, curve in frame.groupby("trial", sort=False):
        if trial in complete and not np.isnan(curve[axis].to_numpy(float)).any():
            yield curve["label"].iloc[0], str(trial), curve


def _grouped(curves: Iterator[tuple[str, str, pd.DataFrame]]) -> dict[str, list[pd.DataFrame]]:
    groups: dict[str, list[pd.DataFrame]] = {}
    for label, _, curve in curves:
        groups.setdefault(label, []).append(curve)
    return groups


def _held(
    curve: pd.DataFrame, axis: str, points: np.ndarray, quantity: str = "covered"
) -> np.ndarray:
    """The last value at or before each point. Before a bare curve's first row there is none."""
    last = np.searchsorted(curve[axis].to_numpy(float), points, side="right") - 1
    return np.where(last >= 0, curve[quantity].to_numpy(float)[last], np.nan)


def _samples(finals: pd.DataFrame) -> dict[str, np.ndarray]:
    groups = finals.groupby("label", sort=False)
    return {str(label): rows["covered"].to_numpy(float) for label, rows in groups}


def _ranked(finals: dict[str, np.ndarray]) -> list[str]:
    return sorted(finals, key=lambda label: -np.nan_to_num(np.median(finals[label])))
