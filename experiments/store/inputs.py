"""Finds the cases that a user's paths name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...frontends.torch.saved import SUFFIX, read_program
from ...graph.case_file import RUN_CASES, read_case, read_records
from ...graph.errors import InputError
from ...graph.model import Case

__all__ = []  # internal

# Of an axis that a model leaves open. With 1, it would broadcast.
UNKNOWN_SIZE = 2


@dataclass(frozen=True)
class NamedCase:
    name: str
    case: Case


def collect_cases(paths: Sequence[Path], indices: Sequence[int] = ()) -> list[NamedCase]:
    """Reads case files, folders of them, findings and runs. `indices` pick from the runs."""
    cases = []
    for path in paths:
        if indices and not _holds_records(path):
            raise InputError(f"--index picks from a run folder, and {path} is none")
        found = list(_read_run(path, indices) if _holds_records(path) else _read(path))
        if not found:
            raise InputError(f"{path} holds no case; name case files, folders of them or runs")
        cases += found
    return cases


def single_case(path: Path, index: int | None) -> NamedCase:
    cases = collect_cases([path], [] if index is None else [index])
    if len(cases) > 1:
        raise InputError(f"{path} holds {len(cases)} cases; name one, or pick with --index")
    return cases[0]


def _holds_records(path: Path) -> bool:
    return (path / RUN_CASES).is_file() or path.suffix.lower() == ".jsonl"


def _read(path: Path) -> Iterator[NamedCase]:
    if _holds_records(path):
        yield from _read_run(path, ())
    elif (path / "finding.json").is_file():
        yield NamedCase(path.resolve().name, read_case(path / "case.json"))
    elif (path / "model.onnx").is_file():  # its JSON files are an exporter's, and no cases
        yield from _read_model(path / "model.onnx")
        for child in sorted(path.glob("[!.]*.onnx")):
            yield from () if child.name == "model.onnx" else _read_model(child)
        for child in sorted(path.glob("[!.]*")):
            yield from _read(child) if child.suffix.lower() == SUFFIX else ()
    elif path.suffix.lower() == ".onnx" and not path.is_dir():
        yield from _read_model(path)
    elif path.suffix.lower() == SUFFIX and not path.is_dir():
        yield NamedCase(path.stem, Case.of_model(read_program(path), origin=path.stem))
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            is_folder = child.is_dir() and not child.is_symlink()
            if not child.name.startswith(".") and (
                is_folder or child.suffix.lower() in (".json", ".jsonl", ".onnx", SUFFIX)
            ):
                yield from _read(child)
    else:
        yield NamedCase(path.stem, read_case(path))


def _read_model(path: Path) -> Iterator[NamedCase]:
    # Importing onnx takes a second, which other cases need not pay.
    from ...frontends.onnx.models.layout import read_models

    name = path.absolute().parent.name if path.name == "model.onnx" else path.stem
    for number, model in enumerate(read_models(path, unknown_size=UNKNOWN_SIZE)):
        yield NamedCase(f"{name}-{number}" if number else name, Case.of_model(model, origin=name))


def _read_run(path: Path, indices: Sequence[int]) -> Iterator[NamedCase]:
    missing, count = set(indices), 0
    for record in read_records(path, indices=indices or None):
        count += 1
        if record.index in missing and not record.case:
            raise InputError(f"case {record.index} of {path} is an attempt that gave no graph")
        if record.case:
            missing.discard(record.index)
            yield NamedCase(
                f"{path.resolve().name.removesuffix('.jsonl')}-{record.index:05}", record.case
            )
    if missing:
        raise InputError(f"{path} has no case {min(missing)}; its indices are 0 to {count - 1}")
