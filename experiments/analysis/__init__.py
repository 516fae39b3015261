"""Loads runs into pandas frames and compares them. It imports neither a compiler nor TensorFlow."""

from .comparison import (
    at_equal_cpu,
    components,
    final_coverage,
    median_curves,
    significance,
    summary,
    time_to_reach,
    unique_coverage,
)
from .figures import plot_components, plot_coverage, plot_final, plot_metrics, save_figure
from .loading import load
from .report import write_report
from .results import Results
from .tables import save_table, to_csv, to_latex

__all__ = [
    "Results",
    "at_equal_cpu",
    "components",
    "final_coverage",
    "load",
    "median_curves",
    "plot_components",
    "plot_coverage",
    "plot_final",
    "plot_metrics",
    "save_figure",
    "save_table",
    "significance",
    "summary",
    "time_to_reach",
    "to_csv",
    "to_latex",
    "unique_coverage",
    "write_report",
]
