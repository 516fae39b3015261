"""gcov's file formats, and the calls into `formats.c`."""

import ctypes
import os
import struct
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..native import compile_library
from ..protocol import MeterError

_SOURCE = Path(__file__).with_name("formats.c")

# The GCC releases whose counters can be read from memory, with their number of kinds of counter.
COUNTER_KINDS = {9: 9, 10: 8, 11: 8, 12: 8, 13: 8, 14: 9, 15: 10}


def _record(*fields: str) -> np.dtype:
    return np.dtype([(field, np.uint32) for field in fields])


FUNCTION = _record("ident", "artificial", "file", "start", "end", "blocks", "name", "name_length")
ARC = _record("function", "from", "to", "counted")
MENTION = _record("function", "block", "file", "line", "attached")
ENTRY = _record("ident", "blocks", "counters", "first_edge", "edges", "first_rule", "rules")


@dataclass(frozen=True)
class Version:
    """The word after a file's magic number, such as "B22*" for GCC 12.2."""

    word: int

    def __str__(self) -> str:
        return self.word.to_bytes(4, "big").decode("ascii", errors="replace")

    @property
    def major(self) -> int:
        first, second = self.word >> 24, self.word >> 16 & 0xFF
        return (
            (first - ord("A")) * 10 + second - ord("0") if first >= ord("A") else first - ord("0")
        )

    @property
    def length_unit(self) -> int:
        """GCC 12 went from lengths in words to lengths in bytes."""
        return 1 if self.major >= 12 else 4

    @property
    def header_size(self) -> int:
        """Magic number, version and stamp; GCC 12 added a checksum."""
        return 16 if self.major >= 12 else 12


@dataclass(frozen=True)
class Notes:
    """A .gcno file: the flow graphs of one object, and the lines that their blocks mention."""

    data: bytes
    compiled_in: Path
    files: list[str]
    functions: np.ndarray
    arcs: np.ndarray
    mentions: np.ndarray

    def function_name(self, function: int) -> bytes:
        start, length = self.functions[["name", "name_length"]][function].tolist()
        return self.data[start : start + length]


def read_header(path: Path) -> tuple[Version, int]:
    """The version and the stamp of a .gcno or .gcda file. Each compilation has its own stamp."""
    try:
        with path.open("rb") as file:
            magic, version, stamp = struct.unpack("=3I", file.read(12))
    except struct.error:
        raise damaged(path) from None
    except OSError as error:
        raise MeterError(f"cannot read {path}: {error.strerror}") from error
    if magic.to_bytes(4, "big") != path.suffix[1:].encode():
        raise damaged(path)
    return Version(version), stamp


def damaged(path: Path) -> MeterError:
    fix = "Build that object again" if path.suffix == ".gcno" else "Check for a full disk"
    return MeterError(f"{path} is truncated or damaged, so its lines cannot be counted. {fix}.")


def split_compile_folder(data: bytes, version: Version) -> tuple[Path, int]:
    """Where the compiler ran, as notes from GCC 9 on say, and where their records start."""
    start = version.header_size + 4
    end = start + int.from_bytes(data[start - 4 : start], "little") * version.length_unit
    return Path(os.fsdecode(data[start:end].rstrip(b"\0"))), end + 4


def parse_notes(path: Path, version: Version) -> Notes:
    data = path.read_bytes()
    folder, start = split_compile_folder(data, version)
    # Room for the most entries that could fit; pages that stay unused cost nothing.
    functions, arcs, mentions, names = (
        np.empty(len(data) // least + 1, record)
        for record, least in [(FUNCTION, 8), (ARC, 4), (MENTION, 4), (_record("at", "length"), 4)]
    )
    sizes = np.zeros(4, np.uint32)
    arrays = (array.ctypes.data for array in (functions, arcs, mentions, names, sizes))
    if start > len(data) or not _native().parse_notes(
        data, start, len(data), version.length_unit, *arrays
    ):
        raise damaged(path)
    files = [os.fsdecode(data[at : at + n]) for at, n in names[: sizes[3]].tolist()]
    return Notes(data, folder, files, functions[: sizes[0]], arcs[: sizes[1]], mentions[: sizes[2]])


def mark_lines(
    data: bytes,
    start: int,
    entries: np.ndarray,
    edges: np.ndarray,
    rules: np.ndarray,
    covered: np.ndarray,
) -> int:
    """Marks the lines that one object's saved counters cover. Returns their end, or 0 if bad."""
    tables = (array.ctypes.data for array in (edges, rules, covered))
    return _native().mark_lines(data, start, len(data), entries.ctypes.data, len(entries), *tables)


def add_data(total: bytes | None, path: Path, version: Version) -> bytes:
    """The counts of `total` plus those of the .gcda file at `path`."""
    data = path.read_bytes()
    left = data if total is None else total  # a first file is added to itself, only to check it
    result = ctypes.create_string_buffer(len(left) + len(data))
    size = _native().add_data(
        left, len(left), data, len(data), version.header_size, version.length_unit, result
    )
    if not size:
        raise damaged(path)
    return data if total is None else ctypes.string_at(result, size)


@cache
def _native() -> ctypes.CDLL:
    native = ctypes.CDLL(str(compile_library(_SOURCE)))
    pointer, size = ctypes.c_void_p, ctypes.c_size_t
    native.parse_notes.argtypes = [pointer, size, size, size, *[pointer] * 5]
    native.mark_lines.argtypes = [pointer, size, size, pointer, size, *[pointer] * 3]
    native.add_data.argtypes = [pointer, size, pointer, size, size, size, pointer]
    native.mark_lines.restype = native.add_data.restype = size
    return native
