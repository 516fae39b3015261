"""The gcov meter's half inside the fork server. Python 3.8, standard library only."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path
from typing import Any


class Agent:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._native = ctypes.CDLL(options["native"])
        self._native.watch_counters.restype = ctypes.c_char_p
        self._native.watch_files.restype = ctypes.c_char_p

    def loaded(self, folder: str) -> None:
        layout = self._options["layout"]
        for library in self._options["libraries"]:
            path = os.fsencode(library)
            failure = layout and self._native.watch_counters(path, *layout)
            failure = failure or (self._options["gcda"] and self._native.watch_files(path))
            if failure:
                raise RuntimeError(
                    f"cannot read the gcov counters of {library}: {failure.decode()}. "
                    "Finish the build, and point coverage.build at its folder."
                )
        # A process can save only once, and the cases inherit this one's state.
        child = os.fork()
        if child == 0:
            try:
                self._save_to(folder)
                self._native.save()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        self._native.reset()

    def retire(self, units: list[int]) -> None:
        """Counters cost the same whether or not their lines are known."""

    def begin(self, folder: str) -> None:
        self._native.reset()
        self._save_to(folder)
        self._native.save_on_signals()

    def end(self) -> None:
        self._native.save()

    def _save_to(self, folder: str) -> None:
        self._native.save_to(*(os.fsencode(Path(folder, name)) for name in self._options["names"]))
