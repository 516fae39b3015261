"""The python meter's half inside the fork server. Python 3.8, standard library only.

Run as a script, it lists the lines with code in some folders of a package. That depends on the
interpreter.
"""

from __future__ import annotations

import dis
import json
import mmap
import os
import sys
import threading
import warnings
from pathlib import Path
from types import CodeType, FrameType
from typing import Any


class Agent:
    def __init__(self, options: dict[str, Any]) -> None:
        self._hits_name = options["hits"]
        self._units: dict[str, dict[int, int]] = {}  # real path -> line -> unit
        count = 0
        for path, lines in json.loads(Path(options["lines"]).read_bytes()).items():
            self._units[path] = {line: count + place for place, line in enumerate(lines)}
            count += len(lines)
        self._units_by_spelling: dict[str, dict[int, int]] = {}
        self._retired = bytearray(count)
        self._hits: bytearray | mmap.mmap = bytearray(count // 8 + 1)
        # id(code) -> (code, line -> unit still to be seen). Holding the code keeps its id unique.
        self._awaited: dict[int, tuple[CodeType, dict[int, int]]] = {}
        self._monitoring: Any = getattr(sys, "monitoring", None)  # from Python 3.12
        self._is_tracing = False
        self._start()

    def imported(self) -> None:
        """What a server then does to warm up is neither loading nor any case's merit."""
        self.end()

    def loaded(self, folder: str) -> None:
        self.end()
        Path(folder, self._hits_name).write_bytes(self._hits)
        self._awaited.clear()

    def retire(self, units: list[int]) -> None:
        for unit in units:
            self._retired[unit] = 1

    def begin(self, folder: str) -> None:
        with Path(folder, self._hits_name).open("w+b") as file:
            file.write(bytes(len(self._hits)))
            file.flush()
            self._hits = mmap.mmap(file.fileno(), 0)
        self._start()

    def resume(self) -> None:
        """After `end`, into the same folder."""
        self._start()

    def end(self) -> None:
        if not self._is_tracing:
            return
        self._is_tracing = False
        if self._monitoring:
            self._monitoring.set_events(self._monitoring.COVERAGE_ID, 0)
            self._monitoring.free_tool_id(self._monitoring.COVERAGE_ID)
        else:
            sys.settrace(None)
            threading.settrace(None)

    def _start(self) -> None:
        self._is_tracing = True
        if self._monitoring:
            tool, event = self._monitoring.COVERAGE_ID, self._monitoring.events.LINE
            self._monitoring.use_tool_id(tool, "graphcov")
            self._monitoring.register_callback(tool, event, self._on_line_once)
            self._monitoring.set_events(tool, event)
            self._monitoring.restart_events()
        else:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

    def _on_line_once(self, code: CodeType, line: int) -> object:
        self._record(self._units_of(code).get(line))
        return self._monitoring.DISABLE

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        """Lines are traced only in functions that have one left to see."""
        code = frame.f_code
        entry = self._awaited.get(id(code))
        if entry is None:
            units = self._units_of(code)
            lines = _own_lines(code) & units.keys() if units else ()
            awaited = {line: units[line] for line in lines if not self._retired[units[line]]}
            entry = self._awaited[id(code)] = code, awaited
        return self._on_line if entry[1] else None

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        awaited = self._awaited[id(frame.f_code)][1]
        if event == "line" and frame.f_lineno in awaited:
            self._record(awaited.pop(frame.f_lineno, None))
        return self._on_line

    def _record(self, unit: int | None) -> None:
        if unit is not None:
            self._hits[unit // 8] |= 1 << unit % 8

    def _units_of(self, code: CodeType) -> dict[int, int]:
        spelling = code.co_filename
        if spelling not in self._units_by_spelling:
            self._units_by_spelling[spelling] = self._units.get(os.path.realpath(spelling), {})
        return self._units_by_spelling[spelling]


def _own_lines(code: CodeType) -> set[int]:
    return {line for _, line in dis.findlinestarts(code) if line}


def _all_lines(code: CodeType) -> set[int]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return _own_lines(code).union(*map(_all_lines, inner))


def _list_lines(package: Path, folders: list[str]) -> dict[str, list[int]]:
    warnings.simplefilter("ignore")
    lines = {}
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*.py")):
        try:
            source = path.read_bytes()
            code = compile(source, str(path), "exec", dont_inherit=True)
        except (OSError, SyntaxError, ValueError):
            continue  # this interpreter could not import it either
        if source.strip():
            lines[path.relative_to(package).as_posix()] = sorted(_all_lines(code))
    return lines


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(_list_lines(Path(sys.argv[1]), sys.argv[3:])))
