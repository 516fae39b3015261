"""Writes a graph's nodes in order, and keeps the references true to what was written."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....graph.bounded import Bounded
from ....graph.model import Node
from ....graph.operators import OPERATORS
from ....graph.outlining import Function
from ....graph.values import Evaluated
from ...writing.choices import random_for
from . import (
    activations,
    convolution,
    elementwise,
    gathering,
    matrix,
    movement,
    normalization,
    pooling,
    quantization,
    reductions,
    resize,
    sizes,
)
from .fusions import FUSIONS
from .site import Rule, Site
from .steps import LOCAL_DOMAIN, Body, Step, Value, body_of
from .writer import Writer

__all__ = []  # internal

RULES: dict[str, Rule] = {
    name: rule
    for family in (
        activations,
        convolution,
        elementwise,
        gathering,
        matrix,
        movement,
        normalization,
        pooling,
        quantization,
        reductions,
        resize,
        sizes,
    )
    for name, rule in family.RULES.items()
}


class Walk:
    """`values` and `references` are by the graph's names."""

    def __init__(self, evaluated: Evaluated, writer: Writer) -> None:
        self._evaluated, self._graph, self._writer = evaluated, evaluated.case.graph, writer
        self.values: dict[str, Value] = {}
        self.references: dict[str, Bounded] = dict(evaluated.tensors)
        self._sites: dict[str, Site] = {}

    def start(self, name: str) -> None:
        """From here on, choices depend on this name alone."""
        self._writer.random = random_for(self._evaluated.case.seed, name)

    def write(self, function: Function) -> list[Value]:
        for position in function.body:
            node = self._graph.nodes[position]
            if node.op == "if":
                made = self._branch(node, function.callees[position])
            elif node.op == "call":
                made = self._call(node, *function.callees[position])
            else:
                made = self._apply(node)
            self.values.update(zip(node.outputs, made, strict=False))
        return [self.values[name] for name in function.results]

    def as_outputs(self, values: Sequence[Value]) -> list[Value]:
        """An output must be made by a node of its own graph, and be listed once."""
        w, outputs = self._writer, []
        free = {each.name for step in w.steps for each in step.outputs}
        for value in values:
            outputs.append(value if value.name in free else w.add("Identity", value))
            free.discard(value.name)
        return outputs

    def _refresh(self, node: Node) -> None:
        """What ONNX leaves open in an operand is open in what is computed from it."""
        original = self._evaluated.tensors
        if all(self.references[name] is original[name] for name in node.inputs):
            return
        known = (self.references[name] for name in node.inputs)
        results = OPERATORS[node.op].reference(node.attributes, *known)
        results = results if isinstance(results, tuple) else (results,)
        for name, result in zip(node.outputs, results, strict=False):
            error = np.asarray(np.maximum(result.error, original[name].error))
            self.references[name] = replace(original[name], error=error)

    def _apply(self, node: Node) -> Sequence[Value]:
        w = self._writer
        self.start(node.outputs[0])
        self._refresh(node)
        site = Site(
            node.op,
            node.attributes,
            [self.values[name] for name in node.inputs],
            [self.references[name] for name in node.inputs],
            [self.references[name] for name in node.outputs],
            [self._sites.get(name) for name in node.inputs],
        )
        w.magnitude = site.magnitude
        fused = FUSIONS[node.op](w, site) if node.op in FUSIONS and w.coin(0.6) else None
        made = fused or RULES[node.op](w, site)
        self._sites[node.outputs[0]] = site
        self.references.update(zip(node.outputs, site.results, strict=True))
        first, *others = [made] if isinstance(made, Value) else made
        return [elementwise.unchanged(w, first) if w.odd(0.15) else first, *others]

    def _body(self, function: Function) -> Body:
        with self._writer.scope() as steps:
            outputs = self.as_outputs(self.write(function))
        return body_of(steps, outputs)

    def _branch(self, node: Node, sides: Sequence[Function]) -> Sequence[Value]:
        w, bodies = self._writer, [self._body(side) for side in sides]
        self.start(node.outputs[0])
        self._refresh(node)
        condition, (like,) = self.values[node.inputs[0]], bodies[0].outputs
        if like.dtype == "bfloat16":
            w.need(16, "If on bfloat16")
        if w.odd():
            condition, bodies = w.add("Not", condition), bodies[::-1]
        result = w.fresh("if", like.shape, like.dtype)
        branches = {"then_branch": bodies[0], "else_branch": bodies[1]}
        w.steps.append(Step("If", [condition.name], [result], branches))
        return [result]

    def _call(self, node: Node, callee: Function) -> Sequence[Value]:
        w = self._writer
        self.start(node.outputs[0])
        if w.coin(0.3):
            results = self.write(callee)
        else:
            body = self._body(callee)
            results = [w.fresh("call", each.shape, each.dtype) for each in body.outputs]
            name = f"function_{len(w.functions)}"
            w.functions[name] = body
            w.steps.append(Step(name, body.free, results, {}, LOCAL_DOMAIN))
        self._refresh(node)
        return results
