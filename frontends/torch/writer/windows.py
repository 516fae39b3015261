"""Layouts and padding, which convolutions, pooling and resizing share."""

from collections.abc import Sequence
from typing import Any

from ....graph.operators.windows import data_layouts, permutation
from .site import Site
from .terms import F, Term, unless

__all__ = []  # internal

Pairs = Sequence[tuple[int, int]]


def relaid(x: Term, source: str, target: str) -> Term:
    return x if source == target else x.permute(*permutation(source, target))


def layouts_of(s: Site) -> tuple[str, str, str]:
    """That of the operand, PyTorch's, and that of the result."""
    given = s.attributes.get("data_layout") or s["layout"]
    return given, data_layouts(s.first.rank - 2)[0], s.attributes.get("out_layout") or given


def spatial_sizes(shape: Sequence[int], layout: str) -> list[int]:
    return [size for size, letter in zip(shape, layout, strict=True) if letter not in "NC"]


def padded(x: Term, pairs: Pairs, value: Any = 0) -> Term:
    """`pairs` are for the last axes."""
    return F.pad(x, widths_of(pairs), value=unless(value, 0)) if any(map(any, pairs)) else x


def widths_of(pairs: Pairs) -> list[int]:
    """PyTorch lists the last axis first."""
    return [width for pair in pairs[::-1] for width in pair]


def each_or_all(values: Sequence[float], default: int | None = None) -> Any:
    return unless(values[0], default) if len(set(values)) == 1 else values
