"""Reads ONNX files as data."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import checker, external_data_helper

from ...graph.errors import InputError


def load_model(path: Path) -> onnx.ModelProto:
    """The model as saved, with its external data. Raises `InputError` if the file is unreadable."""
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        if not model.graph.node:
            raise ValueError("it holds no graph")
        for tensor in _tensors_in(model):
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


def _tensors_in(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    yield from model.graph.initializer
    for owner in (model.graph, *model.functions):
        for node in _nodes_in(owner.node):
            for attribute in node.attribute:
                yield from (attribute.t, *attribute.g.initializer)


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
