"""One self-contained page for a comparison, with its figures and tables as files beside it."""

import base64
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from ...graph.errors import InputError
from ...graph.text_files import read_text, write_text
from ..configuration.composing import overrides_for, recorded_config
from ..store.run_folder import check_unused, compiler_of
from . import comparison, figures
from .loading import Location
from .results import Results
from .tables import as_cells, save_table

MARKER = ".graphcov-report"
LONGEST_REPRODUCER = 50_000
TRIAL_COLUMNS = ("label", "trial", "seed", "status", "vertices", "cases", "seconds", "covered")


@dataclass(frozen=True)
class Exhibit:
    """`name` is that of its files, and of its text in report.html."""

    name: str
    figure: Figure | None = None
    table: pd.DataFrame | None = None


def write_report(results: Results, to: Location, *, title: str = "Generators compared") -> Path:
    """Returns the page. `to` is a new folder, or an earlier report, which this replaces."""
    folder = Path(to).expanduser()
    if not (folder / MARKER).exists():
        check_unused(folder, "--to ")
    exhibits = list(_exhibits(results))
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = templates.from_string(read_text(Path(__file__).with_name("report.html")))
    state = next(iter(results.states.values()), None)
    findings, commands = _findings(results), _commands(results)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARKER).touch()
        earlier = (folder / MARKER).read_text().split()
        for path in (*folder.glob("figures/*"), *folder.glob("tables/*")):
            if path.stem in earlier:
                path.unlink()
        write_text(folder / MARKER, "".join(f"{each.name}\n" for each in exhibits))
        shown = [_save(exhibit, folder) for exhibit in exhibits]
        parts: dict[str, Any] = {"exhibits": shown, "findings": findings, "commands": commands}
        parts["compiler"] = state and compiler_of(state)
        write_text(
            folder / "index.html", page.render(title=title, results=results, state=state, **parts)
        )
    except OSError as error:
        raise InputError(f"cannot write the report to {folder}: {error.strerror}") from None
    return folder / "index.html"


def _exhibits(results: Results) -> Iterator[Exhibit]:
    is_by_cpu = results.fair_axis == "cpu_seconds"
    if is_by_cpu:
        yield from _by_cpu_time(results)
    yield Exhibit("summary", table=comparison.summary(results))
    if results.has_coverage:
        yield Exhibit("coverage", figures.plot_coverage(results))
        if results.has_axis("seconds"):
            yield Exhibit("coverage_by_time", figures.plot_coverage(results, "seconds"))
        yield Exhibit("final", figures.plot_final(results), comparison.final_coverage(results))
        if len(results.labels) > 1:
            if not is_by_cpu:
                yield Exhibit("significance", table=comparison.significance(results))
                yield Exhibit("reach", table=comparison.time_to_reach(results))
            if len(unique := comparison.unique_coverage(results)):
                yield Exhibit("unique", table=unique)
        if len(table := comparison.components(results)):
            yield Exhibit("components", figures.plot_components(results), table)
    if len(results.metrics):
        yield Exhibit("metrics", figures.plot_metrics(results))
    if len(refusals := _refusals(results)):
        yield Exhibit("refusals", table=refusals)
    columns = [*TRIAL_COLUMNS, *["screened", "lowered"] * is_by_cpu]
    yield Exhibit("trials", table=results.trials.loc[:, columns])


def _by_cpu_time(results: Results) -> Iterator[Exhibit]:
    yield Exhibit("equal_cpu", table=comparison.at_equal_cpu(results))
    if results.has_coverage:
        yield Exhibit("coverage_by_cpu", figures.plot_coverage(results, "cpu_seconds"))
        if len(results.labels) > 1:
            yield Exhibit("significance", table=comparison.significance(results, "cpu_seconds"))


def _refusals(results: Results) -> pd.DataFrame:
    labels = dict(zip(results.trials["trial"], results.trials["label"], strict=True))
    groups = pd.DataFrame(
        {**group, "label": labels[trial]}
        for trial, state in results.states.items()
        for group in state.get("refusals", [])
    )
    if groups.empty:
        return groups
    table = groups.groupby(["label", "symptom"]).agg(
        cases=("count", "sum"), example=("message", "first")
    )
    return (
        table.sort_values("cases", ascending=False, kind="stable")
        .droplevel("symptom")
        .reset_index()
    )


def _save(exhibit: Exhibit, folder: Path) -> dict[str, Any]:
    shown: dict[str, Any] = {"name": exhibit.name}
    if exhibit.figure:
        figures.save_figure(exhibit.figure, folder / "figures" / exhibit.name)
        shown["image"] = _embedded(folder / "figures" / f"{exhibit.name}.png")
    if exhibit.table is not None:
        save_table(exhibit.table, folder / "tables" / exhibit.name)
        shown["table"] = as_cells(exhibit.table)
    return shown


def _is_plain_file(path: Path) -> bool:
    """A run may be anyone's, and a link in it must not bring a private file onto the page."""
    return path.is_file() and not path.is_symlink()


def _embedded(picture: Path) -> str:
    if not _is_plain_file(picture):
        return ""
    return "data:image/png;base64," + base64.b64encode(picture.read_bytes()).decode()


def _findings(results: Results) -> list[dict[str, Any]]:
    """One for each signature, the commonest first, shown by its smallest case."""
    shown = []
    for _, group in results.findings.groupby("signature"):
        rows = group.sort_values("vertices", kind="stable").to_dict("records")
        smallest = next((r for r in rows if _is_plain_file(r["folder"] / "repro.py")), rows[0])
        script = smallest["folder"] / "repro.py"
        is_short = _is_plain_file(script) and script.stat().st_size <= LONGEST_REPRODUCER
        details = {
            "count": sum(row["count"] for row in rows),
            "labels": sorted({row["label"] for row in rows}),
            "image": _embedded(smallest["folder"] / "graph.png"),
            "script": read_text(script) if is_short else "",
        }
        shown.append(smallest | details)
    return sorted(shown, key=lambda finding: -finding["count"])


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
