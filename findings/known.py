"""The user's list of failures that are known already."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..graph.errors import InputError, describe_unknown
from ..runner.outcome import FAILURES, Outcome
from .signature import Signature
from .yaml_files import check_entry, read_yaml


@dataclass(frozen=True)
class KnownIssue:
    pattern: re.Pattern[str]
    name: str
    link: str = ""
    verdict: str = ""
    fixed: str = ""  # the compiler's first version that no longer has it

    def applies_to(self, version: str) -> bool:
        return not self.fixed or _numbers(version) < _numbers(self.fixed)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.link})" if self.link else self.name


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def find_known(
    issues: Sequence[KnownIssue], signature: Signature, outcome: Outcome
) -> KnownIssue | None:
    for issue in issues:
        is_found = issue.pattern.search(str(signature)) or issue.pattern.search(outcome.message)
        if is_found and issue.verdict in ("", outcome.verdict):
            return issue
    return None


def read_known_issues(path: Path) -> list[KnownIssue]:
    entries = read_yaml(path.expanduser()) or []
    if not isinstance(entries, list):
        raise InputError(f"{path} must be a list; start each known issue with `- pattern: …`")
    return [
        _parse(entry, f"{path}, entry {number}") for number, entry in enumerate(entries, start=1)
    ]


def _parse(entry: Any, place: str) -> KnownIssue:
    entry = check_entry(entry, place, "pattern", ("name", "link", "verdict", "fixed"))
    for key, value in entry.items():
        if not isinstance(value, str):
            raise InputError(f"{place}: {key} must be text; put it in single quotes")
    if entry.get("verdict", FAILURES[0]) not in FAILURES:
        raise InputError(f"{place}: {describe_unknown('verdict', entry['verdict'], FAILURES)}")
    if not re.fullmatch(r"\d+(\.\d+)*", entry.get("fixed", "0")):
        raise InputError(f"{place}: fixed must be a version, such as 0.27")
    try:
        pattern = re.compile(entry["pattern"])
    except re.error as error:
        raise InputError(f"{place}: the pattern is no regular expression ({error})") from None
    if pattern.search(""):
        raise InputError(f"{place}: the pattern matches every failure; write a literal | as \\|")
    return KnownIssue(**{"name": entry["pattern"], **entry, "pattern": pattern})
