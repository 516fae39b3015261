"""Failures that are known already: the user's list, and the bugs that the project lists."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..graph.errors import InputError, describe_unknown
from ..graph.model import Case
from ..runner.outcome import FAILURES, Outcome
from .search import fingerprint
from .signature import UNREDUCED, Signature, symptom_of
from .yaml_files import check_entry, read_yaml

LISTED_BUGS = Path(__file__).parents[1] / "conf" / "listed_bugs.yaml"
NO_PATTERN = re.compile("(?!)")
# Each says what matches. Its plural takes a list.
SELECTORS = ("pattern", "signature", "id")
TEXTS = ("name", "link", "verdict", "fixed", "compiler", "case")
VERDICT, STAGE = "|".join(FAILURES), "load|build|compile|source|run|kernels|check|leaks"
WRONG_RESULT = re.compile(
    r"mismatch \| (?P<stage>\w+) \| (?P<message>wrong \w+) \| (?P<culprit>[^|]+)"
    r"( \| (?P<target>.+))?"
)


@dataclass(frozen=True)
class KnownIssue:
    pattern: re.Pattern[str]
    name: str
    link: str = ""
    verdict: str = ""
    fixed: str = ""  # the compiler's first version that no longer has it
    names: frozenset[str] = frozenset()  # whole signatures, and IDs
    compiler: str = ""
    case: str = ""  # the digest of a case that has it, for when a signature says too little

    def applies_to(self, version: str, compiler: str = "") -> bool:
        is_own = not (compiler and self.compiler) or compiler.lower() == self.compiler.lower()
        return is_own and (not self.fixed or _numbers(version) < _numbers(self.fixed))

    @property
    def label(self) -> str:
        return f"{self.name} ({self.link})" if self.link else self.name

    @property
    def is_rough(self) -> bool:
        return any(UNREDUCED in name for name in self.names)

    @property
    def wrong_results(self) -> list[Signature]:
        """Those of its signatures that are a mismatch's, and have no pass."""
        found = map(WRONG_RESULT.fullmatch, () if self.is_rough else sorted(self.names))
        return [Signature("mismatch", **each.groupdict("")) for each in found if each]

    @property
    def warning(self) -> str:
        """About a pattern that seems to be part of a signature."""
        if not re.search(rf" \| |(^|\|)({STAGE})\||\|({STAGE})$", self.pattern.pattern):
            return ""
        return (
            f"in the pattern {self.pattern.pattern!r}, | means `or`, so either side alone "
            "matches. For a literal one, write \\|"
        )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def digest_of(case: Case) -> str:
    return fingerprint(replace(case, origin="")).hex()


def find_known(
    issues: Sequence[KnownIssue],
    signature: Signature,
    outcome: Outcome,
    *,
    former: Signature | None = None,
    case: str = "",
) -> KnownIssue | None:
    """`former` is the signature by the first release's rules, and `case` the case's digest."""
    signatures = [signature, former or (signature if signature.culprit else symptom_of(outcome))]
    names = {name for x in signatures for name in (str(x), x.identity, x.identifier)}
    texts = [*map(str, signatures), outcome.message]
    for issue in issues:
        is_found = not names.isdisjoint(issue.names) or any(map(issue.pattern.search, texts))
        # A rough signature would hide any bug that ends in the same operator.
        if issue.case and (signature.is_rough or issue.is_rough):
            is_found = issue.case == case
        if is_found and issue.verdict in ("", outcome.verdict):
            return issue
    return None


def find_listed(bugs: Sequence[KnownIssue], signature: Signature, outcome: Outcome) -> str:
    """The name of the one that has this signature. Those of the first release say too little."""
    found = find_known(bugs, signature, replace(outcome, message=""), former=signature)
    return found.name if found else ""


def listed_bugs(compiler: str = "", version: str = "0") -> Sequence[KnownIssue]:
    return [each for each in _read_listed() if each.applies_to(version, compiler)]


@functools.cache
def _read_listed() -> Sequence[KnownIssue]:
    return read_known_issues(LISTED_BUGS)


def read_known_issues(path: Path, include: Callable[[str], None] | None = None) -> list[KnownIssue]:
    """`include` is called with what each entry with `from` names."""
    entries, issues = read_yaml(path.expanduser()) or [], []
    if not isinstance(entries, list):
        raise InputError(f"{path} must be a list; start each known issue with `- pattern: …`")
    for number, entry in enumerate(entries, start=1):
        place = f"{path}, entry {number}"
        if include and isinstance(entry, dict) and "from" in entry:
            for source in _texts(check_entry(entry, place, "from", ()), "from", place):
                include(source)
        else:
            issues.append(_parse(entry, place))
    return issues


def _parse(entry: Any, place: str) -> KnownIssue:
    keys = [key + ending for key in SELECTORS for ending in ("", "s")]
    given = [key for key in keys if isinstance(entry, dict) and entry.get(key)]
    if isinstance(entry, dict) and not given and entry.keys() <= {*keys, *TEXTS}:
        raise InputError(f"{place} needs a value for `pattern`, `signature` or `id`")
    entry = check_entry(entry, place, [*given, "pattern"][0], (*keys, *TEXTS))
    texts = {key: value for key, value in entry.items() if key in TEXTS}
    for key, value in texts.items():
        if not isinstance(value, str):
            raise InputError(f"{place}: {key} must be text; put it in single quotes")
    if entry.get("verdict", FAILURES[0]) not in FAILURES:
        raise InputError(f"{place}: {describe_unknown('verdict', entry['verdict'], FAILURES)}")
    if not re.fullmatch(r"\d+(\.\d+)*", entry.get("fixed", "0")):
        raise InputError(f"{place}: fixed must be a version, such as 0.27")
    patterns, signatures, identifiers = (_texts(entry, key, place) for key in SELECTORS)
    signatures = [" ".join(each.split()) for each in signatures]
    for each in signatures:
        if not re.match(rf"({VERDICT}) \| ", each):
            raise InputError(f"{place}: {each!r} is no signature; copy one from a finding.json")
    for each in identifiers:
        if not re.fullmatch(rf"({VERDICT})-[0-9a-f]{{8}}", each):
            raise InputError(f"{place}: {each!r} is no finding's ID, such as error-8912f4da")
    names = [*signatures, *identifiers]
    texts = {"name": [*patterns, *names][0]} | texts
    return KnownIssue(_compile(patterns, place), **texts, names=frozenset(names))


def _texts(entry: dict[str, Any], key: str, place: str) -> list[str]:
    # Unquoted, a pattern such as [abc] would be read as a list.
    one, many = entry.get(key), entry.get(f"{key}s") or []
    values = [*([one] if one else []), *(many if isinstance(many, list) else [many])]
    if not all(isinstance(each, str) for each in values):
        raise InputError(f"{place}: {key} must be text; put it in single quotes")
    return values


def _compile(patterns: Sequence[str], place: str) -> re.Pattern[str]:
    if any(re.match(rf"\^?({VERDICT})( \| | *\| *({STAGE}) *\|)", each) for each in patterns):
        raise InputError(
            f"{place}: this pattern is a signature, and since | means `or`, it would hide other "
            "failures. Write `signature:` in place of `pattern:`"
        )
    joined = patterns[0] if len(patterns) == 1 else "|".join(f"(?:{each})" for each in patterns)
    try:
        pattern = re.compile(joined) if patterns else NO_PATTERN
    except re.error as error:
        raise InputError(f"{place}: the pattern is no regular expression ({error})") from None
    if pattern.search(""):
        raise InputError(f"{place}: the pattern matches every failure; write a literal | as \\|")
    return pattern
