"""The figures of the bug benchmark, and its sections of the report."""

import textwrap
from collections.abc import Iterator
from functools import partial

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ...graph.errors import InputError
from .bug_statistics import (
    bug_curves,
    bug_significance,
    bug_summary,
    bugs_found,
    fates,
    horizon,
    time_to_bugs,
)
from .bugs import Bugs, find_bugs
from .exhibit import Exhibit
from .figures import AXIS_NAMES
from .overlap import intersections, plot_overlap
from .results import Results
from .style import LINE, STYLE, add_legend, inches_of, line_styles, new_figure, shown, tidy

__all__ = []  # internal

MOST_ROWS = 40


@matplotlib.rc_context(STYLE)
def plot_bugs(bugs: Bugs, axis: str = "cpu_seconds", *, columns: int = 2) -> Figure:
    """A trial's median confirmed bugs with the 95% band, as far as every trial went."""
    curves, styles, lines = bug_curves(bugs, axis), line_styles(bugs.results), {}
    figure = new_figure(columns, 2.2 if columns == 1 else 2.9)
    axes = figure.subplots()
    for label in dict.fromkeys(curves["label"]):
        rows, style = curves.loc[curves["label"] == label], styles[label]
        start, gap = style["markevery"]
        marks = (np.arange(start, 1, gap) * (len(rows) - 1)).astype(int)
        # Unclipped, since a line often lies on the axis.
        style = style | {"markevery": marks, "clip_on": False, "zorder": 3}
        (lines[label],) = axes.step(rows[axis], rows["median"], where="post", **style)
        band = rows[axis], rows["low"], rows["high"]
        axes.fill_between(*band, step="post", color=style["color"], alpha=0.2, lw=0)
    top = 1.05 * max(1, *curves["high"])
    axes.set(xlabel=AXIS_NAMES[axis], xlim=(0, None), ylim=(0, top))
    axes.set(ylabel=f"Bugs fixed in {bugs.release}")
    axes.locator_params("y", integer=True)
    tidy(axes, 4 * columns)
    add_legend(figure, lines)
    return figure


@matplotlib.rc_context(STYLE)
def plot_bug_times(
    bugs: Bugs, axis: str = "cpu_seconds", *, columns: int = 2, most: int = MOST_ROWS
) -> Figure:
    """The restricted mean time to each of the `most` easiest bugs. A dash is for never."""
    table, end = time_to_bugs(bugs, axis), horizon(bugs, axis)
    found = set().union(*bugs_found(bugs, axis).values())
    if not found:
        raise InputError(f"within the horizon, no trial met a bug that {bugs.release} fixes")
    labels = list(dict.fromkeys(table["label"]))
    names = [name for name in dict.fromkeys(table["bug"]) if name in found][:most]
    means = table.pivot(index="bug", columns="label", values="restricted_mean")
    times = means.loc[names, labels].to_numpy(float)
    is_missed = np.isclose(times, end)
    headings, width = shown(labels, 20), 22 if columns == 1 else 56
    figure = new_figure(columns, 0.6 + 0.75 * inches_of(headings) + 1.35 * LINE * len(names))
    axes = figure.subplots()
    masked = np.ma.masked_where(is_missed, times)
    axes.imshow(masked, cmap="cividis", vmin=0, vmax=end or 1, aspect="auto")
    for (row, column), time in np.ndenumerate(times):
        text = f"{time:,.0f}" if time >= 10 else f"{time:.1f}"
        ink = "black" if time > 0.55 * end else "white"
        text = "\N{EN DASH}" if is_missed[row, column] else text
        axes.text(column, row, text, color=ink, ha="center", va="center_baseline", size="small")
    axes.set_xticks(range(len(labels)), headings, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), [_shortened(name, width) for name in names])
    axes.tick_params(length=0)
    figure.supxlabel(f"{AXIS_NAMES[axis]} to each bug: mean, restricted to {end:,.0f}")
    return figure


def _shortened(text: str, width: int) -> str:
    line = textwrap.shorten(text, 10 * width)
    return line if len(line) <= width else f"{line[: width - 1]}…"


def bug_exhibits(results: Results) -> Iterator[Exhibit]:
    """None unless the trials were run with `findings.fixed_in`."""
    if not (bugs := find_bugs(results)):
        return
    at, found = f"{horizon(bugs):,.0f} CPU seconds", bugs_found(bugs)
    lacking = f" Left out, as not confirmed on that release: {', '.join(bugs.left_out)}."
    yield Exhibit.drawn(
        "bugs",
        partial(plot_bugs, bugs),
        bug_summary(bugs),
        title="Confirmed bugs",
        text=f"A bug is a distinct finding that {bugs.release} fixes. Bugs are a trial's median "
        f"at {at}, which all trials have had; triage is not counted. Low and high bound the 95% "
        "interval. Together are the bugs of all its trials, alone are those that no other "
        "generator finds, and at end is the median at each trial's own end."
        + lacking
        * bool(bugs.left_out),
    )
    if any(found.values()):
        yield Exhibit.drawn(
            "bug_times",
            partial(plot_bug_times, bugs),
            time_to_bugs(bugs),
            title="Time to each bug",
            text="In CPU seconds, the easiest bug first. The figure has the restricted mean, for "
            f"which a miss counts as {at}; a dash means that every trial missed. The table also "
            "has the Kaplan-Meier median, with each trial that misses censored at its own end.",
        )
    if len(found) > 1:
        if any(found.values()):
            yield Exhibit.drawn(
                "bug_overlap",
                partial(plot_overlap, found, "bugs"),
                intersections(found),
                title="Overlap of bugs",
                text=f"A bar counts the bugs that the generators with a dark dot all find within "
                f"{at}, and no other does.",
            )
        yield Exhibit(
            "bug_significance",
            table=bug_significance(bugs),
            title="Differences in bugs",
            text=f"Two-sided Mann-Whitney U tests of the bugs at {at}, with Holm's correction.",
        )
    yield Exhibit(
        "bug_fates",
        table=fates(bugs),
        title=f"Findings in {bugs.release}",
        text="The findings of all trials, added up. Only fixed ones count as bugs. Open ones fail "
        "alike, changed ones fail otherwise, unsupported ones are declined now, unchecked ones "
        "pass without a check of what failed, and flaky ones do not behave alike in every run.",
    )
