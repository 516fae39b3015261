"""Finds the cases that a command's paths name, and the settings of the run that they are from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...conf.schema import Config
from ...graph.case_file import RUN_CASES, read_case, read_records
from ...graph.errors import InputError
from ...graph.model import Case
from ...runner.probe import was_probed
from ..assembly import find_interpreter
from ..overrides import as_override
from ..run_folder import STATE, read_state
from ..settings import compose_config, flatten

HOW_COMPILED = (
    "timeout",
    "levels",
    "llvm_level",
    "disabled_passes",
    "sanitizer",
    "leaks.suppressions",
    "sandbox.memory_mb",
)
WHICH_TVM = ("tvm.python", "tvm.root", "tvm.target", "coverage.build", "frontend")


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


def _holds_records(path: Path) -> bool:
    return (path / RUN_CASES).is_file() or path.suffix.lower() == ".jsonl"


def _read(path: Path) -> Iterator[NamedCase]:
    if _holds_records(path):
        yield from _read_run(path, ())
    elif (path / "finding.json").is_file():
        yield NamedCase(path.resolve().name, read_case(path / "case.json"))
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            is_folder = child.is_dir() and not child.is_symlink()
            if not child.name.startswith(".") and (
                is_folder or child.suffix.lower() in (".json", ".jsonl")
            ):
                yield from _read(child)
    else:
        yield NamedCase(path.stem, read_case(path))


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


def config_for(paths: Sequence[Path], overrides: Sequence[str]) -> Config:
    """Cases from one run are compiled as they were there, unless `overrides` say otherwise."""
    runs = set(map(_run_of, paths))
    run = runs.pop() if len(runs) == 1 else None
    if run is None:
        return compose_config(overrides)
    names_tvm = any(
        override.lstrip("+").startswith(("tvm=", "tvm.python=", "tvm.root="))
        for override in overrides
    )
    recorded = flatten(read_state(run)["config"])
    keys = HOW_COMPILED if names_tvm else HOW_COMPILED + WHICH_TVM
    inherited = [as_override(key, recorded[key]) for key in keys if recorded.get(key) is not None]
    config = compose_config([*inherited, *overrides])
    named = " ".join(each for each in inherited if each.startswith(("tvm.python=", "tvm.root=")))
    # A run folder is data, and may be anyone's: it must not choose a program to start.
    if named and not was_probed(find_interpreter(config)):
        raise InputError(f"{run} was run with {named}. Pass that to use it, or tvm=wheel.")
    return config


def _run_of(path: Path) -> Path | None:
    # As deep as findings/ID/case.json.
    folders = [path.resolve(), *path.resolve().parents][:4]
    runs = (each for each in folders if (each / STATE).is_file() and (each / RUN_CASES).is_file())
    return next(runs, None)
