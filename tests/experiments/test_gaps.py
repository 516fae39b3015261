"""`graphcov gaps` on real runs: the published trials, those of format 1, and fresh ones."""

import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from graphcov.experiments.analysis import load, unique_coverage
from graphcov.experiments.analysis.gaps_report import gaps_section
from graphcov.experiments.analysis.gaps_table import shipped_tables
from graphcov.experiments.configuration.composing import compose_config
from graphcov.graph.operators import OPERATORS
from graphcov.graph.passes import PASSES

ROOT = Path(__file__).parents[2]
MEASURED = ROOT / "tests/formats/1/measured"


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """One published trial each of Muffin and GenCoG, for the CPU."""
    folder = tmp_path_factory.mktemp("trials")
    with zipfile.ZipFile(ROOT / "experiments/results/compare.zip") as archive:
        for generator in ("muffin", "gencog"):
            top = min(name for name in archive.namelist() if name.startswith(generator))
            (folder / generator).mkdir()
            for name in ("run.json", "progress.csv", "components.csv"):
                data = archive.read(f"{top.partition('/')[0]}/{name}")
                (folder / generator / name).write_bytes(data)
    return folder


def gaps(graphcov, *arguments):
    return json.loads(graphcov("gaps", *arguments, "--json")[0])


def edited(source, target, **fields):
    shutil.copytree(source, target)
    state = json.loads((target / "run.json").read_text())
    (target / "run.json").write_text(json.dumps(state | fields))
    return target


def test_ranks_files_and_says_what_reaches_them(graphcov, trials):
    found = gaps(graphcov, trials / "muffin")
    sizes = [gap["missed"] for gap in found["gaps"]]
    assert sizes == sorted(sizes, reverse=True)
    files = {gap["file"]: gap for gap in found["gaps"]}
    ways = files["src/relax/transform/combine_parallel_matmul.cc"]["reached_by"]
    assert ways[0]["overrides"] == ["generator=guided", "focus=CombineParallelMatmul"]
    assert "ops=[einsum]" in files["src/topi/einsum.cc"]["reached_by"][0]["overrides"]
    assert "src/target/llvm/codegen_llvm.cc" not in files
    assert any(not gap["reached_by"] and not gap["reason"] for gap in files.values())
    assert {each["name"]: each["ran"] for each in found["passes"]}["Gradient"] == 0

    apart = {gap["file"]: gap for gap in found["out_of_reach"]}
    assert not apart.keys() & files.keys()
    metal = apart["src/backend/metal/codegen/codegen_metal.cc"]
    assert "tvm.target=metal" in metal["reached_by"][0]["overrides"]
    assert "tvm.target=rocm" in apart["src/backend/rocm/codegen/llvm/codegen_amdgpu.cc"]["reason"]


def test_own_coverage_agrees_with_the_report(graphcov, trials):
    own = gaps(graphcov, trials / "muffin", "--against", trials)["against"]
    results = load(trials)
    assert own["exact"] and own["runs"] == 1
    for places in (own["files"], own["folders"]):
        assert sum(place["alone"] for place in places) == own["alone"] > 0
    section = gaps_section(results)
    for label, alone in unique_coverage(results)[["label", "alone"]].values:
        assert f"<b>{label}</b>: {alone:,} basic blocks" in section


def test_another_build_gets_estimates_and_lower_bounds(graphcov, trials, tmp_path):
    runs = [edited(trials / name, tmp_path / name, build="other") for name in ("muffin", "gencog")]
    own = gaps(graphcov, runs[0], "--against", runs[1])["against"]
    exact = gaps(graphcov, trials / "muffin", "--against", trials / "gencog")["against"]
    assert not own["exact"] and own["alone"] == exact["alone"] and not own["files"]
    assert 0 < sum(place["alone"] for place in own["folders"]) <= own["alone"]
    assert "compiler builds" in graphcov.refuses("gaps", runs[0], "--against", trials / "gencog")


def test_a_filtered_run_of_format_1(graphcov):
    found = gaps(graphcov, MEASURED)
    files = pd.read_csv(MEASURED / "files.csv", index_col="file")
    assert found["gaps"] and "estimates" in found["notes"][0] and found["next"]
    for gap in found["gaps"]:
        assert [gap["covered"], gap["total"]] == files.loc[gap["file"]].tolist()


