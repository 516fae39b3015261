"""Independent evaluators of a model, and the values on which they agree."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....graph.contents import Content
from ....graph.errors import require
from ....graph.model import Case
from ...writing.aside import Aside
from ...writing.check import compare
from ...writing.script import expectation
from ..convert import convert_model
from ..embedded.files import flattened, unpacked
from .layout import Specimen, Value
from .source import evaluator_script
from .tolerance import usual_tolerances

__all__ = []  # internal

OWN, REFERENCE, RUNTIME = "graphcov", "onnx.reference", "ONNX Runtime"
EVALUATORS = (OWN, RUNTIME, REFERENCE)  # the likeliest to be right first
SANDBOXED = {RUNTIME: "by_runtime", REFERENCE: "by_reference"}
MODULES = ("numpy", "onnx", "onnx.reference.ops", "onnxruntime")


@dataclass(frozen=True)
class Opinion:
    """An evaluator's outputs, or else its `failure`. Only graphcov's own has `bounds`."""

    outputs: Sequence[Value] = ()
    bounds: Sequence[np.ndarray] = ()
    failure: str = ""
    tensors: Sequence[np.ndarray] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tensors", flattened(list(self.outputs)))


def ask(
    names: Collection[str], specimen: Specimen, files: Mapping[str, Content], aside: Aside
) -> dict[str, Opinion]:
    """`files` are those of the specimen's model."""
    opinions = {OWN: _own(specimen, aside)} if OWN in names else {}
    sandboxed = [name for name in SANDBOXED if name in names]
    return opinions | (_sandboxed(sandboxed, specimen, files, aside) if sandboxed else {})


def _own(specimen: Specimen, aside: Aside) -> Opinion:
    try:
        inputs: Any = specimen.inputs
        require(all(isinstance(x, np.ndarray) for x in inputs.values()), "it takes no sequence")
        evaluated = aside.evaluate(Case(convert_model(specimen.proto, inputs=inputs)))
    except Exception as error:  # as with the others, any failure only leaves it out
        return Opinion(failure=str(error) or type(error).__name__)
    outputs, bounds = zip(*map(expectation, evaluated.outputs), strict=True)
    return Opinion([np.asarray(each) for each in outputs], bounds)


def _sandboxed(
    names: Sequence[str], specimen: Specimen, files: Mapping[str, Content], aside: Aside
) -> dict[str, Opinion]:
    functions = {name: SANDBOXED[name] for name in names}
    notes = aside.run(evaluator_script(functions, files, specimen.inputs), MODULES)
    if not isinstance(notes, str):
        return {
            name: Opinion(unpacked(each.get("outputs", [])), failure=each.get("failure", ""))
            for name, each in notes.items()
        }
    if len(names) == 1:
        return {names[0]: Opinion(failure=notes)}
    # One of them took the others' results down with it.
    return {name: _sandboxed([name], specimen, files, aside)[name] for name in names}


def tolerances_for(opinion: Opinion, specimen: Specimen) -> list[np.ndarray]:
    usual = usual_tolerances(specimen.proto, specimen.owners(opinion.outputs), opinion.tensors)
    return list(map(np.maximum, usual, opinion.bounds)) if opinion.bounds else usual


def differences(
    opinion: Opinion, expected: Sequence[np.ndarray | None], tolerances: Sequence[np.ndarray]
) -> dict[int, tuple[str, str]]:
    """For each tensor that differs, the kind of difference and a description."""
    if len(opinion.tensors) != len(expected):
        return {0: ("shape", f"{len(opinion.tensors)} tensors, expected {len(expected)}")}
    found = (
        None if right is None else compare(tensor, right, np.broadcast_to(tolerance, right.shape))
        for tensor, right, tolerance in zip(opinion.tensors, expected, tolerances, strict=True)
    )
    return {position: each for position, each in enumerate(found) if each}
