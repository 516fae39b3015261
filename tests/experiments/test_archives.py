import io
import json
import os
import shutil
import stat
import zipfile
from pathlib import Path

import pandas as pd
import publish
import pytest

from graphcov.experiments import analysis
from graphcov.graph.case_file import read_case
from graphcov.graph.errors import InputError

SAMPLE = Path(__file__).parents[1] / "formats/1/measured"
RESULTS = Path(__file__).parents[2] / "experiments/results"
PUBLISHED = {
    "bugs": 3,
    "compare": 60,
    "feedback": 10,
    "fixed_onnxruntime": 21,
    "fixed_tvm": 21,
    "passes": 6,
    "stock": 18,
    "paper_coverage": 7,
    "paper_diversity": 7,
}


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("GRAPHCOV_CACHE", str(folder))
    return folder


@pytest.fixture
def runs(tmp_path):
    for seed in (1, 2):
        folder = shutil.copytree(SAMPLE, tmp_path / f"runs/seed{seed}")
        state = json.loads((folder / "run.json").read_text())
        state["config"]["seed"] = seed
        (folder / "run.json").write_text(json.dumps(state))
    return tmp_path / "runs"


def members_of(folder, prefix="", separator="/"):
    return {
        prefix + separator.join(path.relative_to(folder).parts): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def write_zip(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def assert_same(results, expected):
    for name in ("trials", "curves", "metrics", "components", "findings"):
        frames = (getattr(each, name) for each in (results, expected))
        pd.testing.assert_frame_equal(
            *(frame.drop(columns=["path", "folder"], errors="ignore") for frame in frames)
        )
    assert (results.states, results.notes) == (expected.states, expected.notes)


def refusal(*sources):
    with pytest.raises(InputError) as caught:
        analysis.load(*sources)
    return str(caught.value)


@pytest.mark.parametrize(
    ("prefix", "separator"),
    [("", "/"), ("runs/", "/"), ("runs\\", "\\"), ("../out/", "/"), ("./", "/")],
)
def test_an_archive_loads_like_its_folder(runs, prefix, separator):
    litter = {"__MACOSX/runs/seed1/run.json": b"\0\5\26\7", f"{prefix}.DS_Store": b"\0"}
    archive = write_zip(runs.with_suffix(".ZIP"), members_of(runs, prefix, separator) | litter)
    results, expected = analysis.load(archive), analysis.load(runs)
    assert_same(results, expected)
    assert analysis.unique_coverage(results).equals(analysis.unique_coverage(expected))


@pytest.mark.parametrize("prefix", ["", "runs/"])
@pytest.mark.parametrize("inner", ["", "seed2", "seed2/run.json"])
def test_a_folder_that_was_zipped_keeps_its_paths(runs, prefix, inner):
    expected = analysis.load(runs / inner)
    archive = write_zip(runs.with_suffix(".zip"), members_of(runs, prefix))
    shutil.rmtree(runs)
    assert_same(analysis.load(runs / inner), expected)
    assert_same(analysis.load(archive / inner), expected)
    assert refusal(runs / "seed3").startswith(f"{archive / 'seed3'} does not exist")


def test_a_folder_wins_over_the_archive_of_its_name(runs):
    write_zip(runs.with_suffix(".zip"), members_of(runs))
    shutil.rmtree(runs / "seed2")
    assert analysis.load(runs).trials["path"].tolist() == [runs / "seed1"]
    assert "does not exist" in refusal(runs / "seed2")


def test_archives_mix_with_folders_and_take_labels(runs, tmp_path):
    both = write_zip(tmp_path / "runs.zip", members_of(runs))
    one = write_zip(tmp_path / "one.zip", members_of(runs / "seed1"))
    results = analysis.load(runs, {"zipped": both, "single": [one]})
    assert results.labels[1:] == ["zipped", "single"]
    names = ["runs/seed1", "runs/seed2", "runs.zip/seed1", "runs.zip/seed2", "one"]
    assert results.trials["trial"].tolist() == list(results.states) == names


def test_a_bare_curve_is_named_after_its_archive(tmp_path):
    archive = write_zip(tmp_path / "Muffin 1.2.zip", {"data.txt": "0 5\n100 70\n"})
    assert analysis.load(archive).labels == ["Muffin 1.2"]


def test_an_archive_is_unpacked_once_for_each_content(runs):
    archive = write_zip(runs.with_suffix(".zip"), members_of(runs))
    unpacked = analysis.load(archive).trials["path"][0]
    (unpacked / "seen").touch()
    os.utime(archive, (0, 0))
    assert (analysis.load(archive).trials["path"][0] / "seen").exists()
    shutil.rmtree(runs / "seed1")
    write_zip(archive, members_of(runs))
    assert analysis.load(archive).trials["trial"].tolist() == ["seed2"]


def test_no_member_lands_outside(runs, tmp_path, cache):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    strays = ["../../stray", "seed1/../../../stray", "..\\..\\stray", f"{tmp_path}/stray"]
    members = members_of(runs) | dict.fromkeys(strays, "x") | {link: str(tmp_path)}
    folder = analysis.load(write_zip(tmp_path / "odd.zip", members)).trials["path"][0].parent
    landed = [*cache.rglob("stray"), *tmp_path.rglob("stray")]
    assert landed
    assert all(path.is_relative_to(folder) for path in landed)
    assert not (folder / "link").is_symlink()


def with_field(data, offset, value):
    """Changes one byte of the first member's entry in the central directory."""
    place = data.index(b"PK\1\2") + offset
    return data[:place] + bytes([value]) + data[place + 1 :]


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: b"<html>Sign in</html>", "is damaged or not a zip"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: data[:60] + bytes(20) + data[80:], "is damaged"),
        (lambda data: with_field(data, 8, 1), "is encrypted"),
        (lambda data: with_field(data, 10, 9), "uses a zip feature"),  # Deflate64
    ],
)
def test_a_bad_archive_is_named_with_its_cause(tmp_path, cache, compression, change, cause):
    members = {"run.json": (SAMPLE / "run.json").read_bytes()}
    archive = write_zip(tmp_path / "bad.zip", members, compression)
    archive.write_bytes(change(archive.read_bytes()))
    assert refusal(archive).startswith(f"{archive} {cause}")
    assert not [path for path in cache.glob("archives/*") if path.is_dir()]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({}, " is empty"),
        ({"__MACOSX/._runs": ""}, " is empty"),
        ({"notes.md": ""}, " holds no run.json"),
        ({"a": "", "a/run.json": ""}, " has a file and a folder of one name"),
        ({"a/run.json": "{"}, "/a/run.json is not JSON"),
    ],
)
def test_bad_contents_are_named_in_the_archive(tmp_path, members, cause):
    archive = write_zip(tmp_path / "bad.zip", members)
    assert refusal(archive).startswith(f"{archive}{cause}")


