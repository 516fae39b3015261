"""Python lines beside blocks."""

import csv
import platform
import shutil

import pytest
from onnx_files import MODELS

from graphcov.experiments.store.journal import Journal

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="blocks need x86-64")
RUN = "run", "generator=corpus", "generator.path=corpus", "frontend=onnx", "step=1", "workers=1"


def column(path):
    with path.open() as file:
        return [int(row["covered"]) for row in csv.DictReader(file)]


def test_the_importer_has_its_own_curve_which_resumes(graphcov):
    for position, name in enumerate(["topk_runtime_count", "split_uneven", "topk_runtime_count"]):
        shutil.copytree(MODELS / name, graphcov.folder / f"corpus/{position}")
    graphcov(*RUN, "out=run", "cases=1")
    output, _ = graphcov("resume", "run", "cases=3")
    run, state = graphcov.folder / "run", graphcov.state("run")
    floor, first, second, third = column(run / "python_coverage.csv")
    assert 0 < floor < first < second == third == state["python_lines"]["covered"]
    assert sum(column(run / "python_files.csv")) == third and f"{third:,} of" in output
    gains = [each.get("new_python_lines", 0) for each in graphcov.records("run")]
    assert gains == [first - floor, second - first, 0]

    units = [unit for _, new in Journal(run).points() for unit in new]
    assert len(units) == state["covered"] == sum(column(run / "files.csv"))
    assert max(units) < state["total"] and state["unit"] == "basic blocks"
    assert (run / "python_coverage.png").exists()


def test_it_can_be_turned_off_and_needs_another_meter(graphcov):
    shutil.copytree(MODELS / "topk_runtime_count", graphcov.folder / "corpus")
    graphcov(*RUN, "out=run", "coverage.python_lines=none")
    assert "python_lines" not in graphcov.state("run")
    assert "beside blocks" in graphcov.refuses(*RUN, "coverage=none", "coverage.python_lines=all")
