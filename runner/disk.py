"""A full temporary folder is no fault of the compiler's, so it must never become a verdict."""

import errno
import os
import tempfile

from ..graph.errors import InputError
from .worker.messages import Answer

__all__ = []  # internal

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_TRIAL_BYTES = 2**20


def check_room() -> None:
    """For after a failure that a full temporary folder would explain."""
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(_TRIAL_BYTES))
    except OSError as error:
        if error.errno in NO_ROOM:
            raise _full(error.errno) from None


def check_answer(answer: Answer, *, has_plain_scratch: bool) -> None:
    """A case that fills a scratch folder with a size of its own has only itself to blame."""
    exception = answer.get("exception")
    said = answer["output"] + exception["message"] if exception and has_plain_scratch else ""
    for number in NO_ROOM:
        if answer.get("fault_errno") == number or os.strerror(number) in said:
            raise _full(number)


def _full(number: int) -> InputError:
    return InputError(
        f"cannot write in the temporary folder {tempfile.gettempdir()}: {os.strerror(number)}. "
        "Free some space, or name another folder in TMPDIR."
    )
