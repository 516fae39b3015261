"""A node and its operands, as a rule sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....graph.bounded import Bounded
from ....graph.tensors import Shape, TensorType
from .terms import Term

__all__ = []  # internal


@dataclass(frozen=True, eq=False, kw_only=True)
class Tensor:
    """`storages` are all with which it may share memory, each named by its first tensor."""

    term: Term
    type: TensorType
    known: Bounded
    storages: frozenset[str] = frozenset()
    is_writable: bool = False
    values: Term | None = None  # of a constant: the expression that makes it
    site: "Site | None" = None  # the node that made it
    mutations: int = 0  # that the program had made by then

    @property
    def scalar(self) -> Any:
        """The Python number that may stand for a constant of one element, or else `None`."""
        if self.values is None or self.type.size != 1 or self.type.dtype == "bool":
            return None
        number = self.known.value.item()
        if self.type.dtype == "float32":  # the shortest digits that give it back
            return float(str(np.float32(number)))
        return number


@dataclass
class Site:
    """A rule that `may_overwrite` its first operand says so if it `overwrote` it."""

    op: str
    attributes: Mapping[str, Any]
    tensors: Sequence[Tensor]
    results: Sequence[TensorType]  # those that the node names
    may_overwrite: bool = False
    overwrote: bool = False

    def __getitem__(self, attribute: str) -> Any:
        return self.attributes[attribute]

    @property
    def operands(self) -> list[Term]:
        return [each.term for each in self.tensors]

    @property
    def x(self) -> Term:
        return self.tensors[0].term

    @property
    def first(self) -> TensorType:
        return self.tensors[0].type

    @property
    def shape(self) -> Shape:
        return self.results[0].shape

    @property
    def dtype(self) -> str:
        return self.results[0].dtype
