"""What a finding's folder shows of an ONNX model."""

import shutil
import textwrap
from pathlib import Path

import onnx

from ..frontends.onnx.models.layout import open_model
from ..frontends.onnx.models.shrinking import reads
from ..graph.model import Model
from .picture import MOST_NODES, Box, draw_boxes

__all__ = []  # internal

LONGEST_LISTING = 6000


def show_model(model: Model, folder: Path, *, draw: bool) -> str:
    """Writes the picture, and a small model in ONNX's test-data layout. Returns it as text."""
    proto = open_model(model).proto
    if draw:
        draw_boxes(_boxes(proto.graph), folder / "graph.png")
    shutil.rmtree(folder / "model", ignore_errors=True)
    if not all(content.is_inline for content in model.files.values()):
        return f"{len(model.operators)} operators; see graph.png"
    for name, content in model.files.items():
        (folder / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "model" / name).write_bytes(content.read())
    return onnx.printer.to_text(proto)[:LONGEST_LISTING]


def _boxes(graph: onnx.GraphProto) -> list[Box]:
    leaves = {
        each.name: Box(f"input\n{onnx.helper.printable_type(each.type)}", "input")
        for each in graph.input
    }
    for each in graph.initializer:
        dtype = onnx.TensorProto.DataType.Name(each.data_type)
        leaves[each.name] = Box(f"constant\n{dtype}, {list(each.dims)}", "constant")
    outputs = {each.name for each in graph.output}
    boxes: list[Box] = []
    positions: dict[str, int] = {}
    for node in graph.node[-MOST_NODES:]:
        operands = [name for name in reads(node) if name in (*node.input, *positions, *leaves)]
        for name in operands:
            if name not in positions:
                positions[name] = len(boxes)
                boxes.append(leaves.get(name, Box("…", "input")))
        listed = (onnx.helper.printable_attribute(each) for each in node.attribute)
        attributes = " ".join(str(each).replace(" ", "") for each in listed)
        lines = [node.op_type, *textwrap.wrap(attributes, 34, max_lines=4)]
        label = "\n".join(lines)
        role = "node" if outputs.isdisjoint(node.output) else "output"
        boxes.append(Box(label, role, tuple(positions[name] for name in operands)))
        positions.update(dict.fromkeys(node.output, len(boxes) - 1))
    return boxes or [Box("no operator", "output")]
