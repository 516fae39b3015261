"""Relative links in the manual lead to files and headings that exist, and its examples run."""

import re
import shlex
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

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


@pytest.mark.parametrize("position", [0, 1], ids=["generator", "compiler"])
def test_an_example_of_extending_runs(graphcov, position):
    source, command = (blocks_of("docs/extending.md", kind)[position] for kind in ("python", "sh"))
    (graphcov.folder / source.split()[1]).write_text(source)
    graphcov(*shlex.split(command)[2:], "cases=2", "coverage=none", "out=run")
    assert graphcov.state("run")["verdicts"] == {"ok": 2}
