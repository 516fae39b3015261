"""Writes the run folder. docs/formats.md describes its files."""

import csv
import io
import itertools
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from ..coverage.protocol import Snapshot
from ..graph.case_file import RUN_CASES
from ..graph.case_json import case_to_json
from ..graph.errors import InputError
from ..graph.model import Case
from ..graph.text_files import write_text
from ..runner.outcome import Outcome
from .totals import Totals

FORMAT = 1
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
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{key}{path} is already used; name a new or empty folder")
        nearest = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"cannot write {key}{path} ({error.strerror}); name another folder"
        ) from None


def component_of(file: str) -> str:
    """The source folder under which a file is totalled, such as src/relax/transform."""
    return "/".join(PurePosixPath(file).parent.parts[:3]) or file


class RunFolder:
    def __init__(self, path: Path, header: Mapping[str, Any]) -> None:
        """`header` holds the fields of run.json that never change."""
        self.path, self._header = path, header
        self.curve: list[tuple[int, int, float, int]] = []
        self.metrics: list[tuple[int, float | None, float, float]] = []
        try:
            path.mkdir(parents=True, exist_ok=True)
            (path / RUN_CASES).touch(exist_ok=False)  # of two runs that race here, one loses
        except OSError as error:
            raise InputError(
                f"cannot use out={path} ({error.strerror}); name another folder"
            ) from None

    def add_case(
        self, index: int, case: Case | None, outcome: Outcome, *, vertices: int, new_coverage: int
    ) -> None:
        record = {
            "index": index,
            "vertices": vertices,
            "verdict": outcome.verdict,
            **({"message": outcome.headline} if outcome.message else {}),
            "new_coverage": new_coverage,
            "seconds": round(sum(outcome.seconds.values()), 3),
            "case": case and case_to_json(case),
        }
        with (self.path / RUN_CASES).open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")

    def add_snapshot(self, totals: Totals, snapshot: Snapshot) -> None:
        diversity = totals.diversity
        self.curve.append(
            (totals.vertices, totals.cases, round(totals.elapsed, 3), snapshot.covered)
        )
        self.metrics.append((totals.vertices, totals.validity, diversity.vertex, diversity.edge))
        self._write_table("coverage.csv", COVERAGE_COLUMNS, self.curve)
        self._write_table("metrics.csv", METRIC_COLUMNS, self.metrics)
        write_text(self.path / "data.txt", "".join(f"{row[0]} {row[3]}\n" for row in self.curve))
        files = sorted((name, *counts) for name, counts in snapshot.files.items())
        self._write_table("files.csv", ("file", "covered", "total"), files)
        components: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
        for name, covered, total in files:
            counts = components[component_of(name)]
            counts[:] = counts[0] + covered, counts[1] + total
        rows = sorted((name, *counts) for name, counts in components.items())
        self._write_table("components.csv", ("component", "covered", "total"), rows)

    def write_state(self, status: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        state = {"format": FORMAT, "status": status, **self._header, **fields}
        write_text(self.path / "run.json", json.dumps(state, indent=2) + "\n")
        return state

    def _write_table(
        self, name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
    ) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([columns, *rows])
        write_text(self.path / name, text.getvalue())
