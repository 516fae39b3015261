"""`graphcov diff`: compares two builds on the same cases, or two cuDNN logs."""

import argparse
import contextlib
import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...compilers.protocol import Compiler
from ...conf.schema import KEYS, Config
from ...findings.cudnn_diff import compare_logs
from ...findings.diff_report import log_lines, log_records, version_lines, version_records
from ...findings.version_diff import VersionDiff, run_pair
from ...frontends.cudnn.log import read_log
from ...frontends.writing.source import UnsupportedError
from ...graph.errors import InputError
from ...runner.cases import Runner
from ..campaign.console import notify
from ..configuration import assembly
from ..configuration.inheriting import config_for
from ..configuration.overrides import as_override, parse_with_overrides
from ..store.inputs import NamedCase, collect_cases

CASE_SUFFIXES = (".json", ".jsonl", ".onnx", ".pt2")
PYTHON, ROOT, BUILD_FOLDER, TARGET = (
    KEYS.giving(argument)[-1] for argument in ("python", "root", "build_folder", "target")
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graphcov diff",
        usage="%(prog)s CASES... [--old BUILD] [--new BUILD] [--index N] [--json] "
        "[KEY=VALUE ...]\n"
        "       %(prog)s OLD.log NEW.log [--json]",
        description="Compares two builds on the same cases, or two cuDNN API logs; "
        "exits 1 if they differ.",
    )
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a case, a folder or a run; or a log")
    for side in ("old", "new"):
        add(
            f"--{side}",
            action="append",
            default=[],
            metavar="BUILD",
            help="an interpreter, an environment or a source tree (default: the configured one)",
        )
    add("--index", type=int, action="append", default=[], help="only this case of a run")
    add("--json", action="store_true", help="print one JSON line a difference, and a summary")
    return parser


def main(arguments: list[str]) -> int:
    options, overrides = parse_with_overrides(_parser(), arguments)
    if options.old or options.new:
        return _diff_versions(options, overrides)
    if any(path.is_dir() or path.suffix.lower() in CASE_SUFFIXES for path in options.paths):
        raise InputError("cases need a second build to run on; name it with --old or --new")
    if len(options.paths) != 2 or overrides or options.index:
        raise InputError("name exactly two cuDNN logs, or cases with --old or --new")
    return _diff_logs(options)


def _diff_logs(options: argparse.Namespace) -> int:
    old, new = map(read_log, options.paths)
    for warning in dict.fromkeys([*old.warnings, *new.warnings]):
        notify(f"warning: {warning}")
    if not old.calls and not new.calls:
        raise InputError(
            "neither log holds a whole call of cudnnConvolutionForward, BackwardData or "
            "BackwardFilter; log a program that makes them"
        )
    changes = compare_logs(old, new)
    _print(log_lines(old, new, changes), log_records(old, new, changes), as_json=options.json)
    return 1 if changes else 0


def _diff_versions(options: argparse.Namespace, overrides: Sequence[str]) -> int:
    # Without the run's own interpreter, which neither side may be going to use.
    compiler = assembly.create_compiler(config_for(options.paths, [*overrides, f"{PYTHON}=null"]))
    old_config, new_config = (
        config_for(options.paths, [*overrides, *_naming(side, names, compiler)])
        for side, names in (("old", options.old), ("new", options.new))
    )
    cases = collect_cases(options.paths, options.index)
    with _create_runner(old_config) as old, _create_runner(new_config) as new:
        assembly.start_runner(old, notify)
        new.start()
        with contextlib.suppress(UnsupportedError):  # which that case's verdict will show
            _note_differences(*(side.compiler_for(cases[0].case) for side in (old, new)))
        diff = _run_cases(cases, old, new, workers=assembly.count_workers(new_config))
    for name, reason in list(diff.unrecorded.items())[:1]:
        notify(
            f"warning: the choices in {len(diff.unrecorded)} case(s) could not be compared, "
            f"as in {name}: {reason}"
        )
    _print(version_lines(old, new, diff), version_records(old, new, diff), as_json=options.json)
    return 1 if diff.differs else 0


def _create_runner(config: Config) -> Runner:
    return assembly.create_runner(config, assembly.find_compiler(config))


def _note_differences(old: Compiler, new: Compiler) -> None:
    if old.interpreter == new.interpreter:
        notify(f"note: old and new are the same {old.name}")
    if old.build.frontend != new.build.frontend:
        notify(
            f"note: old compiles {old.build.frontend.title()} and new "
            f"{new.build.frontend.title()}, so only verdicts compare"
        )
    elif old.build.target != new.build.target:
        notify(
            f"note: old compiles for {old.build.target} and new for {new.build.target}; "
            f"set {TARGET} to give both the same"
        )


def _naming(side: str, names: Sequence[str], compiler: Compiler) -> list[str]:
    """The overrides that select a build. A source tree alone keeps the configured interpreter."""
    keys = {}
    for name in names:
        path = Path(name).expanduser()
        if "/" in name:  # or ./python would be looked up on the PATH
            path = path.absolute()
        if compiler.is_source_tree(path):
            key, value = ROOT, str(path)
        elif python := name and shutil.which(path / "bin" / "python" if path.is_dir() else path):
            key, value = PYTHON, str(python)
        else:
            raise InputError(
                f"--{side} {name} is no {compiler.name}; name a Python interpreter, an environment "
                "with bin/python, or the top of a source tree"
            )
        if key in keys:
            raise InputError(f"--{side} takes one interpreter and one source tree at most")
        keys[key] = value
    # What was configured for the other side's tree must not reach this one.
    settings = {ROOT: None, BUILD_FOLDER: None, **keys} if keys else {}
    return [as_override(key, value) for key, value in settings.items()]


def _run_cases(
    cases: Sequence[NamedCase], old: Runner, new: Runner, *, workers: int
) -> VersionDiff:
    diff, threads = VersionDiff(), ThreadPoolExecutor(workers)
    try:
        pairs = threads.map(lambda each: run_pair(each.name, each.case, old, new), cases)
        for pair in tqdm(pairs, total=len(cases), unit="case", disable=None, leave=False):
            diff.add(pair)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    return diff


def _print(lines: Iterable[str], records: Iterable[Mapping[str, Any]], *, as_json: bool) -> None:
    for line in map(json.dumps, records) if as_json else lines:
        print(line)
