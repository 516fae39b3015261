"""How the items of a tuple are grouped into inner tuples."""

from collections.abc import Callable, Sequence
from typing import TypeVar

__all__ = []  # internal

Item = TypeVar("Item")
# Each pair in turn replaces that slice of the items by one tuple, which may be empty.
Nesting = Sequence[tuple[int, ...]]
Path = tuple[int, ...]


def nested(items: Sequence[Item], nesting: Nesting, group: Callable[[list[Item]], Item]) -> Item:
    """`group` makes one tuple. It is called for inner ones first."""
    items = list(items)
    for begin, end in nesting:
        items[begin:end] = [group(items[begin:end])]
    return group(items)


def paths(count: int, nesting: Nesting) -> list[Path]:
    """For each item, the indices that lead to it."""

    def group(parts: list[list[Path]]) -> list[Path]:
        return [(at, *path) for at, part in enumerate(parts) for path in part]

    return nested([[()]] * count, nesting, group)
