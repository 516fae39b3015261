"""Triages labelled failures again, and counts the findings of a bug and the bugs of a finding.

python benchmarks/duplicates.py RUN LABELS.json [KEY=VALUE …]

The labels map the IDs of the run's findings to the names of their bugs, or to null if not known.
"""

import argparse
import json
import math
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from graphcov.experiments.configuration import assembly
from graphcov.experiments.configuration.inheriting import config_for
from graphcov.experiments.configuration.overrides import parse_with_overrides
from graphcov.findings.known import listed_bugs
from graphcov.findings.triage import Triage
from graphcov.graph.case_file import read_case
from graphcov.graph.text_files import read_text

__all__ = []  # internal

MOST_FOR_EACH_BUG = 1.2


def regroup(run: Path, labels: Mapping[str, str], overrides: Sequence[str]) -> dict[str, set[str]]:
    """The bugs of each finding, by its signature. A case that no longer fails is left out."""
    cases = [read_case(run / "findings" / name / "original.json") for name in labels]
    config, bugs = config_for([run], overrides), [*labels.values()]
    compiler, workers = assembly.find_compiler(config), assembly.count_workers(config)
    listed = listed_bugs(compiler.name, compiler.build.version)
    with assembly.create_runner(config, compiler) as runner, tempfile.TemporaryDirectory() as name:
        # As in a busy hunt, there is no time to reduce a finding beyond its signature.
        seconds, pace = config.findings.reduce_seconds, -math.inf
        triage = Triage(runner, Path(name), (), seconds, workers=workers, pace=pace, listed=listed)
        with ThreadPoolExecutor(workers) as threads:
            outcomes = list(threads.map(runner.run, cases))
        for index, (case, outcome) in enumerate(zip(cases, outcomes, strict=True)):
            triage.submit(index, case, outcome)
        triage.wait()
    return {str(key): {bugs[at] for at in each.indices} for key, each in triage.findings.items()}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("labels", type=Path)
    options, overrides = parse_with_overrides(parser, arguments)
    labels = {name: bug for name, bug in json.loads(read_text(options.labels)).items() if bug}
    findings, of_bug = regroup(options.run, labels, overrides), defaultdict(list)
    for signature, bugs in findings.items():
        for bug in bugs:
            of_bug[bug].append(signature)
    merged = {signature: bugs for signature, bugs in findings.items() if len(bugs) > 1}
    for signature, bugs in merged.items():
        print(f"merged: {', '.join(sorted(bugs))}\n  {signature}")
    for bug, signatures in of_bug.items():
        print("\n  ".join([f"split: {bug}", *signatures]) + "\n" if signatures[1:] else "", end="")
    print(f"{len(labels)} cases became {len(findings)} findings, of {len(of_bug)} bugs")
    ratio = len(findings) / len(of_bug)
    print(f"findings a bug: {ratio:.2f} (target {MOST_FOR_EACH_BUG})")
    print(f"findings that hold several bugs: {len(merged)} (target 0)")
    return int(ratio > MOST_FOR_EACH_BUG or bool(merged))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
