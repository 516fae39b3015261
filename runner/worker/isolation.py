"""Linux namespaces, entered directly so that a forked child needs no new program.

They keep a wayward compiler from doing damage. They are not meant to hold an attacker.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import struct
import sys
from pathlib import Path

NEW_MOUNTS, NEW_USERS, NEW_PROCESSES, NEW_NETWORK = 0x20000, 0x10000000, 0x20000000, 0x40000000
BIND, RECURSIVE_PRIVATE, READ_ONLY_DATA = 0x1000, 0x44000, 0xF
MOUNT_SETATTR, AT_CURRENT_FOLDER, AT_RECURSIVE = 442, -100, 0x8000
SET_DEATH_SIGNAL, SET_NO_NEW_PRIVILEGES = 1, 38
CAPABILITY_VERSION, OVERRIDE_PERMISSIONS = 0x20080522, 1 << 1
IS_LINUX = sys.platform == "linux"


def _call(name: str, *arguments: int | bytes | None) -> None:
    widened = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*widened) != 0:
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")


def die_with_parent() -> None:
    if IS_LINUX:
        _call("prctl", SET_DEATH_SIGNAL, int(signal.SIGKILL))


def enter_namespaces() -> None:
    """Returns in process 1 of a world with no network. When that ends, all in it end.

    The calling process stays behind to wait. Raises `OSError` where the system forbids this.
    """
    if not IS_LINUX:
        raise OSError("only Linux has namespaces")
    user, group = os.geteuid(), os.getegid()
    try:
        _call("unshare", NEW_PROCESSES | NEW_NETWORK)
    except OSError:
        _call("unshare", NEW_USERS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        _call("unshare", NEW_PROCESSES | NEW_NETWORK)
    server = os.fork()
    if server:
        os._exit(os.waitpid(server, 0)[1] != 0)
    die_with_parent()


def protect_files(scratch: str, scratch_bytes: int, writable: str) -> None:
    """Makes everything read-only except `writable` and a new, size-limited `scratch`."""
    _call("unshare", NEW_MOUNTS)
    _call("mount", None, b"/", None, RECURSIVE_PRIVATE, None)
    _call("mount", os.fsencode(writable), os.fsencode(writable), None, BIND, None)
    _set_read_only("/", AT_RECURSIVE, read_only=True)
    _set_read_only(writable, 0, read_only=False)
    _call("mount", b"tmpfs", os.fsencode(scratch), b"tmpfs", 0, b"size=%d" % scratch_bytes)
    with contextlib.suppress(OSError):  # containers forbid it; only LeakSanitizer needs it
        _call("mount", b"proc", b"/proc", b"proc", READ_ONLY_DATA, None)
    # Without capabilities the mounts cannot be undone. Root may still read what it could before.
    kept = OVERRIDE_PERMISSIONS
    _call("prctl", SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call(
        "capset",
        struct.pack("Ii", CAPABILITY_VERSION, 0),
        struct.pack("6I", kept, kept, 0, 0, 0, 0),
    )


def _set_read_only(path: str, flags: int, *, read_only: bool) -> None:
    change = struct.pack("4Q", read_only, not read_only, 0, 0)
    _call(
        "syscall", MOUNT_SETATTR, AT_CURRENT_FOLDER, os.fsencode(path), flags, change, len(change)
    )
