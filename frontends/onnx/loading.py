"""Reads ONNX files as data."""

import graphlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import checker, external_data_helper, inliner

from ...graph.errors import InputError


def load_model(path: Path) -> onnx.ModelProto:
    """The model with its functions inlined. Raises `InputError` if the file is unreadable."""
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        if not model.graph.node:
            raise ValueError("it holds no graph")
        if model.functions:
            _refuse_recursion(model)
            model = inliner.inline_local_functions(model)
        for tensor in _tensors_in(model.graph):
            load_external_data(tensor, path.parent)
    except (DecodeError, checker.ValidationError, OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"cannot read the ONNX model {path}: {error}; save it again with onnx.save()"
        ) from None
    return model


def _nodes_in(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _nodes_in(attribute.g.node)


def _tensors_in(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for node in _nodes_in(graph.node):
        for attribute in node.attribute:
            yield from (attribute.t, *attribute.g.initializer)


def _refuse_recursion(model: onnx.ModelProto) -> None:
    """The inliner of some onnx releases would overflow the stack, and end the process."""
    calls = {
        (function.domain, function.name, function.overload): [
            (node.domain, node.op_type, node.overload) for node in _nodes_in(function.node)
        ]
        for function in model.functions
    }
    try:
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as error:
        raise ValueError(f"its function {error.args[1][0][1]!r} calls itself") from None


def load_external_data(tensor: onnx.TensorProto, folder: Path) -> None:
    """Raises `ValueError` if the tensor's data lie outside the folder."""
    if not external_data_helper.uses_external_data(tensor):
        return
    folder = folder.resolve()
    location = external_data_helper.ExternalDataInfo(tensor).location
    if not (folder / location).resolve().is_relative_to(folder):
        raise ValueError(f"it takes data from {location!r}, outside its own folder")
    external_data_helper.load_external_data_for_tensor(tensor, str(folder))
    tensor.data_location = onnx.TensorProto.DEFAULT
