"""One ONNX node, as the rule that converts it sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import onnx

from ...graph.builder import GraphBuilder, Value
from ...graph.errors import InvalidGraphError
from ...graph.tensors import DTYPES


class Tensors(Protocol):
    """Finds an ONNX tensor by name."""

    def value(self, name: str) -> Value: ...

    def array(self, name: str) -> np.ndarray: ...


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

    def has(self, position: int) -> bool:
        return position < len(self.node.input) and self.node.input[position] != ""

    def operand(self, position: int) -> Value:
        return self.tensors.value(self.node.input[position])

    def setting(self, name: str, position: int, default: Any = None) -> Any:
        """What early opsets give as an attribute, and later ones as a constant input."""
        if self.has(position):
            return self.tensors.array(self.node.input[position]).tolist()
        return self.attrs.get(name, default)

    def number(self, name: str, position: int, default: Any = None) -> Any:
        """Like `setting`, for a scalar that exporters may wrap in a list."""
        return np.array(self.setting(name, position, default)).item()

    def apply(self, op: str, /, *operands: Value, **attrs: Any) -> Value:
        return self.builder.apply(op, *operands, **attrs)

    def scalar(self, number: float) -> Value:
        """A constant of the first operand's type."""
        return self.builder.constant(number, self.data.dtype)

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        return value if value.shape == tuple(shape) else self.apply("reshape", value, shape=shape)

    def cast(self, value: Value, dtype: str) -> Value:
        return value if value.dtype == dtype else self.apply("astype", value, dtype=dtype)

    def require(self, name: str, *supported: Any) -> Any:
        """The attribute, whose default is the first of the `supported` values."""
        value = self.attrs.get(name, supported[0])
        if value not in supported:
            raise InvalidGraphError(f"{name}={value!r} is not supported")
        return value


Rule = Callable[[Call], Value | Sequence[Value]]


def dtype_name(element_type: int) -> str:
    name = onnx.helper.tensor_dtype_to_np_dtype(element_type).name
    if name not in DTYPES:
        raise InvalidGraphError(
            f"type {onnx.TensorProto.DataType.Name(element_type)} is not supported"
        )
    return name
