"""A user's own config folder is read, or refused with the file and the cause."""

import re
from pathlib import Path

import pytest
import yaml

HEADER = "# @package _global_\n"
PLAIN = f"{HEADER}label: Müller\nops:\n  add: 2\n"
MINE = ("run", "--config-dir", "conf", "experiment=mine")


def write(graphcov, content, name="experiment/mine.yaml"):
    path = graphcov.folder / "conf" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def composed(graphcov, *arguments):
    return yaml.safe_load(graphcov(*arguments, "--cfg", "job")[0])


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        f"---\n{PLAIN}",
        f"# My settings\n\n{PLAIN}",
        PLAIN.replace("  ", "\t"),
        PLAIN.removeprefix(HEADER),
    ],
    ids=["mark", "utf-16", "document", "comment", "tab", "no header"],
)
def test_a_file_reads_alike_however_it_was_saved(graphcov, content):
    write(graphcov, content)
    config = composed(graphcov, *MINE)
    assert (config["label"], config["ops"]) == ("Müller", {"add": 2})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.encode("cp1252"), " is not UTF-8 text"),
        (f"{HEADER}limt: 5", ", line 2: unknown key 'limt'; did you mean limit"),
        ("sandbox:\n  memory: 5", ", line 2: unknown key 'sandbox.memory'"),
        ("sandbox.memory_mb: 5", ", line 1: write memory_mb on a line of its own"),
        ("label: a\nlabel: b", ", line 2: the key 'label' appears twice"),
        ("generator: dag", ", line 1: generator is a group"),
        ("limit: many", ": limit: Value 'many'"),
        ("seed: 1\ntimeout: 1e10", ", line 2: timeout=10000000000.0 is out of range"),
        ("label: 'a\nlimit: 5", ", line 2: found unexpected end"),
        ("limit=5", " needs keys and values"),
        ("defaults: dag", ": `defaults` is a list"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(graphcov, content, message):
    write(graphcov, content)
    assert f"conf/experiment/mine.yaml{message}" in graphcov.refuses(*MINE)


def test_files_that_hydra_would_pass_over_are_named(graphcov):
    write(graphcov, PLAIN, "experiment/mine.yml")
    assert "mine.yml is not read" in graphcov.refuses(*MINE)
    write(graphcov, "defaults: [generator: dag]")
    assert "write `- override /generator: dag`" in graphcov.refuses(*MINE)
    write(graphcov, "nodes: 3", "generator/dag.yaml")
    _, errors = graphcov(*MINE[:3], "generator=dag", "protocol=none", "cases=1")
    assert re.search(r"hides \S+/conf/generator/dag.yaml", errors)


def test_text_in_a_file_stays_as_typed(graphcov):
    write(graphcov, "_target_: graphcov.generators.corpus.Corpus\npath: 010", "generator/1.10.yaml")
    text = "defaults: [override /generator: 1.10]\nout: 12:30\nlabel: no\nfocus: [0.20]\nstep: 1_0"
    write(graphcov, text, "experiment/2026_01.yaml")
    config = composed(graphcov, *MINE[:3], "experiment=2026_01")
    values = [config["generator"]["path"], *map(config.get, ("out", "label", "focus", "step"))]
    assert values == ["010", "12:30", "no", ["0.20"], 10]


def test_so_it_does_in_a_files_sweep(graphcov):
    write(graphcov, "hydra:\n  sweeper:\n    params:\n      label: 0.20,1_0\n      seed: 1,2")
    hydra = yaml.safe_load(graphcov(*MINE, "--cfg", "hydra")[0])["hydra"]
    assert hydra["sweeper"]["params"] == {"label": "'0.20','1_0'", "seed": "1,2"}


def test_the_manuals_example_runs(graphcov):
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    (example,) = re.findall(r"```yaml\n(.*?)```", page, flags=re.S)
    write(graphcov, example)
    graphcov(*MINE, "protocol=none", "cases=1", "out=run")
    state = graphcov.state("run")
    assert (state["generator"], state["config"]["generator"]["vertices"]) == ("gencog", 16)
