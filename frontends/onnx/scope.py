"""Converts the nodes of a graph or a function, and keeps the names of their tensors."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError, require
from ...graph.limits import MAXIMUM_NODES
from . import schemas
from .call import Call, Rule
from .folding import MAXIMUM_FOLDED_ELEMENTS, FoldingBuilder

__all__ = []  # internal

# Nested loops must end somewhere. Most nodes that only compute shapes are dropped later.
MAXIMUM_CONVERTED_NODES = 10 * MAXIMUM_NODES


@dataclass(frozen=True)
class Scope:
    rules: Mapping[str, Rule]
    builder: FoldingBuilder
    opset: int
    # The model's own. onnx's inliner is not used, as it loses their default attributes.
    functions: Mapping[tuple[str, str, str], onnx.FunctionProto]
    steps: Iterator[int] = field(default_factory=lambda: iter(range(MAXIMUM_CONVERTED_NODES)))
    # An initializer waits until it is needed.
    names: ChainMap[str, Value | onnx.TensorProto] = field(default_factory=lambda: ChainMap({}))
    # Inside a function's body: what its caller gave, and the inputs that it left out.
    attributes: Mapping[str, onnx.AttributeProto] = field(default_factory=dict)
    omitted: frozenset[str] = frozenset()

    def value(self, name: str) -> Value:
        owner = next((each for each in self.names.maps if name in each), None)
        if owner is None:
            raise InvalidGraphError(f"{name!r} is undefined, or an optional result graphcov lacks")
        found = owner[name]
        if not isinstance(found, Value):
            with located(f"initializer {name!r}"):
                owner[name] = found = self.constant(onnx.numpy_helper.to_array(found))
        return found

    def array(self, name: str) -> np.ndarray:
        return self.contents(self.value(name), repr(name))

    def contents(self, value: Value, role: str = "its condition") -> np.ndarray:
        require(
            self.builder.is_known(value),
            f"{role} must be a constant, but is known only at run time; "
            "make it an initializer, or store inputs in test_data_set_0",
        )
        return self.builder.contents(value)

    def is_constant(self, value: Value) -> bool:
        return self.builder.is_constant(value)

    def constant(self, array: np.ndarray) -> Value:
        return self.builder.weight(array)

    def run(self, graph: onnx.GraphProto, inputs: Sequence[Value]) -> list[Value]:
        names = {each.name: value for each, value in zip(graph.input, inputs, strict=True)}
        return self.convert(graph, names)

    def convert(self, graph: onnx.GraphProto, inputs: Mapping[str, Value]) -> list[Value]:
        """The outputs of a graph, which sees this scope's names too."""
        self._count_step()
        initializers = {tensor.name: tensor for tensor in graph.initializer}
        inner = replace(self, names=self.names.new_child({**initializers, **inputs}))
        for node in graph.node:
            inner._add(node)
        with located("outputs"):
            return [inner.value(declared.name) for declared in graph.output]

    def expand(self, node: onnx.NodeProto) -> list[Value | None]:
        """The results of the function by which ONNX defines the node's operator."""
        operands = [self.value(name) if name else None for name in node.input]
        body = schemas.function_body(node, self.opset, operands)
        declared = schemas.checked_schema(node, self.opset).attributes
        return self._call(node, body, {name: each.default_value for name, each in declared.items()})

    def _call_local(self, node: onnx.NodeProto, key: tuple[str, str, str]) -> list[Value | None]:
        body = self.functions[key]
        others = {each: function for each, function in self.functions.items() if each != key}
        defaults = {each.name: each for each in body.attribute_proto}
        # No function may call itself.
        return replace(self, functions=others)._call(node, body, defaults)

    def _call(
        self,
        node: onnx.NodeProto,
        body: onnx.FunctionProto,
        defaults: Mapping[str, onnx.AttributeProto],
    ) -> list[Value | None]:
        require(len(node.input) <= len(body.input), f"it takes only {len(body.input)} inputs")
        given = {own: self.value(x) for own, x in zip(body.input, node.input, strict=False) if x}
        inner = replace(
            self,
            opset=schemas.opset_of(body, self.opset),
            names=ChainMap({**given}),
            attributes={**defaults, **{each.name: each for each in node.attribute}},
            omitted=frozenset(body.input).difference(given),
        )
        for part in body.node:
            inner._add(part)
        return [inner.value(name) if name in inner.names else None for name in body.output]

    def _add(self, node: onnx.NodeProto) -> None:
        self._count_step()
        op = node.op_type if node.domain in schemas.DOMAINS else f"{node.domain}.{node.op_type}"
        with located(f"node {node.name or ', '.join(node.output)!r} ({op})"):
            node = self._resolved(node)
            if (key := (node.domain, node.op_type, node.overload)) in self.functions:
                results = self._call_local(node, key)
            elif op in self.rules:
                schemas.check_opset(self.opset)
                schemas.checked_schema(node, min(self.opset, schemas.NEWEST_CHECKED_OPSET))
                attrs = {attribute.name: _plain(attribute) for attribute in node.attribute}
                results = self.rules[op](Call(node, attrs, self.opset, self, self.builder))
            elif schemas.has_function(op):
                results = self.expand(node)
            else:
                raise InvalidGraphError("graphcov has no such operator")
            results = [results] if isinstance(results, Value) else results
            for name, result in zip(node.output, results, strict=False):
                if name and result:
                    self.names[name] = self._folded(node, result)

    def _folded(self, node: onnx.NodeProto, result: Value) -> Value:
        """Arithmetic on shapes leaves no vertices. Folding other constants is a compiler's job."""
        measured = self.builder.from_shapes
        operands = (self.names.get(name) for name in node.input)
        if node.op_type not in ("Shape", "Size"):
            if not any(isinstance(each, Value) and each.name in measured for each in operands):
                return result
            if not self.is_constant(result) or result.type.size > MAXIMUM_FOLDED_ELEMENTS:
                return result
            result = self.constant(self.contents(result))
        measured.add(result.name)
        return result

    def _resolved(self, node: onnx.NodeProto) -> onnx.NodeProto:
        """The node, with the attributes and omissions of the function's caller filled in."""
        if self.omitted.isdisjoint(node.input) and not any(x.ref_attr_name for x in node.attribute):
            return node
        inputs = ["" if name in self.omitted else name for name in node.input]
        copy = onnx.helper.make_node(
            node.op_type, inputs, node.output, domain=node.domain, overload=node.overload
        )
        for attribute in node.attribute:
            name = attribute.ref_attr_name
            source = self.attributes.get(name) if name else attribute
            if source is not None and source.type:
                copy.attribute.append(source)
                copy.attribute[-1].name = attribute.name
        return copy

    def _count_step(self) -> None:
        require(
            next(self.steps, None) is not None,
            f"the model unrolls to over {MAXIMUM_CONVERTED_NODES:,} nodes",
        )


def _plain(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    return value.decode() if isinstance(value, bytes) else value


@contextmanager
def located(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidGraphError as error:
        raise InvalidGraphError(f"{place}: {error}") from None
    # Models come from other fuzzers, and onnx's checker accepts many that break an operator's
    # rules, so the rules meet impossible shapes and axes.
    except (
        ArithmeticError,
        LookupError,
        MemoryError,
        RuntimeError,
        TypeError,
        ValueError,
        onnx.shape_inference.InferenceError,
    ) as error:
        raise InvalidGraphError(f"{place} is malformed: {type(error).__name__}: {error}") from None
