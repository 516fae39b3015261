"""The two files that grow by a line for each case. All else in a run can be rebuilt from them."""

import base64
import itertools
import json
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...graph.case_file import RUN_CASES
from ...graph.case_json import case_from_json, case_to_json
from ...graph.changes import Change, changes_from_json, names_of
from ...graph.contents import store
from ...graph.errors import InputError, InvalidGraphError
from ...graph.model import Case
from .screened import Screened, pack_screened, unpack_screened

__all__ = []  # internal

PROGRESS = "progress.csv"
BESIDE = ("generate", "screen")  # stages that are no part of running the case


class Point(NamedTuple):
    """Where a run stood after a case."""

    cases: int
    vertices: int
    seconds: float
    cpu_seconds: float
    covered: int


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A committed case. `units` are those that no earlier case reached.

    `python_lines` are the same for those that are counted beside them, with higher numbers.
    """

    index: int
    case: Case | None
    verdict: str
    vertices: int
    units: np.ndarray
    stages: Mapping[str, float]
    tvm_cpu_seconds: float = 0.0
    message: str = ""
    symptom: str = ""
    not_applied: Sequence[str] = ()
    python_lines: np.ndarray = field(default_factory=lambda: np.arange(0))
    checked: float | None = None  # the first release did not record it
    changes: Sequence[Change] = ()
    screened: Sequence[Screened] = ()  # the programs that went with it, whose units are their own

    @property
    def all_units(self) -> np.ndarray:
        return np.concatenate([each.units for each in (self, *self.screened)])

    @property
    def all_python_lines(self) -> np.ndarray:
        return np.concatenate([each.python_lines for each in (self, *self.screened)])

    @property
    def seconds(self) -> float:
        return round(sum(time for stage, time in self.stages.items() if stage not in BESIDE), 3)


class Journal:
    """A case is committed once both its lines are whole."""

    def __init__(self, folder: Path) -> None:
        self._cases, self._progress = folder / RUN_CASES, folder / PROGRESS

    def begin(self, floor: np.ndarray, python_lines: np.ndarray | None = None) -> None:
        """`floor` is what loading the compiler covers."""
        self._cases.touch()
        self._progress.write_text(",".join([*Point._fields, "units"]) + "\n")
        self._add_point(
            Point(0, 0, 0.0, 0.0, len(floor)),
            np.append(floor, [] if python_lines is None else python_lines),
        )

    def add(self, entry: Entry, point: Point) -> None:
        record = {
            "index": entry.index,
            "vertices": entry.vertices,
            "verdict": entry.verdict,
            **({"message": entry.message, "symptom": entry.symptom} if entry.message else {}),
            **({"not_applied": entry.not_applied} if entry.not_applied else {}),
            "checked": entry.checked,
            "changed_by": names_of(entry.changes),
            "new_coverage": len(entry.units),
            **({"new_python_lines": len(entry.python_lines)} if len(entry.python_lines) else {}),
            "seconds": entry.seconds,
            "stages": entry.stages,
            "tvm_cpu_seconds": entry.tvm_cpu_seconds,
            "case": entry.case and case_to_json(entry.case),
            **({"changes": entry.changes} if entry.changes else {}),
        }
        if entry.screened:
            record["screened"] = sum(not each.has_kernels for each in entry.screened)
            record["lowered"] = len(entry.screened) - record["screened"]
            record["screening"] = pack_screened(entry.screened)
        store(entry.case.contents if entry.case else (), self._cases.parent)
        self._add_point(point, np.append(entry.all_units, entry.all_python_lines))
        with self._cases.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")

    def sync(self) -> None:
        for path in (self._progress, self._cases):
            with path.open("ab") as file:
                os.fsync(file.fileno())

    def mend(self) -> int:
        """Cuts both files to the cases that both hold whole, and returns how many those are."""
        rows, records = (
            sum(1 for _ in _whole_lines(path)) for path in (self._progress, self._cases)
        )
        if rows < 2 and records:
            raise InputError(f"{self._progress} is lost, so this run cannot go on; start a new one")
        count = max(0, min(rows - 2, records))
        if count < records:  # only a machine that went down loses the earlier write
            shutil.copy(self._cases, self._cases.with_suffix(".jsonl.uncut"))
        for path, kept in ((self._progress, count + 2), (self._cases, count)):
            ends = (end for _, _, end in itertools.islice(_whole_lines(path), kept))
            if path.exists():
                os.truncate(path, max(ends, default=0))
        return count

    def points(self) -> Iterator[tuple[Point, np.ndarray]]:
        """The floor, then a point for each case, each with its new units."""
        return ((point, units) for point, units, _ in self.points_with_lines())

    def points_with_lines(self) -> Iterator[tuple[Point, np.ndarray, np.ndarray]]:
        """Also with the Python lines, which follow the units that `covered` counts."""
        earlier = 0
        for number, line, _ in itertools.islice(_whole_lines(self._progress), 1, None):
            try:
                cases, vertices, seconds, cpu, covered, units = line.decode().strip().split(",")
                point = Point(int(cases), int(vertices), float(seconds), float(cpu), int(covered))
                own, lines = np.split(_unpack(units), [point.covered - earlier])
                earlier = point.covered
                yield point, own, lines
            except (ValueError, zlib.error) as error:
                raise _damaged(self._progress, number, error) from None

    def entries(self) -> Iterator[tuple[Entry, Point]]:
        points = itertools.islice(self.points_with_lines(), 1, None)
        for (number, line, _), (point, units, lines) in zip(
            _whole_lines(self._cases), points, strict=False
        ):
            try:
                record = json.loads(line)
                if record["index"] != point.cases - 1:
                    raise ValueError(f"case {record['index']} is out of order")
                plain = ("index", "verdict", "vertices", "stages", "tvm_cpu_seconds")
                screened = ()
                if "screening" in record:
                    units, others = np.split(units, [record["new_coverage"]])
                    lines, other_lines = np.split(lines, [record.get("new_python_lines", 0)])
                    screened = unpack_screened(record["screening"], others, other_lines)
                entry = Entry(
                    screened=screened,
                    changes=changes_from_json(record.get("changes", ())),
                    case=record["case"]
                    and case_from_json(record["case"], recorded=True, folder=self._cases.parent),
                    units=units,
                    python_lines=lines,
                    not_applied=record.get("not_applied", ()),
                    checked=record.get("checked"),
                    **{key: record[key] for key in plain},
                    **{key: record.get(key, "") for key in ("message", "symptom")},
                )
            except (ValueError, LookupError, TypeError, InvalidGraphError, zlib.error) as error:
                raise _damaged(self._cases, number, error) from None
            yield entry, point

    def _add_point(self, point: Point, units: np.ndarray) -> None:
        with self._progress.open("a", encoding="utf-8") as file:
            file.write(",".join([*map(str, point), _pack(units)]) + "\n")


def _whole_lines(path: Path) -> Iterator[tuple[int, bytes, int]]:
    """Each line that is neither blank nor torn, with its number and the offset of its end."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        end = 0
        for number, line in enumerate(file, start=1):
            end += len(line)
            if line.endswith(b"\n") and line.strip():
                yield number, line, end


def _pack(units: np.ndarray) -> str:
    gaps = np.diff(units, prepend=0).astype("<i4")
    return base64.b64encode(zlib.compress(gaps.tobytes())).decode() if len(units) else ""


def _unpack(text: str) -> np.ndarray:
    gaps = zlib.decompress(base64.b64decode(text)) if text else b""
    return np.frombuffer(gaps, "<i4").cumsum(dtype=np.int64)


def _damaged(path: Path, number: int, error: Exception) -> InputError:
    return InputError(f"{path}, line {number} is damaged ({error}); restore it from a copy")
