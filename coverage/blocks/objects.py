"""Finds where one object file's code ends and the next one's begins.

The linker copies each object's unwind entries as one piece, in the order of compilation. It sorts
the same functions by section: first the object's plain code, then its inline functions. So the two
orders differ within an object and agree across its edges, and the shortest stretches that hold the
same functions in both orders never span two objects.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from .library import Library

__all__ = []  # internal


def settle_files(
    library: Library, files: Mapping[int, str], anchors: Mapping[int, str]
) -> tuple[dict[int, str], set[int]]:
    """Better `files` for the same functions, and those that lie between two different files.

    Such a function may be the earlier file's, to which it goes, the later one's, or of a file that
    never names itself.
    """
    functions = np.array(sorted(files))
    places = np.argsort(np.argsort(library.unwind_entries[functions]))
    known = {function: path for function, path in anchors.items() if function in files}
    for group in _groups(functions, places):
        if len(named := {known[function] for function in group if function in known}) == 1:
            known |= dict.fromkeys(group, named.pop())

    # In this order, cold and start-up code lie beside the rest of their object.
    order = functions[np.argsort(places)].tolist()
    settled, unsure = {**files, **known}, set(files) - set(known)
    for start, end in pairwise(at for at, function in enumerate(order) if function in known):
        between, path = order[start + 1 : end], known[order[start]]
        settled |= dict.fromkeys(between, path)
        if path == known[order[end]]:
            unsure.difference_update(between)
    return settled, unsure


def _groups(functions: np.ndarray, places: np.ndarray) -> list[list[int]]:
    """Those of the main code. Link order starts anew for it, after cold and start-up code."""
    restarts = np.flatnonzero(np.diff(places) < -len(places) // 2) + 1
    main = max(np.split(np.arange(len(places)), restarts), key=len)
    latest = np.maximum.accumulate(places[main])
    earliest = np.minimum.accumulate(places[main][::-1])[::-1]
    edges = np.flatnonzero(latest[:-1] < earliest[1:]) + 1
    return [group.tolist() for group in np.split(functions[main], edges)]
