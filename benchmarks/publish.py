"""Archives what analysis needs of some runs, without their cases or this machine's paths.

python benchmarks/publish.py out/compare experiments/results/compare.zip

It also writes the summary table compare.csv. Both replace earlier files of their names.
"""

import argparse
import json
import shutil
import stat
import tempfile
import zipfile
from pathlib import Path

import pandas as pd

from graphcov.experiments.analysis import Results, at_equal_cpu, load_by_compiler, summary, to_csv
from graphcov.experiments.analysis.bug_statistics import bug_summary
from graphcov.experiments.analysis.bugs import find_bugs
from graphcov.experiments.configuration.overrides import PATH_KEYS
from graphcov.experiments.store.confirmed import CONFIRMED, finding_folders
from graphcov.experiments.store.run_folder import STATE

TABLES = ("progress.csv", "coverage.csv", "metrics.csv", "components.csv")
# What absolute paths become; any other is "PATH".
PLACEHOLDERS = {"tvm.root": "TREE", "tvm.python": "INTERPRETER", "compiler.python": "INTERPRETER"}
UNIX = 3  # the zip format's number for the system whose file modes a member has


def publish_run(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    state = json.loads((source / STATE).read_text())
    state["working_folder"], state["config"]["out"] = ".", None
    for key in PATH_KEYS:
        group, _, name = key.rpartition(".")
        values = state["config"].get(group, {}) if group else state["config"]
        if Path(str(values.get(name))).is_absolute():
            values[name] = PLACEHOLDERS.get(key, "PATH")
    (target / STATE).write_text(json.dumps(state) + "\n")
    for name in TABLES:
        shutil.copy(source / name, target)
    for name in ("files.csv", "units.json"):  # for the coverage by pass, and the gaps
        if (source / name).exists():
            shutil.copy(source / name, target)
    paths = list(source.glob("findings/*/finding.json"))
    if (source / CONFIRMED).exists():
        shutil.copy(source / CONFIRMED, target)
        paths = [folder / "finding.json" for folder in finding_folders(source)]
    for path in paths:
        folder, finding = target / path.parent.relative_to(source), json.loads(path.read_text())
        folder.mkdir(parents=True)
        (folder / path.name).write_text(json.dumps(finding) + "\n")
        if finding["minimal"]:
            shutil.copy(path.with_name("case.json"), folder)


def pack(folder: Path, archive: Path) -> None:
    """Records no time, owner or mode, so that equal files give equal bytes with one zlib."""
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    with zipfile.ZipFile(archive, "w") as opened:
        for name in sorted(names):
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = UNIX, (stat.S_IFREG | 0o644) << 16
            opened.writestr(member, (folder / name).read_bytes(), zipfile.ZIP_DEFLATED, 9)


def summary_table(runs: Path) -> str:
    """A row for each label, and for each compiler if there are several."""
    tables = {name: _summary(results) for name, results in load_by_compiler(runs).items()}
    if len(tables) == 1:
        return to_csv(*tables.values())
    return to_csv(pd.concat(tables, names=["compiler", None]).droplevel(1))


def _summary(results: Results) -> pd.DataFrame:
    """Of confirmed bugs, or else at the vertices that all trials reached, or at equal CPU time."""
    if bugs := find_bugs(results):
        return bug_summary(bugs).round(4)
    if results.fair_axis == "cpu_seconds":
        return at_equal_cpu(results).round(4)
    table = summary(results).round(4)
    table.insert(2, "vertices", results.limit)
    return table


def publish(runs: Path, archive: Path) -> None:
    trials = pd.concat(results.trials for results in load_by_compiler(runs).values())
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in zip(trials["trial"], trials["path"], strict=True):
            publish_run(path, Path(scratch, name))
        table = summary_table(Path(scratch))
        archive.parent.mkdir(parents=True, exist_ok=True)
        pack(Path(scratch), archive)
    archive.with_suffix(".csv").write_text(table)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runs", type=Path, help="a folder of runs")
    parser.add_argument("to", type=Path, help="the archive; .zip is added if it is missing")
    options = parser.parse_args()
    publish(options.runs, Path(f"{str(options.to).removesuffix('.zip')}.zip"))


if __name__ == "__main__":
    main()
