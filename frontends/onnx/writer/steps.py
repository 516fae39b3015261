"""ONNX nodes before they are protobuf, when those that nothing needs are still cheap to drop."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from ....graph.tensors import Shape
from .schemas import DTYPE_NAMES, ELEMENT_TYPES, schema_of

__all__ = []  # internal

LOCAL_DOMAIN = "local"
_Kind = onnx.AttributeProto
_FIELDS: dict[int, str] = {
    _Kind.INT: "i",
    _Kind.INTS: "ints",
    _Kind.FLOAT: "f",
    _Kind.FLOATS: "floats",
}


class Value(NamedTuple):
    """A tensor of the model. `shape` is the one it has on the case's inputs."""

    name: str
    shape: Shape
    dtype: str

    @property
    def rank(self) -> int:
        return len(self.shape)


class Step(NamedTuple):
    """An input or output that is left out has the empty name."""

    operator: str
    inputs: Sequence[str]
    outputs: Sequence[Value]
    attributes: Mapping[str, Any]
    domain: str = ""


class Body(NamedTuple):
    """A graph, a branch or a function. `free` names what it takes from outside."""

    steps: Sequence[Step]
    outputs: Sequence[Value]
    free: Sequence[str]


def body_of(steps: Sequence[Step], outputs: Sequence[Value]) -> Body:
    """Drops the steps that no output needs, such as those which a fused operator replaced."""
    needed, kept = dict.fromkeys(each.name for each in outputs), []
    for step in reversed(steps):
        made = [each.name for each in step.outputs if each.name in needed]
        if not made:
            continue
        kept.append(step)
        for name in made:
            del needed[name]
        needed.update(dict.fromkeys(filter(None, step.inputs)))
        if step.operator == "If":
            for branch in step.attributes.values():
                needed.update(dict.fromkeys(branch.free))
    return Body(kept[::-1], outputs, list(needed))


def fill_tensor(tensor: onnx.TensorProto, values: np.ndarray) -> None:
    tensor.data_type = ELEMENT_TYPES[DTYPE_NAMES[values.dtype]]
    tensor.dims.extend(values.shape)
    tensor.raw_data = values.tobytes()


def declare(entries: Any, value: Value, sizes: Iterable[int | str | None] | None = None) -> None:
    """Adds to a graph's inputs, outputs or `value_info`. A size may be a symbol, or unknown."""
    tensor = entries.add(name=value.name).type.tensor_type
    tensor.elem_type = ELEMENT_TYPES[value.dtype]
    tensor.shape.SetInParent()
    add = tensor.shape.dim.add
    for size in value.shape if sizes is None else sizes:
        if isinstance(size, str):
            add(dim_param=size)
        else:
            add(dim_value=size)


def fill_nodes(nodes: Any, steps: Iterable[Step], opset: int) -> None:
    for step in steps:
        outputs = [each.name for each in step.outputs]
        node = nodes.add(op_type=step.operator, input=step.inputs, output=outputs)
        if step.domain:
            node.domain = step.domain
        for name, value in step.attributes.items():
            schema = schema_of(step.operator, opset)
            assert schema is not None
            kind = schema.attributes[name]
            if kind in _FIELDS:
                node.attribute.add(name=name, type=kind, **{_FIELDS[kind]: value})
            elif kind == _Kind.STRING:
                node.attribute.add(name=name, type=kind, s=value.encode())
            elif kind == _Kind.TENSOR:
                fill_tensor(node.attribute.add(name=name, type=kind).t, value)
            else:
                branch = node.attribute.add(name=name, type=kind).g
                branch.name = f"{outputs[0]}_{name}"
                fill_nodes(branch.node, value.steps, opset)
                for output in value.outputs:
                    declare(branch.output, output)
