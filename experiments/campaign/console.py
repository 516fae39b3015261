"""What a person sees of a campaign."""

import shlex
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...graph.case_file import RUN_CASES
from ..store.diversity import describe_diversity
from ..store.journal import Entry
from ..store.totals import Totals

__all__ = []  # internal

MOST_LISTED = 20
MOST_REFUSALS = 5
LABEL_WIDTH = 12
WELL_CHECKED = 0.9


def notify(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


class Progress:
    """A bar on a terminal. A log gets a line for each snapshot instead."""

    def __init__(self, limit: int, unit: str, *, verbose: bool) -> None:
        self._limit, self._unit, self._verbose = limit, unit, verbose
        self._bar = tqdm(
            total=limit,
            bar_format="{percentage:3.0f}%|{bar}| {desc}",
            disable=None,
            leave=False,
            dynamic_ncols=True,
        )
        self._line = ""

    def update(self, totals: Totals, known: int) -> None:
        self._line = (
            f"{totals.vertices:,}/{self._limit:,} vertices, "
            f"{totals.covered:,} {self._unit.split()[-1]}, "
            f"ok {totals.verdicts['ok']} failed {len(totals.failed) - known} known {known}, "
            f"{totals.cases / totals.elapsed * 3600:,.0f} cases/h"
        )
        self._bar.set_description_str(self._line, refresh=False)
        self._bar.update(min(totals.vertices, self._limit) - self._bar.n)

    def show_case(self, entry: Entry) -> None:
        if self._verbose:
            line = (
                f"case {entry.index}: {entry.verdict}, {entry.vertices} vertices, "
                f"+{len(entry.units):,} {self._unit}, {entry.seconds:.1f} s  {entry.message}"
            )
            tqdm.write(line.rstrip())

    def show_snapshot(self) -> None:
        if self._bar.disable and self._line:
            notify(self._line)

    def close(self) -> None:
        self._bar.close()


def summarise(state: Mapping[str, Any], folder: Path) -> str:
    """`state` is the content of run.json."""
    seconds = dict(state["seconds"])
    wall, total = seconds.pop("wall"), max(sum(state["operators"].values()), 1)
    rows = [
        (
            "Coverage",
            state["meter"] != "none"
            and f"{state['covered']:,} of {state['total']:,} {state['unit']}",
        ),
        (
            "Python",
            "python_lines" in state
            and "{covered:,} of {total:,} lines".format(**state["python_lines"]),
        ),
        ("Verdicts", _listed(f"{name} {count}" for name, count in state["verdicts"].items())),
        ("Screened", _screened(state)),
        *(("Focus", _focus(name, state)) for name in state.get("focus", ())),
        ("Checked", _checked(state)),
        ("Metrics", state["cases"] and _metrics(state)),
        (
            "Operators",
            _listed(f"{op} {count / total:.1%}" for op, count in state["operators"].items()),
        ),
        ("Time", _listed(f"{stage} {amount:.1f} s" for stage, amount in seconds.items())),
        ("Leak checks", _leak_checks(state)),
        *(
            (key.replace("_", " ").capitalize(), _note(value))
            for key, value in state["notes"].items()
        ),
        ("Refused", _refusals(state.get("refusals", []))),
        ("Failed", _listed(map(str, state["failed"]))),
        *(("Known", f"{count} x {name}") for name, count in state["known"].items()),
        *(("Finding", _finding(each)) for each in state["findings"]),
        ("Listed", _repeats(state["findings"])),
    ]
    lines = [
        f"{state['status'].capitalize()}: {state['vertices']:,} vertices "
        f"in {state['cases']:,} cases, "
        f"{wall:,.0f} s" + (f" ({state['reason']})" if state["reason"] else ""),
        *(_wrapped(label, text) for label, text in rows if text),
    ]
    if state["failed"]:
        command = f"graphcov replay {shlex.quote(str(folder))} --index {state['failed'][0]}"
        lines.append(f"{'Rerun one':{LABEL_WIDTH}}{command}")
    if put_off := sum(each.get("put_off", False) for each in state["findings"]):
        command = f"graphcov resume {shlex.quote(str(folder))}"
        lines.append(
            f"{'Unreduced':{LABEL_WIDTH}}{put_off:,} of the findings; to reduce them: {command}"
        )
    if state["status"] == "interrupted":
        lines.append(f"{'Go on':{LABEL_WIDTH}}graphcov resume {shlex.quote(str(folder))}")
    return "\n".join([*lines, f"{'Run folder':{LABEL_WIDTH}}{folder}"])


def _wrapped(label: str, text: str) -> str:
    first = f"{label} ".ljust(LABEL_WIDTH)
    lines = [
        textwrap.fill(
            line,
            100,
            initial_indent=" " * LABEL_WIDTH if at else first,
            subsequent_indent=" " * LABEL_WIDTH,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for at, line in enumerate(text.splitlines())
    ]
    return "\n".join(lines).replace("\0", " ")


def _listed(items: Iterable[str], separator: str = ", ") -> str:
    # A line may break between items but not within one, whose spaces `_wrapped` puts back.
    found = [item.replace(" ", "\0") for item in items]
    rest = [f"and {len(found) - MOST_LISTED} more in run.json"] if len(found) > MOST_LISTED else []
    return separator.join(found[:MOST_LISTED] + rest)


def _finding(finding: Mapping[str, Any]) -> str:
    remarks = [finding.get("harm"), "listed" in finding and f"listed as {finding['listed']}"]
    headline = f"{finding['id']} ({finding['count']} x): {finding['title']}"
    return "\n".join([headline, "; ".join(filter(None, remarks))])


def _repeats(findings: Sequence[Mapping[str, Any]]) -> str:
    count = sum("listed" in each for each in findings)
    return (
        f"{count} of the {len(findings)} findings repeat bugs that graphcov lists; "
        "findings.known=listed sets those aside"
    ) * bool(count)


def _refusals(groups: Sequence[Mapping[str, Any]]) -> str:
    lines = [f"{each['count']} x, as case {each['first']}: {each['message']}" for each in groups]
    rest = len(lines) - MOST_REFUSALS
    return "\n".join(lines[:MOST_REFUSALS] + [f"and {rest} more kinds in run.json"] * (rest > 0))


def _screened(state: Mapping[str, Any]) -> str:
    if not (state.get("screened") or state.get("lowered")):
        return ""
    rate = state["screened"] / max(state["cpu_seconds"].get("screened", 0), 1e-3)
    screened = f"{state['screened']:,} through graph passes ({rate:.0f} a CPU second) and "
    lines = [
        f"{screened * bool(rate)}{state['lowered']:,} lowered, besides the cases",
        f"these reached {state['covered_by_screening']:,} of the {state['unit']} first",
    ]
    return "\n".join(lines[: 1 + (state["meter"] != "none")])


def _focus(name: str, state: Mapping[str, Any]) -> str:
    facts = state["focus"][name]
    lines = ["{} ran in {cases:,} cases, and changed the IR in {changed:,}".format(name, **facts)]
    if facts["screened"]:
        lines[0] += "; of {screened:,} screened programs, in {screened_changed:,}".format(**facts)
    for file, (covered, total, unit) in facts["sources"].items():
        lines.append(f"{file}: {covered:,} of {total:,} {unit} ({covered / total:.0%})")
    return "\n".join(lines + ["this meter does not see its source"] * (not facts["sources"]))


def _checked(state: Mapping[str, Any]) -> str:
    """Only when `ok` says less than a reader would think."""
    share, barely = state.get("checked"), state.get("barely_checked")
    if share is None or not state["verdicts"].get("ok") or state["config"]["protocol"] == "none":
        return ""
    if share >= WELL_CHECKED and not barely:
        return ""
    compiled = state.get("compiled_only", 0)
    others = (barely or 0) - compiled
    parts = [
        f"{'only ' * (share < WELL_CHECKED)}{share:.1%} of output values",
        compiled and f"{compiled} of the ok cases were compiled only, since nothing here runs them",
        others and f"under half in {others} of the ok cases (see checked in {RUN_CASES})",
    ]
    return "; ".join(filter(None, parts))


def _metrics(state: Mapping[str, Any]) -> str:
    return f"validity {state['validity']:.1%}, {describe_diversity(state)}"


def _leak_checks(state: Mapping[str, Any]) -> str:
    leaks = state.get("leaks")
    if not leaks:
        return ""
    return "{checks} took {seconds:.1f} s, {share:.0%} of the time in the sandbox".format(**leaks)


def _note(value: Any) -> str:
    if isinstance(value, Mapping):
        return _listed((f"{key}: {item}" for key, item in value.items()), "\n")
    if not isinstance(value, list):
        return str(value)
    rows = (each.values() if isinstance(each, Mapping) else [each] for each in value)
    return _listed((": ".join(map(str, row)) for row in rows), "\n")
