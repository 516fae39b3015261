"""The evaluators that got a model right, and so can say what its smaller versions should give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ....graph.contents import Content
from ....graph.errors import require
from ...writing.aside import Aside
from .chance import random_tensors
from .judging import UNCHECKED, stored_expectations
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
            pairs = zip(opinion.tensors, expected, strict=False)
            if len(opinion.tensors) != len(expected) or any(
                right is not None and tensor.shape != right.shape for tensor, right in pairs
            ):
                return False
            wider = list(map(np.maximum, tolerances, tolerances_for(opinion, program.specimen)))
            return not differences(opinion, expected, wider)

        return cls(aside, [name for name in EVALUATORS if is_right(opinions[name])])

    def values(self, specimen: Specimen, names: Sequence[str]) -> Mapping[str, Value] | None:
        """Of tensors within the model."""
        exposed = with_outputs(specimen, names)
        for name in self.names:
            if not (opinion := self._ask([name], exposed)[name]).failure:
                return dict(zip(names, opinion.outputs, strict=True))
        return None

    def completed(self, specimen: Specimen, parent: Specimen) -> Specimen:
        """With the outputs that the first of them gives. Raises `InvalidGraphError`."""
        if not self.names:
            return _with_outputs_of(parent, specimen)
        for each in specimen.proto.graph.output:
            if each.type.HasField("tensor_type"):
                each.ClearField("type")
        (first,) = self._ask(self.names[:1], specimen).values()
        require(not first.failure, first.failure)
        tolerances = tolerances_for(first, specimen)
        random, _ = random_tensors(specimen)
        outputs = dict(zip(specimen.output_names, first.outputs, strict=True))
        _declare_outputs(specimen, outputs)
        check_model(specimen.proto)
        bounds = {
            name: UNCHECKED if name in random else tolerance
            for name, tolerance in zip(specimen.owners(first.outputs), tolerances, strict=True)
            if isinstance(outputs[name], np.ndarray)
        }
        return replace(specimen, outputs=outputs, tolerances=bounds)

    def confirm(self, specimen: Specimen) -> bool:
        """Whether the others agree with a completed specimen. Few get this far."""
        others = self._ask(self.names[1:], specimen).values()
        return not any(
            each.failure or differences(each, *stored_expectations(specimen)) for each in others
        )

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
