"""Moves all of a model's nodes into a branch, a loop's body or a function."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ....graph.errors import require
from ...picking import pick
from .sketch import INITIALISER, INPUT, Leaf, Sketch, code_of, static_type
from .variations import Variation, one_of

__all__ = []  # internal

DOMAIN = "local"


def _body(sketch: Sketch, *, owns_constants: bool = False) -> onnx.GraphProto:
    """A copy of the nodes, with new names for their results, that reads the outer leaves."""
    sketch.prune()
    require(sketch.is_flat and sketch.opset >= 11, "it cannot be nested")
    require(sketch.leaves.keys().isdisjoint(sketch.outputs), "a leaf is an output")
    types, inner = sketch.types(), sketch.copy()
    require(all(name in types for name in sketch.outputs), "a result's type is unknown")
    constants = [k for k, v in sketch.leaves.items() if owns_constants and v.place == INITIALISER]
    results = [name for node in sketch.nodes for name in node.output if name]
    names = {name: sketch.fresh() for name in (*results, *constants)}
    inner.rename(names)
    is_static = not any(leaf.symbols for leaf in sketch.leaves.values())
    outputs = [helper.make_value_info(names[name], types[name]) for name in sketch.outputs]
    for axis in (axis for each in outputs for axis in each.type.tensor_type.shape.dim):
        if not is_static or not axis.HasField("dim_value"):
            axis.Clear()
    tensors = [numpy_helper.from_array(sketch.leaves[x].value, names[x]) for x in constants]
    return helper.make_graph(inner.nodes, "body", [], outputs, tensors)


def in_branch(sketch: Sketch, random: np.random.Generator) -> None:
    """Both branches compute the same, so the condition may be anything."""

    def branching(results: list[str], *bodies: onnx.GraphProto) -> onnx.NodeProto:
        return helper.make_node("If", [flag], results, then_branch=bodies[0], else_branch=bodies[1])

    bodies = [_body(sketch, owns_constants=random.random() < 0.4) for _ in range(3)]
    flag = sketch.leaf(np.array(random.random() < 0.5), pick([INPUT, INPUT, INITIALISER], random))
    if random.random() < 0.25:
        outputs = [helper.make_value_info(sketch.fresh(), each.type) for each in bodies[0].output]
        nested = branching([each.name for each in outputs], bodies[0], bodies[2])
        bodies[0] = helper.make_graph([nested], "nested", [], outputs)
    sketch.nodes = [branching(sketch.outputs, *bodies)]


def _stack_results(sketch: Sketch, count: int) -> None:
    types = sketch.types()
    require(all(static_type(types.get(x)) for x in sketch.outputs), "the results cannot be stacked")
    known = sketch.known.items()
    sketch.known = {name: np.stack([x] * count) for name, x in known if isinstance(x, np.ndarray)}
    sketch.tolerances = {name: np.stack([x] * count) for name, x in sketch.tolerances.items()}


def in_loop(sketch: Sketch, random: np.random.Generator) -> None:
    body, count = _body(sketch), int(random.integers(1, 4))
    _stack_results(sketch, count)
    step, going, again = (sketch.fresh() for _ in range(3))
    body.input.append(helper.make_tensor_value_info(step, TensorProto.INT64, []))
    body.input.append(helper.make_tensor_value_info(going, TensorProto.BOOL, []))
    body.node.append(helper.make_node("Identity", [going], [again]))
    body.output.insert(0, helper.make_tensor_value_info(again, TensorProto.BOOL, []))
    trips = sketch.leaf(np.array(count), pick([INPUT, INITIALISER], random))
    operands = [trips, sketch.leaf(np.array(True))]
    sketch.nodes = [helper.make_node("Loop", operands, sketch.outputs, body=body)]


def in_scan(sketch: Sketch, random: np.random.Generator) -> None:
    body, count = _body(sketch), int(random.integers(1, 4))
    _stack_results(sketch, count)
    name = one_of([name for name, leaf in sketch.leaves.items() if leaf.place == INPUT], random)
    value, row = sketch.leaves[name].value, sketch.fresh()
    body.input.append(helper.make_tensor_value_info(row, code_of(value), value.shape))
    for node in body.node:
        node.input[:] = [row if each == name else each for each in node.input]
    axis, direction = int(random.integers(value.ndim + 1)), int(random.integers(2))
    sketch.leaves[name] = Leaf(np.stack([value] * count, axis))
    scan = helper.make_node("Scan", [name], sketch.outputs, body=body, num_scan_inputs=1)
    scan.attribute.append(helper.make_attribute("scan_input_axes", [axis]))
    scan.attribute.append(helper.make_attribute("scan_input_directions", [direction]))
    sketch.nodes = [scan]


def in_function(sketch: Sketch, random: np.random.Generator) -> None:
    body, operands = _body(sketch), [*sketch.leaves, *sketch.containers]
    imports = [helper.make_opsetid(*each) for each in sketch.opsets.items()]
    results = [each.name for each in body.output]
    sketch.functions = [helper.make_function(DOMAIN, "Call", operands, results, body.node, imports)]
    sketch.opsets[DOMAIN] = 1
    sketch.nodes = [helper.make_node("Call", operands, sketch.outputs, domain=DOMAIN)]


WRAPPERS: dict[str, Variation] = {
    "If": in_branch,
    "Loop": in_loop,
    "Scan": in_scan,
    "function": in_function,
}
