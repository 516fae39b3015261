"""Holds the conversion of a model against the outputs that are stored with it."""

from pathlib import Path

import numpy as np
import onnx

from ...graph.bounded import Bounded
from ...graph.errors import InvalidGraphError, require
from ...graph.limits import check_limits
from ...graph.model import Case, Graph
from ...graph.tensors import Leaf, float_limits
from ...graph.values import evaluate_case
from .convert import convert_model
from .data_sets import DataSet, data_set_folders, owns_data_sets, read_data_set
from .loading import load_model

__all__ = []  # internal

# Those of ONNX's own test runner.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 1e-7
# A bound wider than this share of an output's largest value would let a misreading through.
WIDEST_BOUND = 1e-3


def convert_file(
    path: Path, *, unknown_size: int = 1, max_stored: int | None = None
) -> tuple[Graph, list[str]]:
    """The model's graph, and warnings. It has the inputs of the first data set, if there is one.

    Raises `InvalidGraphError` if any data set contradicts the conversion.
    """
    model, folders, warnings = load_model(path), data_set_folders(path.parent), []
    if folders and not owns_data_sets(path):
        warnings.append(
            f"{folders[0].name} is not used, as it may be another model's; "
            "give the model and its data a folder of their own"
        )
        folders = []
    inputs = None
    for folder in folders:
        data = read_data_set(folder, model)
        inputs = data.inputs if inputs is None else inputs
        if not data.outputs:
            warnings.append(f"{folder.name} has no output_N.pb to hold the conversion against")
            continue
        try:
            # With all its weights, whatever `max_stored` is.
            excused = check_outputs(convert_model(model, inputs=data.inputs), model, data)
        except InvalidGraphError as error:
            raise InvalidGraphError(f"{error} (with {folder.name})") from None
        if excused:
            warnings.append(
                f"{excused} stored values of {folder.name} differ from the reference "
                "where it allows other results, as at a tie"
            )
    graph = convert_model(model, unknown_size=unknown_size, max_stored=max_stored, inputs=inputs)
    return graph, warnings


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
            widest = max(WIDEST_BOUND, 16 * precision) * sizes.max(initial=0)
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
