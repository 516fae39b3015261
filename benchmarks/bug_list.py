"""Makes the lists of bugs from their cases, and from the `bugs.yaml` beside those.

python benchmarks/bug_list.py measure [LIST or LIST/STEM …]
python benchmarks/bug_list.py write

`measure` runs the cases, records their verdicts and signatures in docs/bugs/measured.yaml, and
then does what `write` does. `write` runs no compiler. It writes the pages, the suites and
conf/listed_bugs.yaml, by which a run recognises these bugs.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from bug_entries import LISTS, cases_of, read_bugs, read_measurements, write_measurements
from bug_measuring import measure_folder
from bug_pages import generate
from targets import ROOT

from graphcov.graph.errors import InputError, describe_unknown
from graphcov.graph.text_files import write_text

__all__ = []  # internal


def measure(root: Path, wanted: Sequence[str]) -> bool:
    """Returns whether every case failed. One that did not keeps its earlier measurement."""
    folders = [(x, folder, cases_of(root, x, folder)) for x in LISTS for folder in x.folders]
    names = [*(each.name for each in LISTS), *(name for *_, cases in folders for name in cases)]
    for name in wanted:
        if name not in names:
            raise InputError(describe_unknown("list or case", name, names))
    measurements, have_all_failed = read_measurements(root), True
    for bug_list, folder, cases in folders:
        is_whole = not wanted or bug_list.name in wanted
        chosen = {name: path for name, path in cases.items() if is_whole or name in wanted}
        for name, outcome, measurement in measure_folder(folder, chosen) if chosen else ():
            if measurement:
                print(f"{name}: {measurement.signature}", flush=True)
                measurements[name] = measurement
                write_measurements(root, measurements)  # so that an interruption loses nothing
            else:
                print(f"{name} DOES NOT FAIL: {outcome.verdict} {outcome.headline}", flush=True)
                have_all_failed = False
    return have_all_failed


def write(root: Path) -> None:
    bugs = read_bugs(root)
    for path, text in generate(root, bugs).items():
        write_text(root / path, text)
    owners = defaultdict(set)
    for bug in bugs.values():
        owners[bug.measured.compiler, bug.measured.signature].add(bug.repeats or bug.name)
    for (_, signature), names in owners.items():
        if len(names) > 1:
            print(f"note: a run cannot tell apart {', '.join(sorted(names))}: {signature}")


def main(arguments: Sequence[str], root: Path = ROOT) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = parser.add_subparsers(dest="step", required=True)
    steps.add_parser("measure").add_argument("names", nargs="*", metavar="LIST or LIST/STEM")
    steps.add_parser("write")
    options = parser.parse_args(arguments)
    try:
        if options.step == "measure" and not measure(root, options.names):
            return 1
        write(root)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
