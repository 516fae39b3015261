"""Figures of a comparison. They use no pyplot state, and a notebook shows them as they are."""

import io
import os
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...graph.errors import InputError
from ..store.palette import OWN, colours_of
from .comparison import METRICS, components, final_coverage, median_curves, summary
from .results import Results

AXIS_NAMES = {"vertices": "Vertices", "seconds": "Seconds", "cpu_seconds": "CPU seconds"}
# Variants of one generator share its colour.
DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 3)))
# Labels are users' text. Journals want TrueType fonts, and a fixed salt makes SVGs repeatable.
STYLE: Any = {"text.parse_math": False, "pdf.fonttype": 42, "svg.hashsalt": "graphcov"}
FORMATS = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        return render(self, "png")


@matplotlib.rc_context(STYLE)
def plot_coverage(results: Results, axis: str = "vertices", *, bottom: float = 0) -> Figure:
    """Median coverage with its 95% band, against `vertices`, `seconds` or `cpu_seconds`."""
    figure = Picture(figsize=(8, 4), dpi=130, layout="constrained")
    axes = figure.subplots()
    lines = _draw_medians(axes, results, axis, "covered")
    axes.set(ylabel=f"Covered {results.unit}", ylim=(bottom, None))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    _add_legend(figure, lines)
    return figure


@matplotlib.rc_context(STYLE)
def plot_metrics(results: Results) -> Figure:
    """Validity and both diversities against vertices."""
    figure, lines = Picture(figsize=(10, 3.2), dpi=130, layout="constrained"), {}
    for axes, metric in zip(figure.subplots(1, len(METRICS)), METRICS, strict=True):
        lines = _draw_medians(axes, results, "vertices", metric)
        axes.set(title=metric.replace("_", " ").capitalize(), ylim=(0, None))
        axes.locator_params("x", nbins=3)
    _add_legend(figure, lines)
    return figure


@matplotlib.rc_context(STYLE)
def plot_final(results: Results) -> Figure:
    """A dot for each trial's coverage at the limit, and a bar at each label's median."""
    finals, styles = final_coverage(results), _styles(results)
    labels = list(summary(results)["label"])
    figure = Picture(figsize=(8, 1 + 0.4 * len(labels)), dpi=130, layout="constrained")
    axes = figure.subplots()
    for row, label in enumerate(labels):
        covered = finals.loc[finals["label"] == label, "covered"].to_numpy()
        spread = np.linspace(-0.2, 0.2, len(covered) + 2)[1:-1]
        axes.scatter(covered, row + spread, s=22, color=styles[label]["color"], alpha=0.8, lw=0)
        axes.vlines(np.median(covered), row - 0.35, row + 0.35, color="black", linewidth=1)
    axes.set_yticks(range(len(labels)), _wrapped(labels))
    axes.set(xlabel=f"Covered {results.unit} at {results.limit:,} vertices")
    axes.set(ylim=(len(labels) - 0.5, -0.5))
    _tidy(axes)
    return figure


@matplotlib.rc_context(STYLE)
def plot_components(results: Results, *, most: int = 20) -> Figure:
    """A heat map of the `most` covered source folders, coloured by the share of each row's best."""
    table = components(results).head(most)
    if table.empty:
        raise InputError("these trials recorded no coverage for source folders")
    counts = table.to_numpy(float)
    shares = counts / np.nanmax(counts, axis=1, keepdims=True)
    size = 4.2 + 0.8 * len(table.columns), 1.6 + 0.27 * len(table)
    figure = Picture(figsize=size, dpi=130, layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="cividis", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        ink = "black" if shares[row, column] > 0.55 else "white"
        axes.text(column, row, f"{count:,.0f}", color=ink, ha="center", va="center", fontsize=8)
    axes.set_xticks(range(len(table.columns)), _wrapped(table.columns), rotation=30, ha="right")
    axes.set_yticks(range(len(table)), table.index)
    figure.colorbar(image, label=f"Share of the most {results.unit} in the row", shrink=0.7)
    return figure


def render(figure: Figure, form: str) -> bytes:
    file = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        figure.savefig(file, format=form, metadata=FORMATS[form])
    return file.getvalue()


def save_figure(
    figure: Figure, stem: str | os.PathLike[str], formats: Sequence[str] = tuple(FORMATS)
) -> list[Path]:
    """Writes `stem` with .png, .pdf and .svg appended."""
    paths = [Path(f"{stem}.{form}") for form in formats]
    for path, form in zip(paths, formats, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(render(figure, form))
    return paths


def _draw_medians(axes: Axes, results: Results, axis: str, quantity: str) -> dict[str, Any]:
    medians, styles, lines = median_curves(results, axis, quantity), _styles(results), {}
    for label in summary(results)["label"]:
        rows, style = medians.loc[medians["label"] == label], styles[label]
        if len(rows):
            x, low, high = rows[axis], rows["low"], rows["high"]
            (lines[label],) = axes.step(x, rows["median"], where="post", **style)
            axes.fill_between(x, low, high, step="post", color=style["color"], alpha=0.2, lw=0)
    axes.set(xlabel=AXIS_NAMES[axis], xlim=(0, None))
    _tidy(axes)
    return lines


def _styles(results: Results) -> dict[str, dict[str, Any]]:
    families = {}
    for label, generator in zip(results.trials["label"], results.trials["generator"], strict=True):
        named = (name for name in OWN if name in label.lower())  # a bare curve has only its label
        families[label] = generator if isinstance(generator, str) else next(named, label)
    colours, seen, styles = colours_of(families.values()), Counter[str](), {}
    for label, family in sorted(families.items()):
        styles[label] = {"color": colours[family], "linestyle": DASHES[seen[family] % len(DASHES)]}
        seen[family] += 1
    return styles


def _wrapped(labels: Iterable[str]) -> list[str]:
    return [textwrap.fill(label, 32, max_lines=3) for label in labels]


def _add_legend(figure: Figure, lines: dict[str, Any]) -> None:
    figure.legend(list(lines.values()), _wrapped(lines), loc="outside right upper", frameon=False)


def _tidy(axes: Axes) -> None:
    axes.xaxis.set_major_formatter("{x:,.7g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
