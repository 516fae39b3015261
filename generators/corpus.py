"""Cases from files, so that any other fuzzer's output can be measured on the same meter."""

import errno
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ..frontends import keras
from ..frontends.cudnn.graphs import convolution_graph
from ..frontends.cudnn.log import NotALogError, read_log
from ..frontends.torch.saved import read_program
from ..graph.case_file import RUN_CASES, read_case
from ..graph.case_json import case_from_json
from ..graph.errors import InputError, InvalidGraphError
from ..graph.limits import check_case
from ..graph.masks import with_mask_ranges
from ..graph.model import Case, Graph
from ..graph.tensors import Leaf
from ..graph.text_files import open_text
from .operator_pool import OperatorPool
from .options import check_choice, check_count
from .protocol import ExhaustedError, Generator

_SUFFIXES = (".json", ".jsonl", ".onnx", ".pt2", *keras.MODEL_SUFFIXES)
_LOG_SUFFIXES = (".log", ".txt", ".log.gz", ".txt.gz")
_REASONS_SHOWN = 3


@dataclass(frozen=True)
class _Entry:
    """A file, line or logged call. `read` gives None for an attempt that a run discarded."""

    name: str
    read: Callable[[], Case | None]

    @cached_property
    def outcome(self) -> Case | str | None:
        """The case, or why there is none."""
        try:
            case = self.read()
            if case is not None:
                check_case(case)
        except Exception as error:  # No single file may stop a corpus.
            return _reason(error)
        return case


class Corpus(Generator):
    """`ops` filters nothing here: it only chooses the operators that the diversity measures."""

    finite = True

    def __init__(
        self,
        *,
        path: str | Path | None = None,
        model: str = "files",
        ops: OperatorPool | None = None,
        unknown_size: int = 1,
        max_stored: int | None = 2**16,
        max_batch: int | None = 2,
        model_format: str = "",
    ) -> None:
        self._is_untouched = model_format == "onnx"
        self.model = check_choice("corpus model", model, ["files"])
        self._unknown_size = check_count("unknown_size", unknown_size)
        self._max_stored = (
            None if max_stored is None else check_count("max_stored", max_stored, minimum=0)
        )
        self._max_batch = None if max_batch is None else check_count("max_batch", max_batch)
        if path is None or path == "":
            raise InputError("generator=corpus needs files; set generator.path to a file or folder")
        self._root = Path(str(path)).expanduser()
        self._warnings: list[str] = []
        self._entries = self._readable_entries()
        self._done = 0
        self._last_name = ""
        self._skipped: list[dict[str, str]] = []

    def next_case(self, random: np.random.Generator) -> Case:
        for entry in self._entries:
            self._done, self._last_name = self._done + 1, entry.name
            try:
                outcome = entry.outcome
            except BaseException as error:  # The campaign's time limit is no `Exception`.
                self._skipped.append({"file": entry.name, "reason": str(error) or "interrupted"})
                raise
            if isinstance(outcome, str):
                self._skipped.append({"file": entry.name, "reason": outcome})
                raise InvalidGraphError(f"{entry.name}: {outcome}")
            if outcome is not None:
                return outcome
        raise ExhaustedError(f"the corpus {self._root} has no case left")

    def notes(self) -> dict[str, Any]:
        notes = {"skipped": self._skipped, "warnings": self._warnings}
        return {key: list(items) for key, items in notes.items() if items}

    def save_state(self) -> dict[str, Any]:
        return {
            "done": self._done,
            "last": self._last_name,
            "skipped": list(self._skipped),
            "warnings": list(self._warnings),
        }

    def restore_state(self, state: Mapping[str, Any]) -> None:
        self._done, self._last_name = state["done"], state["last"]
        self._skipped = list(state["skipped"])
        if self._done:
            last = next(islice(self._entries, self._done - 1, None), None)
            if last is None or last.name != self._last_name:
                raise InputError(
                    f"the corpus {self._root} has changed since the run reached "
                    f"{self._last_name}; put its files back, or start a new run"
                )
        # Logs were just read again, but models were not.
        self._warnings = list(dict.fromkeys([*state.get("warnings", ()), *self._warnings]))

    def _readable_entries(self) -> Iterator[_Entry]:
        """Reads ahead to the first good case, so that a useless corpus fails at once."""
        entries = chain.from_iterable(map(self._entries_of, _list_files(self._root)))
        ahead = []
        for entry in entries:
            ahead.append(entry)
            if isinstance(entry.outcome, Case):
                return chain(ahead, entries)
        reasons = [f"\n  {entry.name}: {entry.outcome}" for entry in ahead if entry.outcome]
        if len(reasons) > _REASONS_SHOWN:
            reasons[_REASONS_SHOWN:] = [f"\n  and {len(reasons) - _REASONS_SHOWN} more"]
        raise InputError(
            f"the corpus {self._root} holds no usable case; point generator.path at case files, "
            f"a run folder, Keras, ONNX or PyTorch models, or cuDNN logs{''.join(reasons)}"
        )

    def _name_of(self, path: Path) -> str:
        return path.name if path == self._root else path.relative_to(self._root).as_posix()

    def _entries_of(self, path: Path) -> Iterator[_Entry]:
        name = self._name_of(path)
        try:
            yield from self._read(path, name)
        except Exception as error:
            yield _Entry(name, partial(_refuse, _reason(error)))

    def _read(self, path: Path, name: str) -> Iterator[_Entry]:
        suffix = path.suffix.lower()
        if suffix == ".jsonl":
            yield from _lines_of(path, name)
        elif suffix == ".json":
            yield _Entry(name, partial(read_case, path))
        elif suffix == ".onnx" and self._is_untouched:
            yield from self._models_of(path, name)
        elif suffix == ".pt2":
            yield _Entry(name, lambda: Case.of_model(read_program(path), origin=name))
        elif suffix not in _SUFFIXES:
            yield from self._calls_of(path, name)
        else:
            convert = self._convert_onnx if suffix == ".onnx" else self._convert_keras
            yield _Entry(name, lambda: Case(with_mask_ranges(convert(path)), origin=name))

    def _models_of(self, path: Path, name: str) -> Iterator[_Entry]:
        from ..frontends.onnx.models.layout import read_models

        for number, model in enumerate(read_models(path, unknown_size=self._unknown_size)):
            origin = f"{name}, data set {number}" if number else name
            yield _Entry(origin, partial(Case.of_model, model, origin=origin))

    def _calls_of(self, path: Path, name: str) -> Iterator[_Entry]:
        """One entry for each distinct graph: calls may differ only in what the graph leaves out."""
        try:
            log = read_log(path)
        except InputError as error:
            # A folder's other logs and notes are no failed attempts.
            if path == self._root or not isinstance(error, NotALogError):
                yield _Entry(name, partial(_refuse, str(error)))
            return
        if not log.calls:
            reason = "; ".join(["no whole convolution call", *log.warnings])
            yield _Entry(name, partial(_refuse, reason))
            return
        self._warnings += log.warnings
        seen = set()
        for number, call in enumerate(log.calls, start=1):
            origin = f"{name}, call {number}"
            try:
                graph = convolution_graph(call, max_batch=self._max_batch)
            except InvalidGraphError as error:
                yield _Entry(origin, partial(_refuse, f"{call.function}: {error}"))
                continue
            if (text := repr(graph)) not in seen:
                seen.add(text)
                yield _Entry(origin, partial(Case, graph, origin=f"{name}: {call}"))

    def _convert_onnx(self, path: Path) -> Graph:
        # Importing onnx takes a second, which a corpus of case files need not pay.
        from ..frontends.onnx.agreement import convert_file

        graph, warnings = convert_file(
            path, unknown_size=self._unknown_size, max_stored=self._max_stored
        )
        self._warnings += [f"{self._name_of(path)}: {warning}" for warning in warnings]
        return graph

    def _convert_keras(self, path: Path) -> Graph:
        def weights(weight: keras.Weight) -> Leaf:
            stored = self._max_stored is None or weight.type.size <= self._max_stored
            return keras.stored_weights(weight) if stored else keras.drawn_weights(weight)

        size = self._unknown_size
        return keras.convert_model(
            keras.load_model(path), batch_size=size, unknown_size=size, weights=weights
        )


