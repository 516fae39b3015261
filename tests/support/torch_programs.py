"""Cases and saved programs for the PyTorch tests. PyTorch itself only runs in the sandbox."""

import base64

import numpy as np

from graphcov.frontends.torch.saved import as_model
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case
from graphcov.graph.tensors import Leaf

SAVING = """
import base64, io, torch
from torch import nn

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        {members}

    def forward(self, {parameters}):
        {body}

def main():
    global NOTES
    torch.manual_seed(0)
    program = torch.export.export(Model(), {inputs})
    {afterwards}
    torch.export.save(program, file := io.BytesIO())
    NOTES = base64.b64encode(file.getvalue()).decode()
"""
BYTES, LONGS = "(torch.arange(3, 21, dtype=torch.uint8),)", "(torch.tensor([3, 4, 5]),)"


def saved(runner, body, inputs, parameters="x", members="", afterwards=""):
    outcome = runner.pool.run(SAVING.format_map(locals()))
    assert outcome.verdict == "ok", outcome.log
    return base64.b64decode(outcome.notes)


def saved_case(*arguments, **keywords):
    return Case.of_model(as_model(saved(*arguments, **keywords)))


def least_byte():
    """pytorch/pytorch#191499"""
    builder = GraphBuilder()
    builder.apply("min", builder.leaf(Leaf.of(np.arange(3, 21, dtype="uint8")), constant=False))
    return Case(builder.build())


def halved_longs():
    """apache/tvm#20373"""
    builder = GraphBuilder()
    x = builder.leaf(Leaf.of(np.array([3, 4, 5])), constant=False)
    builder.apply("divide", builder.apply("astype", x, dtype="float32"), builder.constant(2, "f4"))
    return Case(builder.build())


def chain(*ops, shape=(3, 4), passes=()):
    builder = GraphBuilder()
    x = builder.input(shape)
    for op in ops:
        x = builder.apply(op, x)
    return Case(builder.build(), passes=passes)
