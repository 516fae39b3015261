"""`graphcov export`: a standalone script, or a test, for each case."""

import argparse
import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...findings.regression_tests import RegressionTest, identifiers_for, regression_test
from ...frontends.writing.source import UnsupportedError
from ...graph.contents import store
from ...graph.errors import InputError, InvalidGraphError
from ...graph.text_files import write_text
from ...runner.cases import Runner
from ..campaign.console import notify
from ..configuration import assembly
from ..configuration.inheriting import config_for, with_frontend_of
from ..configuration.overrides import parse_with_overrides
from ..store.inputs import NamedCase, collect_cases
from ..store.run_folder import check_unused


def _unused_path(folder: Path, name: str) -> Path:
    repeats = (f"-{count}" if count > 1 else "" for count in itertools.count(1))
    # With the prefix, a case named `numpy` cannot shadow the module for its neighbours.
    paths = (folder / f"case-{name}{repeat}.py" for repeat in repeats)
    return next(path for path in paths if not path.exists())


def _write_scripts(runner: Runner, cases: Sequence[NamedCase], folder: Path) -> int:
    written = 0
    for each in cases:
        try:
            script = runner.write(each.case)
        except (InvalidGraphError, UnsupportedError) as error:
            notify(f"skipped {each.name}: {error}")
            continue
        folder.mkdir(parents=True, exist_ok=True)
        store(script.stored, folder)
        write_text(_unused_path(folder, each.name), script.source)
        written += 1
    return written


def _write_tests(runner: Runner, cases: Sequence[NamedCase], folder: Path, workers: int) -> int:
    def attempt(each: NamedCase, name: str) -> RegressionTest | str:
        try:
            return regression_test(runner, each.case, name)
        except (InvalidGraphError, UnsupportedError) as error:
            return f"skipped {each.name}: {error}"

    assembly.start_runner(runner, notify)
    written, threads = 0, ThreadPoolExecutor(workers)
    try:
        for test in threads.map(attempt, cases, identifiers_for([x.name for x in cases])):
            if isinstance(test, str):
                notify(test)
                continue
            test.write(folder)
            written += 1
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    return written


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="graphcov export",
        description="Writes scripts that need only NumPy and the compiler. "
        "Each exits 0 if the results are right.",
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a run, a case or a folder"
    )
    parser.add_argument(
        "--to", type=Path, required=True, metavar="DIR", help="a new or empty folder"
    )
    parser.add_argument(
        "--index", type=int, action="append", default=[], help="only this case of a run"
    )
    parser.add_argument(
        "--format",
        choices=("script", "pytest"),
        default="script",
        help="pytest writes a test for each case, and runs both to see that they agree",
    )
    options, overrides = parse_with_overrides(parser, arguments)
    check_unused(options.to, "--to ")
    cases = collect_cases(options.paths, options.index)
    config = with_frontend_of([each.case for each in cases], config_for(options.paths, overrides))
    with assembly.create_runner(config, assembly.find_compiler(config)) as runner:
        if options.format == "pytest":
            written = _write_tests(runner, cases, options.to, assembly.count_workers(config))
        else:
            written = _write_scripts(runner, cases, options.to)
    if not written:
        raise InputError("this compiler can run none of the cases, so nothing was written")
    print(f"Wrote {written} of {len(cases)} cases to {options.to}")
    return 0
