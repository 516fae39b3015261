"""The lists of bugs: what `bugs.yaml` says of each case, and what was measured of it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml

from graphcov.findings.yaml_files import check_entry, read_yaml
from graphcov.graph.errors import InputError, describe_unknown
from graphcov.graph.text_files import write_text

__all__ = []  # internal

# Relative to the checkout.
BUGS, MEASURED = Path("docs/bugs"), Path("docs/bugs/measured.yaml")
STATUSES = ("real", "disputed", "repeat")
TEXTS = ("status", "reason", "repeats", "link", "needs", "default")


@dataclass(frozen=True)
class Folder:
    """Cases that run with one config. They have one `bugs.yaml` and one `suite.yaml`."""

    path: Path
    suite: str
    overrides: Sequence[str] = ()


@dataclass(frozen=True)
class BugList:
    name: str
    compiler: str
    title: str
    folders: Sequence[Folder]

    @property
    def page(self) -> Path:
        return self.folders[0].path.with_suffix(".md")


def _list(name: str, compiler: str, title: str, suite: str, *overrides: str) -> BugList:
    return BugList(name, compiler, title, [Folder(BUGS / name, suite, overrides)])


LISTS = (
    BugList("relax", "TVM", "Relax on a CPU", [Folder(BUGS, "bugs of TVM 0.27")]),
    _list("onnx", "TVM", "ONNX importer", "bugs behind the ONNX importer of TVM 0.27"),
    _list(
        *("torch", "TVM", "PyTorch importer"),
        *("bugs found through the PyTorch importer of TVM 0.27", "frontend=torch"),
    ),
    BugList(
        *("gpu", "TVM", "GPU code"),
        [
            Folder(BUGS / "gpu", "bugs in the GPU code of TVM 0.27"),
            Folder(
                BUGS / "gpu/sanitized",
                "faults in the kernels of TVM 0.27, under sanitizer=oclgrind",
                ["sanitizer=oclgrind"],
            ),
        ],
    ),
    _list(
        *("onnxruntime", "ONNX Runtime", "Optimiser and CPU kernels"),
        *("bugs of ONNX Runtime 1.32", "compiler=onnxruntime"),
    ),
    _list(
        *("inductor", "`torch.compile`", "Inductor on a CPU"),
        *("bugs found in torch.compile 2.13", "compiler=inductor"),
    ),
)


@dataclass(frozen=True, kw_only=True)
class Measurement:
    compiler: str
    version: str
    verdict: str
    stage: str
    signature: str
    pipeline: str = ""  # the first that failed
    difference: str = ""
    target: str = ""
    passes: Sequence[str] = ()

    @property
    def is_silent(self) -> bool:
        # Only a sanitizer sees a fault in a kernel; its user gets no error.
        return self.verdict in ("mismatch", "leak") or self.stage == "kernels"


@dataclass(frozen=True, kw_only=True)
class Bug:
    name: str  # LIST/STEM
    case: Path
    measured: Measurement
    fault: str
    status: str = "real"
    reason: str = ""
    repeats: str = ""  # LIST/STEM
    link: str = ""
    needs: str = ""
    default: str = ""  # how it shows without its case's passes
    also: Sequence[str] = ()

    @property
    def list_name(self) -> str:
        return self.name.partition("/")[0]

    @property
    def is_optional(self) -> bool:
        return bool(self.needs or (self.measured.passes and not self.default))


def cases_of(root: Path, bug_list: BugList, folder: Folder) -> dict[str, Path]:
    paths = sorted((root / folder.path).glob("*.json"))
    return {f"{bug_list.name}/{path.stem}": path for path in paths}


def read_measurements(root: Path) -> dict[str, Measurement]:
    entries = read_yaml(root / MEASURED) if (root / MEASURED).exists() else None
    return {name: Measurement(**entry) for name, entry in (entries or {}).items()}


def write_measurements(root: Path, measurements: Mapping[str, Measurement]) -> None:
    """Those of cases that are gone are dropped."""
    names = [name for x in LISTS for folder in x.folders for name in cases_of(root, x, folder)]
    entries = {
        name: {key: value for key, value in asdict(measurements[name]).items() if value}
        for name in names
        if name in measurements
    }
    write_text(root / MEASURED, as_yaml(entries, "measure"))


def as_yaml(data: Any, step: str) -> str:
    text = yaml.safe_dump(data, sort_keys=False, width=10_000, allow_unicode=True)
    return f"# Written by `python benchmarks/bug_list.py {step}`. Do not edit.\n{text}"


def read_bugs(root: Path) -> dict[str, Bug]:
    """By name, in the order of the lists and their files."""
    measurements = read_measurements(root)
    bugs = {
        bug.name: bug
        for bug_list in LISTS
        for folder in bug_list.folders
        for bug in _read_folder(root, bug_list, folder, measurements)
    }
    originals = [name for name, bug in bugs.items() if bug.status != "repeat"]
    for bug in bugs.values():
        if bug.repeats and bug.repeats not in originals:
            problem = describe_unknown("bug that is no repeat itself", bug.repeats, originals)
            raise InputError(f"{bug.name}, repeats: {problem}")
    return bugs


def _read_folder(
    root: Path, bug_list: BugList, folder: Folder, measurements: Mapping[str, Measurement]
) -> Iterator[Bug]:
    path = root / folder.path / "bugs.yaml"
    entries, cases = read_yaml(path), cases_of(root, bug_list, folder)
    if not isinstance(entries, dict):
        raise InputError(f"{path} must give an entry for the stem of each case")
    for case in cases.values():
        if case.stem not in entries:
            raise InputError(f"{path} has no entry for {case.name}")
    for stem, entry in entries.items():
        name, place = f"{bug_list.name}/{stem}", f"{path}, {stem}"
        if name not in cases:
            raise InputError(f"{place}: there is no {stem}.json beside it")
        if name not in measurements:
            raise InputError(f"{name} is not measured; run `bug_list.py measure {name}`")
        _check(entry, place)
        if "repeats" in entry and "/" not in entry["repeats"]:
            entry["repeats"] = f"{bug_list.name}/{entry['repeats']}"
        case = cases[name].relative_to(root)
        yield Bug(name=name, case=case, measured=measurements[name], **entry)


def _check(entry: Any, place: str) -> None:
    check_entry(entry, place, "fault", (*TEXTS, "also"))
    for key in ("fault", *TEXTS):
        if not isinstance(entry.get(key, ""), str):
            raise InputError(f"{place}: {key} must be text; put it in quotes")
    status = entry.get("status", "real")
    if status not in STATUSES:
        raise InputError(f"{place}: {describe_unknown('status', status, STATUSES)}")
    if (status != "real") != bool(entry.get("reason")):
        raise InputError(f"{place}: a disputed bug or a repeat has a `reason`, and no other has")
    if (status == "repeat") != bool(entry.get("repeats")):
        raise InputError(f"{place}: a repeat has `repeats`, and no other bug has")
    if not isinstance(patterns := entry.get("also", []), list):
        raise InputError(f"{place}: also must be a list of regular expressions")
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, TypeError) as error:
            raise InputError(f"{place}: {pattern!r} is no regular expression ({error})") from None
