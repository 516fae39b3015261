"""`graphcov report`: compares runs on one page."""

import argparse
from pathlib import Path

from ...graph.errors import InputError
from ..analysis import load_by_compiler, write_report


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="graphcov report",
        description="Writes one self-contained index.html, with its figures and tables beside it.",
    )
    parser.add_argument(
        "runs",
        nargs="*",
        type=Path,
        metavar="RUN",
        help="a run, a folder or .zip archive of runs, or a data.txt",
    )
    parser.add_argument(
        "--to", type=Path, required=True, metavar="DIR", help="a new folder, or an earlier report"
    )
    parser.add_argument(
        "--label",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "RUN"),
        help="more runs, shown under this name",
    )
    parser.add_argument("--limit", type=int, help="compare at this many vertices")
    parser.add_argument("--title", default="Generators compared")
    parser.add_argument(
        "--mix-bare",
        action="store_true",
        help="you vouch that bare data.txt curves share the runs' build and meter",
    )
    options = parser.parse_intermixed_args(arguments)
    if not options.runs and not options.label:
        raise InputError("name at least one run, folder of runs or data.txt")
    labelled = [{name: path} for name, path in options.label]
    results = load_by_compiler(
        *options.runs, *labelled, limit=options.limit, mix_bare=options.mix_bare
    )
    print(write_report(results, options.to, title=options.title))
    return 0
