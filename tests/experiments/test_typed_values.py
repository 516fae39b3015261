"""Text stays as typed, and a value that cannot work is refused."""

import json
import shutil
from pathlib import Path

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st

from graphcov.conf.schema import MOST_MEGABYTES, MOST_MINUTES, MOST_SECONDS
from graphcov.experiments.configuration.composing import (
    compose_config,
    read_overrides,
    recorded_config,
    values_of,
)
from graphcov.experiments.configuration.inheriting import config_for
from graphcov.experiments.configuration.overrides import quote_text
from graphcov.graph.errors import InputError

TESTS = Path(__file__).parents[1]
TEXT_KEYS = (
    *("out", "label", "model", "generator.path", "generator.corpus", "findings.known"),
    *("tvm.python", "tvm.root", "compiler.python", "coverage.build", "coverage.gcov"),
    *("leaks.library", "leaks.suppressions"),
)
CORPUS = ("generator=corpus", "protocol=none")


@pytest.mark.parametrize(
    "text", ["2026_12_26", "0.20", "1e3", "+1", "true", "inf", "Null", "é (1)", "int(2)", "it's"]
)
def test_every_text_key_keeps_its_value(text):
    values = values_of(compose_config([f"++{key}={text}" for key in TEXT_KEYS]))
    assert {key: values[key] for key in TEXT_KEYS} == dict.fromkeys(TEXT_KEYS, text)


@given(st.text("019_.-+eEnaif/é[]{}():=#* ", min_size=1).map(str.strip))
def test_any_label_is_read_back(text):
    assert read_overrides([f"label={text}"]) == {"label": text}


@pytest.mark.parametrize(
    ("override", "value"),
    [
        ("label=null", None),
        ("label='null'", "null"),
        ("label='a,b'", "a,b"),
        ("label=Müller, again", "Müller, again"),
        (r"out=a\ b", "a b"),
        ("out=[old]", "[old]"),
        ("focus=1.10", "1.10"),
        ("focus=[1.10, é]", ["1.10", "é"]),
        ("coverage.include=[src/(relax|tir),2026_01]", ["src/(relax|tir)", "2026_01"]),
        ("disabled_passes=[]", []),
        ("generator={path:2026_01,max_batch:1_0}", {"path": "2026_01", "max_batch": 10}),
        ("+generator.path=[1_0,b]", ["1_0", "b"]),
        ("hydra.launcher.account=2026_01", "2026_01"),
        ("limit=1_000", 1000),
    ],
)
def test_hydras_own_syntax_still_holds(override, value):
    assert list(read_overrides([override]).values()) == [value]


@pytest.mark.parametrize(
    ("override", "values"),
    [
        ("label=0.20,1_0", ["0.20", "1_0"]),
        ("label=choice(0.20, 'a,b')", ["0.20", "a,b"]),
        ("generator.path=é,2026_01", ["é", "2026_01"]),
        ("focus=[1.10],[a,b]", [["1.10"], ["a", "b"]]),
        ("label=range(1,3)", [1, 2]),
    ],
)
def test_each_value_of_a_sweep_stays_as_typed(override, values):
    (parsed,) = OverridesParser.create().parse_overrides([quote_text(override)])
    assert [getattr(each, "text", each) for each in _items(parsed)] == values


def _items(parsed):
    for each in parsed.sweep_iterator():
        yield [getattr(item, "text", item) for item in each] if isinstance(each, list) else each


@pytest.fixture
def look_alike_folders(graphcov):
    for folder, case in (("2026_01", "dense_relu"), ("202601", "maximum_nan")):
        (graphcov.folder / folder).mkdir()
        for name in "ab":
            shutil.copy(TESTS / f"cases/{case}.json", graphcov.folder / folder / f"{name}.json")


def test_a_run_and_its_resume_use_the_folders_that_were_typed(graphcov, look_alike_folders):
    graphcov("run", *CORPUS, "generator.path=2026_01", "out=2026_12_26", "label=0.20", "cases=1")
    graphcov("resume", "2026_12_26", "generator.path=2026_01", "label=0.20", "cases=2")
    assert [each["vertices"] for each in graphcov.records("2026_12_26")] == [2, 2]
    assert graphcov.state("2026_12_26")["config"]["label"] == "0.20"


def test_so_does_a_sweep(graphcov, look_alike_folders):
    graphcov("run", "-m", *CORPUS, "generator.path=2026_01,202601", "out=1.10", "cases=1")
    states = map(graphcov.state, graphcov.folder.glob("1.10/corpus-*"))
    found = {each["config"]["generator"]["path"]: each["vertices"] for each in states}
    assert found == {"2026_01": 2, "202601": 1}


def test_commands_on_a_runs_cases_keep_text_too():
    config = config_for([TESTS / "formats/1/measured"], ["tvm.root=2026_01"])
    assert config.tvm.root == "2026_01"


def test_a_path_that_the_release_recorded_as_a_number_is_text():
    state = json.loads((TESTS / "formats/1/measured/run.json").read_text())
    assert recorded_config(state, {"generator.path": 2026}).generator["path"] == "2026"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("minutes=1e9", "minutes=.* at most 100,000,000"),
        ("timeout=1e10", "timeout=.* at most 1,000,000,000"),
        ("timeout=nan", "above 0"),
        ("findings.reduce_seconds=inf", "0 or more"),
        (f"sandbox.memory_mb={2**63}", "at most"),
        (f"sandbox.scratch_mb={2**63}", "at most"),
        ("workers=1000000000", "at most"),
        (f"limit={10**400}", "at most"),
        ("levels=[[1]]", "give a flat list"),
        ("levels=[{a:1}]", "give a flat list"),
        ("levels=[]", "choose from 0 to 4"),
        ("disabled_passes=[[FuseOps]]", "give a flat list"),
        ("coverage.exclude=[[a]]", "give a flat list"),
        ("fail_on_findings=[[crash]]", "true, false or a list"),
        ("generator.path=[a]", "is no text"),
        (f"out={'a' * 5000}", "File name too long"),
        ("out=~no-such-user/run", "no usable path"),
    ],
    ids=lambda text: text[:30],
)
def test_a_value_that_cannot_work_is_refused(override, message):
    with pytest.raises(InputError, match=message):
        compose_config(["generator=corpus", override])


def test_the_commands_refuse_them_before_any_work(graphcov):
    shutil.copytree(TESTS / "formats/1/measured", graphcov.folder / "run")
    assert "minutes=" in graphcov.refuses("run", "minutes=1e9")
    assert "timeout=" in graphcov.refuses("resume", "run", "timeout=1e10")
    assert "levels=" in graphcov.refuses("replay", "run", "levels=[[1]]")


def test_the_largest_limits_work(graphcov):
    limits = [f"minutes={MOST_MINUTES}", f"timeout={MOST_SECONDS}", "workers=1", "coverage=none"]
    limits += [f"sandbox.{key}_mb={MOST_MEGABYTES}" for key in ("memory", "scratch")]
    case = TESTS / "cases/dense_relu.json"
    graphcov("run", "generator=corpus", f"generator.path={case}", *limits, "out=run")
    assert graphcov.state("run")["verdicts"] == {"ok": 1}
