"""Ends a command in order on Ctrl-C or a scheduler's signal, outside steps that must be whole."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

from ...runner.worker.signals import STOP_SIGNALS

__all__ = []  # internal


def interrupt_on_signals() -> None:
    """Treats them as Ctrl-C. A scheduler sends several kinds, which together count as one."""
    first = 0

    def interrupt(number: int, _: object) -> None:
        nonlocal first
        if first in (0, number):
            first = number
            raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL or number == signal.SIGTERM:  # mind nohup
            signal.signal(number, interrupt)


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[None]:
    """Signals reach their handlers when the block ends. One that is repeated does so at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    deferred: list[int] = []
    previous: dict[int, Any] = {
        number: handler
        for number in STOP_SIGNALS
        if (handler := signal.getsignal(number)) not in (None, signal.SIG_IGN)
    }

    def remember(number: int, _: object) -> None:
        if number not in deferred:
            deferred.append(number)
        elif callable(handler := previous[number]):
            handler(number, None)
        else:
            raise KeyboardInterrupt

    try:
        for number in previous:
            signal.signal(number, remember)
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    for number in deferred:
        signal.raise_signal(number)
