"""Which source files a notes file speaks of, whichever compiler wrote it."""

import os
import re
from pathlib import Path

from ..protocol import MeterError
from .formats import COUNTER_KINDS, parse_notes, read_header

__all__ = []  # internal

# In every format, a name lies between the high bytes of its length and a terminator.
_STRING = re.compile(rb"[^\0]{3,}")
_FILE_NAME = re.compile(rb"[^\x00-\x1f]*[^\x00-\x1f/]\.[A-Za-z+]{1,7}")


class SourceNames:
    """Turns the names in notes into paths in the source tree, or `None` for those outside it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._places: dict[tuple[Path, str], str | None] = {}

    def place(self, compiled_in: Path, name: str) -> str | None:
        if (compiled_in, name) not in self._places:
            path = (compiled_in / name).resolve()
            if not os.path.lexists(path) and not name.startswith(".."):
                shortened = (self._root / name).resolve()  # by -ffile-prefix-map
                # A project that was built in its own folder has a `src/` too.
                is_foreign = os.path.lexists(path.parent) and not os.path.lexists(shortened)
                path = path if is_foreign else shortened
            inside = path.is_relative_to(self._root)
            self._places[compiled_in, name] = (
                path.relative_to(self._root).as_posix() if inside else None
            )
        return self._places[compiled_in, name]

    def read(self, path: Path, *, is_strict: bool = False) -> dict[str, str | None]:
        """The place of each name. Unless `is_strict`, the notes may be damaged or of any format."""
        try:
            version = read_header(path)[0]
            if version.major in COUNTER_KINDS:
                notes = parse_notes(path, version)
                return {name: self.place(notes.compiled_in, name) for name in notes.files}
        except MeterError:
            if is_strict:
                raise
        strings = set(_STRING.findall(path.read_bytes() if path.is_file() else b""))
        names = [os.fsdecode(string) for string in strings if _FILE_NAME.fullmatch(string)]
        return {name: self.place(_guess_folder(path, name), name) for name in names}


def _guess_folder(notes: Path, name: str) -> Path:
    """A compiler runs in a folder above its output."""
    return next((each for each in notes.parents if os.path.lexists(each / name)), notes.parent)
