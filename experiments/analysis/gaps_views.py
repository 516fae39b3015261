"""The tables in which the command and the report show gaps."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .gaps import Advice, Gap, Gaps
from .gaps_own import OwnCoverage, Place

__all__ = []  # internal


@dataclass(frozen=True)
class View:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[int | str]]


def views_of_gaps(found: Gaps) -> Iterator[View]:
    rows = [(each.gain, _name(each), shlex.join(each.overrides)) for each in found.next]
    yield View("What to generate next", ("gain", "by", "graphcov run"), rows)
    yield View(
        "Files that something known reaches",
        ("missed", "gain", "file", "by", "graphcov run"),
        [
            (x.missed, x.reached_by[0].gain, _mark(x), *_best(x.reached_by))
            for x in found.gaps
            if x.reached_by
        ],
    )
    yield View(
        "Optional passes that no case added, or that changed nothing",
        ("gain", "pass", "ran", "graphcov run"),
        [
            (x.gain, x.name, "?" if x.ran is None else x.ran, shlex.join(x.overrides))
            for x in found.passes
        ],
    )
    yield View(
        "Files that nothing known reaches, which may still be reachable",
        ("missed", "total", "file"),
        [(x.missed, x.total, _mark(x)) for x in found.gaps if not x.reached_by],
    )
    groups: dict[tuple[str, str], list[Gap]] = defaultdict(list)
    for gap in found.out_of_reach:
        ways = [each for each in gap.reached_by if each.kind == "target"]
        groups[gap.reason, _best(ways or gap.reached_by)[1]].append(gap)
    apart = [
        (sum(x.missed for x in gaps), len(gaps), _mark(gaps[0]), f"{reason}{way and ': '}{way}")
        for (reason, way), gaps in groups.items()
    ]
    yield View(
        "Out of reach of this build or target",
        ("missed", "files", "largest", "why"),
        sorted(apart, reverse=True),
    )


def views_of_own(own: OwnCoverage, whose: str) -> Iterator[View]:
    for kind, places in (("folder", own.folders), ("file", own.files)):
        yield View(
            f"Covered only by {whose}, by {kind}",
            ("alone" if own.exact else "at least", "covered", "total", kind),
            [(x.alone, x.covered, x.total, _mark(x)) for x in places],
        )


def _mark(place: Gap | Place) -> str:
    return (place.file if isinstance(place, Gap) else place.path) + " ~" * place.uncertain


def _name(advice: Advice) -> str:
    return f"{advice.kind} {advice.name}"


def _best(ways: Sequence[Advice]) -> tuple[str, str]:
    return (_name(ways[0]), shlex.join(ways[0].overrides)) if ways else ("", "")
