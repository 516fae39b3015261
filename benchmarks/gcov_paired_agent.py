"""For gcov_speed.py: runs several agents in one process and records the time that each takes.

It runs in the interpreter of the TVM under test.
"""

from __future__ import annotations

import json
import runpy
import time
from pathlib import Path
from typing import Any


class Agent:
    def __init__(self, options: dict[str, Any]) -> None:
        self._agents = {
            name: runpy.run_path(path)["Agent"](own) for name, (path, own) in options.items()
        }
        self._seconds = {name: [0.0, 0.0] for name in options}  # CPU and wall

    def loaded(self, folder: str) -> None:
        for name, agent in self._agents.items():
            agent.loaded(_make_folder(folder, name))

    def retire(self, units: list[int]) -> None:
        """The gcov agent has no use for them."""

    def begin(self, folder: str) -> None:
        self._folder = folder
        for name, agent in self._agents.items():
            self._time(name, agent.begin, _make_folder(folder, name))

    def end(self) -> None:
        self._seconds["case"] = [time.process_time(), 0.0]
        for name, agent in self._agents.items():
            self._time(name, agent.end)
        Path(self._folder, "seconds.json").write_text(json.dumps(self._seconds))

    def _time(self, name: str, call: Any, *arguments: str) -> None:
        cpu, wall = time.process_time(), time.monotonic()
        call(*arguments)
        self._seconds[name][0] += time.process_time() - cpu
        self._seconds[name][1] += time.monotonic() - wall


def _make_folder(parent: str, name: str) -> str:
    Path(parent, name).mkdir()
    return str(Path(parent, name))