def test_an_unusable_cache_is_bad_input(runs, monkeypatch):
    archive = write_zip(runs.with_suffix(".zip"), members_of(runs))
    monkeypatch.setenv("GRAPHCOV_CACHE", str(runs / "seed1/run.json"))
    assert refusal(archive).startswith(f"cannot unpack {archive}")
    assert "Set GRAPHCOV_CACHE" in refusal(archive)


def test_the_report_opens_an_archive(graphcov, runs):
    write_zip(runs.with_suffix(".zip"), members_of(runs))
    graphcov("report", "runs.zip", "--label", "Unzipped", "runs", "--to", "report")
    page = (graphcov.folder / "report/index.html").read_text()
    assert "runs.zip/seed1/findings/mismatch-" in page
    assert "Unzipped" in page


def test_publishing_gives_the_same_bytes_again(runs, tmp_path):
    first, second = tmp_path / "first.zip", tmp_path / "new/second.zip"
    publish.publish(runs, first)
    for path in runs.rglob("*.csv"):
        path.chmod(0o600)
    publish.publish(runs, second)
    assert first.read_bytes() == second.read_bytes()
    with zipfile.ZipFile(first) as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
    assert analysis.load(first).curves.equals(analysis.load(runs).curves)
    assert first.with_suffix(".csv").read_text() == publish.summary_table(first)


def test_each_experiment_is_an_archive_and_a_table():
    expected = {f"{name}{suffix}" for name in PUBLISHED for suffix in (".zip", ".csv")}
    assert {path.name for path in RESULTS.glob("[!.]*.*")} == expected


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_table_matches_its_archive(name):
    table = pd.read_csv(RESULTS / f"{name}.csv")
    fresh = pd.read_csv(io.StringIO(publish.summary_table(RESULTS / f"{name}.zip")))
    pd.testing.assert_frame_equal(table, fresh, check_exact=True)
    assert table["trials"].sum() == PUBLISHED[name]


def test_the_released_notebooks_still_find_their_cases(monkeypatch):
    monkeypatch.chdir(RESULTS.parents[1] / "notebooks")
    findings = analysis.load("../experiments/results/bugs").findings
    assert findings["trial"][0] == "guided-seed101-c8d353"
    folders = findings.query("minimal")["folder"]
    assert len([read_case(Path(folder, "case.json")) for folder in folders]) == 115
