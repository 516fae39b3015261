"""Two agents as one. Python 3.8, standard library only."""

from __future__ import annotations

import runpy
from pathlib import Path
from typing import Any

__all__ = []  # internal


class Agent:
    """The second numbers its units from `boundary` on, and writes to a folder of its own."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._first, self._second = (
            runpy.run_path(path)["Agent"](settings) for path, settings in options["agents"]
        )
        self._boundary, self._inner = options["boundary"], options["inner"]
        self._is_for_importer = options["is_for_importer"]
        self._is_due = False  # whether tracing goes on with the next stage `build`

    def imported(self) -> None:
        self._second.imported()

    def loaded(self, folder: str) -> None:
        self._second.loaded(self._inner_folder(folder))
        self._first.loaded(folder)

    def retire(self, units: list[int]) -> None:
        self._first.retire([unit for unit in units if unit < self._boundary])
        self._second.retire([unit - self._boundary for unit in units if unit >= self._boundary])

    def begin(self, folder: str) -> None:
        self._first.begin(folder)
        self._second.begin(self._inner_folder(folder))

    def stage(self, name: str) -> None:
        """Tracing slows all Python code, and an importer runs only while the module is built."""
        if self._is_for_importer and name != "build":
            self._second.end()
            self._is_due = name == "export"
        elif self._is_due:
            self._second.resume()
            self._is_due = False

    def end(self) -> None:
        self._second.end()
        self._first.end()

    def _inner_folder(self, folder: str) -> str:
        Path(folder, self._inner).mkdir()
        return str(Path(folder, self._inner))
