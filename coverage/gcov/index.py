"""What the incremental engine needs from a build's notes, gathered once a build."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from ..cache import cached_entry, digest
from .build import InstrumentedBuild
from .formats import ENTRY, Notes, parse_notes
from .rules import find_deciding_mentions, line_keys

_FORMAT = 3  # raise it when a change here, in the rules or in the parser gives another index


@dataclass(frozen=True)
class LineIndex:
    """The tables of `mark_lines` in formats.c, for all files in the source tree."""

    files: np.ndarray  # paths in the source tree
    lines: np.ndarray  # rows of file and line number, in order
    first_entries: np.ndarray  # for each object, and one more
    entries: np.ndarray  # an object's functions, by ident
    edges: np.ndarray
    rules: np.ndarray


def load_index(build: InstrumentedBuild, notify: Callable[[str], None]) -> LineIndex:
    def fill(folder: Path) -> None:
        notify(f"Indexing the {len(build.notes)} objects of {build.folder}, once for this build.")
        for name, table in vars(_build_index(build)).items():
            np.save(folder / f"{name}.npy", table)
        build.check_unchanged()

    entry = cached_entry(f"gcov/{digest(_FORMAT, str(build.root), build.state)}", fill)
    tables = (np.load(entry / f"{field.name}.npy", mmap_mode="r") for field in fields(LineIndex))
    return LineIndex(*map(np.asarray, tables))


def _build_index(build: InstrumentedBuild) -> LineIndex:
    files: dict[str, int] = {}

    def number_file(compiled_in: Path, name: str) -> int:
        place = build.names.place(compiled_in, name)
        return -1 if place is None else files.setdefault(place, len(files))

    parts = []
    for path in build.notes:
        notes = parse_notes(path, build.version)
        file_numbers = np.array([number_file(notes.compiled_in, name) for name in notes.files], int)
        parts.append(_tabulate(notes, find_deciding_mentions(notes, file_numbers, build.version)))
    entries, edges, blocks, keys = (np.concatenate(column) for column in zip(*parts, strict=True))

    sizes = [len(part[0]) for part in parts]
    entries["first_edge"] = np.cumsum(entries["edges"]) - entries["edges"]
    entries["first_rule"] = np.cumsum(entries["rules"]) - entries["rules"]
    entries = entries[np.lexsort((entries["ident"], np.repeat(np.arange(len(parts)), sizes)))]
    lines, line_of_rule = np.unique(keys, return_inverse=True)
    return LineIndex(
        files=np.array(list(files), dtype=str),
        lines=np.column_stack([lines >> 32, lines & 0xFFFFFFFF]),
        first_entries=np.cumsum([0, *sizes]),
        entries=entries,
        edges=edges,
        rules=np.column_stack([blocks, line_of_rule.astype(np.uint32)]),
    )


def _tabulate(notes: Notes, mentions: np.ndarray) -> tuple[np.ndarray, ...]:
    """One object's entries and edges, and the block and line of each rule, in the notes' order."""
    used, rule_counts = np.unique(mentions["function"], return_counts=True)
    arcs = notes.arcs[np.isin(notes.arcs["function"], used)]
    entries = np.zeros(len(used), ENTRY)
    entries["ident"] = notes.functions["ident"][used]
    entries["blocks"] = notes.functions["blocks"][used]
    entries["rules"] = rule_counts
    for field, weights in {"edges": None, "counters": arcs["counted"]}.items():
        entries[field] = np.bincount(arcs["function"], weights, len(notes.functions))[used]
    edges = np.column_stack([arcs["from"], arcs["to"] * 2 + arcs["counted"]])
    return entries, edges, mentions["block"].copy(), line_keys(mentions["file"], mentions["line"])
