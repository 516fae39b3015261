"""The blocks meter's half inside the fork server. Python 3.8, standard library only."""

from __future__ import annotations

import array
import ctypes
import mmap
import os
from pathlib import Path
from typing import Any


class Agent:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._native = ctypes.CDLL(options["handler"])
        self._native.arm.restype = ctypes.c_char_p
        self._offsets = Path(options["offsets"]).read_bytes()
        self._originals = Path(options["originals"]).read_bytes()
        self._maps: list[mmap.mmap] = []

    def loaded(self, folder: str) -> None:
        """Breakpoints go in only now, so importing the compiler covers nothing."""
        library = self._options["library"]
        count = ctypes.c_size_t(len(self._originals))
        failure = self._native.arm(os.fsencode(library), self._offsets, self._originals, count)
        if failure:
            raise RuntimeError(
                f"cannot set breakpoints in {library}: {failure.decode()}. "
                "Start the run again, or use coverage=python."
            )

    def retire(self, units: list[int]) -> None:
        self._native.retire(array.array("I", units).tobytes(), ctypes.c_size_t(len(units)))

    def begin(self, folder: str) -> None:
        with Path(folder, self._options["hits"]).open("w+b") as file:
            # Real zeros: on a full disk, a write into a sparse mapping would look like a crash.
            file.write(bytes(len(self._originals) // 8 + 1))
            file.flush()
            self._maps.append(mmap.mmap(file.fileno(), 0))
        record = self._native.continue_in if self._maps[1:] else self._native.record_into
        record(ctypes.byref(ctypes.c_char.from_buffer(self._maps[-1])))

    def end(self) -> None:
        """Every hit is in the file already."""
