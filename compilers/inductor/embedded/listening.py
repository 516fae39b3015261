"""Keeps the graphs and the code that the stages of `torch.compile` log."""

from __future__ import annotations

import logging
from typing import Any

import torch

__all__ = []  # internal


def note_artifact(artifact: str, monitor: Any) -> None:
    """Each message is passed on at once, since the process may crash next."""
    messages: list[str] = []

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append(record.getMessage())
            monitor.note(messages)

    vars(torch)["_logging"].set_logs(**{artifact: True})
    for name in list(logging.root.manager.loggerDict):
        if name.endswith(f".__{artifact}"):
            logger = logging.getLogger(name)
            logger.handlers, logger.propagate = [Listener()], False
