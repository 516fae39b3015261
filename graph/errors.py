"""The errors that are somebody's mistake rather than graphcov's."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Bad input or environment. The message names the cause and the fix; commands exit 2."""


class InvalidGraphError(ValueError):
    """A graph breaks a type rule or a size limit, or a generator had to discard its model."""


class UndefinedBehaviourError(InvalidGraphError):
    """With these values, correctly compiled code may trap."""


def describe_unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """Says that `name` is no `kind`, and what to write instead."""
    known = list(choices)
    close = difflib.get_close_matches(str(name), known, n=3)
    if len(known) > 20 and close:
        return f"unknown {kind} {name!r}; did you mean {' or '.join(close)}?"
    return f"unknown {kind} {name!r}; choose from: {', '.join(known) or '(none)'}"


def require(condition: object, message: str) -> None:
    if not condition:
        raise InvalidGraphError(message)
