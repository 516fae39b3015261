"""A run whose tables were cut does not shorten a comparison unnoticed."""

import shutil
from pathlib import Path

import pytest

from graphcov.api import InputError, analysis

SAMPLE = Path(__file__).parents[1] / "formats/1/measured"
CUTS = {
    "last line": lambda lines: lines[:-1],
    "within a line": lambda lines: [*lines[:-1], lines[-1][:1]],
    "all rows": lambda lines: lines[:1],
    "everything": lambda lines: [],
}


def cut(path, change):
    path.write_text("".join(change(path.read_text().splitlines(keepends=True))))


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "run")


@pytest.mark.parametrize("change", CUTS.values(), ids=CUTS)
@pytest.mark.parametrize("name", ["progress.csv", "metrics.csv", "components.csv", "coverage.csv"])
def test_a_cut_table_is_refused(run, name, change):
    if name == "coverage.csv":  # it is read only in place of the other
        (run / "progress.csv").unlink()
    cut(run / name, change)
    with pytest.raises(InputError, match=f"run/{name} (is cut|needs the columns)"):
        analysis.load(SAMPLE, run)


def test_so_is_one_that_lost_a_row_in_the_middle(run):
    cut(run / "progress.csv", lambda lines: lines[:2] + lines[3:])
    with pytest.raises(InputError, match="lacks the row cases=1"):
        analysis.load(run)


def test_without_its_progress_a_run_compares_by_snapshots(run):
    (run / "progress.csv").unlink()
    whole, results = analysis.load(SAMPLE), analysis.load(run)
    assert (results.limit, results.trials.covered[0]) == (whole.limit, whole.trials.covered[0])


def test_a_bare_curve_that_ends_early_gets_a_note(tmp_path):
    for name, end in (("whole", 1000), ("short", 400)):
        (tmp_path / name).write_text(f"0 0\n200 5\n{end} 9\n")
    notes = analysis.load(tmp_path / "whole", tmp_path / "short").notes
    assert any(note.startswith("short ends early, at 400 vertices") for note in notes)
