"""`graphcov bisect`: which release brought a failure, and which fixed it."""

import argparse
import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from ...compilers.environments import published
from ...compilers.protocol import Compiler, version_key
from ...compilers.releases import is_named, parse_version
from ...findings.bisection import Bisection
from ...graph.errors import InputError
from ...runner.cases import Runner
from ..campaign.console import notify
from ..configuration import assembly
from ..configuration.inheriting import (
    config_for,
    create_adapted_runner,
    run_of,
    with_frontend_of,
)
from ..configuration.overrides import parse_with_overrides
from ..configuration.versions import VERSION, at_release, check_no_place, release_named, releases_of
from ..store.inputs import single_case
from ..store.run_folder import read_state

__all__ = []  # internal

COMMAND = "graphcov bisect"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=COMMAND,
        description="Runs one case on published releases of a compiler, which it installs into "
        "the cache, and says which one brought its failure and which one fixed it.",
    )
    add = parser.add_argument
    add("path", type=Path, metavar="CASE", help="a case, a model, a finding's folder or a run")
    add("--index", type=int, help="which case of a run")
    add("--first", metavar="VERSION", help="the oldest release to try")
    add("--last", metavar="VERSION", help="the newest release to try")
    add("--only", metavar="VERSION,...", help="try each of these releases, and no other")
    add("--all", action="store_true", help="also try those between two that behave alike")
    add("--json", action="store_true", help="print one JSON object")
    return parser


def main(arguments: list[str]) -> int:
    options, overrides = parse_with_overrides(_parser(), arguments, "compiler=NAME")
    chosen = single_case(options.path, options.index)
    # Neither the run's own build nor its release is needed, so neither is trusted or installed.
    config = config_for([options.path], [f"{VERSION}=null", *overrides], adapt_passes=False)
    config = with_frontend_of([chosen.case], config)
    check_no_place(config, COMMAND)
    compiler = assembly.outline_compiler(config)
    releases = _choose_releases(options, compiler)
    start = _recorded_release(options.path, compiler)
    if (named := config.compiler.get("version")) is not None:
        releases = sorted({*releases, start := release_named(compiler, named, VERSION)})

    @contextlib.contextmanager
    def open_release(release: Version) -> Iterator[Runner]:
        notify(f"Trying {compiler.name} {release}")
        with create_adapted_runner(at_release(config, release), workers=1) as runner:
            yield runner

    bisection = Bisection(chosen.case, releases, open_release, compiler.errors, start)
    bisection.run(tries_all=options.all or bool(options.only))
    if not bisection.attempts:
        release, reason = max(bisection.unavailable.items())
        raise InputError(f"no release of {compiler.name} could be tried. For {release}: {reason}")
    record = {"case": chosen.name, "compiler": compiler.name, **_record(bisection)}
    print(json.dumps(record) if options.json else "\n".join(_lines(record)))
    return 0


def _choose_releases(options: argparse.Namespace, compiler: Compiler) -> list[Version]:
    known = releases_of(compiler, COMMAND)
    first, last = (
        None if text is None else parse_version(text, name)
        for name, text in (("--first", options.first), ("--last", options.last))
    )
    if options.only is None:
        offered = published(known)
    else:
        texts = options.only.split(",")
        offered = sorted({release_named(compiler, text.strip(), "--only") for text in texts})
    chosen = [
        each
        for each in offered
        if (not first or each >= first or is_named(each, first))
        and (not last or each <= last or is_named(each, last))
    ]
    if not chosen:
        raise InputError(
            f"no release lies within --first and --last; there are {offered[0]} to {offered[-1]}"
        )
    return chosen


def _recorded_release(path: Path, compiler: Compiler) -> Version | None:
    run = run_of(path)
    recorded = run and read_state(run)["versions"].get(version_key(compiler.name))
    try:
        return Version(Version(str(recorded)).public)
    except InvalidVersion:
        return None


def _record(bisection: Bisection) -> dict[str, Any]:
    attempts, failure = dict(sorted(bisection.attempts.items())), bisection.failure
    untried = set(bisection.releases) - attempts.keys() - bisection.unavailable.keys()
    record = {
        "failure": failure and f"{failure.verdict}: {failure.headline}",
        **{name: each and str(each) for name, each in vars(bisection.history()).items()},
        "verdicts": {str(x): each.outcome.verdict for x, each in attempts.items()},
        "states": {str(x): bisection.state(x) for x in attempts},
        "messages": {str(x): each.outcome.headline for x, each in attempts.items()},
        "unstable": [str(x) for x, each in attempts.items() if not each.is_stable],
        "unavailable": {str(x): why for x, why in sorted(bisection.unavailable.items())},
        "untried": list(map(str, sorted(untried))),
    }
    return record | {"summary": " ".join(_summary(record))}


def _lines(record: dict[str, Any]) -> Iterator[str]:
    rows = {name: f"not tried: {why}" for name, why in record["unavailable"].items()}
    for name, verdict in record["verdicts"].items():
        remarks = ["another failure"] * (record["states"][name] == "fails differently")
        remarks += ["unchecked"] * (record["states"][name] == "unchecked")
        remarks += ["not on every run"] * (name in record["unstable"])
        head = f"{verdict} ({', '.join(remarks)})" if remarks else verdict
        rows[name] = ": ".join(filter(None, [head, record["messages"][name][:120]]))
    yield f"{record['case']} on {record['compiler']}"
    for name in sorted(rows, key=Version):
        yield f"  {name:{max(map(len, rows))}}  {rows[name]}"
    yield record["summary"]


def _summary(record: dict[str, Any]) -> Iterator[str]:
    states, first, last = record["states"], record["first_failing"], record["last_failing"]
    tried = list(states)
    if not first:
        has_run = "ok" in states.values()
        yield "It fails on no release that was tried." if has_run else "No release runs this case."
        return
    begin, end = tried.index(first), tried.index(last)
    if record["brought_by"]:
        yield f"Brought by {first}{_doubt(record, tried[begin - 1], first)}."
    elif begin:
        before = tried[begin - 1]
        yield f"First seen in {first}; in {before} the case {_phrase(states[before])}."
    else:
        yield f"Already in {first}, the oldest release tried."
    if right := [each for each in tried[begin:end] if states[each] == "ok"]:
        yield f"It was gone in {', '.join(right)}, and came back."
    if last == tried[-1]:
        yield f"Still there in {last}, the newest release tried."
    elif (after := tried[end + 1]) == record["fixed_in"]:
        yield f"Fixed in {after}{_doubt(record, last, after)}."
    else:
        yield f"Last seen in {last}; in {after} the case {_phrase(states[after])}."
        yield f"It is right from {record['fixed_in']} on." if record["fixed_in"] else "No fix seen."
    if record["unstable"]:
        yield "The failure comes and goes between runs, so an ok may be luck."


def _phrase(state: str) -> str:
    return state if state.startswith("fails") else f"is {state}"


def _doubt(record: dict[str, Any], low: str, high: str) -> str:
    between = [
        each for each in record["unavailable"] if Version(low) < Version(each) < Version(high)
    ]
    return f", or in {' or '.join(between)}, which could not be tried" if between else ""
