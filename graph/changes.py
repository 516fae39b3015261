"""What a case's passes did to its IR."""

from collections.abc import Iterable
from typing import Any, NamedTuple

__all__ = []  # internal


class Change(NamedTuple):
    """One pass that changed the IR, with the calls that it took away and those that it brought.

    A call reads "operator dtype rank static" or "operator dtype rank symbolic". A kernel stands
    for its operator. Of a schedule, `removed` holds the kernels that it changed.
    """

    name: str
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()


def changes_from_json(rows: Iterable[Any]) -> tuple[Change, ...]:
    return tuple(Change(name, tuple(removed), tuple(added)) for name, removed, added in rows)


def names_of(changes: Iterable[Change]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.name for each in changes))
