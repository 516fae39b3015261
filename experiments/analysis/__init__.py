"""Loads runs into pandas frames and compares them. It imports neither a compiler nor TensorFlow."""

from .bug_exhibits import plot_bug_times, plot_bugs
from .bug_statistics import bug_significance, bug_summary, bugs_found, time_to_bugs
from .bugs import find_bugs
from .comparison import (
    at_equal_cpu,
    components,
    covered_units,
    diversity,
    final_coverage,
    median_curves,
    significance,
    summary,
    time_to_reach,
    unique_coverage,
)
from .compilers import compiler_summary, plot_compilers
from .figures import plot_coverage, plot_diversity, plot_final, plot_metrics
from .heat_maps import plot_components, plot_passes
from .loading import load, load_by_compiler
from .names import proper_names
from .overlap import intersections, plot_overlap
from .report import write_report
from .results import Results
from .shares import component_shares, pass_shares
from .style import save_figure
from .tables import save_table, to_csv, to_latex

__all__ = [
    "Results",
    "at_equal_cpu",
    "bug_significance",
    "bug_summary",
    "bugs_found",
    "compiler_summary",
    "component_shares",
    "components",
    "covered_units",
    "diversity",
    "final_coverage",
    "find_bugs",
    "intersections",
    "load",
    "load_by_compiler",
    "median_curves",
    "pass_shares",
    "plot_bug_times",
    "plot_bugs",
    "plot_compilers",
    "plot_components",
    "plot_coverage",
    "plot_diversity",
    "plot_final",
    "plot_metrics",
    "plot_overlap",
    "plot_passes",
    "proper_names",
    "save_figure",
    "save_table",
    "significance",
    "summary",
    "time_to_bugs",
    "time_to_reach",
    "to_csv",
    "to_latex",
    "unique_coverage",
    "write_report",
]
