"""Where the coverage lies that some runs have, and others of the same build lack."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..store.run_folder import component_of
from .gaps_runs import Covered

__all__ = []  # internal


@dataclass(frozen=True)
class Place:
    path: str
    alone: int
    covered: int
    total: int
    uncertain: bool = False


@dataclass(frozen=True)
class OwnCoverage:
    """The lists are ranked, and hold only places with some."""

    alone: int
    exact: bool  # if not, the counts of places are lower bounds
    folders: list[Place]
    files: list[Place]


def own_coverage(own: Covered, others: Sequence[Covered]) -> OwnCoverage:
    flags = [each.units for each in others if each.units is not None]
    alone = None
    if own.units is not None and len(flags) == len(others):
        alone = own.units & ~np.logical_or.reduce(flags)
    if is_exact := alone is not None and own.layout is not None:
        assert own.layout and alone is not None
        counts = dict(zip(own.layout.files, own.layout.count(alone).tolist(), strict=True))
    else:
        counts = {file: _excess(file, own, others) for file in own.files}
    files = [
        Place(file, counts[file], each.covered, each.total, each.is_uncertain)
        for file, each in own.files.items()
    ]
    sums = {name: Counter[str]() for name in ("alone", "covered", "total")}
    for place in files:
        for name, by_folder in sums.items():
            by_folder[_folder_of(place.path)] += getattr(place, name)
    folders = [
        Place(path, sums["alone"][path], sums["covered"][path], total)
        for path, total in sums["total"].items()
    ]
    files = [place for place in files if not place.path.endswith("/")]
    total = sum(counts.values()) if alone is None else int(alone.sum())
    return OwnCoverage(total, is_exact, _ranked(folders), _ranked(files))


def _excess(place: str, own: Covered, others: Sequence[Covered]) -> int:
    """What is left even if the others have nothing in common."""
    theirs = sum(each.files[place].covered for each in others if place in each.files)
    return max(0, own.files[place].covered - theirs)


def _folder_of(place: str) -> str:
    return place.rstrip("/") if place.endswith("/") else component_of(place)


def _ranked(places: Sequence[Place]) -> list[Place]:
    return sorted((each for each in places if each.alone), key=lambda x: (-x.alone, x.path))
