"""`graphcov gaps`: what a run did not reach, and what would reach it."""

import argparse
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...graph.errors import InputError
from ..analysis.gaps import find_gaps
from ..analysis.gaps_own import own_coverage
from ..analysis.gaps_runs import Covered, Runs, find_layout, read_covered
from ..analysis.gaps_views import View, views_of_gaps, views_of_own
from ..analysis.loading import load
from ..store.run_folder import compiler_of

__all__ = []  # internal

TABLE_FIELDS = ("compiler", "version", "build", "meter", "runs", "programs")


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    runs, rivals = _read(options.runs), _read(options.against) if options.against else {}
    named = str(options.runs[0]) + f" and {len(options.runs) - 1} more" * (len(options.runs) > 1)
    if options.against:
        load(*options.runs, *options.against)  # refuses other builds, meters and filters
        if not (rivals := {path: x for path, x in rivals.items() if path not in runs}):
            raise InputError(f"--against names no run that is not part of {named}")
    if len(totals := {state["total"] for state in (*runs.values(), *rivals.values())}) > 1:
        raise InputError(f"runs that count different totals cannot be compared: {sorted(totals)}")
    layout = find_layout({**runs, **rivals})
    covered = read_covered(runs, layout)
    found, state = find_gaps(runs, covered), covered.state
    summary: dict[str, Any] = {
        "compiler": compiler_of(state),
        **{key: state[key] for key in ("meter", "unit", "total")},
        "runs": len(runs),
        "covered": _count(covered),
        "table": found.table and {key: getattr(found.table, key) for key in TABLE_FIELDS},
        "notes": found.notes,
    }
    head = (
        f"{named}: {summary['covered']:,} of {state['total']:,} {state['unit']} of "
        f"{summary['compiler']}" + f", in {len(runs)} runs together" * (len(runs) > 1)
    )
    views: Iterable[View] = views_of_gaps(found)
    if rivals:
        others = [read_covered({path: each}, layout) for path, each in rivals.items()]
        own = own_coverage(covered, others)
        summary["against"] = {"runs": len(rivals), **asdict(own)}
        is_bound = any(each.units is None for each in (covered, *others))
        rival = "the other run" if len(rivals) == 1 else f"any of the {len(rivals)} other runs"
        head += f"\nNot covered by {rival}: {'at least ' * is_bound}{own.alone:,}"
        views = views_of_own(own, "this run" if len(runs) == 1 else "these runs")
    if options.json:
        for name in ("gaps", "next", "passes", "out_of_reach"):
            summary[name] = list(map(asdict, getattr(found, name)))
        print(json.dumps(summary, indent=2))
        return 0
    tables = [_format(view, options.top) for view in views if view.rows]
    notes = found.notes[1:] if rivals else found.notes  # the first is about the advice
    print("\n\n".join(filter(None, [head, *tables, "\n".join(map(_show, notes))])))
    return 0


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="graphcov gaps",
        description="Ranks what a run did not reach, and names what was measured to reach it.",
    )
    parser.add_argument(
        "runs",
        type=Path,
        nargs="+",
        metavar="RUN",
        help="a run, or a folder or .zip archive of runs; several count together",
    )
    parser.add_argument(
        "--against",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="RUN",
        help="show where the coverage lies that none of these has",
    )
    parser.add_argument("--top", type=int, default=15, metavar="N", help="rows of each table")
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    options = parser.parse_args(arguments)
    if options.top < 1:
        raise InputError(f"--top must be at least 1, not {options.top}")
    return options


def _read(places: Sequence[Path]) -> Runs:
    results, runs = load(*places, mix_bare=True), {}
    for trial, path in results.trials[["trial", "path"]].values:
        if trial not in results.states:
            raise InputError(f"{path} is a bare curve, which names no files; give a run folder")
        if not results.states[trial]["total"]:
            raise InputError(
                f"{trial} has measured no coverage; gaps need a run with a meter, such as "
                "coverage=auto, that has begun"
            )
        runs[path] = results.states[trial]
    return runs


def _count(covered: Covered) -> int:
    if covered.units is None:
        return sum(each.covered for each in covered.files.values())
    return int(covered.units.sum())


def _format(view: View, most: int) -> str:
    rows: list[Sequence[int | str]] = [view.columns, *view.rows[:most]]
    cells = [[_show(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [str.rjust if isinstance(cell, int) else str.ljust for cell in view.rows[0]]
    lines = [
        "  " + "  ".join(map(lambda align, *cell: align(*cell), aligns, row, widths)).rstrip()
        for row in cells
    ]
    shown = f" (first {most} of {len(view.rows)})" * (len(view.rows) > most)
    return "\n".join([view.title + shown, *lines])


def _show(cell: int | str) -> str:
    """A run may be anyone's, and its paths must not steer the terminal."""
    if isinstance(cell, int):
        return f"{cell:,}"
    return cell if cell.isprintable() else ascii(cell)
