"""Tells a full disk from other causes, where a program that failed on it does not say."""

import errno
import tempfile
from pathlib import Path

__all__ = []  # internal

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_TRIAL_BYTES = 2**20  # a program that fails often deletes what it had written


def check_room(folder: Path) -> None:
    """Raises `OSError` if the folder's disk is full or nearly so."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(_TRIAL_BYTES))
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OSError(error.errno, error.strerror, str(folder)) from None
