"""A diff as lines for people, and as JSON records."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ..compilers.choices import ChoiceChange
from ..frontends.cudnn.log import Log
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .cudnn_diff import CallChange
from .version_diff import VersionDiff, shared_recording

VERDICT_TITLES = {
    "broke": "Broke",
    "fixed": "Fixed",
    "changed": "Changed verdict",
    "unstable": "Gave another verdict on a rerun, and so not counted",
}
CHOICE_TITLES = {"implementation": "Another implementation", "fusion": "Another fusion"}
LOG_TITLES = {
    "algorithm": "Another algorithm",
    "only_old": "Only in the old log",
    "only_new": "Only in the new log",
}
MOST_CASES = 3
MOST_LINES = 4
WIDEST_LINE = 160

Record = dict[str, Any]


def version_lines(old: Runner, new: Runner, diff: VersionDiff) -> Iterator[str]:
    for side, runner, verdicts in ("old", old, diff.old_verdicts), ("new", new, diff.new_verdicts):
        compiler = runner.compiler
        frontend, interpreter = compiler.build.frontend.title(), compiler.interpreter
        yield (
            f"{side}: {compiler.title}{frontend and f' ({frontend})'} in "
            f"{interpreter.root or interpreter.python}: "
            + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        )
    for kind, title in VERDICT_TITLES.items():
        pairs = [pair for pair in diff.pairs if pair.kind == kind]
        yield from _heading(title, pairs)
        for pair in pairs:
            yield f"  {pair.name}: {pair.old.verdict} -> {pair.new.verdict}"
            for side, outcome in ("old", pair.old), ("new", pair.new):
                if outcome.headline:
                    yield f"    {side}: {outcome.headline}"
    for kind, title in CHOICE_TITLES.items():
        changes = [change for change in diff.choices.values() if change.kind == kind]
        yield from _heading(title, changes)
        yield from _choice_lines(changes)
    summary = f"{_count(diff.cases, 'case')}: {_tally(_version_counts(diff))}"
    if shared_recording(old, new):
        summary += f"; compared {_count(len(diff.compared), 'call')}"
    if unpaired := len(diff.unpaired - diff.compared):
        summary += f", but not {unpaired} that only one {new.compiler.name} makes"
    yield f"\n{summary}"


def version_records(old: Runner, new: Runner, diff: VersionDiff) -> Iterator[Record]:
    def verdict(outcome: Outcome) -> Record:
        return {"verdict": outcome.verdict, "stage": outcome.stage, "message": outcome.message}

    def side(runner: Runner, verdicts: Mapping[str, int]) -> Record:
        name, build = runner.compiler.name.lower(), runner.compiler.build
        return {name: build.version, "frontend": build.frontend, "verdicts": verdicts}

    for pair in diff.pairs:
        yield {
            "kind": pair.kind,
            "case": pair.name,
            "old": verdict(pair.old),
            "new": verdict(pair.new),
        }
    for change in diff.choices.values():
        yield {
            "kind": change.kind,
            "op": change.call.op,
            "call": str(change.call),
            "old": [line.text for line in change.old],
            "new": [line.text for line in change.new],
            "pipelines": change.pipelines,
            "cases": change.cases,
        }
    yield {
        "kind": "summary",
        "differences": _version_counts(diff),
        "cases": diff.cases,
        "compared_calls": len(diff.compared),
        "unpaired_calls": len(diff.unpaired - diff.compared),
        "unrecorded": diff.unrecorded,
        "old": side(old, diff.old_verdicts),
        "new": side(new, diff.new_verdicts),
    }


def _version_counts(diff: VersionDiff) -> Counter[str]:
    kinds = [pair.kind for pair in diff.pairs if pair.is_stable]
    return Counter(kinds + [change.kind for change in diff.choices.values()])


def _choice_lines(changes: Sequence[ChoiceChange]) -> Iterator[str]:
    """Calls that changed in the same way stand together."""
    alike: dict[tuple[str, ...], list[ChoiceChange]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.call):
        alike[tuple(_changed_lines(change))].append(change)
    for lines, members in alike.items():
        for change in members:
            cases = ", ".join(change.cases[:MOST_CASES])
            if len(change.cases) > MOST_CASES:
                cases += f" and {len(change.cases) - MOST_CASES} more"
            yield f"  {change.call} in {cases} ({', '.join(change.pipelines)})"
        yield from (f"    {line}" for line in lines)


def _changed_lines(change: ChoiceChange) -> Iterator[str]:
    blocks = difflib.SequenceMatcher(a=change.old, b=change.new, autojunk=False).get_opcodes()
    edits = [block[1:] for block in blocks if block[0] != "equal"]
    removed = [line for start, stop, _, _ in edits for line in change.old[start:stop]]
    added = [line for _, _, start, stop in edits for line in change.new[start:stop]]
    for sign, lines in ("-", removed), ("+", added):
        for line in lines[:MOST_LINES]:
            text = line.text.strip()
            yield f"{sign} {text[:WIDEST_LINE]}{' ...' * (len(text) > WIDEST_LINE)}"
        if len(lines) > MOST_LINES:
            yield f"{sign} ... and {_count(len(lines) - MOST_LINES, 'line')} more"


def log_lines(old: Log, new: Log, changes: Sequence[CallChange]) -> Iterator[str]:
    for side, log in ("old", old), ("new", new):
        calls = _count(_total(log), "convolution call")
        yield f"{side}: cuDNN {', '.join(log.versions)}: {calls}, {len(log.calls)} distinct"
    for kind, title in LOG_TITLES.items():
        listed = [change for change in changes if change.kind == kind]
        yield from _heading(title, listed)
        for change in listed:
            yield f"  {change.call}"
            for sign, algorithms in ("-", change.old), ("+", change.new):
                for name, count in algorithms.items():
                    yield f"    {sign} {name} ({_count(count, 'call')})"
    shared = _count(len(old.calls.keys() & new.calls.keys()), "call")
    yield f"\n{_tally(Counter(change.kind for change in changes))}; compared {shared}"


def log_records(old: Log, new: Log, changes: Sequence[CallChange]) -> Iterator[Record]:
    def side(log: Log) -> Record:
        counts = {"calls": _total(log), "distinct": len(log.calls)}
        return {"cudnn": log.versions, **counts, "warnings": log.warnings}

    for change in changes:
        call = asdict(change.call)
        yield {"kind": change.kind, "call": call, "old": change.old, "new": change.new}
    counts = Counter(change.kind for change in changes)
    yield {"kind": "summary", "differences": counts, "old": side(old), "new": side(new)}


def _total(log: Log) -> int:
    return sum(algorithms.total() for algorithms in log.calls.values())


def _heading(title: str, entries: Sequence[object]) -> list[str]:
    return [f"\n{title} ({len(entries)}):"] if entries else []


def _tally(counts: Counter[str]) -> str:
    return _count(counts.total(), "difference") if counts else "no difference"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
