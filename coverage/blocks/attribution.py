"""Decides which functions of a library are the compiler's, and from which source file each comes.

The linker lays object files out in order, so a function belongs with the nearest anchor before it:
one that names its file through `__FILE__`, or has a local symbol. Cold and start-up code lie apart
from the rest, so its code is a few stretches, each followed by that of the libraries linked in.
`objects.py` then corrects the edges between its files.
"""

import posixpath
import re
from collections import Counter
from itertools import pairwise

import numpy as np

from ...compatibility.defaults import implied_tree
from ..protocol import MeterError
from ..source_tree import SourceTree
from .library import Library, Symbol

# In the wheels measured, anchors are under 2,500 functions apart and stretches over 11,000.
_LONGEST_GAP = 5000
# A stretch reaches past its outermost anchors while signs of the compiler follow this closely.
_LONGEST_EDGE_STEP = 100

Anchors = dict[int, str | None]  # function -> path in the tree; None for other projects' code


def attribute_functions(library: Library, tree: SourceTree | None = None) -> dict[int, str]:
    """The source file of each of the compiler's own functions."""
    return attribute_with_anchors(library, tree or implied_tree())[0]


def attribute_with_anchors(
    library: Library, tree: SourceTree
) -> tuple[dict[int, str], dict[int, str]]:
    """Also the files of the anchors alone."""
    references = library.source_references()
    root = _find_root(library, {path for _, path in references}, tree)
    folders = tuple(root + folder for folder in tree.roots)
    symbols = list(library.symbols())
    addresses = np.array([symbol.address for symbol in symbols], dtype=np.int64)
    pairs = zip(library.functions_at(addresses).tolist(), symbols, strict=True)
    named = [(function, symbol) for function, symbol in pairs if function >= 0]

    signs = {
        function
        for function, path in references
        if path.startswith(root if path.endswith(".h") else folders)
    }
    signs |= _named_like(tree.own_symbols, named)
    anchors: Anchors = {}
    for function, path in references:
        if path.endswith(".h"):
            continue
        if path.startswith(folders):
            anchors[function] = posixpath.normpath(path.removeprefix(root))
        elif function not in signs:
            anchors[function] = None
    anchors |= _anchor_local_symbols(named, anchors)

    files = _fill_stretches(anchors, signs)
    for function in _named_like(tree.foreign_symbols, named):  # inline functions of their headers
        files.pop(function, None)
    return files, {function: path for function, path in anchors.items() if path}


def _named_like(pattern: str | None, named: list[tuple[int, Symbol]]) -> set[int]:
    if pattern is None:
        return set()
    match = re.compile(pattern.encode()).match
    return {function for function, symbol in named if match(symbol.name)}


def _find_root(library: Library, paths: set[str], tree: SourceTree) -> str:
    """Where the tree lay when it was compiled. Only `.c` and `.cc` files have a say."""
    source = re.compile(rf"(.*/)?(?:{'|'.join(map(re.escape, tree.roots))}).*\.cc?")
    roots = Counter(match[1] or "" for path in paths if (match := source.fullmatch(path)))
    if not roots:
        raise MeterError(
            f"{library.path} names none of {tree.name}'s source files under "
            f"{', '.join(tree.roots)}, so its own code cannot be told apart. Use coverage=python."
        )
    return max(sorted(roots), key=roots.__getitem__)


def _anchor_local_symbols(named: list[tuple[int, Symbol]], anchors: Anchors) -> Anchors:
    """A symbol table gives an object's name without its folder, which `anchors` supply."""
    members: dict[tuple[int, str], list[int]] = {}
    for function, symbol in named:
        if symbol.unit is not None:
            members.setdefault(symbol.unit, []).append(function)
    namesakes: dict[str, list[tuple[int, str]]] = {}
    for function, path in anchors.items():
        if path:
            namesakes.setdefault(posixpath.basename(path), []).append((function, path))

    paths: dict[tuple[int, str], str] = {}
    for unit, functions in members.items():
        # Many files share a name, so take the one that is named next to this object's code.
        distances = [
            (abs(anchor - function), path)
            for anchor, path in namesakes.get(posixpath.basename(unit[1]), ())
            for function in functions
        ]
        if distances and min(distances)[0] <= _LONGEST_EDGE_STEP:
            paths[unit] = min(distances)[1]
    if not paths:
        return {}

    found: Anchors = {}
    first, last, folder = min(paths), max(paths), ""
    for unit, functions in members.items():
        path = None
        if first <= unit <= last:
            path = paths.get(unit) or posixpath.join(folder, posixpath.basename(unit[1]))
            folder = posixpath.dirname(path)
        found |= dict.fromkeys(functions, path)
    return found


def _fill_stretches(anchors: Anchors, signs: set[int]) -> dict[int, str]:
    files: dict[int, str] = {}
    beyond = -2 * _LONGEST_GAP, max(anchors) + 2 * _LONGEST_GAP
    for before, after in pairwise([beyond[0], *sorted(anchors), beyond[1]]):
        earlier, later = anchors.get(before), anchors.get(after)
        if earlier and later and after - before <= _LONGEST_GAP:
            files |= dict.fromkeys(range(before, after), earlier)
            continue
        if later:
            files |= dict.fromkeys(range(_reach(after, before, signs), after), later)
        if earlier:
            files |= dict.fromkeys(range(before, _reach(before, after, signs) + 1), earlier)
    return files


def _reach(anchor: int, limit: int, signs: set[int]) -> int:
    """The last function on the way from `anchor` to `limit` that is evidently the compiler's."""
    step = 1 if limit > anchor else -1
    last = anchor
    for function in range(anchor + step, limit, step):
        if abs(function - last) > _LONGEST_EDGE_STEP:
            break
        if function in signs:
            last = function
    return last
