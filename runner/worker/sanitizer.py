"""Calls into a preloaded LeakSanitizer."""

from __future__ import annotations

import contextlib
import ctypes
import gc
from typing import Iterator


def _call(name: str) -> int:
    return getattr(ctypes.CDLL(None), f"__lsan_{name}")()


@contextlib.contextmanager
def ignoring_leaks() -> Iterator[None]:
    """What is lost once, while the compiler loads, is no case's leak."""
    _call("disable")
    yield
    _call("enable")


def find_leaks() -> bool:
    """The sanitizer prints what it finds."""
    gc.collect()
    return _call("do_recoverable_leak_check") != 0
