"""Relative links in the manual lead to files and headings that exist, and its examples run."""

import re
import shlex
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import operator_page
import pytest

from graphcov.api import read_case
from graphcov.graph.operators import OPERATORS

STALE = "run python benchmarks/operator_page.py"
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them: no punctuation, hyphens for spaces, and a number on repeats."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.+)", prose_of(page), flags=re.M):
        anchor = re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose_of(page))):
        parts = urlsplit(link)
        if parts.scheme:
            continue
        target = page.parent / unquote(parts.path) if parts.path else page
        if not target.exists() or (parts.fragment and parts.fragment not in anchors_of(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# It's `here`\n## Limits\n## Limits\n```sh\n# comment\n```\n"
        "[a](#its-here) [`b`](page.md#limits-1) [c](https://example.org/#x) `d[0](x)`\n"
        "[e](#comment) ![f](gone.png) [g](page.md#limits-2)\n"
    )
    assert list(broken_links(page)) == ["#comment", "gone.png", "page.md#limits-2"]


def blocks_of(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / name).read_text(), flags=re.M | re.S)


def test_the_example_of_the_api_runs():
    (example,) = blocks_of("docs/api.md", "python")
    exec(example, {})


def test_the_examples_of_the_builder_run():
    exec("\n".join(blocks_of("docs/builder.md", "python")), {})


@pytest.fixture
def commands(graphcov):
    """Those of extending.md, in a folder with its files."""
    for source in blocks_of("docs/extending.md", "python"):
        path = graphcov.folder / source.split()[1]
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)
    lines = blocks_of("docs/extending.md", "sh")
    return dict(zip(["generator", "sweep", "compiler"], map(shlex.split, lines), strict=True))


@pytest.mark.parametrize("kind", ["generator", "compiler"])
def test_an_example_of_extending_runs(graphcov, commands, kind):
    graphcov(*commands[kind][2:], "cases=2", "coverage=none", "out=run")
    assert graphcov.state("run")["verdicts"] == {"ok": 2}


@pytest.mark.slow
def test_the_example_of_a_sweep_has_four_contenders(graphcov, commands):
    graphcov(*commands["sweep"][2:], "seed=1", "cases=1", "protocol=none")
    names = [path.parent.name for path in graphcov.folder.glob("out/mine/*/run.json")]
    assert sorted(name.split("-")[0] for name in names) == ["custom", "custom", "dag", "gencog"]


@pytest.mark.slow
def test_the_bug_of_the_example_compiler_is_found_and_reduced(graphcov, commands):
    graphcov(*commands["compiler"][2:])
    assert graphcov.state("out/tiny")["covered"] > 20
    cases = map(read_case, graphcov.folder.glob("out/tiny/findings/mismatch-*/case.json"))
    assert {case.operators for case in cases} == {("square", "sqrt")}


def test_the_operator_reference_is_current():
    """But for its last column, which takes four compilers to ask."""
    page = operator_page.PAGE.read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.+?) \|.*\| ([a-z ]+) \|$", page, flags=re.M)
    listed = {op: last for first, last in rows for op in re.findall(r"`([\w.]+)\(", first)}
    assert listed.keys() == OPERATORS.keys(), STALE
    assert operator_page.write_page(lambda graphs: listed[graphs[0].nodes[0].op]) == page, STALE


@pytest.mark.slow
def test_the_operator_reference_names_the_right_frontends(relay_python):
    written = operator_page.write_page(operator_page.ask_writers(relay_python))
    assert written == operator_page.PAGE.read_text(encoding="utf-8"), STALE
