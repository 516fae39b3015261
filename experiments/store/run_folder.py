"""Claims a run folder, and keeps its state and tables. docs/formats.md describes the files."""

import contextlib
import csv
import io
import itertools
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import Timeout

from ...compatibility.defaults import IMPLIED_COMPILER
from ...compilers.protocol import version_key
from ...coverage.locks import locked
from ...coverage.protocol import Snapshot
from ...graph.errors import InputError
from ...graph.text_files import PARTIAL_FILES, read_text, write_text
from .diversity import ANY_POOL
from .totals import Totals

__all__ = []  # internal

FORMAT = 1
STATE, LOCK = "run.json", ".lock"
FIELDS = {
    **dict.fromkeys(["status", "reason", "generator", "meter", "unit"], str),
    **dict.fromkeys(["vertices", "cases", "covered", "total"], int),
    **dict.fromkeys(["config", "versions", "seconds", "diversity"], dict),
}
COVERAGE_COLUMNS = ("vertices", "cases", "seconds", "covered")
METRIC_COLUMNS = ("vertices", "validity", "vertex_diversity", "edge_diversity")


def dated_folder(name: str, *, suffix: str = "") -> Path:
    stem = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{name}"
    paths = (
        Path("out", f"{stem}_{n}{suffix}" if n > 1 else stem + suffix) for n in itertools.count(1)
    )
    return next(path for path in paths if not path.exists())


def check_unused(path: Path, key: str = "out=") -> None:
    """Refuses a folder that holds anything or cannot be made. It makes nothing itself."""
    try:
        if path.exists() and not (path.is_dir() and all(map(_is_leftover, path.iterdir()))):
            is_run = key == "out=" and (path / STATE).is_file()
            fix = ", or continue it with `graphcov resume`" if is_run else ""
            raise InputError(f"{key}{path} is already used; name a new or empty folder{fix}")
        nearest = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"cannot write {key}{path} ({error.strerror}); name another folder"
        ) from None


def _is_leftover(path: Path) -> bool:
    """Of a run that was killed before it had written anything."""
    return path.name == LOCK or path.match(f"{LOCK}.lease*") or path.match(PARTIAL_FILES)


@contextlib.contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Makes the folder, and keeps other writers out. The claim ends with the process."""
    with contextlib.ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(path / LOCK, wait=False))
        except Timeout:
            raise InputError(
                f"another process is writing {path}; wait for it, or stop it"
            ) from None
        except OSError as error:
            raise InputError(f"cannot write {path} ({error.strerror})") from None
        yield


def read_state(path: Path) -> dict[str, Any]:
    """The run.json of the run folder `path`."""
    file = path / STATE
    if not file.is_file():
        raise InputError(f"{path} is no run folder: it has no {STATE}")
    try:
        state = json.loads(read_text(file))
    except ValueError as error:
        raise InputError(f"{file} is not JSON: {error}") from None
    if not isinstance(state, dict) or not isinstance(state.get("format"), int):
        raise InputError(f"{file} is not graphcov's: it has no format number")
    if state["format"] > FORMAT:
        raise InputError(f"{file} has format {state['format']}; it needs a newer graphcov")
    if missing := [key for key, kind in FIELDS.items() if not isinstance(state.get(key), kind)]:
        raise InputError(f"{file} is damaged: check its fields {', '.join(missing)}")
    return state


def compiler_of(state: Mapping[str, Any]) -> str:
    """The name and the version of the compiler in a run.json, or "" if the run had none."""
    name = state.get("compiler", IMPLIED_COMPILER)
    version = name and state["versions"].get(version_key(name))
    return f"{name} {version}" if version else ""


def component_of(file: str) -> str:
    """The source folder under which a file is totalled, at most three deep."""
    return "/".join(PurePosixPath(file).parent.parts[:3]) or file


class RunFolder:
    def __init__(self, path: Path, header: Mapping[str, Any]) -> None:
        """`header` holds the fields of run.json that stay the same while this process runs."""
        self.path, self._header = path, header
        self.curve: list[tuple[int, int, float, int]] = []
        self.python_curve: list[tuple[int, int, float, int]] = []
        self.metrics: list[tuple[float | None, ...]] = []

    def recorded_coverage(self) -> dict[int, int]:
        """What the snapshots on disk had covered, by their number of cases."""
        path = self.path / "coverage.csv"
        rows = csv.DictReader(read_text(path).splitlines()) if path.exists() else ()
        try:
            return {int(row["cases"]): int(row["covered"]) for row in rows}
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path} is damaged; restore it from a copy") from None

    def add_row(self, totals: Totals, seconds: float) -> None:
        diversity = totals.diversity.to_json()
        self.curve.append((totals.vertices, totals.cases, round(seconds, 3), totals.covered))
        self.python_curve.append((*self.curve[-1][:3], totals.python_lines))
        measures = (diversity[name] for name in ("vertex", "edge", *ANY_POOL.values()))
        self.metrics.append((totals.vertices, totals.validity, *measures))

    def write_tables(self, snapshot: Snapshot) -> None:
        self._write_table("coverage.csv", COVERAGE_COLUMNS, self.curve)
        self._write_table("metrics.csv", (*METRIC_COLUMNS, *ANY_POOL), self.metrics)
        write_text(self.path / "data.txt", "".join(f"{row[0]} {row[3]}\n" for row in self.curve))
        files = self._write_files("files.csv", snapshot)
        if snapshot.python_lines:
            self._write_table("python_coverage.csv", COVERAGE_COLUMNS, self.python_curve)
            self._write_files("python_files.csv", snapshot.python_lines)
        components: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
        for name, covered, total in files:
            counts = components[component_of(name)]
            counts[:] = counts[0] + covered, counts[1] + total
        rows = sorted((name, *counts) for name, counts in components.items())
        self._write_table("components.csv", ("component", "covered", "total"), rows)

    def _write_files(self, name: str, snapshot: Snapshot) -> list[tuple[str, int, int]]:
        files = sorted((path, *counts) for path, counts in snapshot.files.items())
        self._write_table(name, ("file", "covered", "total"), files)
        return files

    def write_state(self, status: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        state = {"format": FORMAT, "status": status, **self._header, **fields}
        write_text(self.path / STATE, json.dumps(state, indent=2) + "\n", durable=True)
        return state

    def _write_table(
        self, name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
    ) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([columns, *rows])
        write_text(self.path / name, text.getvalue())
