"""One ONNX node, as the rule that converts it sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import onnx

from ...graph.builder import GraphBuilder, Value
from ...graph.errors import InvalidGraphError
from ...graph.operators import OPERATORS
from ...graph.operators.attributes import axis_in
from ...graph.tensors import DTYPES


class Tensors(Protocol):
    """Finds an ONNX tensor by name, and converts the graphs and functions that a node holds."""

    def value(self, name: str) -> Value: ...

    def array(self, name: str) -> np.ndarray: ...

    def contents(self, value: Value) -> np.ndarray: ...

    def is_constant(self, value: Value) -> bool: ...

    def constant(self, array: np.ndarray) -> Value: ...

    def run(self, graph: onnx.GraphProto, inputs: Sequence[Value]) -> list[Value]: ...

    def expand(self, node: onnx.NodeProto) -> list[Value | None]: ...


@dataclass(frozen=True)
class Call:
    node: onnx.NodeProto
    attrs: Mapping[str, Any]
    opset: int
    tensors: Tensors
    builder: GraphBuilder

    @property
    def data(self) -> Value:
        return self.operand(0)

    @property
    def operands(self) -> list[Value]:
        return [self.tensors.value(name) for name in self.node.input]

    @property
    def has_more_outputs(self) -> bool:
        return any(self.node.output[1:])

    def has(self, position: int) -> bool:
        return position < len(self.node.input) and self.node.input[position] != ""

    def operand(self, position: int) -> Value:
        return self.tensors.value(self.node.input[position])

    def fixed(self, position: int) -> np.ndarray | None:
        """The operand's values, unless it depends on an input."""
        operand = self.operand(position)
        return self.tensors.contents(operand) if self.tensors.is_constant(operand) else None

    def setting(self, name: str, position: int, default: Any = None) -> Any:
        """What early opsets give as an attribute, and later ones as a constant input."""
        if self.has(position):
            return self.tensors.array(self.node.input[position]).tolist()
        return self.attrs.get(name, default)

    def number(self, name: str, position: int, default: Any = None) -> Any:
        """Like `setting`, for a scalar that exporters may wrap in a list."""
        return np.array(self.setting(name, position, default)).item()

    def axis(self, default: int) -> int:
        """The `axis` attribute, counted from the front of the first operand."""
        return axis_in(self.attrs.get("axis", default), self.data.rank)

    def apply(self, op: str, /, *operands: Value | float | np.ndarray, **attrs: Any) -> Value:
        """A number or an array becomes a constant with the type of the last other operand."""
        dtype = [each.dtype for each in operands if isinstance(each, Value)][-1]
        values = [
            each if isinstance(each, Value) else self.builder.constant(each, dtype)
            for each in operands
        ]
        return self.builder.apply(op, *values, **attrs)

    def scalar(self, number: float) -> Value:
        """A constant of the first operand's type."""
        return self.builder.constant(number, self.data.dtype)

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        return value if value.shape == tuple(shape) else self.apply("reshape", value, shape=shape)

    def broadcast(self, value: Value, shape: Sequence[int]) -> Value:
        if value.shape == tuple(shape):
            return value
        return self.apply("broadcast_to", value, shape=shape)

    def transpose(self, value: Value, axes: Sequence[int]) -> Value:
        if list(axes) == list(range(value.rank)):
            return value
        return self.apply("permute_dims", value, axes=axes)

    def cast(self, value: Value, dtype: str) -> Value:
        return value if value.dtype == dtype else self.apply("astype", value, dtype=dtype)

    def carried(self, op: str, value: Value, carrier: str) -> Value:
        """The value, cast to `carrier` if the operator `op` does not take its type."""
        return value if value.dtype in OPERATORS[op].dtypes else self.cast(value, carrier)

    def require(self, name: str, *supported: Any) -> Any:
        """The attribute, whose default is the first of the `supported` values."""
        value = self.attrs.get(name, supported[0])
        if value not in supported:
            raise InvalidGraphError(f"{name}={value!r} is not supported")
        return value


Results = Value | Sequence[Value | None]
Rule = Callable[[Call], Results]


def dtype_name(element_type: int) -> str:
    name = onnx.helper.tensor_dtype_to_np_dtype(element_type).name
    if name not in DTYPES:
        raise InvalidGraphError(
            f"type {onnx.TensorProto.DataType.Name(element_type)} is not supported"
        )
    return name
