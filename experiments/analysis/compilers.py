"""Several compilers side by side. Their units differ, so no count is compared between two."""

import math
from collections.abc import Mapping

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from ...graph.errors import InputError
from .comparison import final_coverage, median_findings, ranked_labels
from .figures import draw_medians
from .results import Results
from .style import STYLE, add_legend, line_styles, new_figure

__all__ = []  # internal


def compiler_summary(compilers: Mapping[str, Results]) -> pd.DataFrame:
    """A trial's medians for each compiler and label, where the compiler's trials are compared."""
    rows = []
    for compiler, results in compilers.items():
        axis = results.fair_axis
        finals, findings = final_coverage(results, axis), median_findings(results, axis)
        total = max((state["total"] for state in results.states.values()), default=0)
        for label in ranked_labels(results, axis):
            own = finals.loc[finals["label"] == label]
            row = {"compiler": compiler, "label": label, "trials": len(own)}
            row |= {axis: own[axis].iloc[0], "findings": findings[label]}
            if results.has_coverage:
                covered = own["covered"].median()
                row |= {"covered": covered, "unit": results.unit}
                row["share"] = covered / (total or math.nan)
            rows.append(row)
    order = "compiler", "label", "trials", "vertices", "cpu_seconds", "covered", "unit", "share"
    table = pd.DataFrame(rows, columns=[*order, "findings"])
    return table.dropna(axis="columns", how="all")


@matplotlib.rc_context(STYLE)
def plot_compilers(compilers: Mapping[str, Results], *, columns: int = 2) -> Figure:
    """A panel of median coverage for each compiler, with one legend."""
    measured = {name: results for name, results in compilers.items() if results.has_coverage}
    if not measured:
        raise InputError("these trials recorded no coverage")
    across = 1 if columns == 1 else 2 if len(measured) == 4 else min(len(measured), 3)
    down = math.ceil(len(measured) / across)
    figure, lines = new_figure(columns, down * (1.7 if columns == 1 else 2.1)), {}
    styles = line_styles(*measured.values())
    for place, (name, results) in enumerate(measured.items(), start=1):
        axes = figure.add_subplot(down, across, place)
        lines |= draw_medians(axes, results, results.fair_axis, "covered", styles, 5)
        axes.set(title=name, ylabel=f"Covered {results.unit}", ylim=(0, None))
    add_legend(figure, lines)
    return figure
