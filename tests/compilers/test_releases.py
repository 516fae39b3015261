"""`compiler.version`, `graphcov bisect` and `findings.fixed_in`, with the real pip."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import publish
import pytest
import toy_releases
from packaging.version import Version
from toy_releases import CHOICE, Toy

from graphcov.compilers import environments
from graphcov.compilers.releases import parse_version
from graphcov.experiments.analysis import load
from graphcov.experiments.analysis.bugs import find_bugs
from graphcov.experiments.configuration import assembly
from graphcov.experiments.configuration.composing import compose_config
from graphcov.experiments.configuration.inheriting import config_for
from graphcov.experiments.configuration.multirun import Multirun
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import write_case
from graphcov.graph.errors import InputError
from graphcov.graph.model import Case

TESTS = Path(__file__).parents[1]
CHAINS = [["negative"], ["abs"], ["tanh"], ["exp"], ["sin"], ["cos"], ["negative", "abs"]]


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shelf")
    toy_releases.write_wheels(folder)
    return folder


@pytest.fixture
def toy(graphcov, shelf, monkeypatch):
    """The command, with only the toy's wheels to install, and a case for each of `CHAINS`."""
    monkeypatch.setenv("GRAPHCOV_CACHE", str(shelf / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(shelf))
    shutil.copy(toy_releases.__file__, graphcov.folder)
    (graphcov.folder / "cases").mkdir()
    for chain in CHAINS:
        builder = GraphBuilder()
        x = builder.input([4])
        for name in chain:
            x = builder.apply(name, x)
        write_case(Case(builder.build()), graphcov.folder / "cases" / f"{'-'.join(chain)}.json")
    return graphcov


@pytest.mark.parametrize(
    "text",
    ["--pre", "1.0.0 numpy", "1.0.0\n", "1.0.0;x", "1.0.*", "../1.0", "\u0661.0", "", "1", 1.2],
)
def test_only_a_version_gets_near_pip(text):
    with pytest.raises(InputError, match="is no version"):
        parse_version(text, "compiler.version")


def test_a_version_stays_text_and_moves_no_other_trial(tmp_path):
    assert compose_config(["compiler.version=1.20"]).compiler["version"] == "1.20"
    earlier, plain, old = (compose_config(x) for x in ([], [], ["compiler.version=0.25.0"]))
    del earlier.compiler["version"]
    folders = [Multirun(tmp_path).trial_folder(x, "muffin") for x in (earlier, plain, old)]
    assert folders[0] == folders[1] != folders[2]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["compiler.version=0.25.0", "tvm=relay"], "tvm.python=.* both say"),
        (["compiler.version=0.25.0", "tvm.root=tree"], "tvm.root=tree both say"),
        (["compiler.version=0.25.0", "compiler.python=python"], "compiler.python=python both"),
        (["compiler.version=0.9.0"], "from 0.25 on"),
    ],
)
def test_a_version_that_cannot_be_meant_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        assembly.create_compiler(compose_config(overrides))


def test_the_benchmark_has_releases_for_each_compiler():
    configs = [compose_config(["experiment=bugs", f"compiler={x}"]) for x in ("tvm", "onnxruntime")]
    pairs = [(each.compiler["version"], each.findings.fixed_in) for each in configs]
    assert pairs == [("0.25.0", "0.27"), ("1.20.1", "1.32")]


def test_a_release_replaces_only_the_build_of_a_run(tmp_path):
    state = json.loads((TESTS / "formats/1/measured/run.json").read_text())
    state["config"] |= {"frontend": "relax", "tvm": {"python": "theirs", "target": "opencl"}}
    (tmp_path / "run.json").write_text(json.dumps(state))
    (tmp_path / "cases.jsonl").touch()
    config = config_for([tmp_path], ["compiler.version=0.26"])
    assert (config.tvm.python, config.tvm.target, config.frontend) == (None, "opencl", "relax")

    state["config"] |= {"tvm": {}, "compiler": config.compiler}
    (tmp_path / "run.json").write_text(json.dumps(state))
    assert config_for([tmp_path], []).compiler["version"] == "0.26"
    assert config_for([tmp_path], ["tvm.python=mine"]).compiler["version"] is None


