"""Case files, and the JSON Lines of cases that a run folder holds."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .case_json import case_from_json, case_to_json
from .contents import store
from .errors import InputError, InvalidGraphError
from .limits import MAXIMUM_FILE_BYTES
from .model import Case
from .text_files import open_text, read_text, write_text

RUN_CASES, RUN_CORPUS = "cases.jsonl", "corpus.jsonl"
FINDING_CASES = ("case.json", "original.json")


@dataclass(frozen=True)
class Record:
    """A line of a run's cases. An attempt that the generator discarded has no case."""

    index: int
    case: Case | None
    has_paid: bool = True  # false if a run says that it failed or reached no new code


def read_case(path: Path | str) -> Case:
    path = Path(path)
    if path.is_file() and path.stat().st_size > MAXIMUM_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAXIMUM_FILE_BYTES:,} bytes for a case")
    data = _parse_json(read_text(path), path, 1)
    is_finding = path.name in FINDING_CASES and path.with_name("finding.json").is_file()
    return _parse_case(data, str(path), path.parent, recorded=is_finding)


def write_case(case: Case, path: Path | str, *, durable: bool = False) -> None:
    """Writes a line for each tensor and node, for people to read and edit."""

    def block(value: Any) -> str:
        if isinstance(value, dict) and value:
            lines = [f"{json.dumps(key)}: {json.dumps(item)}" for key, item in value.items()]
            return "{\n    " + ",\n    ".join(lines) + "\n  }"
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        return json.dumps(value)

    path = Path(path)
    store(case.contents, path.parent)
    fields = [f'  "{key}": {block(value)}' for key, value in case_to_json(case).items()]
    write_text(path, "{\n" + ",\n".join(fields) + "\n}\n", durable=durable)


def write_cases(cases: Sequence[Case], path: Path) -> None:
    """As JSON Lines."""
    store([content for case in cases for content in case.contents], path.parent)
    write_text(path, "".join(f"{json.dumps(case_to_json(case))}\n" for case in cases))


def read_records(path: Path | str, *, indices: Collection[int] | None = None) -> Iterator[Record]:
    """Reads a run folder, or JSON Lines in which each line is a case or a run's record of one.

    With `indices`, the other records come without their cases, which saves checking them.
    """
    path = Path(path, RUN_CASES) if Path(path).is_dir() else Path(path)
    is_run = path.with_name("progress.csv").exists() and path.name == RUN_CASES
    with open_text(path) as file:
        try:
            lines = ((number, line) for number, line in enumerate(file, start=1) if line.strip())
            for position, (number, line) in enumerate(lines):
                if is_run and not line.endswith("\n") and not _is_json(line):
                    return  # it is being written, or its writer was killed
                data, place = _parse_json(line, path, number), f"{path}, line {number}"
                if not (isinstance(data, dict) and "case" in data):
                    data = {"case": data}
                index = data.get("index", position)
                if not isinstance(index, int):
                    raise InputError(f"{place}: index must be an integer, not {index!r}")
                is_wanted = data["case"] is not None and (indices is None or index in indices)
                recorded = "verdict" in data or path.name == RUN_CORPUS
                case = (
                    _parse_case(data["case"], place, path.parent, recorded=recorded)
                    if is_wanted
                    else None
                )
                verdict = data.get("verdict", "ok")
                is_good = verdict == "ok" or (verdict == "unsupported" and "not_applied" in data)
                has_paid = is_good and bool(
                    data.get("new_coverage", 1) or data.get("new_python_lines")
                )
                yield Record(index, case, has_paid)
        except UnicodeError:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _parse_json(text: str, path: Path, first_line: int) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        data = dict(pairs)
        if len(data) < len(pairs):
            keys = [key for key, _ in pairs]
            raise ValueError(f"the key {max(keys, key=keys.count)!r} appears twice in one object")
        return data

    try:
        return json.loads(text.rstrip(), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(
            f"{path}, line {line}, column {error.colno}: {error.msg} (not JSON)"
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _parse_case(data: Any, place: str, folder: Path, *, recorded: bool) -> Case:
    try:
        return case_from_json(data, recorded=recorded, folder=folder)
    except InvalidGraphError as error:
        raise InputError(f"{place}: {error}") from None