def test_without_units_only_counts_are_compared(graphcov, tmp_path):
    """As with the gcovr engine."""
    for name in ("first", "second"):
        (edited(MEASURED, tmp_path / name) / "progress.csv").unlink()
    files = pd.read_csv(MEASURED / "files.csv")
    best = files["covered"].idxmax()
    files.loc[best, "covered"] -= 7
    files.to_csv(tmp_path / "second/files.csv", index=False)
    own = gaps(graphcov, "first", "--against", "second")["against"]
    assert not own["exact"]
    assert [(x["path"], x["alone"]) for x in own["files"]] == [(files.loc[best, "file"], 7)]


def test_bad_input_is_refused(graphcov, trials, tmp_path):
    assert "no coverage" in graphcov.refuses("gaps", ROOT / "tests/formats/1/generated")
    assert "meters" in graphcov.refuses("gaps", MEASURED, "--against", trials / "muffin")
    assert "--against" in graphcov.refuses("gaps", MEASURED, "--against", MEASURED)
    (tmp_path / "curve.txt").write_text("0 0\n10 5\n")
    assert "bare curve" in graphcov.refuses("gaps", "curve.txt")
    (edited(MEASURED, tmp_path / "run") / "units.json").write_text('{"files": []}')
    assert "units.json is damaged" in graphcov.refuses("gaps", "run")


def test_paths_stay_text_in_the_report(tmp_path):
    files = edited(MEASURED, tmp_path / "run") / "files.csv"
    files.write_text(files.read_text().replace("nn/conv2d.py", "nn/conv2d<b>.py"))
    assert "conv2d&lt;b&gt;.py" in gaps_section(load(tmp_path / "run"))
    assert gaps_section(load(ROOT / "tests/formats/1/generated")) == ""


def test_all_advice_is_valid():
    assert {table.compiler for table in shipped_tables()} == {"TVM", "ONNX Runtime", "Inductor"}
    plain = set()
    for table in shipped_tables():
        assert len(table.way_of_unit) == table.total and table.way_of_unit.max() == len(table.ways)
        for overrides in (*(way.overrides for way in table.ways), *table.passes.values()):
            for key, _, value in (each.partition("=") for each in overrides):
                assert key != "focus" or value in PASSES
                assert key != "ops" or value.strip("[]") in OPERATORS
            plain |= {each for each in overrides if not each.startswith(("focus=", "ops="))}
    for override in plain:
        compose_config([override])


def test_following_the_advice_reaches_the_file(graphcov, trials):
    file = "src/topi/einsum.cc"
    gap = next(each for each in gaps(graphcov, trials / "muffin")["gaps"] if each["file"] == file)
    limits = "cases=2", "llvm_level=0", "workers=1", "findings.reduce_seconds=0", "out=run"
    graphcov("run", *gap["reached_by"][0]["overrides"], *limits)
    own = gaps(graphcov, "run", "--against", trials / "muffin")["against"]
    places = {place["path"]: place for place in own["files"]}
    assert places[file]["alone"] > 100
    counts = pd.read_csv(graphcov.folder / "run/files.csv", index_col="file")["covered"]
    assert all(counts[path] == place["covered"] for path, place in places.items())


def test_several_runs_count_together_against_the_rest(graphcov, trials, tmp_path):
    twin = edited(trials / "muffin", tmp_path / "twin")
    assert gaps(graphcov, trials / "muffin", "--against", trials, twin)["against"]["alone"] == 0
    found = gaps(graphcov, trials / "muffin", twin, "--against", trials, twin)
    assert (found["runs"], found["against"]["runs"]) == (2, 1) and found["against"]["alone"] > 0
    assert "meters" in graphcov.refuses("gaps", MEASURED, twin)


def test_a_gain_is_that_of_the_command_beside_it(graphcov, trials):
    found = gaps(graphcov, trials / "muffin")
    gains = {tuple(way["overrides"]): way["gain"] for way in found["next"] if way["kind"] == "pass"}
    assert all(each["gain"] == gains.get(tuple(each["overrides"]), 0) for each in found["passes"])
    gap = next(each for each in found["gaps"] if len(each["reached_by"]) > 1)
    row = next(x for x in graphcov("gaps", trials / "muffin")[0].splitlines() if gap["file"] in x)
    assert row.split()[1] == f"{gap['reached_by'][0]['gain']:,}"
