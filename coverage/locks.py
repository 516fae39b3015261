"""A lock between processes that ends with its holder, also on a file system without `flock`."""

import contextlib
import errno
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import BaseFileLock, FileLock, LeaseCompromise, SoftFileLease, Timeout

__all__ = []  # internal

# A lease that has not been renewed for this long is taken over. All its users must agree on it.
LEASE_SECONDS = 20.0
_RENEWALS_A_LEASE = 20
_POLL_SECONDS = 0.1
# Lustre gives the first, and NFS without its lock service the second. 524 is the kernel's ENOTSUPP.
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, 524)


@contextlib.contextmanager
def locked(path: Path, *, wait: bool) -> Iterator[None]:
    """Unless it is to `wait`, it raises `filelock.Timeout` if the holder is alive.

    Without `flock`, it also makes files whose names start with `path` and `.lease`.
    """
    # filelock's own fallback is a marker that no other host may ever remove.
    lock: BaseFileLock = FileLock(path, fallback_to_soft=False)
    try:
        lock.acquire(blocking=wait)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        lock = _take_lease(Path(f"{path}.lease"), wait=wait)
    try:
        yield
    finally:
        lock.release()


def _take_lease(path: Path, *, wait: bool) -> SoftFileLease:
    lease = SoftFileLease(
        path,
        lease_duration=LEASE_SECONDS,
        heartbeat_interval=LEASE_SECONDS / _RENEWALS_A_LEASE,
        on_compromise=_end_process,
    )
    renewals: set[int] = set()
    while True:
        try:
            lease.acquire(blocking=False)
            return lease
        except Timeout:
            with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                renewals.add(os.fstat(file.fileno()).st_mtime_ns)  # NFS refreshes it on opening
            if len(renewals) > 1 and not wait:
                raise
        time.sleep(_POLL_SECONDS)


def _end_process(loss: LeaseCompromise) -> None:
    """As after a long suspension. An orderly end would write over the next holder's work."""
    message = f"error: this process lost {loss.lock_file}, so it stops: another may have taken over"
    try:
        print(message, file=sys.stderr, flush=True)
    finally:
        os._exit(2)
