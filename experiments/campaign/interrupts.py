"""Keeps Ctrl-C out of the steps that must happen whole."""

import contextlib
import signal
import threading
from collections.abc import Iterator

__all__ = []  # internal


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[None]:
    """The first signal reaches its handler when the block ends. A second one interrupts at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    deferred = 0

    def remember(number: int, _: object) -> None:
        nonlocal deferred
        if deferred:
            raise KeyboardInterrupt
        deferred = number

    previous = {
        number: signal.signal(number, remember) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if deferred:
        signal.raise_signal(deferred)
