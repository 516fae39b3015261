"""What the errors and crashes of one bug share, whatever the case and the release."""

import ast
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

__all__ = []  # internal

_FRAME = re.compile(r'^  File "(.*\.py)", line (\d+), in (.*)(?:\n    (.*))?', re.MULTILINE)


@dataclass(frozen=True)
class Frame:
    path: str
    line: int
    function: str
    code: str

    @property
    def place(self) -> str:
        """A traceback calls every lambda alike, and leaves out the class of a method."""
        around = (name for name, lines in _definitions(self.path) if self.line in lines)
        return f"{posixpath.basename(self.path)}:{next(around, self.function)}"


@lru_cache(maxsize=256)
def _definitions(path: str) -> list[tuple[str, range]]:
    """The functions and methods of a source file, with their lines."""
    try:
        body = ast.parse(Path(path).read_bytes()).body if Path(path).is_file() else []
    except (OSError, SyntaxError, ValueError):
        return []
    members = [(f"{x.name}.", y) for x in body if isinstance(x, ast.ClassDef) for y in x.body]
    return [
        (owner + each.name, range(each.lineno, (each.end_lineno or 0) + 1))
        for owner, each in [*members, *(("", each) for each in body)]
        if isinstance(each, ast.FunctionDef)
    ]


@dataclass(frozen=True, kw_only=True)
class Failure:
    """An error or a crash. `log` has the whole message, the output and the traceback."""

    compiler_pass: str
    location: str
    headline: str
    log: str

    @cached_property
    def frames(self) -> Sequence[Frame]:
        """Those in Python, the innermost last."""
        return [Frame(m[1], int(m[2]), m[3], m[4] or "") for m in _FRAME.finditer(self.log)]

    @property
    def site(self) -> str:
        """Where it was raised, without the line and the folder, which change between releases."""
        found = re.match(r"([\w./+-]+\.\w+):(\d+)\b", self.location)
        if not found:
            return self.location
        for frame in reversed(self.frames):
            if frame.path.endswith(found[1]) and frame.line == int(found[2]):
                return frame.place
        return posixpath.basename(found[1])


@dataclass(frozen=True, kw_only=True)
class Fault:
    """One that `is_vague` has many causes, so only the operators that it needs tell them apart.

    One that `may_follow` is what an earlier operator's result of the wrong type would lead to.
    """

    compiler_pass: str = ""
    place: str = ""
    message: str
    is_vague: bool = False
    may_follow: bool = False
