"""A case on its way through the guided generator."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ...graph.case_json import case_from_json, case_to_json
from ...graph.model import Case

__all__ = []  # internal


@dataclass(frozen=True)
class Program:
    """`choices` are those that made it, and that the case does not show.

    `features` holds what may be new in it, each with its worth. `bonus` is the worth of the new
    code that it reached when screened. `suspicion` is the symptom with which it failed there.
    """

    case: Case
    choices: tuple[str, ...] = ()
    parent: int | None = None
    features: Mapping[str, float] = field(default_factory=dict)
    bonus: float = 0.0
    suspicion: str = ""

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"case": whole_json(self.case)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        case = case_from_json(data["case"], recorded=True)
        return cls(**{**data, "case": case, "choices": tuple(data["choices"])})


def whole_json(case: Case) -> dict[str, Any]:
    """With a model's large files too, which the run's folder may not hold."""
    data = case_to_json(case)
    for name, content in case.model.files.items() if case.model else ():
        data["model"]["files"][name] = {"base64": base64.b64encode(content.read()).decode()}
    return data
