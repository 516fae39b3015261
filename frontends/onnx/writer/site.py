"""A node of the graph as a rule sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....graph.bounded import Bounded, magnitude_of
from ....graph.operators import OPERATORS
from ....graph.tensors import Shape, float_limits
from .steps import Value
from .writer import Writer

__all__ = []  # internal

# Doubling, squaring or cubing a number below this overflows no float.
TAME = 32.0


@dataclass
class Site:
    """`known` holds the operands' references, and `results` those of the results that it names.

    A rule changes `results` where ONNX promises less than the graph does.
    """

    op: str
    attributes: Mapping[str, Any]
    operands: Sequence[Value]
    known: Sequence[Bounded]
    results: list[Bounded]
    sources: Sequence["Site | None"] = ()  # the node that makes each operand

    def __getitem__(self, attribute: str) -> Any:
        return self.attributes[attribute]

    @property
    def x(self) -> Value:
        return self.operands[0]

    @property
    def shape(self) -> Shape:
        return self.results[0].value.shape

    @property
    def dtype(self) -> str:
        return self.results[0].dtype

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(each.value).all() for each in self.known)

    @property
    def is_tame(self) -> bool:
        return all((np.abs(each.value.astype(float)) < TAME).all() for each in self.known)

    def magnitude(self) -> float:
        tensors = *self.known, *self.results
        return max(magnitude_of(x.value).max(initial=0, where=~x.undefined) for x in tensors)

    def leave_open(self, mask: np.ndarray | np.bool_) -> None:
        """Marks the elements of the first result that ONNX does not define."""
        if mask.any():
            self.results[0] = self.results[0].undefined_where(mask)

    def leave_nan_open(self) -> None:
        """ONNX does not say whether the greatest of several elements can be a NaN among them."""
        if self.results[0].is_float:
            self.leave_open(np.isnan(self.results[0].value))

    def allow(self, scale: np.ndarray | float, dtype: str) -> None:
        """Adds one rounding of `dtype`, at this magnitude, to the first result's bound."""
        first = self.results[0]
        error = first.error + float(float_limits(dtype).eps) * magnitude_of(np.asarray(scale))
        self.results[0] = replace(first, error=np.asarray(error))

    def variant(self, op: str | None = None, **changes: Any) -> "Site":
        """The same operands under other attributes. Raises `InvalidGraphError` if they misfit."""
        operator = OPERATORS[op or self.op]
        attributes = operator.complete({**({} if op else self.attributes), **changes})
        results = operator.reference(attributes, *self.known)
        results = list(results) if isinstance(results, tuple) else [results]
        return Site(operator.name, attributes, self.operands, self.known, results)


Rule = Callable[[Writer, Site], Value | Sequence[Value]]
