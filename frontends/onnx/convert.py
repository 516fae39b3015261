"""Turns a whole ONNX model into a graph."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from ...graph.builder import GraphBuilder, Value
from ...graph.errors import InvalidGraphError
from ...graph.model import Graph, Node
from ...graph.tensors import DTYPES, FLOATS, Draw, Leaf, TensorType
from . import arithmetic, layers, shapes
from .call import Call, Rule, dtype_name

RULES: dict[str, Rule] = {**arithmetic.RULES, **shapes.RULES, **layers.RULES}

# Operators with no rule, which are worked out here from constants and shapes.
_STATIC = ("Constant", "ConstantOfShape", "Range", "Shape", "Size")
_DOMAINS = ("", "ai.onnx")
_OLDEST_OPSET = 7
_MAX_STATIC_ELEMENTS = 2**24


class _LocatedError(InvalidGraphError):
    """Already names its node."""


def convert_model(
    model: onnx.ModelProto, *, unknown_size: int = 1, max_stored: int | None = None
) -> Graph:
    """The graph of a model at inference, inputs and outputs in order.

    `unknown_size` fills the axes that the inputs leave open. A float weight of more than
    `max_stored` elements becomes seeded values of the same mean and deviation. Raises
    `InvalidGraphError`, which names the node, for what cannot be converted.
    """
    opset = max(
        (entry.version for entry in model.opset_import if entry.domain in _DOMAINS), default=0
    )
    if opset < _OLDEST_OPSET:
        raise InvalidGraphError(f"opset {opset} is too old; export with {_OLDEST_OPSET} or later")
    graph, scope = model.graph, _Scope(opset, max_stored)
    for tensor in graph.initializer:
        with _located(f"initializer {tensor.name!r}"):
            scope.arrays[tensor.name] = onnx.numpy_helper.to_array(tensor)
    for declared in graph.input:
        if declared.name not in scope.arrays:
            with _located(f"input {declared.name!r}"):
                leaf = Leaf(_input_type(declared.type, unknown_size))
            scope.values[declared.name] = scope.builder.leaf(leaf, constant=False)
    for node in graph.node:
        scope.add(node)
    with _located("outputs"):
        outputs = [scope.value(declared.name) for declared in graph.output]
    scope.builder.nodes = _needed(scope.builder.nodes, outputs)
    if not scope.builder.nodes:
        raise InvalidGraphError("the model computes nothing at inference")
    return scope.builder.build(outputs)


class _Scope:
    """The model's tensors, each as a value of the graph, a known array, or both.

    A node of constants waits until it is needed. It becomes vertices if it is needed as data,
    since folding it is the compiler's job, and an array if it is needed as a shape or an axis.
    """

    def __init__(self, opset: int, max_stored: int | None) -> None:
        self.builder = GraphBuilder()
        self.values: dict[str, Value] = {}
        self.arrays: dict[str, np.ndarray] = {}
        self._waiting: dict[str, onnx.NodeProto] = {}
        self._from_shapes: set[str] = set()
        self._opset = opset
        self._max_stored = max_stored

    def add(self, node: onnx.NodeProto) -> None:
        inputs = [name for name in node.input if name]
        with _located(_describe(node)):
            if node.domain not in _DOMAINS or node.op_type not in (*RULES, *_STATIC):
                raise InvalidGraphError("graphcov has no such operator")
            constant = all(name in self.arrays or name in self._waiting for name in inputs)
            if node.op_type in ("Shape", "Size") or (constant and self._from_shapes & {*inputs}):
                self._evaluate(node)
                self._from_shapes.update(node.output)
            elif node.op_type in _STATIC:
                self._evaluate(node)
            elif constant:
                self._waiting.update(dict.fromkeys(node.output, node))
            else:
                self._convert(node)

    def value(self, name: str) -> Value:
        if name not in self.values and name in self._waiting:
            with _located(_describe(self._waiting[name])):
                self._convert(self._waiting[name])
        elif name not in self.values and name in self.arrays:
            self.values[name] = self.builder.leaf(self._leaf(self.arrays[name]), constant=True)
        if name not in self.values:
            raise InvalidGraphError(f"{name!r} is undefined, or an optional result graphcov lacks")
        return self.values[name]

    def array(self, name: str) -> np.ndarray:
        if name not in self.arrays:
            if name not in self._waiting:
                raise InvalidGraphError(
                    f"{name!r} must be a constant, but is known only at run time"
                )
            self._evaluate(self._waiting[name])
        return self.arrays[name]

    def _convert(self, node: onnx.NodeProto) -> None:
        attrs = {attribute.name: _attribute(attribute) for attribute in node.attribute}
        results = RULES[node.op_type](Call(node, attrs, self._opset, self, self.builder))
        results = [results] if isinstance(results, Value) else results
        self.values.update(zip(node.output, results, strict=False))

    def _evaluate(self, node: onnx.NodeProto) -> None:
        if node.op_type in ("Shape", "Size") and node.input[0] not in self.arrays:
            feeds = {node.input[0]: np.broadcast_to(0, self.value(node.input[0]).shape)}
        else:
            feeds = {name: self.array(name) for name in node.input if name}
        if (
            _static_size(node.op_type, [feeds.get(name) for name in node.input])
            > _MAX_STATIC_ELEMENTS
        ):
            raise InvalidGraphError(
                f"a constant of over {_MAX_STATIC_ELEMENTS} elements is too large"
            )
        if any(attribute.HasField("sparse_tensor") for attribute in node.attribute):
            raise InvalidGraphError("sparse constants are not supported")
        untyped = onnx.helper.make_empty_tensor_value_info
        outputs = [name for name in node.output if name]
        alone = onnx.helper.make_graph(
            [node], "node", [*map(untyped, feeds)], [*map(untyped, outputs)]
        )
        evaluator = ReferenceEvaluator(alone, opsets={node.domain: self._opset})
        results = map(np.asarray, evaluator.run(None, feeds))
        self.arrays.update(zip(outputs, results, strict=True))

    def _leaf(self, array: np.ndarray) -> Leaf:
        if array.dtype.name not in DTYPES:
            raise InvalidGraphError(f"type {array.dtype.name} is not supported")
        leaf = Leaf.of(array)
        if self._max_stored is None or array.size <= self._max_stored:
            return leaf
        if array.dtype.name not in FLOATS or not np.isfinite(array).all():
            return leaf
        mean, reach = array.mean(dtype=float), math.sqrt(3) * array.std(dtype=float)
        # Staying inside the real range keeps a variance positive.
        low, high = np.clip([mean - reach, mean + reach], array.min(), array.max()).tolist()
        return Leaf(leaf.type, draw=Draw(low, high))


def _static_size(op_type: str, operands: Sequence[Any]) -> float:
    """The size of a result that a few bytes of the model can make as large as they like."""
    if op_type == "Range":
        start, limit, step = (operand.item() for operand in operands)
        return (limit - start) / step
    if op_type == "ConstantOfShape":
        return math.prod(operands[0].tolist())
    if op_type == "Expand":
        return math.prod(np.broadcast_shapes(operands[0].shape, operands[1].tolist()))
    return operands[0].size * math.prod(operands[1].tolist()) if op_type == "Tile" else 0


def _input_type(declared: onnx.TypeProto, unknown_size: int) -> TensorType:
    if not declared.tensor_type.HasField("shape"):
        raise InvalidGraphError("it is not a tensor of known rank")
    shape = tuple(
        axis.dim_value if axis.HasField("dim_value") and axis.dim_value >= 0 else unknown_size
        for axis in declared.tensor_type.shape.dim
    )
    return TensorType(shape, dtype_name(declared.tensor_type.elem_type))


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    return value.decode() if isinstance(value, bytes) else value


def _needed(nodes: Sequence[Node], outputs: Sequence[Value]) -> list[Node]:
    """Drops the nodes whose only purpose was their shape."""
    names, kept = {output.name for output in outputs}, []
    for node in reversed(nodes):
        if not names.isdisjoint(node.outputs):
            names.update(node.inputs)
            kept.append(node)
    return kept[::-1]


def _describe(node: onnx.NodeProto) -> str:
    op = node.op_type if node.domain in _DOMAINS else f"{node.domain}.{node.op_type}"
    return f"node {node.name or ', '.join(node.output)!r} ({op})"


@contextmanager
def _located(place: str) -> Iterator[None]:
    try:
        yield
    except _LocatedError:
        raise
    except InvalidGraphError as error:
        raise _LocatedError(f"{place}: {error}") from None
    # Models come from other fuzzers, and onnx's checker accepts many that break an operator's
    # rules, so the rules meet missing attributes and impossible axes.
    except (
        ArithmeticError,
        LookupError,
        MemoryError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise _LocatedError(f"{place} is malformed: {type(error).__name__}: {error}") from None
