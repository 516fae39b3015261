"""The pages, the suites and the known issues that follow from the lists of bugs."""

import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bug_entries import LISTS, Bug, Folder, as_yaml

from graphcov.graph.errors import InputError
from graphcov.graph.text_files import read_text

__all__ = []  # internal

LISTED = Path("conf/listed_bugs.yaml")
# What comes before it on a page is that page's own prose, and is kept.
MARK = "<!-- `python benchmarks/bug_list.py write` writes the rest of this page. -->"
# By whether a bug is silent, and whether it needs an optional pass. The worst comes first.
CLASSES = {
    (True, False): "Silent, default pipeline",
    (True, True): "Silent, optional pass",
    (False, False): "Loud, default pipeline",
    (False, True): "Loud, optional pass",
}
# In these lists, the first pipeline that fails says something about the bug.
PIPELINE_TITLES = {"onnxruntime": "Optimisation", "inductor": "Pipeline"}
SYMPTOMS = (
    *("wrong value", "wrong gradient", "wrong mutation", "wrong shape", "wrong NaN", "wrong dtype"),
    *("unsafe access", "leak", "crash", "out of memory", "timeout", "invalid source", "error"),
)


def generate(root: Path, bugs: Mapping[str, Bug]) -> dict[Path, str]:
    """The text of each file, by its path in the checkout."""
    files = {LISTED: as_yaml(_known_issues([*bugs.values()]), "write")}
    for bug_list in LISTS:
        own = [bug for bug in bugs.values() if bug.list_name == bug_list.name]
        prose, mark, _ = read_text(root / bug_list.page).partition(MARK)
        if not mark:
            raise InputError(f"{bug_list.page} must end its prose with the line {MARK}")
        blocks, heading = [prose + MARK], "##"
        if bug_list is LISTS[0]:
            blocks += ["## Counts", _counts([*bugs.values()]), f"## {bug_list.title}"]
            heading = "###"
        blocks += _sections(own, bugs, bug_list.page, heading)
        files[bug_list.page] = "\n\n".join(blocks) + "\n"
        for folder in bug_list.folders:
            files[folder.path / "suite.yaml"] = as_yaml(_suite(folder, own), "write")
    return files


def _known_issues(bugs: Sequence[Bug]) -> list[dict[str, Any]]:
    entries = []
    # A run takes the first entry that fits, which should not be a disputed one.
    for bug in sorted(bugs, key=lambda each: each.status != "real"):
        if bug.status == "repeat":
            continue
        alike = [bug, *(each for each in bugs if each.repeats == bug.name)]
        entry = {
            "name": bug.name + (" (disputed)" if bug.status == "disputed" else ""),
            "compiler": bug.measured.compiler,
            "signatures": list(dict.fromkeys(each.measured.signature for each in alike)),
        }
        patterns = [pattern for each in alike for pattern in each.also]
        link = next((each.link for each in alike if each.link), "")
        entries.append(entry | {k: v for k, v in {"patterns": patterns, "link": link}.items() if v})
    return entries


def _suite(folder: Folder, bugs: Sequence[Bug]) -> dict[str, Any]:
    verdicts = {x.case.stem: x.measured.verdict for x in bugs if x.case.parent == folder.path}
    ((usual, _),) = Counter(verdicts.values()).most_common(1)
    others = {stem: verdict for stem, verdict in sorted(verdicts.items()) if verdict != usual}
    suite = {"cases": "*.json", "expect": usual}
    return {folder.suite: suite | ({"verdicts": others} if others else {})}


def _class_of(bug: Bug) -> str:
    return CLASSES[bug.measured.is_silent, bug.is_optional]


def _symptom_of(bug: Bug) -> str:
    measured = bug.measured
    if measured.verdict == "mismatch":
        return f"wrong {measured.difference.replace('nan', 'NaN')}"
    if measured.verdict == "error":
        return {"kernels": "unsafe access", "source": "invalid source"}.get(measured.stage, "error")
    return measured.verdict.replace("oom", "out of memory")


def _counts(bugs: Sequence[Bug]) -> str:
    def row(compiler: str, title: str, names: Iterable[str]) -> dict[str, str]:
        names = set(names)
        own = [bug for bug in bugs if bug.list_name in names]
        statuses = Counter(bug.status for bug in own)
        classes = Counter(_class_of(bug) for bug in own if bug.status == "real")
        return {
            "Compiler": compiler,
            "List": title,
            "Bugs": f"**{statuses['real']}**",
            **{name: str(classes[name]) for name in CLASSES.values()},
            "Not counted: disputed": str(statuses["disputed"]),
            "Not counted: repeats": str(statuses["repeat"]),
        }

    rows = []
    for compiler, group in itertools.groupby(LISTS, key=lambda each: each.compiler):
        lists = list(group)
        for each in lists:
            anchor = "#" + each.title.lower().replace(" ", "-")
            target = anchor if each is LISTS[0] else _relative(each.page, LISTS[0].page)
            rows.append(row(compiler, f"[{each.title}]({target})", [each.name]))
        if len(lists) > 1:
            rows.append(row(compiler, "all", (each.name for each in lists)))
    return _table([*rows, row("all", "", (each.name for each in LISTS))])


def _sections(
    own: Sequence[Bug], bugs: Mapping[str, Bug], page: Path, heading: str
) -> Iterator[str]:
    def link(bug: Bug) -> str:
        name = bug.case.stem if bug in own else bug.name
        return f"[{name}]({_relative(bug.case, page)})"

    def row(bug: Bug) -> dict[str, str]:
        passes = [f"`{name}`" for name in bug.measured.passes if not bug.default]
        report = bug.link and f"[Reported]({bug.link})"
        title = PIPELINE_TITLES.get(bug.list_name)
        repeated = bug.repeats and link(bugs[bug.repeats])
        return {
            "Case": link(bug),
            "Symptom": _symptom_of(bug),
            "Target": bug.measured.target and f"`{bug.measured.target}`",
            **({title: bug.measured.pipeline} if title else {}),
            "Needs": ", ".join(filter(None, [*passes, bug.needs])),
            "Fault": ". ".join(filter(None, [bug.fault, bug.default, report])),
            "Repeats": repeated,
            "Why it is not counted": bug.reason,
        }

    statuses = Counter(bug.status for bug in own)
    versions = " and ".join(sorted({f"{x.measured.compiler} {x.measured.version}" for x in own}))
    yield f"Of {len(own)} cases that fail on {versions}, **{statuses['real']}** count as bugs."
    # Among equals, the order of bugs.yaml holds.
    ranked = sorted(own, key=lambda bug: SYMPTOMS.index(_symptom_of(bug)))
    groups: dict[str, list[Bug]] = {name: [] for name in (*CLASSES.values(), "Disputed", "Repeats")}
    for bug in ranked:
        name = {"disputed": "Disputed", "repeat": "Repeats"}.get(bug.status) or _class_of(bug)
        groups[name].append(bug)
    for name, group in groups.items():
        if group:
            yield f"{heading} {name}"
            yield _table([row(bug) for bug in group])


def _relative(path: Path, page: Path) -> str:
    return posixpath.relpath(path.as_posix(), page.parent.as_posix())


def _table(rows: Sequence[Mapping[str, str]]) -> str:
    """Leaves out the columns that are empty."""
    columns = [name for name in rows[0] if any(row[name] for row in rows)]

    def line(cells: Iterable[str]) -> str:
        escaped = (re.sub(r"\\?\|", r"\\|", " ".join(cell.split())) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    body = [line(row[name] for name in columns) for row in rows]
    return "\n".join([line(columns), "|---" * len(columns) + "|", *body])
