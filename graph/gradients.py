"""The reference for the Gradient pass: a loss, and its derivatives by finite differences."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .bounded import Bounded
from .evaluate import evaluate
from .model import Graph, Node
from .tensors import Draw, Leaf

STEP = 1e-5
# Each probe evaluates the graph twice, so only this many elements of an input are checked.
PROBES = 6
# At 0 these have no derivative, and the chain rule may turn that into NaN anywhere upstream.
SINGULAR_OPERANDS = {"sqrt": 0, "log": 0, "power": 0, "divide": 1}


def with_loss(graph: Graph) -> Graph:
    """Adds, as a last output, a weighted sum of all the others."""
    prefix = "_" * (1 + max(map(len, graph.types)))  # longer than any name in use
    nodes, constants, loss = list(graph.nodes), dict(graph.constants), ""
    for position, output in enumerate(graph.outputs):
        weight, product, term, total = (f"{prefix}{letter}{position}" for letter in "wpts")
        # Equal weights would make the gradient of a softmax vanish.
        constants[weight] = Leaf(graph.types[output], draw=Draw(0.5, 1.5, seed=position))
        nodes += [Node("multiply", (output, weight), (product,)), Node("sum", (product,), (term,))]
        nodes += [Node("add", (loss, term), (total,))] if loss else []
        loss = total if loss else term
    return replace(graph, nodes=tuple(nodes), outputs=(*graph.outputs, loss), constants=constants)


def differentiated_inputs(graph: Graph) -> list[str]:
    return [name for name, leaf in graph.inputs.items() if leaf.type.dtype == "float64"]


def gradients(graph: Graph, values: Mapping[str, np.ndarray]) -> list[Bounded]:
    """Of the last output. An element is unchecked where its left and right slopes disagree."""
    tensors = evaluate(graph, values)
    loss, found = tensors[graph.outputs[-1]], []
    probes = PROBES if _is_regular(graph, tensors) else 0
    for name in differentiated_inputs(graph):
        gradient, error = np.zeros(values[name].shape), np.full(values[name].shape, np.inf)
        for at in np.random.RandomState(0).permutation(gradient.size)[:probes]:
            slopes = []
            for step in (-STEP, STEP):
                moved = values[name].copy()
                moved.flat[at] += step
                other = evaluate(graph, {**values, name: moved})[graph.outputs[-1]]
                slopes.append(float(other.value - loss.value) / step)
            slope, gap = sum(slopes) / 2, abs(slopes[0] - slopes[1])
            if gap <= 1e-3 * (1 + abs(slope)):
                gradient.flat[at] = slope
                error.flat[at] = gap + float(loss.error) / STEP + 1e-6 * (1 + abs(slope))
        found.append(Bounded(gradient, error, "float64"))
    return found


def _is_regular(graph: Graph, tensors: Mapping[str, Bounded]) -> bool:
    for node in graph.nodes:
        if node.op in SINGULAR_OPERANDS:
            operand = tensors[node.inputs[SINGULAR_OPERANDS[node.op]]].value
            if ((abs(operand) if node.op == "divide" else operand) < 1e-3).any():
                return False
    return all(
        (abs(each.value) < 1e6).all() and not each.undefined.any() for each in tensors.values()
    )
