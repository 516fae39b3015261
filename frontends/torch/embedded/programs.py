"""Saved programs: how a script loads one, and cuts a smaller one from it."""

from __future__ import annotations

import copy
import io
import operator
from typing import Any, Collection

import torch
from torch.export.pt2_archive._package import load_pt2
from torch.utils._pytree import tree_leaves, tree_map

__all__ = []  # internal


def load_program(data: bytes) -> Any:
    """This may run code that the file holds."""
    try:
        program = torch.export.load(io.BytesIO(data))
    except RuntimeError:
        load_pt2(io.BytesIO(data))  # raises the cause, which the other only logs
        raise
    if program.example_inputs is None:
        raise ValueError("the program was saved without example inputs; export it again with some")
    return program


def as_module(program: Any) -> tuple[Any, Any, Any]:
    """With its example arguments and keywords. Changes to them leave the program as it is."""
    return copy.deepcopy(program).module(), *copy.deepcopy(program.example_inputs)


def any_size(inputs: Any) -> Any:
    """As `dynamic_shapes`: each axis keeps its size only where the program needs that."""
    return tuple(dict.fromkeys(range(x.dim()), torch.export.Dim.AUTO) for x in inputs)


class Recorder(torch.fx.Interpreter):
    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.values: dict[Any, Any] = {}

    def run_node(self, n: Any) -> Any:
        value = super().run_node(n)
        self.values[n] = tree_map(lambda x: x.clone() if torch.is_tensor(x) else x, value)
        return value


def cut_program(program: Any, positions: Collection[int]) -> bytes:
    """Only the operators at these positions. What the others gave them, inputs give them now."""
    module, arguments, keywords = as_module(program)
    recorder = Recorder(module)
    with torch.no_grad():
        recorder.run(*tree_leaves([arguments, keywords]), enable_io_processing=False)
    calls = [node for node in module.graph.nodes if node.op == "call_function"]
    operators = [node for node in calls if node.target is not operator.getitem]
    kept = {node for at, node in enumerate(operators) if at in positions}
    kept.update(x for x in calls if x.target is operator.getitem and x.args[0] in kept)
    graph, made, inputs = torch.fx.Graph(), {}, []
    ordered = [node for node in calls if node in kept]
    for used in (each for node in ordered for each in node.all_input_nodes):
        if used not in kept and used not in made:
            value = made[used] = recorder.values[used]
            if torch.is_tensor(value):
                made[used] = graph.placeholder(f"x{len(inputs)}")
                inputs.append(value)
    for node in ordered:
        for used in node.all_input_nodes:
            if isinstance(made[used], torch.nn.Module):  # a branch of `cond`
                made[used] = graph.node_copy(used)
        made[node] = graph.node_copy(node, made.__getitem__)
    ends = [
        x for x in ordered if torch.is_tensor(recorder.values[x]) and not kept.issuperset(x.users)
    ]
    graph.output(tuple(made[node] for node in ends or ordered[-1:]))
    shapes = any_size(inputs) if program.range_constraints else None
    part = torch.export.export(
        torch.fx.GraphModule(module, graph), tuple(inputs), dynamic_shapes=shapes
    )
    torch.export.save(part, file := io.BytesIO())
    return file.getvalue()
