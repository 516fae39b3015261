"""Draws a graph from top to bottom, with no layout program to install."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from ..graph.model import Graph
from ..graph.text_files import replacing

MOST_NODES = 60
COLUMN_INCHES, ROW_INCHES = 2.5, 1.25
FONT_POINTS, PADDING, INK = 8, 0.4, "#555555"
COLOURS = {"input": "#D6EAF8", "constant": "#EAECEE", "node": "#FFFFFF", "output": "#FDEBD0"}


@dataclass(frozen=True)
class Box:
    label: str
    role: str
    sources: tuple[int, ...] = ()

    @property
    def half_height(self) -> float:
        """In rows."""
        lines = self.label.count("\n") + 1
        return (0.6 * lines + PADDING) * FONT_POINTS / (72 * ROW_INCHES)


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


def draw_graph(graph: Graph, path: Path | str) -> None:
    draw_boxes(_boxes(graph), Path(path))


def draw_boxes(boxes: list[Box], path: Path) -> None:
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
    for position, box in enumerate(boxes):
        (x, y), colour = places[position], COLOURS[box.role]
        style = {"boxstyle": f"round,pad={PADDING}", "facecolor": colour, "edgecolor": INK}
        axes.text(
            x,
            y,
            box.label,
            ha="center",
            va="center",
            size=FONT_POINTS,
            bbox=style,
            zorder=4,
            parse_math=False,
        )
        # Cutting arrows at the boxes is slow, so they run from edge to edge, in operand order.
        ends = np.linspace(x - 0.12, x + 0.12, len(box.sources) + 2)[1:-1]
        for source, end in zip(box.sources, ends, strict=True):
            arrow = FancyArrowPatch(
                (places[source][0], heights[source] - boxes[source].half_height),
                (end, y + box.half_height),
                arrowstyle="-|>",
                connectionstyle=f"arc3,rad={0.35 if heights[source] - y > 1 else 0}",
                color=INK,
                mutation_scale=10,
                shrinkA=0,
                shrinkB=0,
            )
            axes.add_artist(arrow)
    with replacing(path) as file:
        figure.savefig(file, format="png")
