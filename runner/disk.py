"""A full temporary folder is no fault of the compiler's, so it must never become a verdict."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..coverage.room import NO_ROOM, check_room
from ..graph.errors import InputError
from .worker.messages import Answer

__all__ = []  # internal


@contextlib.contextmanager
def writing_temporary_files() -> Iterator[None]:
    """A failed write does not say where, and a user would look at the run folder's disk."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise InputError(
            f"cannot write in the temporary folder {tempfile.gettempdir()}: {error.strerror}. "
            "Free some space, or name another folder in TMPDIR."
        ) from None


def check_answer(answer: Answer, scratch: Path | None) -> None:
    """Raises `OSError` if a full disk explains a failure.

    `scratch` is `None` if it has a size of its own: a case that fills that is itself to blame.
    """
    said = ""
    if scratch and answer.get("stage") != "done":
        check_room(scratch)
        said = answer["output"] + (answer["exception"]["message"] if "exception" in answer else "")
    for number in NO_ROOM:
        if answer.get("fault_errno") == number or os.strerror(number) in said:
            raise OSError(number, os.strerror(number))
