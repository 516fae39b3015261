"""How a compiler's own developers would write a case."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..frontends.writing.aside import Aside
from ..frontends.writing.script import Script
from ..frontends.writing.short import Aim, Short
from ..graph.model import Case

__all__ = []  # internal


@dataclass(frozen=True)
class Request:
    case: Case
    aim: Aim
    aside: Aside
    # Runs a script beside the compiler. It gives the script's `NOTES`, and what it printed if it
    # failed.
    ask: Callable[[Script], tuple[Any, str]]


class ShortForm:
    """This one writes nothing, so the long script serves."""

    uses_unittest = False  # whether the compiler's own tests are methods of a `TestCase`
    test_ending = ""  # what they do when they are started as programs
    preparation = ""  # source that only saves time, and runs before a draft is tried

    def drafts(self, request: Request) -> Iterable[Short]:
        """The plainest first. The first that behaves like the long script is kept.

        May raise `UnsupportedError`, which leaves those so far.
        """
        return ()

    def own_words(self, message: str) -> str:
        """An error's message, without what the long script would add to it or cut from it."""
        return message