def _list_files(root: Path) -> list[Path]:
    fix = f"give a {', '.join(_SUFFIXES)} file, a cuDNN log, a run folder, or a folder of those"
    try:
        if not root.exists():
            raise InputError(f"the corpus {root} does not exist; {fix}")
        # cuDNN's log may have any name, so a file that the user names needs no known suffix.
        suffixes = (*_SUFFIXES, *_LOG_SUFFIXES)
        files = [
            path for path in _walk(root) if path == root or path.name.lower().endswith(suffixes)
        ]
    except OSError as error:
        raise InputError(f"cannot list {error.filename}: {error.strerror}") from None
    if not files:
        raise InputError(f"the corpus {root} holds no case or model; {fix}")
    return files


def _walk(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif (path / "run.json").is_file() and (path / RUN_CASES).is_file():
        yield path / RUN_CASES  # A run's other JSON files are no cases, or repeat these.
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and not (child.is_symlink() and child.is_dir()):
                yield from _walk(child)


def _lines_of(path: Path, name: str) -> Iterator[_Entry]:
    """Unlike `read_records`, goes on after a bad line."""
    try:
        with open_text(path) as file:
            for number, line in enumerate(file, start=1):
                if line.strip():
                    yield _Entry(f"{name}, line {number}", partial(_parse_line, line, path.parent))
    except (InputError, UnicodeError) as error:
        yield _Entry(name, partial(_refuse, f"unreadable as text: {error}"))


def _parse_line(line: str, folder: Path) -> Case | None:
    try:
        data = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {error}") from None
    data = data.get("case", data) if isinstance(data, dict) else data
    return None if data is None else case_from_json(data, folder=folder)


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise error  # A full disk is not the file's fault.
    if isinstance(error, InputError | InvalidGraphError):
        return str(error)
    return f"the reader failed on it with {type(error).__name__}: {error}"


def _refuse(reason: str) -> None:
    raise InputError(reason)
