"""`graphcov replay`: runs cases again and holds their verdicts against the expected ones."""

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from ...compilers.protocol import Compiler, frontend_title
from ...conf.schema import Config
from ...findings.junit import Result, junit_xml
from ...findings.suites import Suite, read_suites
from ...graph.checked import BARELY_CHECKED
from ...graph.errors import InputError, describe_unknown
from ...runner.outcome import VERDICTS
from ..campaign.console import notify
from ..configuration import assembly
from ..configuration.inheriting import config_for, with_frontend_of
from ..configuration.overrides import parse_with_overrides
from ..store.inputs import NamedCase, collect_cases
from ..store.run_folder import dated_folder


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graphcov replay",
        description="Runs cases; exits 1 unless each has the expected verdict.",
    )
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a case, a model, a folder, a run, or a YAML of suites",
    )
    add("--index", type=int, action="append", default=[], help="only this case of a run")
    add("--expect", choices=VERDICTS, default="ok", help="for cases outside suites (default: ok)")
    add("--suite", action="append", default=[], help="only this suite, slow or not")
    add("--slow", action="store_true", help="also run the suites marked slow")
    add("--json", action="store_true", help="print one JSON line a case")
    add("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    add("--log", type=Path, metavar="FILE", help="default: a dated file under out/")
    return parser


def main(arguments: list[str]) -> int:
    options, overrides = parse_with_overrides(_parser(), arguments)
    suites = _select_suites(options)
    cases = {suite.name: _cases_of(suite, options.index) for suite in suites}
    every_case = [each.case for named in cases.values() for each in named]
    config = with_frontend_of(every_case, config_for(options.paths, overrides))
    compiler = assembly.find_compiler(config)
    details = ", ".join(
        filter(None, [frontend_title(compiler.build.frontend), compiler.build.backend])
    )
    with contextlib.ExitStack() as stack:
        junit = stack.enter_context(_create(options.junit, ".xml")) if options.junit else None
        log = stack.enter_context(_open_log(options.log))
        people = sys.stderr if options.json else sys.stdout

        def say(line: str) -> None:
            print(line, file=people, flush=True)
            print(line, file=log, flush=True)

        say(f"{compiler.title} ({details})" if details else compiler.title)
        results: dict[str, list[Result]] = {}
        for suite in suites:
            results[suite.name] = []
            for result in _run_suite(suite, cases[suite.name], config, compiler):
                results[suite.name].append(result)
                _show(result, suite, log, as_json=options.json)
            say(_tally(suite.name, results[suite.name]))
        everything = [result for each in results.values() for result in each]
        say(f"{_tally('total', everything)}; log: {log.name}")
        if junit:
            junit.write(junit_xml(results))
    return 0 if all(result.passed for result in everything) else 1


def _select_suites(options: argparse.Namespace) -> list[Suite]:
    files = [path for path in options.paths if path.suffix.lower() in (".yaml", ".yml")]
    suites = [suite for path in files for suite in read_suites(path)]
    if loose := tuple(path for path in options.paths if path not in files):
        suites.append(Suite(name="cases", paths=loose, expect={"default": options.expect}))
    names = [suite.name for suite in suites]
    for name in options.suite:
        if name not in names:
            raise InputError(describe_unknown("suite", name, names))
    if len(set(names)) < len(names):
        raise InputError(f"two suites are named {max(names, key=names.count)!r}; rename one")
    if options.suite:
        return [suite for suite in suites if suite.name in options.suite]
    skipped = [suite.name for suite in suites if suite.is_slow and not options.slow]
    if skipped == names:
        raise InputError("every suite is marked slow; add --slow to run them")
    if skipped:
        notify(f"note: --slow would also run {', '.join(skipped)}")
    return [suite for suite in suites if suite.name not in skipped]


def _cases_of(suite: Suite, indices: Sequence[int]) -> list[NamedCase]:
    cases = collect_cases(suite.paths, indices)
    names = [each.name for each in cases]
    for name in () if indices else suite.verdicts:
        if name not in names:
            raise InputError(
                f"suite {suite.name!r}, verdicts: {describe_unknown('case', name, names)}"
            )
    return cases


def _create(path: Path, suffix: str) -> TextIO:
    # `--log *.json` would put a log in the place of the first case.
    if path.is_file() and path.suffix != suffix:
        raise InputError(f"{path} exists and is no {suffix} file; name another")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("w", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise InputError(
            f"cannot write {path} ({error.strerror}); name another with --log or --junit"
        ) from None


def _open_log(path: Path | None) -> TextIO:
    return _create(path or dated_folder("replay", suffix=".log"), ".log")


def _run_suite(
    suite: Suite, cases: Sequence[NamedCase], config: Config, compiler: Compiler
) -> Iterator[Result]:
    config = replace(config, timeout=suite.timeout or config.timeout)
    threads = ThreadPoolExecutor(assembly.count_workers(config))
    with assembly.create_runner(config, compiler) as runner:
        assembly.start_runner(runner, notify)
        try:
            outcomes = threads.map(runner.run, [each.case for each in cases])
            for each, outcome in zip(cases, outcomes, strict=True):
                yield Result(each.name, suite.expected(each.name, compiler.build.version), outcome)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _show(result: Result, suite: Suite, log: TextIO, *, as_json: bool) -> None:
    outcome = result.outcome
    print(f"  {result}\n{outcome.log}".rstrip(), file=log)
    if as_json:
        record = {
            "suite": suite.name,
            "case": result.name,
            "verdict": outcome.verdict,
            "expected": result.expected,
            "stage": outcome.stage,
            "message": outcome.message,
            "pipeline": outcome.pipeline,
            "pass": outcome.compiler_pass,
            "not_applied": outcome.not_applied,
            "checked": round(outcome.checked, 4),
            "seconds": round(result.seconds, 3),
        }
        print(json.dumps(record), flush=True)
    elif not result.passed:
        print(f"  {result}", flush=True)
    elif outcome.verdict == "ok" and outcome.message:
        print(f"  {result.name}: {outcome.headline}", flush=True)


def _tally(name: str, results: Sequence[Result]) -> str:
    passed = sum(result.passed for result in results)
    seconds = sum(result.seconds for result in results)
    line = f"{name}: {passed} passed, {len(results) - passed} failed ({seconds:.1f} s)"
    outcomes = [result.outcome for result in results]
    barely = sum(each.verdict == "ok" and each.checked < BARELY_CHECKED for each in outcomes)
    return f"{line}; {barely} ok with under half of the values checked" if barely else line