@pytest.mark.slow
def test_an_environment_is_made_once_and_again_if_damaged(toy):
    release, notes = Version("1.0.0"), []
    with ThreadPoolExecutor(2) as threads:
        (python,) = set(
            threads.map(lambda _: environments.provide(Toy.releases, release, notes.append), "ab")
        )
    assert len(notes) <= 1
    next(python.parents[1].glob("lib/*/*/toycc/__init__.py")).write_text("damaged(")
    output, errors = toy("replay", "cases/abs.json", *CHOICE, "compiler.version=1.0.0")
    assert "Toy 1.0.0" in output and "installing toycc 1.0.0" in errors
    assert not list(python.parents[1].glob("lib/*/*/numpy")), "it is borrowed"


def test_bisect_finds_both_ends_and_says_what_it_could_not_try(toy):
    found = json.loads(toy("bisect", "cases/abs.json", *CHOICE, "--json")[0])
    assert found["verdicts"] == {"1.0.0": "ok", "1.0.1": "mismatch", "1.2.0": "ok"}
    assert (found["brought_by"], found["fixed_in"]) == ("1.0.1", "1.2.0")
    assert "toycc-absent" in found["unavailable"]["1.1.0"]
    assert "or in 1.1.0, which could not be tried" in found["summary"]


@pytest.mark.parametrize(
    ("name", "ending"), [("exp", "the case fails differently"), ("sin", "the case is unsupported")]
)
def test_bisect_takes_no_other_verdict_for_a_fix(toy, name, ending):
    releases = "--only", "1.0.1,1.2.0", "compiler.version=1.0.1"
    output, _ = toy("bisect", f"cases/{name}.json", *CHOICE, *releases)
    assert f"Last seen in 1.0.1; in 1.2.0 {ending}. No fix seen." in output


def test_a_later_release_confirms_only_what_it_fixes(toy, monkeypatch):
    keys = "generator=corpus", "generator.path=cases", "coverage=none", "workers=1", "out=run"
    output, _ = toy("run", *CHOICE, *keys, "compiler.version=1.0", "findings.fixed_in=1.2.0")
    assert toy.state("run")["config"]["compiler"]["version"] == "1.0.1"
    confirmed = json.loads((toy.folder / "run/confirmed.json").read_text())["findings"]
    fates = {" ".join(each["parts"]): each["fate"] for each in confirmed.values()}
    assert fates.items() >= {"abs": "fixed", "cos": "fixed", "tanh": "open"}.items()
    # Both raise the same error, so they are one finding.
    assert fates.get("exp") == "changed" and "1 open" in output

    monkeypatch.setenv("PIP_FIND_LINKS", str(toy.folder))  # from here on, the cache must do
    assert "Toy 1.0.1" in toy("replay", "run", "--index", "0", "--expect", "mismatch")[0]
    assert "2 fixed" in toy("resume", "run")[0]
    publish.publish(toy.folder / "run", toy.folder / "run.zip")
    assert find_bugs(load(toy.folder / "run.zip")).findings["bug"].nunique() == 2

    state = toy.state("run")
    state["config"]["compiler"]["version"] = "1.0.1 --pre"
    (toy.folder / "run/run.json").write_text(json.dumps(state))
    assert "is no version" in toy.refuses("replay", "run", "--index", "0")


@pytest.mark.slow
def test_a_killed_installation_leaves_nothing_in_the_way(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHCOV_CACHE", str(tmp_path / "own"))
    arguments = "replay", "cases/abs.json", *CHOICE, "compiler.version=1.0.0"
    process = toy.start(*arguments)
    while process.poll() is None and not list(tmp_path.glob("own/releases/*.draft/tmp*")):
        os.sched_yield()
    process.kill()
    process.communicate()
    assert "Toy 1.0.0" in toy(*arguments)[0]
    assert not list(tmp_path.glob("own/releases/*.draft"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fixed_in"), [("empty_product", "0.26.0"), ("adaptive_pool_uneven", "0.27.0")]
)
def test_bisect_finds_the_release_of_a_public_fix(graphcov, name, fixed_in):
    found = json.loads(graphcov("bisect", TESTS / f"cases/{name}.json", "--json")[0])
    assert (found["verdicts"]["0.25.0"], found["fixed_in"]) == ("mismatch", fixed_in)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.17.0", "1.20.1"])
def test_an_old_runtime_runs_a_graph(graphcov, version):
    overrides = "compiler=onnxruntime", f"compiler.version={version}"
    assert version in graphcov("replay", TESTS / "cases/dense_relu.json", *overrides)[0]
