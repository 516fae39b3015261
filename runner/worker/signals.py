"""Tells a signal to the whole job, as from a scheduler, from a failure of the compiler."""

from __future__ import annotations

import signal

__all__ = []  # internal

# What schedulers and terminals send to warn or end a job.
STOP_SIGNALS = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGXCPU,
)
# What a program brings on itself. Any other signal was sent to it.
FAULT_SIGNALS = (
    signal.SIGSEGV,
    signal.SIGBUS,
    signal.SIGILL,
    signal.SIGFPE,
    signal.SIGABRT,
    signal.SIGTRAP,
    signal.SIGSYS,
    signal.SIGXFSZ,
)


class Witness:
    """Lets a fork server outlive these signals, since only its host decides when the run ends."""

    def __init__(self) -> None:
        self.seen = 0
        for number in STOP_SIGNALS:
            signal.signal(number, self._note)
            signal.siginterrupt(number, False)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)  # held back by the host until now

    def _note(self, number: int, _: object) -> None:
        self.seen = number


def restore_defaults() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
