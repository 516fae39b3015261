"""Draws a graph from top to bottom, with no layout program to install."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from ..graph.model import Graph
from ..graph.text_files import replacing

MOST_NODES = 60
COLUMN_INCHES, ROW_INCHES = 2.5, 1.25
COLOURS = {"input": "#D6EAF8", "constant": "#EAECEE", "node": "#FFFFFF", "output": "#FDEBD0"}


@dataclass(frozen=True)
class Box:
    label: str
    role: str
    sources: tuple[int, ...] = ()


def _boxes(graph: Graph) -> list[Box]:
    """Of a graph too large to read, the last nodes."""
    boxes: list[Box] = []
    positions: dict[str, int] = {}
    for node in graph.nodes[-MOST_NODES:]:
        for name in node.inputs:
            if name not in positions:
                role = "constant" if name in graph.constants else "input"
                positions[name] = len(boxes)
                boxes.append(
                    Box(f"{role if name in graph.leaves else '…'}\n{graph.types[name]}", role)
                )
        attributes = " ".join(
            f"{name}={value}".replace(" ", "") for name, value in node.attrs.items()
        )
        types = " ".join(str(graph.types[name]) for name in node.outputs[:2])
        label = "\n".join([node.op, *textwrap.wrap(attributes, 34, max_lines=4), types])
        role = "output" if set(node.outputs) & set(graph.outputs) else "node"
        boxes.append(Box(label, role, tuple(positions[name] for name in node.inputs)))
        positions.update(dict.fromkeys(node.outputs, len(boxes) - 1))
    return boxes or [Box(str(graph.types[name]), "output") for name in graph.outputs]


def draw_graph(graph: Graph, path: Path) -> None:
    boxes = _boxes(graph)
    # Each box stands right above the highest one that uses it.
    heights = [0] * len(boxes)
    for position in reversed(range(len(boxes))):
        for source in boxes[position].sources:
            heights[source] = max(heights[source], heights[position] + 1)
    rows = defaultdict(list)
    for position, height in enumerate(heights):
        rows[height].append(position)
    places = {
        at: (column - (len(row) - 1) / 2, height)
        for height, row in rows.items()
        for column, at in enumerate(row)
    }

    width = max(map(len, rows.values()))
    figure = Figure(figsize=(width * COLUMN_INCHES, len(rows) * ROW_INCHES), dpi=100)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-width / 2, width / 2), ylim=(-0.5, len(rows) - 0.5))
    axes.set_axis_off()
    patches = []
    for position, box in enumerate(boxes):
        style = {
            "boxstyle": "round,pad=0.4",
            "facecolor": COLOURS[box.role],
            "edgecolor": "#555555",
        }
        text = axes.text(
            *places[position], box.label, ha="center", va="center", size=8, bbox=style, zorder=4
        )
        patches.append(text.get_bbox_patch())
    figure.draw_without_rendering()  # arrows are cut at the boxes, which have no size until then
    for position, box in enumerate(boxes):
        for source in box.sources:
            bend = 0.35 if heights[source] - heights[position] > 1 else 0
            arrow = {
                "arrowstyle": "-|>",
                "color": "#555555",
                "connectionstyle": f"arc3,rad={bend}",
                "patchA": patches[source],
                "patchB": patches[position],
            }
            axes.annotate("", places[position], places[source], arrowprops=arrow)
    with replacing(path) as file:
        figure.savefig(file, format="png")
