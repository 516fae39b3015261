"""How named sets overlap, as a table and as an UpSet plot. Their members may be anything."""

from collections.abc import Collection, Hashable, Mapping

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...graph.errors import InputError
from .style import LINE, STYLE, inches_of, new_figure, row_edges, shown

__all__ = []  # internal

Sets = Mapping[str, Collection[Hashable]]
MOST_BARS = {1: 10, 2: 14}
ROW_GAP = 0.3  # in lines
INK, FAINT = "#333333", "#dddddd"


def intersections(sets: Sets) -> pd.DataFrame:
    """The `count` of members that exactly the sets in `labels` share, the largest first."""
    members = [
        pd.Series(each if isinstance(each, np.ndarray) else list(each)) for each in sets.values()
    ]
    if not any(map(len, members)):
        return pd.DataFrame(columns=["labels", "count"])
    numbers, distinct = pd.factorize(pd.concat([each for each in members if len(each)]))
    is_member = np.zeros((len(distinct), len(sets)), bool)
    is_member[numbers, np.repeat(np.arange(len(sets)), list(map(len, members)))] = True
    counts = pd.DataFrame(is_member).value_counts().sort_index(ascending=False)
    patterns = counts.index.to_frame().to_numpy()
    labels = [tuple(name for name, has in zip(sets, row, strict=True) if has) for row in patterns]
    table = pd.DataFrame({"labels": labels, "count": counts.to_numpy()})
    return table.sort_values("count", ascending=False, kind="stable", ignore_index=True)


@matplotlib.rc_context(STYLE)
def plot_overlap(
    sets: Sets, unit: str = "members", *, columns: int = 2, most: int | None = None
) -> Figure:
    """A bar for each of the `most` largest `intersections`, over dots that mark its sets."""
    table = intersections(sets)
    if table.empty:
        raise InputError(f"there are no {unit}, so nothing overlaps")
    names = shown(sets, 20 if columns == 1 else 32)
    matrix = row_edges(names, ROW_GAP)[-1]
    figure = new_figure(columns, 1.65 + matrix)
    largest = table.head(most or MOST_BARS[columns])
    bars, dots = figure.subplots(2, sharex=True, height_ratios=[1.4, matrix])
    dots.set_xlim(-0.6, max(len(largest), 4) - 0.4)

    sizes = [table.loc[[name in row for row in table["labels"]], "count"].sum() for name in sets]
    totals = [f"{size:,}" for size in sizes]
    counts = [f"{count:,}" for count in largest["count"]]
    room = (figure.get_figwidth() - inches_of(names) - inches_of(totals) - 0.4) / len(largest)
    is_upright = inches_of(counts) > 0.9 * room
    drawn = bars.bar(range(len(largest)), largest["count"], width=0.65, color=INK)
    bars.bar_label(drawn, counts, padding=2, rotation=90 if is_upright else 0)
    headroom = 0.08 + (inches_of(counts[:1]) if is_upright else LINE)
    bars.set_ylim(0, largest["count"].max() * 1.4 / (1.4 - headroom))
    bars.set(yticks=[], ylabel=f"{unit[:1].upper()}{unit[1:]}\nin exactly these")
    bars.spines[["top", "right", "left"]].set_visible(False)
    bars.tick_params(bottom=False)

    _draw_dots(dots, [[name in row for name in sets] for row in largest["labels"]], names, totals)
    if len(rest := table.iloc[len(largest) :]):
        others = "1 smaller group holds" if len(rest) == 1 else f"{len(rest)} smaller groups hold"
        dots.set_xlabel(f"{others} {rest['count'].sum():,} more", fontsize="medium")
    return figure


def _draw_dots(axes: Axes, groups: list[list[bool]], names: list[str], totals: list[str]) -> None:
    is_member, edges = np.array(groups), row_edges(names, ROW_GAP)
    middles = (edges[:-1] + edges[1:]) / 2
    for wanted, colour in ((False, FAINT), (True, INK)):
        places, sets = np.nonzero(is_member == wanted)
        axes.plot(places, middles[sets], "o", color=colour, markersize=5)
    rows = [middles[group] for group in is_member]
    ends = [each[0] for each in rows], [each[-1] for each in rows]
    axes.vlines(range(len(rows)), *ends, color=INK, linewidth=1, zorder=3)
    for row in range(0, len(names), 2):
        axes.axhspan(edges[row], edges[row + 1], color="#f4f4f4", linewidth=0, zorder=0)
    axes.set(xticks=[], ylim=(edges[-1], 0))
    axes.set_yticks(middles, names)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    for row, text in [(0, "In all"), *zip(middles, totals, strict=True)]:
        axes.annotate(
            text,
            (1, row),
            (72 * inches_of([*totals, "In all"]) + 4, 0),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            ha="right",
            va="center_baseline" if row else "bottom",
            style="normal" if row else "italic",
            annotation_clip=False,
        )
