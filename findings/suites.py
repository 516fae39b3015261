"""Named regression suites, each with its cases, time limit and expected verdicts."""

import glob
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..graph.errors import InputError, describe_unknown
from ..runner.outcome import VERDICTS
from .yaml_files import check_entry, read_yaml

# From a compiler's version, or the start of one, to a verdict. "default" stands for all others.
Expectation = Mapping[str, str]
MOST_SECONDS = 10**9  # as for the key `timeout`
FLAGS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    paths: tuple[Path, ...]
    timeout: float | None = None
    is_slow: bool = False
    expect: Expectation = field(default_factory=dict)
    verdicts: Mapping[str, Expectation] = field(default_factory=dict)

    def expected(self, case_name: str, version: str) -> str:
        for expectation in (self.verdicts.get(case_name, {}), self.expect):
            matches = [key for key in expectation if f"{version}.".startswith(f"{key}.")]
            if verdict := expectation.get(max(matches, key=len, default="default")):
                return verdict
        return "ok"


def read_suites(path: Path) -> list[Suite]:
    entries = read_yaml(path)
    if not isinstance(entries, dict) or not entries:
        raise InputError(f"{path} must map each suite's name to its `cases: […]`")
    return [_parse(name, entry, path) for name, entry in entries.items()]


def _parse(name: str, entry: Any, path: Path) -> Suite:
    place = f"{path}, suite {name!r}"
    entry = check_entry(entry, place, "cases", ("timeout", "slow", "expect", "verdicts"))
    patterns = entry["cases"] if isinstance(entry["cases"], list) else [entry["cases"]]
    slow, verdicts = str(entry.get("slow", "false")).lower(), entry.get("verdicts") or {}
    if slow not in FLAGS:
        raise InputError(f"{place}: slow must be true or false, not {slow!r}")
    if not isinstance(verdicts, dict):
        raise InputError(f"{place}: verdicts must map a case's name to its verdict")
    return Suite(
        name=name,
        paths=tuple(
            found for pattern in patterns for found in _expand(str(pattern), path.parent, place)
        ),
        timeout=_seconds(entry["timeout"], place) if "timeout" in entry else None,
        is_slow=FLAGS[slow],
        expect=_expectation(entry.get("expect", "ok"), place),
        verdicts={case: _expectation(value, place) for case, value in verdicts.items()},
    )


def _expand(pattern: str, folder: Path, place: str) -> list[Path]:
    if os.path.exists(exact := folder / os.path.expanduser(pattern)):  # noqa: PTH110, PTH111
        return [exact]
    found = sorted(glob.glob(pattern.replace("\\", "/"), root_dir=folder, recursive=True))  # noqa: PTH207
    if not found:
        raise InputError(f"{place}: nothing matches {pattern!r} in {folder}")
    return [folder / each for each in found]


def _seconds(value: Any, place: str) -> float:
    try:
        if 0 < float(value) <= MOST_SECONDS:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"{place}: timeout must be a number of seconds above 0 and at most {MOST_SECONDS:,}, "
        f"not {value!r}"
    )


def _expectation(value: Any, place: str) -> Expectation:
    expectation = value if isinstance(value, dict) else {"default": value}
    for verdict in expectation.values():
        if str(verdict) not in VERDICTS:
            raise InputError(f"{place}: {describe_unknown('verdict', verdict, VERDICTS)}")
    return expectation
