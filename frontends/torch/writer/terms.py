"""Python expressions, built by writing them: `x.sum(dim=1)` gives the source of just that."""

from typing import Any

from ...writing.source import literal

__all__ = []  # internal


class Term:
    """Any argument that is no term becomes a literal. Keywords that are `OMITTED` are left out."""

    def __init__(self, source: str, *, is_infix: bool = False) -> None:
        self._source, self._is_infix = source, is_infix

    def __str__(self) -> str:
        return self._source

    def __format__(self, specification: str) -> str:
        """With "tight", as an operand."""
        return f"({self._source})" if specification and self._is_infix else self._source

    def __getattr__(self, name: str) -> "Term":
        return Term(f"{self:tight}.{name}")

    def __call__(self, *values: Any, **keywords: Any) -> "Term":
        named = (f"{key}={term(x)}" for key, x in keywords.items() if x is not OMITTED)
        return Term(f"{self:tight}({', '.join([*(str(term(x)) for x in values), *named])})")

    def __getitem__(self, index: Any) -> "Term":
        parts = index if isinstance(index, tuple) else (index,)
        return Term(f"{self:tight}[{', '.join(map(_index_source, parts))}]")

    def __iter__(self) -> Any:
        raise TypeError("a term has no items")  # or Python would index it for ever

    def __add__(self, other: Any) -> "Term":
        return infix(self, "+", other)

    def __sub__(self, other: Any) -> "Term":
        return infix(self, "-", other)

    def __mul__(self, other: Any) -> "Term":
        return infix(self, "*", other)

    def __truediv__(self, other: Any) -> "Term":
        return infix(self, "/", other)

    def __neg__(self) -> "Term":
        return Term(f"-{self:tight}", is_infix=True)


OMITTED = Term("None")
torch, F, nn = Term("torch"), Term("F"), Term("nn")


def term(value: Any) -> Term:
    if isinstance(value, Term):
        return value
    if isinstance(value, list | tuple | range):
        return Term(f"[{', '.join(str(term(each)) for each in value)}]")
    return Term(literal(value))


def infix(left: Any, sign: str, right: Any) -> Term:
    first = f"{term(left):tight}"
    first = f"({first})" if sign == "**" and first.startswith("-") else first
    return Term(f"{first} {sign} {term(right):tight}", is_infix=True)


def dtype_term(dtype: str) -> Term:
    return getattr(torch, dtype)


def unless(value: Any, default: Any) -> Any:
    return OMITTED if value == default else value


def at_axis(axis: int, index: Any) -> tuple[Any, ...]:
    """Indexes one axis, and leaves those before it, or with a negative one those after it."""
    whole = (slice(None),) * (axis if axis >= 0 else -axis - 1)
    return (*whole, index) if axis >= 0 else (..., index, *whole)


def _index_source(index: Any) -> str:
    if index is ...:
        return "..."
    if not isinstance(index, slice):
        return str(term(index))
    ends = [index.start, index.stop, *[index.step] * (index.step not in (None, 1))]
    return ":".join("" if each is None else str(term(each)) for each in ends)
