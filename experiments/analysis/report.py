"""One self-contained page for a comparison, with its figures and tables as files beside it."""

import re
import shlex
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from ...graph.errors import InputError
from ...graph.text_files import read_text, write_text
from ..configuration.composing import overrides_for, recorded_config
from ..store.run_folder import check_unused, compiler_of
from .contents import exhibit_across, exhibits_of
from .exhibit import ONE_COLUMN, Exhibit, embedded, is_plain_file
from .gaps_report import gaps_section
from .loading import Location
from .names import proper_names
from .results import Results
from .style import missing_glyphs

__all__ = ["Exhibit", "write_report"]

MARKER = ".graphcov-report"
LONGEST_REPRODUCER = 50_000


def write_report(
    results: Results | Mapping[str, Results], to: Location, *, title: str = "Generators compared"
) -> Path:
    """Returns the page. `to` is a new folder, or an earlier report, which this replaces.

    A mapping, as from `load_by_compiler`, gives the page a part for each of its entries.
    """
    with warnings.catch_warnings():
        # The page says it once, and Matplotlib would for each character of each file.
        warnings.filterwarnings("ignore", "Glyph .* missing from", UserWarning)
        return _write(results, Path(to).expanduser(), title)


def _write(results: Results | Mapping[str, Results], folder: Path, title: str) -> Path:
    if not (folder / MARKER).exists():
        check_unused(folder, "--to ")
    compilers = {"": results} if isinstance(results, Results) else results
    if not compilers:
        raise InputError("a report needs the results of at least one compiler")
    parts = [
        _part(name, prefix, each)
        for (name, each), prefix in zip(compilers.items(), _prefixes(compilers), strict=True)
    ]
    across = [exhibit_across(compilers)] if len(parts) > 1 else []
    stems = [each.name for each in across]
    stems += [part["prefix"] + each.name for part in parts for each in part["exhibits"]]
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = templates.from_string(read_text(Path(__file__).with_name("report.html")))
    try:
        _replace_earlier(folder, stems)
        for part in parts:
            part["exhibits"] = [each.save(folder, part["prefix"]) for each in part["exhibits"]]
        shown = [each.save(folder) for each in across]
        write_text(folder / "index.html", page.render(title=title, across=shown, parts=parts))
    except OSError as error:
        raise InputError(f"cannot write the report to {folder}: {error.strerror}") from None
    return folder / "index.html"


def _prefixes(names: Iterable[str]) -> list[str]:
    """Of each part's files and anchors. A report of one part has none."""
    words = ["-".join(re.findall(r"[a-z0-9]+", name.lower()))[:60] for name in names]
    if len(words) == 1:
        return [""]
    if all(words) and len(set(words)) == len(words):
        return [f"{each}-" for each in words]
    return [f"{number}-{each}-" for number, each in enumerate(words, start=1)]


def _replace_earlier(folder: Path, stems: Iterable[str]) -> None:
    """Deletes only what the marker says that an earlier report wrote."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    earlier = (folder / MARKER).read_text().split()
    for path in (*folder.glob("figures/*"), *folder.glob("tables/*")):
        if path.stem.removesuffix(ONE_COLUMN) in earlier:
            path.unlink()
    write_text(folder / MARKER, "".join(f"{stem}\n" for stem in stems))


def _part(name: str, prefix: str, results: Results) -> dict[str, Any]:
    state = next(iter(results.states.values()), None)
    return {
        "name": name,
        "prefix": prefix,
        "results": results,
        "state": state,
        "missing_glyphs": missing_glyphs(results.labels),
        "compiler": state and compiler_of(state),
        "exhibits": list(exhibits_of(results)),
        "gaps": _gaps(results, prefix),
        "findings": _findings(results),
        "commands": _commands(results),
    }


def _gaps(results: Results, prefix: str) -> str:
    """With proper names, and with the anchors and the heading levels of its part."""
    names = proper_names(results.labels)
    trials = results.trials.assign(label=[names[label] for label in results.trials["label"]])
    html = gaps_section(replace(results, trials=trials))
    # Only markup has a "<" here, since all text is escaped.
    html = html.replace('<section id="', f'<section id="{prefix}')
    return re.sub(r"(</?h)(\d)", lambda tag: f"{tag[1]}{int(tag[2]) + bool(prefix)}", html)


def _findings(results: Results) -> list[dict[str, Any]]:
    """One for each signature, shown by its smallest case: the worst, new and commonest first."""
    shown, names = [], proper_names(results.labels)
    for _, group in results.findings.groupby("signature"):
        rows = group.sort_values("vertices", kind="stable").to_dict("records")
        smallest = next((r for r in rows if is_plain_file(r["folder"] / "repro.py")), rows[0])
        worst = min(rows, key=lambda row: (row["rank"], not row["harm"]))
        script = smallest["folder"] / "repro.py"
        is_short = is_plain_file(script) and script.stat().st_size <= LONGEST_REPRODUCER
        details = {
            "count": sum(row["count"] for row in rows),
            "labels": sorted({names[row["label"]] for row in rows}),
            "rank": worst["rank"],
            "harm": worst["harm"],
            "listed": next((row["listed"] for row in rows if row["listed"]), ""),
            "image": embedded(smallest["folder"] / "graph.png"),
            "script": read_text(script) if is_short else "",
        }
        shown.append(smallest | details)
    return sorted(shown, key=lambda each: (each["rank"], bool(each["listed"]), -each["count"]))


def _commands(results: Results) -> list[str]:
    """One for each setting, with all its seeds."""
    seeds = defaultdict(list)
    for state in results.states.values():
        config = recorded_config(state)
        overrides = overrides_for(replace(config, seed=0, out=None), state["generator"])
        seeds[tuple(overrides)].append(config.seed)
    return [
        shlex.join(["graphcov", "run", "--multirun", *overrides])
        + f" seed={','.join(map(str, sorted(set(numbers))))} out=out/repeated"
        for overrides, numbers in seeds.items()
    ]
