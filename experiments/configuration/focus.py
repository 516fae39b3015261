"""The `focus` key: source paths, and optional passes by name."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ...compilers.protocol import Compiler
from ...conf.schema import Config
from ...coverage.filters import SourceFilter
from ...coverage.protocol import Meter
from ...graph.errors import InputError, describe_unknown
from ...graph.passes import PASSES

__all__ = []  # internal


def _entries(config: Config) -> list[str]:
    given = config.focus if isinstance(config.focus, list) else [config.focus]
    return [] if config.focus is None else list(map(str, given))


def passes_in_focus(config: Config, compiler: Compiler) -> dict[str, Sequence[str]]:
    """Each with its sources. The path of a pass's own file stands for the pass."""
    entries = _entries(config)
    if not entries:
        return {}
    ways = [compiler, *map(compiler.along, compiler.routes())]
    offered = {name: way.sources_of(name) for way in ways for name in way.passes()}
    for name in (each for each in entries if each in PASSES):
        if name not in offered:
            raise InputError(
                f"focus: {compiler.title} has no pass {name} for this frontend and target"
            )
        if config.protocol != "passes":
            raise InputError(
                f"focus={name} needs cases with optional passes: add generator=guided, "
                "which also makes graphs that the pass changes, or protocol=passes"
            )
    return {
        name: sources
        for name, sources in (offered if config.protocol == "passes" else {}).items()
        if name in entries or not set(sources).isdisjoint(entries)
    }


def find_focus(
    config: Config, meter: Meter, passes: Mapping[str, Sequence[str]] | None = None
) -> np.ndarray | None:
    """For each of the meter's units, whether it lies within `focus`. `passes` need have none."""
    if config.focus is None:
        return None
    passes, tally = passes or {}, meter.tally
    own = [path for sources in passes.values() for path in sources]
    folders = [each for each in _entries(config) if each not in passes and each not in own]
    if tally is None or not tally.covered.size:
        if passes and not folders:
            return None
        raise InputError(
            "focus needs coverage per case: use blocks, python or gcov's default engine"
        )
    masks = {path: tally.within(SourceFilter((re.escape(path),))) for path in [*folders, *own]}
    for folder in folders if _entries(config) else [""]:
        if not np.any(masks.get(folder)):
            known = sorted({file.rpartition("/")[0] for file in meter.snapshot().files})
            kind, known = (
                ("pass", PASSES)
                if re.fullmatch(r"[A-Z][\w.]*", folder)
                else ("source folder", known)
            )
            raise InputError(f"focus: {describe_unknown(kind, folder, known)}")
    within = np.logical_or.reduce(list(masks.values()))
    return within if np.any(within) else None
