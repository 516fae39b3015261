"""Reads ONNX files as data."""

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
            model = inliner.inline_local_functions(model)
        attributes = [attribute for node in model.graph.node for attribute in node.attribute]
        for tensor in (*model.graph.initializer, *(attribute.t for attribute in attributes)):
            if external_data_helper.uses_external_data(tensor):
                _load_external_data(tensor, path.parent.resolve())
    except (DecodeError, checker.ValidationError, OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"cannot read the ONNX model {path}: {error}; save it again with onnx.save()"
        ) from None
    return model


def _load_external_data(tensor: onnx.TensorProto, folder: Path) -> None:
    location = external_data_helper.ExternalDataInfo(tensor).location
    if not (folder / location).resolve().is_relative_to(folder):
        raise ValueError(f"it takes data from {location!r}, outside its own folder")
    external_data_helper.load_external_data_for_tensor(tensor, str(folder))
    tensor.data_location = onnx.TensorProto.DEFAULT
