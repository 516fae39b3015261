"""The reference engine: sums the .gcda files that gcov's runtime writes, and asks gcovr."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ..filters import SourceFilter
from ..protocol import MeterError, Snapshot
from ..room import check_room
from .build import InstrumentedBuild
from .formats import add_data, read_header, split_compile_folder

# Racing threads and interrupted functions leave odd counts; no count may stop a run.
GCOVR_OPTIONS = (
    "--merge-lines",
    "--merge-mode-functions=merge-use-line-min",
    "--gcov-ignore-parse-errors=negative_hits.warn_once_per_file",
    "--gcov-suspicious-hits-threshold=0",
)
_KEPT_PREFIX = "object-"


class GcovrEngine:
    """gcov writes where it works, so it sees the build only through links."""

    def __init__(
        self, build: InstrumentedBuild, sources: SourceFilter, gcov: str, folder: Path
    ) -> None:
        self._build, self._sources, self._folder = build, sources, folder
        self._objects = folder / "objects"
        self._objects.mkdir(parents=True)
        self._counted, needless = _survey(build, sources)
        # Numbered, because gcovr skips notes without data if any data file has the same name.
        for number, path in self._counted.items():
            (self._objects / f"{number}.gcno").symlink_to(path)
        first = next(iter(self._counted.values()), build.notes[0])
        stand_ins = [str(path) for path in _make_stand_ins(build, first, folder / "tree")]
        settings = folder / "confined_gcov.json"
        settings.write_text(json.dumps({"folders": stand_ins, "needless": sorted(needless)}))
        wrapper = str(Path(__file__).with_name("confined_gcov.py"))
        self._gcov = shlex.join([sys.executable, "-IS", wrapper, str(settings), *shlex.split(gcov)])
        (folder / "gcovr.cfg").touch()  # so that none in the source tree changes the count
        self._loaded: set[int] = set()
        self._snapshot: Snapshot | None = None
        self._kept: Path | None = None

    def keep_in(self, folder: Path) -> None:
        """From now on the sums have a copy there. Any that it holds already take their place."""
        folder.mkdir(exist_ok=True)
        self._kept, self._snapshot = folder, None
        numbers = {notes: number for number, notes in self._counted.items()}
        for path in folder.glob("[0-9]*.gcda"):  # of older runs, which numbered all notes files
            listed = self._build.all_notes[int(path.stem) :]
            if listed and listed[0] in numbers:
                path.replace(folder / f"{_KEPT_PREFIX}{numbers[listed[0]]}.gcda")
        for path in folder.glob(f"{_KEPT_PREFIX}*.gcda"):
            number = int(path.stem.removeprefix(_KEPT_PREFIX))
            shutil.copy(path, self._objects / f"{number}.gcda")
            self._loaded.add(number)
        for total in self._objects.glob("*.gcda"):
            self._keep(total)

    def _keep(self, total: Path) -> None:
        # A kill between files leaves part of a case in them, whose lines its rerun covers anyway.
        if self._kept:
            shutil.copy(total, self._kept / "partial")
            (self._kept / "partial").replace(self._kept / f"{_KEPT_PREFIX}{total.name}")

    def add(self, prefix: Path) -> None:
        """Adds the files that one process wrote under its GCOV_PREFIX."""
        paths = {
            self._build.find_object(path, read_header(path)[1]): path
            for path in prefix.rglob("*.gcda")
        }
        if not paths or not self._loaded <= paths.keys():
            raise MeterError(
                f"too few .gcda files were written to {prefix}. Check for a full disk."
            )
        self._snapshot = None
        for number in paths.keys() & self._counted.keys():
            path = paths[number]
            total = self._objects / f"{number}.gcda"
            before = total.read_bytes() if number in self._loaded else None
            total.write_bytes(add_data(before, path, self._build.version))
            self._loaded.add(number)
            self._keep(total)

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            summary = self._folder / "summary.json"
            self.report([f"--json-summary={summary}"])
            files = {
                row["filename"]: (row["line_covered"], row["line_total"])
                for row in json.loads(summary.read_bytes())["files"]
                if row["line_total"]
            }
            self._sources.choose(list(files))
            covered, total = map(sum, zip(*files.values(), strict=True))
            self._snapshot = Snapshot(covered, total, files)
        return self._snapshot

    def report(self, outputs: Sequence[str]) -> None:
        """Runs gcovr on everything added so far, with these output options."""
        command = [
            *(sys.executable, "-P", "-m", "gcovr", *GCOVR_OPTIONS, *outputs),
            f"--config={self._folder / 'gcovr.cfg'}",
            f"--root={self._build.root}",
            f"--gcov-executable={self._gcov}",
            f"--gcov-object-directory={self._objects}",
            *(f"--filter={pattern}" for pattern in self._sources.include),
            *(f"--exclude={pattern}" for pattern in (r"[.][.]/", *self._sources.exclude)),
            str(self._objects),
        ]
        # Filters are relative to the working directory.
        result = subprocess.run(
            command, cwd=self._build.root, capture_output=True, text=True, errors="replace"
        )
        self._build.check_unchanged()
        if result.returncode:
            check_room(self._folder)
            raise MeterError(
                f"gcovr failed on {self._build.folder} with status {result.returncode}. Check "
                f"coverage.gcov, and that the sources are in place.\n{result.stderr[-2000:]}"
            )


def _survey(build: InstrumentedBuild, sources: SourceFilter) -> tuple[dict[int, Path], set[str]]:
    """The objects that hold counted lines, and the names of their other sources."""
    objects, needed, needless = {}, set(), set()
    for number, path in enumerate(build.notes):
        places = build.names.read(path, is_strict=build.has_known_format)
        counted = {name for name, place in places.items() if place and sources.accepts(place)}
        if counted:
            objects[number] = path
            needed |= counted
            needless |= places.keys() - counted
    return objects, set(map(os.path.normpath, needless)) - set(map(os.path.normpath, needed))


def _make_stand_ins(build: InstrumentedBuild, notes: Path, folder: Path) -> list[Path]:
    """Writable stand-ins for the folder in which the compiler ran, and for the source tree.

    They and their parents link to the real ones' contents, so relative source paths still work.
    """
    compiled_in = build.folder
    if build.by_gcc and build.version.major >= 9:
        recorded = split_compile_folder(notes.read_bytes(), build.version)[0]
        compiled_in = recorded.resolve() if recorded.is_dir() else compiled_in
    ends = [compiled_in, build.root]
    top = Path(os.path.commonpath(ends))
    chain = {path for end in ends for path in (end, *end.parents) if path.is_relative_to(top)}
    for real in sorted(chain):
        (folder / real.relative_to(top)).mkdir()
        for entry in real.iterdir() if os.access(real, os.R_OK) else ():
            if entry not in chain and ".gcov" not in entry.suffixes:
                (folder / entry.relative_to(top)).symlink_to(entry)
    return [folder / end.relative_to(top) for end in ends]
