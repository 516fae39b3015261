"""A build with `--coverage`: its notes files, its libraries, and checks that they agree."""

import contextlib
import mmap
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from ..cache import describe_file
from ..filters import SourceFilter
from ..protocol import MeterError, Subject
from ..source_tree import SourceTree
from .formats import COUNTER_KINDS, read_header
from .sources import SourceNames

HEADERS = "include/"
_REBUILD = "Build with --coverage among its compiler and linker flags, or use coverage=blocks."


def is_instrumented(library: Path) -> bool:
    # GCC's and Clang's runtimes both read this variable, and stripping keeps its name.
    return _contains(library, b"GCOV_PREFIX_STRIP\0")


def counted_sources(sources: SourceFilter, tree: SourceTree) -> SourceFilter:
    return SourceFilter(sources.include or (*tree.roots, HEADERS), sources.exclude)


def locate(subject: Subject, folder: Path | None) -> tuple[Path, Path]:
    """The source tree, and the folder under which the .gcno files lie."""
    folder, tree = folder or subject.root, subject.tree
    if folder is None:
        raise MeterError(
            f"coverage=gcov needs your own build of {tree.name}: set {tree.root_key} to its source "
            "tree. A stock wheel is measured by coverage=blocks."
        )
    if not folder.is_dir():
        raise MeterError(f"{folder} is not a folder. Point coverage.build at the build folder.")
    if not _find_notes(folder):
        raise MeterError(
            f"there are no .gcno files under {folder}. If the build lies elsewhere, set "
            f"coverage.build. Otherwise: {_REBUILD}"
        )
    if not any(map(is_instrumented, subject.libraries)):
        loaded = ", ".join(map(str, subject.libraries)) or "no library"
        raise MeterError(
            f"{subject.python} loads {loaded}, without gcov counters, although {folder} "
            f"has .gcno files. Check {tree.root_key} and the interpreter. Otherwise: {_REBUILD}"
        )
    return (subject.root or _find_source_tree(folder, tree.root_key)).resolve(), folder.resolve()


def _find_notes(folder: Path) -> list[Path]:
    """Without those of CMake's compiler check, whose sources gcov cannot find."""
    notes = folder.rglob("*.gcno")
    return sorted(path for path in notes if not path.parent.name.startswith("CompilerId"))


class InstrumentedBuild:
    """Objects are numbered by their place in `notes`.

    Left out are those that no library holds and that name no counted source, such as the trial
    programs of a configure script.
    """

    def __init__(
        self, subject: Subject, folder: Path | None, sources: SourceFilter | None = None
    ) -> None:
        self.root, self.folder = locate(subject, folder)
        self.tree = subject.tree
        self.libraries = [library for library in subject.libraries if is_instrumented(library)]
        self.names = SourceNames(self.root)
        self._sources = counted_sources(sources, self.tree) if sources else SourceFilter()
        self.all_notes = _find_notes(self.folder)
        linked = {name for library in self.libraries for name in _list_objects(library)}
        wanted = [path for path in self.all_notes if path.stem in linked or self._counts(path)]
        self.notes = wanted or self.all_notes  # the engines say why nothing counts
        headers = [read_header(path) for path in self.notes]
        self.state = [describe_file(path) for path in (*self.libraries, *self.notes)]
        self.version = headers[0][0]
        self._by_name_and_stamp: dict[tuple[str, int], list[int]] = {}
        for number, (path, (version, stamp)) in enumerate(zip(self.notes, headers, strict=True)):
            if version != self.version:
                raise MeterError(
                    f"{self.notes[0]} and {path} come from different compilers (formats "
                    f"{self.version} and {version}). Point coverage.build at one clean build."
                )
            self._by_name_and_stamp.setdefault((path.stem, stamp), []).append(number)
        # Clang writes notes that pass for GCC's, but its runtime is another.
        self.by_gcc = all(_contains(library, b"GCOV_ERROR_FILE\0") for library in self.libraries)

    def _counts(self, notes: Path) -> bool:
        places = self.names.read(notes).values()
        if not places:  # perhaps cut short, which must not silently lower the total
            return notes.stem in self._counted_stems
        return any(place and self._sources.accepts(place) for place in places)

    @cached_property
    def _counted_stems(self) -> set[str]:
        """What the objects of the counted sources may be called."""
        paths = (path.relative_to(self.root) for path in self.root.rglob("*.[cC]*"))
        counted = (path for path in paths if self._sources.accepts(path.as_posix()))
        return {name for path in counted for name in (path.name, path.stem)}

    @property
    def has_known_format(self) -> bool:
        return self.by_gcc and self.version.major in COUNTER_KINDS

    def find_object(self, data_path: Path, stamp: int) -> int:
        """The object that a .gcda path stands for, even if the notes have been moved."""
        numbers = self._by_name_and_stamp.get((data_path.stem, stamp))
        if not numbers:
            self.check_unchanged()
            raise MeterError(
                f"the loaded code holds a compilation of {data_path.stem} that has no .gcno file "
                f"under {self.folder}. Finish the build, and point coverage.build at its folder."
            )

        def compare_folders(number: int) -> list[bool]:
            pairs = zip(self.notes[number].parts[-2::-1], data_path.parts[-2::-1], strict=False)
            return [ours == theirs for ours, theirs in pairs]

        # Objects can share both name and stamp; the one whose path ends most alike is meant.
        return max(numbers, key=compare_folders)

    def check_unchanged(self) -> None:
        for before in self.state:
            path = Path(before[0])
            if not path.exists() or describe_file(path) != before:
                raise MeterError(
                    f"{path} was rebuilt during the run, so later coverage "
                    "cannot be added to the earlier. Start a new run once the build has finished."
                )


def _list_objects(library: Path) -> Iterator[str]:
    """A library holds the path of each of its objects' .gcda files."""
    with _mapped(library) as data:
        end = 0
        while (end := data.find(b".gcda\0", end + 1)) >= 0:
            start = max(data.rfind(mark, max(0, end - 256), end) for mark in (b"/", b"\0"))
            yield os.fsdecode(data[start + 1 : end])


def _contains(library: Path, text: bytes) -> bool:
    with _mapped(library) as data:
        return data.find(text) >= 0


@contextlib.contextmanager
def _mapped(library: Path) -> Iterator[mmap.mmap]:
    try:
        with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            yield data
    except (OSError, ValueError) as error:
        raise MeterError(f"cannot read the library {library}: {error}") from error


def _find_source_tree(folder: Path, key: str) -> Path:
    settings = folder / "CMakeCache.txt"
    text = settings.read_text(errors="replace") if settings.is_file() else ""
    match = re.search(r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.+)$", text, re.MULTILINE)
    if match is None:
        raise MeterError(f"{folder} does not say where its sources are. Set {key} as well.")
    return Path(match[1])
