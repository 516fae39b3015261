"""Which figures and tables a report has, and in what order."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from . import comparison, figures
from .bug_exhibits import bug_exhibits
from .compilers import compiler_summary, plot_compilers
from .exhibit import Exhibit
from .heat_maps import plot_shares
from .overlap import intersections, plot_overlap
from .results import Results
from .shares import component_shares, pass_shares, uncertain_folders, uncertain_passes

__all__ = []  # internal

TRIAL_COLUMNS = ("label", "trial", "seed", "status", "vertices", "cases", "seconds", "covered")


def exhibit_across(compilers: Mapping[str, Results]) -> Exhibit:
    table = compiler_summary(compilers)
    if not any(results.has_coverage for results in compilers.values()):
        return Exhibit("compilers", table=table)
    return Exhibit.drawn("compilers", partial(plot_compilers, compilers), table)


def exhibits_of(results: Results) -> Iterator[Exhibit]:
    yield from bug_exhibits(results)
    is_by_cpu = results.fair_axis == "cpu_seconds"
    if is_by_cpu:
        yield from _by_cpu_time(results)
    # GenCoG's scores leave out other operators, so they lead only if `ops` chose what they measure.
    has_pool = all(state["config"].get("ops") is not None for state in results.states.values())
    aside = comparison.METRICS[1:] if results.has_variety and not has_pool else ()
    yield Exhibit("summary", table=comparison.summary(results), only_in_csv=aside)
    if results.has_coverage:
        yield from _by_vertices(results)
        yield from _by_place(results)
    if results.has_variety:
        plot = partial(figures.plot_diversity, results)
        yield Exhibit.drawn("diversity", plot, comparison.diversity(results))
    if len(results.metrics):
        yield Exhibit.drawn("metrics", partial(figures.plot_metrics, results))
    if len(refusals := _refusals(results)):
        yield Exhibit("refusals", table=refusals)
    columns = [*TRIAL_COLUMNS, *["screened", "lowered"] * is_by_cpu]
    yield Exhibit("trials", table=results.trials.loc[:, columns])


def _curves(name: str, results: Results, axis: str) -> Exhibit:
    return Exhibit.drawn(name, partial(figures.plot_coverage, results, axis, bottom=None))


def _by_cpu_time(results: Results) -> Iterator[Exhibit]:
    yield Exhibit("equal_cpu", table=comparison.at_equal_cpu(results))
    if results.has_coverage:
        yield _curves("coverage_by_cpu", results, "cpu_seconds")
        if len(results.labels) > 1:
            yield Exhibit("significance", table=comparison.significance(results, "cpu_seconds"))


def _by_vertices(results: Results) -> Iterator[Exhibit]:
    yield _curves("coverage", results, "vertices")
    if results.has_axis("seconds"):
        yield _curves("coverage_by_time", results, "seconds")
    finals = comparison.final_coverage(results)
    yield Exhibit.drawn("final", partial(figures.plot_final, results), finals)
    if len(results.labels) > 1 and results.fair_axis == "vertices":
        yield Exhibit("significance", table=comparison.significance(results))
        yield Exhibit("reach", table=comparison.time_to_reach(results))


def _by_place(results: Results) -> Iterator[Exhibit]:
    if len(results.labels) > 1 and (units := comparison.covered_units(results)):
        yield Exhibit("unique", table=comparison.unique_coverage(results))
        if len(table := intersections(units)):
            yield Exhibit.drawn("overlap", partial(plot_overlap, units, results.unit), table)
    if len(table := component_shares(results)):
        plot = partial(plot_shares, table, results.unit, uncertain_folders(results))
        yield Exhibit.drawn("components", plot, comparison.components(results))
        yield Exhibit("component_shares", table=table)
    if len(table := pass_shares(results)):
        plot = partial(plot_shares, table, results.unit, uncertain_passes(results), most=21)
        yield Exhibit.drawn("passes", plot, table)


def _refusals(results: Results) -> pd.DataFrame:
    labels = dict(zip(results.trials["trial"], results.trials["label"], strict=True))
    groups = pd.DataFrame(
        {**group, "label": labels[trial]}
        for trial, state in results.states.items()
        for group in state.get("refusals", [])
    )
    if groups.empty:
        return groups
    table = groups.groupby(["label", "symptom"]).agg(
        cases=("count", "sum"), example=("message", "first")
    )
    return (
        table.sort_values("cases", ascending=False, kind="stable")
        .droplevel("symptom")
        .reset_index()
    )
