"""What a finding's folder shows of a saved PyTorch program."""

from pathlib import Path

from ..frontends.torch.saved import PROGRAM, calls_in
from ..graph.model import Model
from ..graph.text_files import replacing
from .picture import MOST_NODES, Box, draw_boxes

__all__ = []  # internal


def show_program(model: Model, folder: Path, *, draw: bool) -> str:
    """Writes the picture and the program. Returns its last operators as text."""
    data = model.files[PROGRAM].read()
    with replacing(folder / PROGRAM) as file:
        file.write(data)
    calls, boxes, positions = calls_in(data)[-MOST_NODES:], list[Box](), dict[str, int]()
    used = {name for call in calls for name in call.inputs}
    for call in calls:
        for name in call.inputs:
            if name not in positions:
                positions[name] = len(boxes)
                boxes.append(Box(name, "input"))
        role = "output" if used.isdisjoint(call.outputs) else "node"
        boxes.append(Box(call.operator, role, tuple(positions[name] for name in call.inputs)))
        positions.update(dict.fromkeys(call.outputs, len(boxes) - 1))
    if draw:
        draw_boxes(boxes or [Box("no operator", "output")], folder / "graph.png")
    lines = (f"{', '.join(x.outputs) or '_'} = {x.operator}({', '.join(x.inputs)})" for x in calls)
    return "\n".join(lines)
