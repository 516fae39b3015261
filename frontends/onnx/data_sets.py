"""Reads the inputs and outputs that ONNX's test layout stores beside a model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from ...graph.errors import InputError
from .loading import load_external_data

__all__ = []  # internal


@dataclass(frozen=True)
class DataSet:
    """Values by the names that the model gives its inputs and outputs."""

    inputs: Mapping[str, np.ndarray]
    outputs: Mapping[str, np.ndarray]


def data_set_folders(folder: Path) -> list[Path]:
    """Each test_data_set_N in the folder, in order."""
    return [path for _, path in _numbered(folder, r"test_data_set_(\d+)") if path.is_dir()]


def owns_data_sets(model: Path) -> bool:
    """Data sets belong to the only model beside them, or else to model.onnx."""
    others = (
        path
        for path in model.parent.iterdir()
        if path.suffix.lower() == ".onnx" and path != model and not path.name.startswith(".")
    )
    return model.name.lower() == "model.onnx" or not any(others)


def read_data_set(folder: Path, model: onnx.ModelProto) -> DataSet:
    """It may leave out outputs, but no input. Raises `InputError`, which names the file."""
    graph, defaults = model.graph, {tensor.name for tensor in model.graph.initializer}
    declared = [each.name for each in graph.input]
    needed = [name for name in declared if name not in defaults]
    inputs = _read_tensors(folder, "input", needed, declared)
    if missing := [name for name in needed if name not in inputs]:
        raise InputError(f"{folder} has no input_N.pb for the input {missing[0]!r}")
    outputs = [each.name for each in graph.output]
    return DataSet(inputs, _read_tensors(folder, "output", outputs, outputs))


def _read_tensors(
    folder: Path, kind: str, numbered: Sequence[str], named: Sequence[str]
) -> dict[str, np.ndarray]:
    """Tensors go by their names if those tell them apart, and else by their files' numbers."""
    files = {
        number: (path, *_read_tensor(path))
        for number, path in _numbered(folder, rf"{kind}_(\d+)\.pb")
    }
    by_name = {name: array for _, name, array in files.values() if name in named}
    if len(by_name) == len(files):
        return by_name
    if (last := max(files)) >= len(numbered):
        raise InputError(f"{files[last][0]} is for no {kind}: the model has {len(numbered)}")
    return {numbered[number]: array for number, (_, _, array) in files.items()}


def _read_tensor(path: Path) -> tuple[str, np.ndarray]:
    try:
        tensor = onnx.load_tensor(path, format="protobuf")
        load_external_data(tensor, path.parent)
        return tensor.name, onnx.numpy_helper.to_array(tensor)
    except (
        DecodeError,
        KeyError,
        OSError,
        TypeError,
        ValueError,
        onnx.checker.ValidationError,
    ) as error:
        raise InputError(f"cannot read {path} as an ONNX tensor: {error}") from None


def _numbered(folder: Path, pattern: str) -> list[tuple[int, Path]]:
    matches = ((re.fullmatch(pattern, path.name), path) for path in folder.iterdir())
    return sorted((int(match[1]), path) for match, path in matches if match)
