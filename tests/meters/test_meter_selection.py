import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from graphcov.coverage.cache import cache_folder, cached_entry
from graphcov.coverage.protocol import MeterError, Snapshot, Subject
from graphcov.coverage.select import create_meter


def create(kind, folder, **options):
    subject = Subject(Path(sys.executable), folder, ())
    return create_meter(kind, subject, work_folder=folder, notify=print, **options)


def test_the_none_meter_has_no_agent_and_covers_nothing(tmp_path):
    meter = create("none", tmp_path)
    assert meter.agent() is None
    assert len(meter.commit(meter.read(tmp_path))) == 0
    assert meter.snapshot() == Snapshot(0, 0, {})


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("lines", {}, "choose from: auto, gcov, blocks, python, none"),
        ("gcov", {}, r"set tvm\.root"),
        ("auto", {"build": Path("no-such-folder")}, "no-such-folder is not a folder"),
        ("python", {"include": ["src/("]}, "not a regular expression"),
        ("python", {"html": True}, "needs coverage=gcov"),
    ],
)
def test_bad_options_name_their_mend(tmp_path, kind, options, message):
    with pytest.raises(MeterError, match=message):
        create(kind, tmp_path, **options)


def test_the_cache_folder_follows_the_environment(tmp_path, monkeypatch):
    monkeypatch.delenv("GRAPHCOV_CACHE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder() == tmp_path / "graphcov"
    (tmp_path / "file").touch()
    monkeypatch.setenv("GRAPHCOV_CACHE", str(tmp_path / "file"))
    with pytest.raises(MeterError, match="Set GRAPHCOV_CACHE"):
        cached_entry("kind/entry", print)


def test_a_cache_entry_is_made_once_and_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHCOV_CACHE", str(tmp_path))
    fills = []

    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    def fill(folder):
        fills.append(folder)
        (folder / "whole").touch()

    with pytest.raises(KeyboardInterrupt):
        cached_entry("kind/entry", interrupted)
    with ThreadPoolExecutor(4) as pool:
        (entry,) = set(pool.map(cached_entry, ["kind/entry"] * 4, [fill] * 4))
    assert len(fills) == 1
    assert [path.name for path in entry.iterdir()] == ["whole"]
