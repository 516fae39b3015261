"""Heat maps of shares. Their scale is always 0 to 100%, so a small share looks small."""

import textwrap
from collections.abc import Collection

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...graph.errors import InputError
from .results import Results
from .shares import component_shares, pass_shares, uncertain_folders, uncertain_passes
from .style import LINE, STYLE, WRAPPED_LINE, inches_of, new_figure, shown

__all__ = []  # internal

ROW = 1.2 * LINE
NARROWEST_CELL = 0.19  # in inches, for three digits
NARROWEST_MAP = 1.5  # for the title of its scale


def plot_components(results: Results, *, most: int = 20, columns: int = 2) -> Figure:
    """The share of each of the `most` covered source folders that each label covers."""
    if (table := component_shares(results)).empty:
        raise InputError("these trials recorded no coverage for source folders")
    return plot_shares(table, results.unit, uncertain_folders(results), most=most, columns=columns)


def plot_passes(results: Results, *, most: int = 20, columns: int = 2) -> Figure:
    """The share of all passes, and of each of the `most` covered, that each label covers."""
    if (table := pass_shares(results)).empty:
        raise InputError("coverage by pass needs each trial's files.csv, with passes in it")
    uncertain = uncertain_passes(results)
    return plot_shares(table, results.unit, uncertain, most=most + 1, columns=columns)


@matplotlib.rc_context(STYLE)
def plot_shares(
    table: pd.DataFrame,
    unit: str,
    uncertain: Collection[str] = (),
    *,
    most: int = 20,
    columns: int = 2,
) -> Figure:
    """`table` is as `component_shares` gives it. The rows in `uncertain` get a mark."""
    table = table.head(most)
    percents, count = 100 * table.to_numpy(float), len(table.columns)
    figure = new_figure(columns, 1)
    totals = [f"{total:,}" for _, total in table.index] if columns == 2 else []
    free = figure.get_figwidth() - 0.15 - (inches_of(totals) + 0.1) * bool(totals)
    room = max(free - max(count * NARROWEST_CELL, NARROWEST_MAP), 1)
    rows = [_shortened(name + " ~" * (name in uncertain), room) for name, _ in table.index]
    cell = (free - inches_of(rows)) / count

    names = shown(table.columns, 26)
    level = [textwrap.fill(" ".join(each.split()), 12, break_long_words=False) for each in names]
    if is_upright := inches_of(level) > 0.95 * cell:
        if any((name.count("\n") + 1) * WRAPPED_LINE > cell for name in names):
            names = shown(table.columns, 70, most_lines=1)  # or they would run into each other
        heading = inches_of(names)
    else:
        names = names if inches_of(names) < 0.9 * cell else level
        heading = LINE * max(name.count("\n") + 1 for name in names)
    has_marks = any(name in uncertain for name, _ in table.index)
    figure.set_figheight(ROW * len(table) + heading + 0.6 + 1.5 * LINE * has_marks)
    if has_marks:  # in the figure, since it goes into a paper without the page
        figure.supxlabel("~ Over a third of its code may belong elsewhere", fontsize="medium")
    axes, scale = figure.subplots(2, height_ratios=[ROW * len(table), 0.07])

    mesh = axes.pcolormesh(percents, cmap="Blues", vmin=0, vmax=100, ec="white", linewidth=0.4)
    for (row, column), percent in np.ndenumerate(percents):
        if not np.isnan(percent) and cell > 0.75 * NARROWEST_CELL:
            text = _percent(percent, decimals=int(cell > 1.6 * NARROWEST_CELL))
            place = column + 0.5, row + 0.5
            ink = "white" if percent > 60 else "black"
            axes.text(*place, text, color=ink, ha="center", va="center_baseline", in_layout=False)
    axes.set_xticks(np.arange(count) + 0.5, names, rotation=90 if is_upright else 0)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.invert_yaxis()
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    if totals:
        right = axes.secondary_yaxis("right")
        right.set_yticks([-0.5, *np.arange(len(rows)) + 0.5], ["", *totals], ha="right")
        right.tick_params(length=0, pad=72 * inches_of(totals) + 4)
        right.spines[:].set_visible(False)
        axes.annotate(
            "In all",
            (1, 1),
            (72 * inches_of(totals) + 4, 5),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="right",
            style="italic",
        )
    bar = figure.colorbar(mesh, cax=scale, orientation="horizontal", label=f"% of {unit} covered")
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="face")
    return figure


def _percent(percent: float, decimals: int) -> str:
    """Rounding makes nothing look like none, or like all."""
    step = 10**-decimals
    if 0 < percent < step:
        return f"<{step}"
    return f"{percent if percent == 100 else min(percent, 100 - step):.{decimals}f}"


def _shortened(name: str, inches: float) -> str:
    """A path's end says most."""
    ends = (f"…{name[start:]}" if start else name for start in range(len(name)))
    return next((end for end in ends if inches_of([end]) <= inches), name)
