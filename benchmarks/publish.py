"""Copies what analysis needs of some runs, without their cases or this machine's paths.

python benchmarks/publish.py out/compare experiments/results/compare
"""

import argparse
import json
import shutil
from pathlib import Path

from graphcov.experiments.analysis import load
from graphcov.experiments.overrides import PATH_KEYS
from graphcov.experiments.run_folder import STATE

TABLES = ("progress.csv", "coverage.csv", "metrics.csv", "components.csv")
# What absolute paths become; any other is "PATH".
PLACEHOLDERS = {"tvm.root": "TREE", "tvm.python": "INTERPRETER"}


def publish_run(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    state = json.loads((source / STATE).read_text())
    state["working_folder"], state["config"]["out"] = ".", None
    for key in (*PATH_KEYS, "coverage.gcov"):
        group, _, name = key.rpartition(".")
        values = state["config"][group] if group else state["config"]
        if Path(str(values.get(name))).is_absolute():
            values[name] = PLACEHOLDERS.get(key, "PATH")
    (target / STATE).write_text(json.dumps(state) + "\n")
    for name in TABLES:
        shutil.copy(source / name, target)
    for summary in source.glob("findings/*/finding.json"):
        folder, finding = target / "findings" / summary.parent.name, json.loads(summary.read_text())
        folder.mkdir(parents=True)
        (folder / summary.name).write_text(json.dumps(finding) + "\n")
        if finding["minimal"]:
            shutil.copy(summary.with_name("case.json"), folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="a folder of runs")
    parser.add_argument("to", type=Path, help="a new folder")
    options = parser.parse_args()
    for path in load(options.runs).trials["path"]:
        publish_run(path, options.to / path.name)


if __name__ == "__main__":
    main()
