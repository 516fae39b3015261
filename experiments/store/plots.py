"""The pictures of one run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...compilers.protocol import frontend_title
from ...graph.text_files import replacing
from .palette import colours_of, generator_title
from .run_folder import RunFolder, compiler_of

__all__ = []  # internal


def draw_run(folder: RunFolder, state: Mapping[str, Any]) -> None:
    title = generator_title(state["generator"], state["model"])
    if compiler := compiler_of(state):
        title += f" on {compiler}" + (
            f" ({frontend_title(state['frontend'])})" if state["frontend"] else ""
        )

    (colour,) = colours_of([state["generator"]]).values()

    _draw_curve(folder.curve, title, state["unit"], colour, folder.path / "coverage.png")
    if "python_lines" in state:
        path = folder.path / "python_coverage.png"
        _draw_curve(folder.python_curve, title, "Python lines", colour, path)

    figure, axes = _figure(title, "Share")
    vertices, validity, vertex, edge, own_vertex, own_edge, *_ = zip(*folder.metrics, strict=True)
    series, over = (validity, vertex, edge), ""
    if state["config"].get("ops") is None:
        series, over = (validity, own_vertex, own_edge), " over the operators used"
    labels = ("Validity", f"Vertex diversity{over}", f"Edge diversity{over}")
    for values, label, dashes in zip(series, labels, ("-", "--", ":"), strict=True):
        axes.plot(vertices, values, color=colour, linestyle=dashes, label=label)
    axes.set(xlim=(0, None), ylim=(0, 1.03))
    axes.legend(frameon=False)
    with replacing(folder.path / "metrics.png") as file:
        figure.savefig(file, format="png")


def _draw_curve(curve: Sequence[Any], title: str, unit: str, colour: Any, path: Path) -> None:
    figure, axes = _figure(title, f"Covered {unit}")
    vertices, _, _, covered = zip(*curve, strict=True)
    axes.plot(vertices, covered, color=colour, marker="o", markersize=3, clip_on=False)
    axes.annotate(
        f"{covered[-1]:,}",
        (vertices[-1], covered[-1]),
        (0, 7),
        textcoords="offset points",
        ha="right",
    )
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlim=(0, None), ylim=(0, max(*covered, 1) * 1.12))
    with replacing(path) as file:
        figure.savefig(file, format="png")


def _figure(title: str, quantity: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6.4, 3.4), dpi=130, layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="Vertices", ylabel=quantity)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    return figure, axes
