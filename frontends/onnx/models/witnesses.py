"""The evaluators that got a model right, and so can say what its smaller versions should give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ....graph.contents import Content
from ....graph.errors import InvalidGraphError, require
from ...writing.aside import Aside
from ..embedded.files import flattened
from .judging import is_random
from .layout import MODEL, Specimen, Value
from .panel import EVALUATORS, Opinion, ask, differences, tolerances_for
from .shrinking import declaration, with_outputs
from .source import Program
from .validity import check_model

__all__ = []  # internal


@dataclass(frozen=True)
class Witnesses:
    aside: Aside
    names: Sequence[str]

    @classmethod
    def of(cls, program: Program, aside: Aside) -> Self:
        opinions = ask(EVALUATORS, program.specimen, program.files, aside)
        expected, tolerances = program.expected, program.tolerances

        def is_right(opinion: Opinion) -> bool:
            if opinion.failure or expected is None:
                return not opinion.failure
            own = tolerances_for(opinion, program.specimen)
            wider = [np.maximum(*pair) for pair in zip(tolerances, own, strict=False)]
            return len(own) == len(expected) and not differences(opinion, expected, wider)

        return cls(aside, [name for name in EVALUATORS if is_right(opinions[name])])

    def values(self, specimen: Specimen, names: Sequence[str]) -> Mapping[str, Value] | None:
        """Of tensors within the model."""
        exposed = with_outputs(specimen, names)
        for name in self.names:
            if not (opinion := self._ask([name], exposed)[name]).failure:
                return dict(zip(names, opinion.outputs, strict=True))
        return None

    def completed(self, specimen: Specimen, parent: Specimen) -> Specimen:
        """With its outputs. Raises `InvalidGraphError` unless it is valid, and they all agree."""
        if not self.names:
            return _with_outputs_of(parent, specimen)
        graph = specimen.proto.graph
        for each in graph.output:
            if each.type.HasField("tensor_type"):
                each.ClearField("type")
        opinions = list(self._ask(self.names, specimen).values())
        if failure := next((each.failure for each in opinions if each.failure), ""):
            raise InvalidGraphError(failure)
        first, is_chance = opinions[0], is_random(specimen)
        tolerances = tolerances_for(first, specimen)
        if is_chance:
            tolerances = [np.array(np.inf)] * len(tolerances)
        for other in opinions[1:]:
            require(not differences(other, first.tensors, tolerances), "the evaluators disagree")
        outputs = dict(zip(specimen.output_names, first.outputs, strict=True))
        _declare_outputs(specimen, outputs)
        check_model(specimen.proto)
        owners = [name for name, value in outputs.items() for _ in flattened(value)]
        bounds = {
            name: tolerance
            for name, tolerance in zip(owners, tolerances, strict=True)
            if isinstance(outputs[name], np.ndarray)
        }
        return replace(specimen, outputs=outputs, tolerances=bounds)

    def _ask(self, names: Sequence[str], specimen: Specimen) -> dict[str, Opinion]:
        files = {MODEL: Content.of(specimen.proto.SerializeToString())}
        opinions = ask(names, specimen, files, self.aside)
        return {name: opinions[name] for name in names}


def _with_outputs_of(parent: Specimen, specimen: Specimen) -> Specimen:
    """Stored outputs stay right as long as only other outputs go."""
    names = specimen.output_names
    require(parent.outputs.keys() >= set(names), "no evaluator knows its results")
    same = with_outputs(parent, names)
    is_same = same.proto == specimen.proto and all(
        value is same.inputs[name] for name, value in specimen.inputs.items()
    )
    require(is_same, "no evaluator knows its results")
    return replace(specimen, outputs=parent.outputs, tolerances=parent.tolerances)


def _declare_outputs(specimen: Specimen, outputs: Mapping[str, Value]) -> None:
    graph = specimen.proto.graph
    axes = (axis for each in graph.input for axis in each.type.tensor_type.shape.dim)
    is_static = all(axis.HasField("dim_value") for axis in axes)
    for declared in graph.output:
        if not declared.HasField("type"):
            declared.CopyFrom(declaration(declared.name, outputs[declared.name]))
            for axis in () if is_static else declared.type.tensor_type.shape.dim:
                axis.Clear()
