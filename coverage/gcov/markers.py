"""The comments by which a source file takes lines out of gcovr's count."""

import re
from pathlib import Path

from ..protocol import MeterError

_MARKER = re.compile(rb"[GL]COVR?_EXCL_(LINE|START|STOP)")


def find_excluded_lines(source: Path) -> list[int]:
    try:
        text = source.read_bytes()
    except OSError as error:
        raise MeterError(
            f"cannot read {source}, which the build was compiled from: {error.strerror}. "
            "Restore it, or leave it out with coverage.exclude."
        ) from error
    if b"_EXCL_" not in text:
        return []
    excluded: list[int] = []
    starts: list[int] = []
    for number, line in enumerate(text.splitlines(), start=1):
        for marker in _MARKER.findall(line):
            if marker == b"LINE":
                excluded.append(number)
            elif marker == b"START":
                starts.append(number)
            elif starts:
                excluded.extend(range(starts.pop(), number))  # the STOP line counts
    return excluded
