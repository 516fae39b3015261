"""Faults of the machine, which can surface at any line of any command."""

import errno
import os

from ...coverage.room import NO_ROOM

__all__ = []  # internal

_CANNOT_WRITE = (errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)


def describe_machine_fault(error: BaseException) -> str | None:
    """The cause and the fix, or `None` for what may be a bug and deserves its traceback."""
    # The standard library marks these two only by their words.
    if isinstance(error, RuntimeError) and "determine home directory" in str(error):
        return "there is no home folder for `~`. Set HOME, or write the path in full."
    if isinstance(error, OSError) and "No usable temporary directory" in str(error):
        return f"{error.strerror}. Free some space, or name a writable folder in TMPDIR."
    if isinstance(error, OSError) and error.errno in (*NO_ROOM, *_CANNOT_WRITE):
        # A write to a file that is open already does not say which.
        place = error.filename or "the output or the temporary folder"
        fix = " Free some space, or name another folder." if error.errno in NO_ROOM else ""
        return f"cannot use {place}: {os.strerror(error.errno or 0)}.{fix}"
    return describe_machine_fault(error.__cause__) if error.__cause__ else None
