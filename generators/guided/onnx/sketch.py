"""A model while it is varied: its nodes, and the values of its leaves."""

import copy
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from ....frontends.onnx.loading import nodes_in
from ....frontends.onnx.models.layout import Specimen, Value
from ....frontends.onnx.models.validity import check_model
from ....graph.errors import InvalidGraphError, require

__all__ = []  # internal

# Where a leaf stands. A default is an initialiser that is also an input.
INPUT, INITIALISER, CONSTANT, DEFAULT = "input", "initialiser", "Constant", "default"
MOST_ELEMENTS = 2**15
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Leaf:
    """`symbols` names the axes that an input leaves open, with "" for no name."""

    value: np.ndarray
    place: str = INPUT
    symbols: Mapping[int, str] = field(default_factory=dict)


@dataclass
class Sketch:
    """`known` holds the right values of outputs, for as long as no variation changes them.

    `containers` are the inputs that are no tensors. `declared` has the types of outputs, for those
    that ONNX cannot infer.
    """

    opsets: dict[str, int]
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    leaves: dict[str, Leaf] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    known: dict[str, Value] = field(default_factory=dict)
    tolerances: dict[str, np.ndarray] = field(default_factory=dict)
    containers: dict[str, tuple[onnx.TypeProto, Value]] = field(default_factory=dict)
    declared: dict[str, onnx.TypeProto] = field(default_factory=dict)
    functions: list[onnx.FunctionProto] = field(default_factory=list)
    _taken: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, specimen: Specimen) -> Self:
        proto = copy.deepcopy(specimen.proto)
        graph, inputs = proto.graph, {each.name for each in proto.graph.input}
        require(not graph.sparse_initializer, "it has sparse initialisers")
        sketch = cls(
            {each.domain: each.version for each in proto.opset_import},
            outputs=specimen.output_names,
            known=dict(specimen.outputs),
            tolerances=dict(specimen.tolerances),
            declared={each.name: each.type for each in graph.output},
            functions=list(proto.functions),
        )
        for tensor in graph.initializer:
            place = DEFAULT if tensor.name in inputs else INITIALISER
            sketch.leaves[tensor.name] = Leaf(numpy_helper.to_array(tensor), place)
        for each in specimen.needed_inputs:
            require(each.name in specimen.inputs, "it has no stored inputs")
            value = specimen.inputs[each.name]
            if isinstance(value, np.ndarray) and each.type.HasField("tensor_type"):
                axes = enumerate(each.type.tensor_type.shape.dim)
                symbols = {at: x.dim_param for at, x in axes if not x.HasField("dim_value")}
                sketch.leaves[each.name] = Leaf(value, INPUT, symbols)
            else:
                sketch.containers[each.name] = each.type, value
        for node in graph.node:
            if (value := _constant_in(node)) is not None:
                sketch.leaves[node.output[0]] = Leaf(value, CONSTANT)
            else:
                sketch.nodes.append(node)
        return sketch

    def copy(self) -> Self:
        parts: dict[str, Any] = {name: copy.copy(part) for name, part in vars(self).items()}
        return replace(self, **parts | {"nodes": list(map(copy.deepcopy, self.nodes))})

    @property
    def opset(self) -> int:
        return self.opsets.get("", 0)

    @property
    def is_flat(self) -> bool:
        """Whether its nodes show all that it computes."""
        nested = any(each.HasField("g") for node in self.nodes for each in node.attribute)
        return not (nested or self.functions)

    def fresh(self, stem: str = "v") -> str:
        if not self._taken:
            self._taken = {*self.leaves, *self.containers}
            self._taken |= {x for node in nodes_in(self.nodes) for x in (*node.input, *node.output)}
        number = len(self._taken)
        while f"{stem}{number}" in self._taken:
            number += 1
        self._taken.add(f"{stem}{number}")
        return f"{stem}{number}"

    def leaf(self, value: Any, place: str = INITIALISER) -> str:
        self.leaves[name := self.fresh()] = Leaf(np.asarray(value), place)
        return name

    def set_value(self, name: str, value: np.ndarray) -> None:
        self.leaves[name] = replace(self.leaves[name], value=np.asarray(value))

    def make_node(self, op: str, *operands: Any, results: int = 1, **rest: Any) -> onnx.NodeProto:
        """An operand is a name, or the value of a new initialiser."""
        inputs = [each if isinstance(each, str) else self.leaf(each) for each in operands]
        return helper.make_node(op, inputs, [self.fresh() for _ in range(results)], **rest)

    def add(self, op: str, *operands: Any, **attributes: Any) -> str:
        self.nodes.append(self.make_node(op, *operands, **attributes))
        return self.nodes[-1].output[0]

    def rename(self, names: Mapping[str, str]) -> None:
        for node in nodes_in(self.nodes):
            node.input[:] = [names.get(each, each) for each in node.input]
            node.output[:] = [names.get(each, each) for each in node.output]
        self.outputs = [names.get(each, each) for each in self.outputs]
        for part in ("leaves", "known", "tolerances", "containers", "declared"):
            setattr(self, part, {names.get(k, k): v for k, v in getattr(self, part).items()})
        self._taken = set()

    def forget_results(self) -> None:
        self.known, self.tolerances = {}, {}

    def prune(self) -> None:
        """Drops all that no output needs."""
        needed, kept = set(self.outputs), []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.output):
                kept.append(node)
                needed.update(name for each in nodes_in([node]) for name in each.input if name)
        self.nodes = kept[::-1]
        self.leaves = {name: leaf for name, leaf in self.leaves.items() if name in needed}
        self.containers = {name: x for name, x in self.containers.items() if name in needed}

    def types(self) -> dict[str, onnx.TypeProto]:
        """As far as ONNX infers them, at the sizes that the inputs have."""
        return _infer(self._proto(is_static=True))

    def finish(self) -> Specimen:
        """Raises `InvalidGraphError` unless ONNX's checker and inference accept the model."""
        self.prune()
        require(bool(self.nodes), "it has no node")
        sizes = {
            (symbol, leaf.value.shape[axis])
            for leaf in self.leaves.values()
            for axis, symbol in leaf.symbols.items()
            if symbol
        }
        require(len(dict(sizes)) == len(sizes), "a symbol has two sizes")
        proto = self._proto(is_static=False)
        types = _infer(proto)
        for name in self.outputs:
            declared = proto.graph.output.add(name=name).type
            if name in types and types[name].WhichOneof("value") and _has_dtype(types[name]):
                declared.CopyFrom(types[name])
            else:
                require(name in self.declared, f"the type of {name} is unknown")
                declared.CopyFrom(self.declared[name])
                if declared.HasField("tensor_type"):
                    declared.tensor_type.ClearField("shape")
            for axis in declared.tensor_type.shape.dim:
                if axis.dim_param.startswith("unk__"):
                    axis.Clear()
        check_model(proto)
        inputs = {name: leaf.value for name, leaf in self.leaves.items() if leaf.place == INPUT}
        given = {**inputs, **{name: value for name, (_, value) in self.containers.items()}}
        if self.known.keys() >= set(self.outputs):
            return Specimen(proto, given, self.known, self.tolerances)
        return Specimen(proto, given)

    def _proto(self, *, is_static: bool) -> onnx.ModelProto:
        imports = [helper.make_opsetid(*each) for each in self.opsets.items()]
        version = helper.find_min_ir_version_for(imports, ignore_unknown=True)
        # The first with initialisers that are no inputs, or with local functions.
        proto = onnx.ModelProto(ir_version=max(version, 8 if self.functions else 4))
        proto.opset_import.extend(imports)
        proto.functions.extend(self.functions)
        graph = proto.graph
        graph.name = "main"
        for name, leaf in self.leaves.items():
            if leaf.place in (INPUT, DEFAULT):
                symbols = {} if is_static or leaf.place == DEFAULT else leaf.symbols
                sizes = [symbols.get(at, size) for at, size in enumerate(leaf.value.shape)]
                shape = [None if size == "" else size for size in sizes]
                graph.input.append(helper.make_tensor_value_info(name, code_of(leaf.value), shape))
            if leaf.place in (INITIALISER, DEFAULT):
                graph.initializer.append(numpy_helper.from_array(leaf.value, name))
            elif leaf.place == CONSTANT:
                tensor = numpy_helper.from_array(leaf.value)
                graph.node.append(helper.make_node("Constant", [], [name], value=tensor))
        graph.input.extend(helper.make_value_info(k, v[0]) for k, v in self.containers.items())
        graph.node.extend(self.nodes)
        return proto

    def uses(self) -> Iterator[tuple[onnx.NodeProto, int, str]]:
        """Each operand that is given, with its node and its position there."""
        for node in self.nodes:
            yield from ((node, at, name) for at, name in enumerate(node.input) if name)


