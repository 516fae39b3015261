"""The reference for the Gradient pass: a loss, and its derivatives by finite differences."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .bounded import Bounded
from .evaluate import evaluate, results_of
from .model import Graph, Node
from .tensors import Draw, Leaf
from .values import Evaluated, evaluate_case

STEP = 1e-5
# Each probe evaluates the graph twice, so few elements may be checked: `PROBES` of each input, or
# its part of `MOST_PROBES` if that is more. Those are fewer if they would visit too many elements.
PROBES, MOST_PROBES, MOST_VISITED = 6, 256, 2**21
# At 0 these have no derivative, and the chain rule may turn that into NaN anywhere upstream.
SINGULAR_OPERANDS = {"sqrt": 0, "log": 0, "power": 0, "divide": 1}


def differentiated(evaluated: Evaluated) -> tuple[Evaluated, list[Bounded]]:
    """The case with its loss, and the gradients of that loss."""
    evaluated = evaluate_case(replace(evaluated.case, graph=with_loss(evaluated.case.graph)))
    return evaluated, gradients(evaluated.case.graph, evaluated.values)


def probed_share(evaluated: Evaluated) -> float:
    """Of the elements of the gradients, without computing any."""
    graph = evaluated.case.graph
    counts = _count_probes(with_loss(graph), is_regular=_is_regular(graph, evaluated.tensors))
    return sum(counts.values()) / max(sum(graph.types[name].size for name in counts), 1)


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
    for name, probes in _count_probes(graph, is_regular=_is_regular(graph, tensors)).items():
        gradient, error = np.zeros(values[name].shape), np.full(values[name].shape, np.inf)
        for at in np.random.RandomState(0).permutation(gradient.size)[:probes]:
            slopes = []
            for step in (-STEP, STEP):
                moved = values[name].copy()
                moved.flat[at] += step
                other = _loss_with(graph, tensors, {name: Bounded.exact(moved)})
                slopes.append(float(other - loss.value) / step)
            slope, gap = sum(slopes) / 2, abs(slopes[0] - slopes[1])
            if gap <= 1e-3 * (1 + abs(slope)):
                gradient.flat[at] = slope
                error.flat[at] = gap + float(loss.error) / STEP + 1e-6 * (1 + abs(slope))
        found.append(Bounded(gradient, error, "float64"))
    return found


def _count_probes(graph: Graph, *, is_regular: bool) -> dict[str, int]:
    sizes = {name: graph.types[name].size for name in differentiated_inputs(graph)}
    visited = sum(graph.types[node.outputs[0]].size for node in graph.nodes)
    share = min(MOST_PROBES, MOST_VISITED / max(visited, 1)) / max(sum(sizes.values()), 1)
    return {
        name: min(size, max(PROBES, int(share * size))) * is_regular for name, size in sizes.items()
    }


def _loss_with(
    graph: Graph, tensors: Mapping[str, Bounded], changed: dict[str, Bounded]
) -> np.ndarray:
    """Runs only the nodes that the change reaches, and passes no bounds on, which is quicker."""
    known = ChainMap(changed, dict(tensors))
    with np.errstate(all="ignore"):
        for node in graph.nodes:
            if not changed.keys().isdisjoint(node.inputs):
                for name, result in results_of(node, known, narrowed=False).items():
                    changed[name] = replace(result, error=np.zeros(result.value.shape))
    return known[graph.outputs[-1]].value


def _is_regular(graph: Graph, tensors: Mapping[str, Bounded]) -> bool:
    for node in graph.nodes:
        if node.op in SINGULAR_OPERANDS:
            operand = tensors[node.inputs[SINGULAR_OPERANDS[node.op]]].value
            if ((abs(operand) if node.op == "divide" else operand) < 1e-3).any():
                return False
    return all(
        (abs(each.value) < 1e6).all() and not each.undefined.any() for each in tensors.values()
    )
