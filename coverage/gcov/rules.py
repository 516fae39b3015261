"""Which blocks of an object decide whether gcovr reports a line as covered.

gcov keeps the lines of a *group* (functions that start on one line, such as a template's
instances) apart for each function, and all other lines together for the object. Within such a
scope a line is covered if a block attached to it ran or, failing any, a block that mentions it.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np

from .formats import Notes, Version

_FIRST_GCC_WITH_JSON = 14  # for earlier ones gcovr reads gcov's text output


def line_keys(files: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """One sortable number for each pair."""
    return files.astype(np.int64) << 32 | lines


def find_deciding_mentions(notes: Notes, file_numbers: np.ndarray, version: Version) -> np.ndarray:
    """`file_numbers` renumbers the notes' files, with -1 for those outside the source tree."""
    functions, mentions = notes.functions, notes.mentions
    real = functions["artificial"] == 0
    mentions = mentions[real[mentions["function"]] & (file_numbers[mentions["file"]] >= 0)]
    if not len(mentions):
        return mentions
    mentions["file"] = file_numbers[mentions["file"]]
    real &= file_numbers[functions["file"]] >= 0
    starts = np.where(real, line_keys(file_numbers[functions["file"]], functions["start"]), -1)
    ends = line_keys(file_numbers[functions["file"]], functions["end"])
    _, group, group_sizes = np.unique(starts, return_inverse=True, return_counts=True)
    grouped = real & (group_sizes[group] > 1)

    owners, lines = mentions["function"], line_keys(mentions["file"], mentions["line"])
    apart = grouped[owners] & (starts[owners] <= lines) & (lines <= ends[owners])
    line_numbers = np.unique(lines, return_inverse=True)[1]
    scopes = np.unique(line_keys(np.where(apart, owners + 1, 0), line_numbers), return_inverse=True)
    attached = mentions["attached"] > 0
    deciding = attached | (np.bincount(scopes[1], weights=attached) == 0)[scopes[1]]

    internal = np.zeros(len(functions), dtype=bool)
    candidates = np.flatnonzero(real).tolist()
    internal[candidates] = [_is_internal(notes.function_name(number)) for number in candidates]
    if version.major >= _FIRST_GCC_WITH_JSON:
        return mentions[deciding & ~internal[owners]]

    # The text lists a group's lines once for each function, and gcovr keeps only those listings.
    # So it loses whatever else lies within the group, such as the body of a lambda.
    firsts, lasts = _find_listed_groups(starts[grouped], ends[grouped], lines)
    enclosing = _find_enclosing(firsts, lasts, lines)
    listed = apart & (starts[owners] == enclosing) & ~internal[owners]
    # It gives any other line to the last function that was announced above it.
    announced = np.flatnonzero(real & ~grouped & (_find_enclosing(firsts, lasts, starts) < 0))
    announced = announced[np.argsort(starts[announced])]
    above = np.searchsorted(starts[announced], lines, side="right") - 1
    same_file = np.append(starts[announced], -1)[above] >> 32 == lines >> 32
    dropped = same_file & np.append(internal[announced], False)[above]
    return mentions[deciding & np.where(enclosing >= 0, listed, ~dropped)]


def _find_listed_groups(
    starts: np.ndarray, ends: np.ndarray, lines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The outermost groups. gcov omits the listings of one that outlasts its file's code."""
    code = np.unique(lines)
    last_in_file = dict(zip((code >> 32).tolist(), code.tolist(), strict=True))
    end_of_group = dict(sorted(zip(starts.tolist(), ends.tolist(), strict=True)))
    spans, reached = [], -1
    for start, end in end_of_group.items():
        if start > reached:
            reached = end
            if end <= last_in_file.get(start >> 32, -1):
                spans.append((start, end))
    firsts, lasts = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    return firsts, lasts


def _find_enclosing(firsts: np.ndarray, lasts: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The first line of the span that holds each line, or -1."""
    spans = np.searchsorted(firsts, lines, side="right") - 1
    return np.where(lines <= np.append(lasts, -1)[spans], np.append(firsts, -1)[spans], -1)


def _is_internal(name: bytes) -> bool:
    """gcovr leaves out functions whose names look compiler-made, demangled or not."""
    return b"__" in name and (_demangle(name) or name).startswith((b"__", b"_GLOBAL__sub_I_"))


def _demangle(name: bytes) -> bytes | None:
    demangle, free = _cxx_runtime()
    address = demangle(name, None, None, None) if name.startswith(b"_Z") else None
    if address is None:
        return None
    text = ctypes.string_at(address)
    free(ctypes.c_void_p(address))
    return text


@cache
def _cxx_runtime() -> tuple[Callable[..., int | None], Callable[..., object]]:
    runtime = ctypes.CDLL("libstdc++.so.6")  # whatever GCC made the build has brought it
    demangle = runtime["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    return demangle, runtime.free
