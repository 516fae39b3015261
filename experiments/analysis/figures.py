"""Curves and dots that compare labels, each as wide as one or two `columns` of a paper."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...graph.errors import InputError
from .comparison import METRICS, VARIETY, final_coverage, median_curves, ranked_labels
from .heat_maps import plot_components
from .results import Results
from .style import (
    LINE,
    STYLE,
    Picture,
    add_legend,
    line_styles,
    new_figure,
    render,
    row_edges,
    save_figure,
    shown,
    tidy,
)

__all__ = [
    "Picture",
    "plot_components",
    "plot_coverage",
    "plot_diversity",
    "plot_final",
    "plot_metrics",
    "render",
    "save_figure",
]

AXIS_NAMES = {"vertices": "Vertices", "seconds": "Seconds", "cpu_seconds": "CPU seconds"}


@matplotlib.rc_context(STYLE)
def plot_coverage(
    results: Results, axis: str = "vertices", *, bottom: float | None = 0, columns: int = 2
) -> Figure:
    """Median coverage with its 95% band, against `vertices`, `seconds` or `cpu_seconds`.

    With `bottom=None`, the axis leaves out what every curve passes in its first tenth, if much.
    """
    figure = new_figure(columns, 2.2 if columns == 1 else 2.9)
    axes = figure.subplots()
    lines = draw_medians(axes, results, axis, "covered", line_styles(results), 4 * columns)
    if bottom is None:
        curves = [line.get_ydata() for line in lines.values()]
        early = 0.9 * min((curve[len(curve) // 10] for curve in curves), default=0)
        bottom = early if early > axes.get_ylim()[1] / 3 else 0
    axes.set(ylabel=f"Covered {results.unit}", ylim=(bottom, None))
    add_legend(figure, lines)
    return figure


def plot_metrics(results: Results, *, columns: int = 2) -> Figure:
    """Validity and GenCoG's two diversities against vertices."""
    return _plot_panels(results, METRICS, columns)


def plot_diversity(results: Results, *, columns: int = 2) -> Figure:
    """The distinct operators, pairs of them and calls against vertices, for any operators."""
    if not results.has_variety:
        raise InputError("these trials did not record their distinct operators, pairs and calls")
    return _plot_panels(results, VARIETY, columns)


@matplotlib.rc_context(STYLE)
def _plot_panels(results: Results, quantities: Sequence[str], columns: int) -> Figure:
    count, styles, lines = len(quantities), line_styles(results), {}
    figure = new_figure(columns, 0.3 + 1.15 * count if columns == 1 else 1.9)
    panels = figure.subplots(*((count, 1) if columns == 1 else (1, count)), sharex=True)
    for axes, quantity in zip(panels, quantities, strict=True):
        lines |= draw_medians(axes, results, "vertices", quantity, styles, 4)
        top = 1.06 if quantity == "validity" else None
        axes.set(ylabel=quantity.replace("_", " ").capitalize(), ylim=(0, top))
        if columns == 1:
            axes.label_outer()
    figure.align_ylabels()
    add_legend(figure, lines)
    return figure


@matplotlib.rc_context(STYLE)
def plot_final(results: Results, *, columns: int = 2) -> Figure:
    """A dot for each trial's coverage at the limit, and a bar at each label's median."""
    finals, styles, labels = final_coverage(results), line_styles(results), ranked_labels(results)
    names = shown(labels, 18 * columns)
    edges = row_edges(names, 0.9)
    rows = (edges[:-1] + edges[1:]) / 2
    figure = new_figure(columns, 0.5 + edges[-1])
    axes = figure.subplots()
    for row, label in zip(rows, labels, strict=True):
        covered = finals.loc[finals["label"] == label, "covered"].to_numpy()
        spread = 0.57 * LINE * np.linspace(-1, 1, len(covered) + 2)[1:-1]
        style = styles[label] | {"linestyle": "none", "markevery": None, "markeredgewidth": 0.3}
        axes.plot(covered, row + spread, markersize=3, **style)
        ends = row - 0.8 * LINE, row + 0.8 * LINE
        axes.vlines(np.median(covered), *ends, color="black", linewidth=0.7)
    axes.set_yticks(rows, names)
    axes.set(ylim=(edges[-1] or 1, 0))
    figure.supxlabel(f"Covered {results.unit} at {results.limit:,} vertices")
    tidy(axes, 4 * columns)
    return figure


def draw_medians(
    axes: Axes, results: Results, axis: str, quantity: str, styles: Mapping[str, Any], ticks: int
) -> dict[str, Any]:
    """Returns each label's line, for a legend."""
    medians, lines = median_curves(results, axis, quantity).dropna(subset="median"), {}
    for label in ranked_labels(results):
        rows, style = medians.loc[medians["label"] == label], styles[label]
        if len(rows):
            x, low, high = rows[axis], rows["low"], rows["high"]
            # Spaced by the axis: by a line's length, they would crowd on its first rise.
            start, gap = style["markevery"]
            marks = np.arange(start, 1, gap) * 0.92 + 0.08
            style = style | {"markevery": (marks * (len(rows) - 1)).astype(int)}
            (lines[label],) = axes.step(x, rows["median"], where="post", **style)
            axes.fill_between(x, low, high, step="post", color=style["color"], alpha=0.2, lw=0)
    axes.set(xlabel=AXIS_NAMES[axis], xlim=(0, None))
    tidy(axes, ticks)
    if quantity not in METRICS:
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params("y", integer=True)
    return lines