def code_of(value: np.ndarray | np.dtype | str) -> int:
    dtype = value.dtype if isinstance(value, np.ndarray) else np.dtype(value)
    return helper.np_dtype_to_tensor_dtype(dtype)


def static_type(declared: onnx.TypeProto | None) -> tuple[Shape, np.dtype] | None:
    """The shape and dtype of a tensor, if they are known in full."""
    if declared is None or not declared.tensor_type.HasField("shape"):
        return None
    axes, code = declared.tensor_type.shape.dim, declared.tensor_type.elem_type
    if not code or not all(axis.HasField("dim_value") for axis in axes):
        return None
    return tuple(axis.dim_value for axis in axes), helper.tensor_dtype_to_np_dtype(code)


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    values = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    return {name: x.decode() if isinstance(x, bytes) else x for name, x in values.items()}


def set_attribute(node: onnx.NodeProto, name: str, value: Any) -> None:
    """`None` removes it."""
    for position in reversed(range(len(node.attribute))):
        if node.attribute[position].name == name:
            del node.attribute[position]
    if value is not None:
        require(not isinstance(value, list) or value, f"{name} is an empty list")
        node.attribute.append(helper.make_attribute(name, value))


def _has_dtype(declared: onnx.TypeProto) -> bool:
    return not declared.HasField("tensor_type") or bool(declared.tensor_type.elem_type)


def _constant_in(node: onnx.NodeProto) -> np.ndarray | None:
    if node.op_type != "Constant" or len(node.attribute) != 1:
        return None
    value = helper.get_attribute_value(attribute := node.attribute[0])
    if attribute.name == "value":
        return numpy_helper.to_array(value)
    dtype = {"value_int": "int64", "value_float": "float32"}.get(attribute.name.removesuffix("s"))
    return np.array(value, dtype) if dtype else None


def _infer(proto: onnx.ModelProto) -> dict[str, onnx.TypeProto]:
    try:
        graph = shape_inference.infer_shapes(proto, check_type=True, strict_mode=True).graph
    except (shape_inference.InferenceError, onnx.checker.ValidationError, ValueError) as error:
        raise InvalidGraphError(str(error)) from None
    types = {each.name: each.type for each in (*graph.input, *graph.value_info)}
    for tensor in graph.initializer:
        types[tensor.name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
    for each in graph.value_info:
        sizes = [axis.dim_value for axis in each.type.tensor_type.shape.dim]
        is_small = math.prod(filter(None, sizes)) <= MOST_ELEMENTS
        require(is_small and min(sizes, default=0) >= 0, f"{each.name} has the sizes {sizes}")
    return types
