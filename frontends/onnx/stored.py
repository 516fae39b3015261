"""The inputs and outputs that ONNX's test layout stores beside a model, in test_data_set_N."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from ...graph.bounded import Bounded
from ...graph.errors import InputError, InvalidGraphError, require
from ...graph.limits import check_limits
from ...graph.model import Case, Graph
from ...graph.tensors import Leaf, float_limits
from ...graph.values import evaluate_case
from .loading import load_external_data

__all__ = []  # internal

# Those of ONNX's own test runner.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 1e-7
# A bound wider than this share of an output's largest value would let a misreading through.
WIDEST_BOUND = 0.01


@dataclass(frozen=True)
class DataSet:
    inputs: Mapping[str, np.ndarray]
    outputs: Mapping[str, np.ndarray]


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
        int(match[1]): (path, *_read_tensor(path))
        for path in sorted(folder.iterdir())
        if (match := re.fullmatch(rf"{kind}_(\d+)\.pb", path.name))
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


def check_outputs(graph: Graph, model: onnx.ModelProto, data: DataSet) -> int:
    """Raises `InvalidGraphError` unless the graph's reference gives the stored outputs.

    Returns the number of values that differ where the graph allows any result, as at a tie.
    """
    check_limits(graph)
    tensors, excused = evaluate_case(Case(graph)).tensors, 0
    for name, declared in zip(graph.outputs, model.graph.output, strict=True):
        if (stored := data.outputs.get(declared.name)) is None:
            continue
        try:
            ours, theirs = graph.types[name], Leaf.of(stored).type
            require(ours == theirs, f"it is {ours}, not {theirs}")
            excused += _compare(tensors[name], stored)
        except InvalidGraphError as error:
            raise InvalidGraphError(
                f"graphcov's reading disagrees with the stored output {declared.name!r}: {error}; "
                "graphcov or the stored data is at fault, not the compiler"
            ) from None
    return excused


def _compare(reference: Bounded, stored: np.ndarray) -> int:
    value, allowed = np.asarray(reference.value), reference.undefined
    agrees = value == stored
    if reference.is_float:
        with np.errstate(all="ignore"):
            wide, precision = stored.astype(float), float(float_limits(reference.dtype).eps)
            sizes, distance = np.where(np.isfinite(wide), np.abs(wide), 0), np.abs(value - wide)
            widest = max(WIDEST_BOUND, 4 * precision) * sizes.max(initial=0)
            distance = distance - ABSOLUTE_TOLERANCE - max(RELATIVE_TOLERANCE, precision) * sizes
            agrees = (value.astype(stored.dtype) == stored) | (np.isnan(value) & np.isnan(wide))
            agrees |= distance <= np.minimum(reference.margin, widest)
            # Where most values differ, a wide bound is more likely to hide a misreading than a tie.
            is_credible = 2 * np.count_nonzero(agrees) >= agrees.size
            allowed = (allowed | (distance <= reference.margin)) & is_credible
    wrong = np.argwhere(~(agrees | allowed))
    if len(wrong):
        at = tuple(wrong[0].tolist())
        raise InvalidGraphError(
            f"{len(wrong)} of {stored.size} values differ; "
            f"at {list(at)} it gives {value[at]!s}, not {stored[at]!s}"
        )
    return int(np.count_nonzero(~agrees))
