"""Collects the nodes and values of a model, and knows the type of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import defs, helper, numpy_helper, shape_inference

from .....frontends.onnx.models.layout import Specimen

__all__ = []  # internal

MICROSOFT, CLASSICAL = "com.microsoft", "ai.onnx.ml"


@dataclass(frozen=True, eq=False)
class Tensor:
    """A size that is not known is -1. `value` is known for inputs and constants."""

    name: str
    dtype: np.dtype
    shape: tuple[int, ...] = ()
    value: Any = None
    has_rank: bool = True

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype.name

    def declared(self, sizes: Sequence[int | str | None] | None = None) -> onnx.ValueInfoProto:
        if sizes is None and self.has_rank:
            sizes = [size if size >= 0 else None for size in self.shape]
        return helper.make_tensor_value_info(self.name, code_of(self.dtype), sizes)


def code_of(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Assembly:
    def __init__(self, opset: int) -> None:
        self.opset, self.domains = opset, {"": opset}
        self.nodes: list[onnx.NodeProto] = []
        self.outputs: list[Tensor] = []
        self.expected: dict[str, np.ndarray] = {}
        self.tolerances: dict[str, np.ndarray] = {}
        self.declared_inputs: list[onnx.ValueInfoProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.inputs: dict[str, np.ndarray] = {}
        self._count = 0

    def fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem.lower()}_{self._count}"

    def feed(self, value: np.ndarray, sizes: Sequence[int | str | None] | None = None) -> Tensor:
        tensor = Tensor(self.fresh("input"), value.dtype, value.shape, value)
        self.declared_inputs.append(tensor.declared(sizes))
        self.inputs[tensor.name] = value
        return tensor

    def store(self, value: Any, dtype: Any = None) -> Tensor:
        value = np.asarray(value, dtype)
        tensor = Tensor(self.fresh("weight"), value.dtype, value.shape, value)
        self.initializers.append(numpy_helper.from_array(value, tensor.name))
        return tensor

    def append(
        self, kind: str, operands: Sequence[Tensor | None], count: int, /, **attributes: Any
    ) -> onnx.NodeProto:
        names = [each.name if each else "" for each in operands]
        while names and not names[-1]:
            names.pop()
        results = [self.fresh(kind) for _ in range(count)]
        self.nodes.append(helper.make_node(kind, names, results, **attributes))
        return self.nodes[-1]

    def typed(
        self, kind: str, operands: Sequence[Tensor | None], count: int = 1, /, **attributes: Any
    ) -> list[Tensor]:
        """Raises one of `REFUSALS` if the specification does not allow the node."""
        node = self.append(kind, operands, count, **attributes)
        given = [each for each in operands if each]
        types = shape_inference.infer_node_outputs(
            defs.get_schema(kind, self.opset),
            node,
            {each.name: each.declared().type for each in given} | {"": onnx.TypeProto()},
            {
                each.name: numpy_helper.from_array(each.value)
                for each in given
                if each.value is not None and each.value.size <= 12
            },
        )
        return [_tensor(name, types[name].tensor_type) for name in node.output]

    def one(self, kind: str, *operands: Tensor | None, **attributes: Any) -> Tensor:
        return self.typed(kind, operands, **attributes)[0]

    def choose_between(
        self, condition: Tensor, *branches: tuple[Sequence[onnx.NodeProto], Sequence[Tensor]]
    ) -> list[Tensor]:
        first, second = (
            helper.make_graph(nodes, "branch", [], [x.declared([None] * x.rank) for x in results])
            for nodes, results in branches
        )
        results = branches[0][1]
        node = self.append("If", [condition], len(results), then_branch=first, else_branch=second)
        return [
            Tensor(name, x.dtype, x.shape) for name, x in zip(node.output, results, strict=True)
        ]

    def taken_since(self, start: int) -> list[onnx.NodeProto]:
        taken, self.nodes = self.nodes[start:], self.nodes[:start]
        return taken

    def graph(self, *, has_sizes: bool = True) -> onnx.GraphProto:
        outputs = [
            each.declared(None if has_sizes or not each.has_rank else [None] * each.rank)
            for each in dict.fromkeys(self.outputs)
        ]
        return helper.make_graph(
            self.nodes, "motif", self.declared_inputs, outputs, self.initializers
        )

    def specimen(self, *, has_sizes: bool = True) -> Specimen:
        imports = [helper.make_opsetid(*each) for each in self.domains.items()]
        version = max(7, helper.find_min_ir_version_for(imports, ignore_unknown=True))
        graph = self.graph(has_sizes=has_sizes)
        model = helper.make_model(graph, opset_imports=imports, ir_version=version)
        return Specimen(model, self.inputs, self.expected, self.tolerances)


REFUSALS = (onnx.checker.ValidationError, shape_inference.InferenceError)


def _tensor(name: str, inferred: onnx.TypeProto.Tensor) -> Tensor:
    shape = tuple(x.dim_value if x.HasField("dim_value") else -1 for x in inferred.shape.dim)
    dtype = helper.tensor_dtype_to_np_dtype(inferred.elem_type)
    return Tensor(name, dtype, shape, has_rank=inferred.HasField("shape"))
