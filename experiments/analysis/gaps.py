"""Ranks what some runs did not reach, and says what would reach it."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..configuration.composing import flatten
from .gaps_runs import Counts, Covered, Runs, count_passes, notes_on
from .gaps_table import UNREACHED, ReachTable, Way, nearest_table

__all__ = []  # internal

# Shared inline code and registration give a file that nothing uses up to about this share.
STRAY_SHARE = 0.05
LEAST_GAIN = 0.002  # of a file; less is probably such code
FEWEST_UNITS = 5  # fewer may differ between two runs of one case
WAYS_OF_A_FILE = 3


@dataclass(frozen=True)
class Advice(Way):
    gain: int  # the units that it was seen to reach, and that the runs lack


@dataclass(frozen=True)
class Gap:
    file: str
    missed: int
    covered: int
    total: int
    gain: int  # how many of those missed are known to be reachable
    reached_by: list[Advice]
    uncertain: bool  # whether much of its code may be another file's
    reason: str = ""  # why it is set apart


@dataclass(frozen=True)
class PassGap:
    name: str
    ran: int | None
    changed: int | None
    gain: int
    overrides: Sequence[str]


@dataclass(frozen=True)
class Gaps:
    """Each list is ranked, the largest first."""

    next: list[Advice]
    gaps: list[Gap]
    passes: list[PassGap]
    out_of_reach: list[Gap]
    table: ReachTable | None
    notes: list[str]


def find_gaps(runs: Runs, covered: Covered) -> Gaps:
    table = nearest_table(covered.state, covered.files)
    gains = _gains(covered, table) if table else {}
    targets = {_target_of(state["config"]) for state in runs.values()}
    gaps, apart = [], []
    for file, counts in covered.files.items():
        own = gains.get(file, Counter())
        reached = counts.covered - counts.loaded
        reason = _barrier(file, covered, table)
        if not (reason or _is_untouched(counts) or own.total() > reached):
            continue
        ways = sorted(_advise(own, table), key=_worth)[:WAYS_OF_A_FILE]
        if reason or own.total() < LEAST_GAIN * counts.total:
            ways = []
        if ways and table and _needs_other_target(file, table, targets):
            reason = "measured runs reached it only on other targets"
        sizes = counts.total - counts.covered, counts.covered, counts.total, own.total()
        (apart if reason else gaps).append(Gap(file, *sizes, ways, counts.is_uncertain, reason))
    gaps, apart = (sorted(x, key=lambda gap: (-gap.missed, gap.file)) for x in (gaps, apart))
    advice = _advise(sum(gains.values(), Counter()), table)
    notes = [_describe(table, covered) + _own_build(covered) * bool(advice), *notes_on(covered)]
    return Gaps(advice, gaps, _pass_gaps(runs, table, advice), apart, table, notes)


def _is_untouched(counts: Counts) -> bool:
    return counts.covered - counts.loaded < STRAY_SHARE * (counts.total - counts.loaded)


def _gains(covered: Covered, table: ReachTable) -> dict[str, Counter[int]]:
    """For each file, the units that each way would add."""
    is_exact = table.is_of_build(covered.state) and covered.layout and covered.units is not None
    layout = covered.layout if is_exact and covered.layout else table.layout
    wanted = table.way_of_unit != UNREACHED
    if is_exact and covered.units is not None:
        wanted &= ~covered.units
    gains: dict[str, Counter[int]] = defaultdict(Counter)
    pairs = zip(
        layout.file_of_unit[wanted].tolist(), table.way_of_unit[wanted].tolist(), strict=True
    )
    for (file, way), count in Counter(pairs).items():
        gains[layout.files[int(file)]][way - 1] = count
    if is_exact:
        return gains
    # Units do not carry over, so take it that the same share of each file can be reached.
    sizes, scaled = dict(zip(layout.files, layout.totals.tolist(), strict=True)), {}
    for file in gains.keys() & covered.files.keys():
        counts, known = covered.files[file], gains[file].total()
        lacking = known / sizes[file] * counts.total - (counts.covered - counts.loaded)
        lacking = min(lacking, counts.total - counts.covered)
        scaled[file] = +Counter({way: int(x * lacking / known) for way, x in gains[file].items()})
    return dict(sorted(scaled.items()))


def _advise(gains: Counter[int], table: ReachTable | None) -> list[Advice]:
    ranked = sorted(gains.items(), key=lambda pair: (-pair[1], pair[0]))
    ways = table.ways if table else ()
    return [Advice(**vars(ways[way]), gain=gain) for way, gain in ranked if gain >= FEWEST_UNITS]


def _worth(advice: Advice) -> float:
    """A whole generator says little, so a narrower way that gains half as much comes first."""
    return -advice.gain / (2 if advice.kind == "generator" else 1)


def _target_of(config: Mapping[str, object]) -> str:
    """Empty for the default."""
    keys = {key: value for key, value in flatten(config).items() if ".target" in key}
    chosen = [value for key, value in keys.items() if not key.startswith("generator") and value]
    return str(chosen) if len(chosen) > 1 else "".join(map(str, chosen))


def _barrier(file: str, covered: Covered, table: ReachTable | None) -> str:
    """Only with evidence: that nothing has reached a file does not make it unreachable."""
    is_same_build = table and table.build == covered.state.get("build")
    for barrier in table.barriers if table else ():
        if re.match(barrier.pattern, file) and (is_same_build or not barrier.is_of_build):
            return barrier.reason
    return ""


def _needs_other_target(file: str, table: ReachTable, targets: set[str]) -> bool:
    """Nothing is known of a target that was not measured."""
    needed = table.targets_of_file.get(file, ())
    return bool(needed) and targets <= {"", *table.targets} and targets.isdisjoint(needed)


def _pass_gaps(runs: Runs, table: ReachTable | None, advice: list[Advice]) -> list[PassGap]:
    """Optional passes that no case added, or that never changed the IR and have more to give."""
    counts, known, gaps = count_passes(runs), table.passes if table else {}, []
    for name in dict.fromkeys([*known, *(counts or ())]):
        ways = [each for each in advice if (each.kind, each.name) == ("pass", name)]
        own = None if counts is None else counts.get(name, Counter())
        if own is None:
            is_gap = bool(ways)
        else:  # a setting or a round trip never changes the IR
            is_gap = not own["ran"] or (not own["changed"] and (bool(ways) or not table))
        if is_gap:
            ran, changed = (None if own is None else own[key] for key in ("ran", "changed"))
            overrides = ways[0].overrides if ways else known.get(name, ())
            # Of these overrides alone: on other targets, the pass is other advice.
            gaps.append(PassGap(name, ran, changed, ways[0].gain if ways else 0, overrides))
    return sorted(gaps, key=lambda gap: (-gap.gain, gap.name))


def _own_build(covered: Covered) -> str:
    chosen = [
        f"{key}={value}"
        for key, value in flatten(covered.state["config"]).items()
        if value and key.endswith((".python", ".root", ".version")) and "generator" not in key
    ]
    return f" Add this run's {shlex.join(chosen)} to each command." * bool(chosen)


def _describe(table: ReachTable | None, covered: Covered) -> str:
    if table is None:
        return "No measured table has these files, so nothing says what would reach them."
    source = (
        f"Advice comes from {table.runs} measured runs ({table.programs:,} programs) of "
        f"{table.compiler} {table.version}, by the {table.meter} meter."
    )
    if table.is_of_build(covered.state) and covered.layout:
        return source
    return (
        f"{source} This run has another version, build, meter or filter, so files are matched by "
        "name and gains are estimates."
    )
