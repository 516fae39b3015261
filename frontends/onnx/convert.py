"""Turns a whole ONNX model into a graph."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from ...graph.builder import Value
from ...graph.errors import InvalidGraphError, require
from ...graph.model import Graph, Node
from ...graph.tensors import Leaf, TensorType
from . import (
    arithmetic,
    constants,
    control,
    indexing,
    layers,
    normalization,
    products,
    quantization,
    recurrent,
    reductions,
    resizing,
    shapes,
)
from .call import Rule, dtype_name
from .folding import FoldingBuilder
from .schemas import opset_of
from .scope import Scope, located
from .symbols import with_casts

RULES: dict[str, Rule] = {
    **arithmetic.RULES,
    **constants.RULES,
    **control.RULES,
    **indexing.RULES,
    **layers.RULES,
    **normalization.RULES,
    **products.RULES,
    **quantization.RULES,
    **recurrent.RULES,
    **reductions.RULES,
    **resizing.RULES,
    **shapes.RULES,
}


def convert_model(
    model: onnx.ModelProto,
    *,
    unknown_size: int = 1,
    max_stored: int | None = None,
    inputs: Mapping[str, np.ndarray] | None = None,
) -> Graph:
    """The graph of a model, inputs and outputs in order.

    `inputs` holds values by name. Where they decide a shape or an axis, the graph is made for them.
    An axis that an input leaves open becomes a symbol, whose size is that of the values, or else
    `unknown_size`. A float weight of more than `max_stored` elements becomes seeded values of the
    same mean and deviation. Raises `InvalidGraphError`, which names the node, for what cannot be
    converted.
    """
    inputs = inputs or {}
    builder, values, sizes = FoldingBuilder(max_stored), {}, {}
    defaults = {tensor.name for tensor in model.graph.initializer}
    for declared in model.graph.input:
        if declared.name in inputs or declared.name not in defaults:
            with located(f"input {declared.name!r}"):
                leaf = _input(declared, inputs.get(declared.name), unknown_size, sizes)
            values[declared.name] = builder.leaf(leaf, constant=False)
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}
    outputs = Scope(RULES, builder, opset_of(model), functions).convert(model.graph, values)
    builder.nodes = _needed(builder.nodes, outputs)
    if not builder.nodes:
        raise InvalidGraphError("the model computes nothing at inference")
    return with_casts(builder.build(outputs))


def _input(
    declared: onnx.ValueInfoProto,
    values: np.ndarray | None,
    unknown_size: int,
    sizes: dict[str, int],
) -> Leaf:
    """`sizes` collects the size of each symbol."""
    require(declared.type.HasField("tensor_type"), "it is not a tensor")
    tensor = declared.type.tensor_type
    dtype, axes = dtype_name(tensor.elem_type), list(tensor.shape.dim)
    if not tensor.HasField("shape"):
        if values is None:
            raise InvalidGraphError("it is not a tensor of known rank")
        axes = [onnx.TensorShapeProto.Dimension()] * values.ndim
    fixed = [
        each.dim_value if each.HasField("dim_value") and each.dim_value >= 0 else None
        for each in axes
    ]
    shape = tuple(unknown_size if size is None else size for size in fixed)
    if values is not None:
        shape = values.shape
        fits = all(size in (None, real) for size, real in zip(fixed, shape, strict=False))
        require(
            fits and (values.ndim, values.dtype.name) == (len(fixed), dtype),
            f"its stored values are {Leaf.of(values).type}, but it is declared as "
            f"{dtype}[{', '.join('?' if size is None else str(size) for size in fixed)}]",
        )
    symbols: list[str | None] = [None] * len(axes)
    for at, axis in enumerate(axes):
        if fixed[at] is None:
            # Exporters give one name, such as "?", to axes that have nothing to do with each other.
            is_named = axis.dim_param and sizes.setdefault(axis.dim_param, shape[at]) == shape[at]
            symbols[at] = axis.dim_param if is_named else f"{declared.name}[{at}]"
    return Leaf(TensorType(shape, dtype), values, symbols=tuple(symbols) if any(symbols) else ())


def _needed(nodes: Sequence[Node], outputs: Sequence[Value]) -> list[Node]:
    """Drops the nodes whose only purpose was a shape."""
    names, kept = {output.name for output in outputs}, []
    for node in reversed(nodes):
        if not names.isdisjoint(node.outputs):
            names.update(node.inputs)
            kept.append(node)
    return kept[::-1]
