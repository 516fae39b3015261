"""Finds trials, refuses those that cannot be compared, and joins the rest."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ...graph.errors import InputError
from ..store.diversity import ANY_POOL
from ..store.journal import Point
from ..store.run_folder import METRIC_COLUMNS, STATE, compiler_of
from .archives import Archives
from .labels import label_trials
from .notes import cautions, leave_out, note_short_curve
from .reading import COMPONENT_COLUMNS, FINDING_COLUMNS, Trial, read_bare, read_run
from .results import Results

Location = str | os.PathLike[str]
Source = Location | Mapping[str, Location | Sequence[Location]]
NO_COMPILER = "Without a compiler"


def load(*sources: Source, limit: int | None = None, mix_bare: bool = False) -> Results:
    """Reads runs, folders or zip archives of runs, and bare `data.txt`. A mapping gives labels.

    Trials are compared at `limit` vertices: by default the most that all finished ones have. A bare
    curve does not say what it measured, so it joins runs only with `mix_bare`. Raises `InputError`.
    """
    return _join(_read(sources, mix_bare, lambda _: "")[""], limit)


def load_by_compiler(
    *sources: Source, limit: int | None = None, mix_bare: bool = False
) -> dict[str, Results]:
    """Like `load`, with separate results for each compiler and version, under its title."""
    groups = _read(sources, mix_bare, lambda state: compiler_of(state) or NO_COMPILER)
    compilers = {}
    for title, group in groups.items():
        try:
            compilers[title] = _join(group, limit)
        except InputError as error:
            raise InputError(f"{title}: {error}" if len(groups) > 1 else str(error)) from None
    return compilers


class _Found(NamedTuple):
    trial: Trial
    name: str
    label: str | None  # that the user gave it


def _read(
    sources: Sequence[Source], mix_bare: bool, group_of: Callable[[Mapping[str, Any]], str]
) -> dict[str, list[_Found]]:
    """Groups of trials that can be compared. `group_of` takes a run.json."""
    given: dict[Path, str | None] = {}
    archives, groups = Archives(), dict[str, list[_Found]]()
    with archives.named_in_errors():
        for label, place in _labelled(sources):
            given |= {path: label or given.get(path) for path in _find(archives.locate(place))}
        if not given:
            raise InputError("name at least one run, folder of runs or data.txt")
        trials = [read_run(path) if path.is_dir() else read_bare(path) for path in given]
        titles = list(dict.fromkeys(group_of(trial.state) for trial in trials if trial.state))
        top = os.path.commonpath([archives.original(path).parent for path in given])
        for trial, (path, label) in zip(trials, given.items(), strict=True):
            if not trial.state and len(titles) > 1:
                raise InputError(
                    f"{path} does not say which compiler it is from, and the runs have several. "
                    "Compare it with the runs of one."
                )
            title = group_of(trial.state) if trial.state else next(iter(titles), "")
            name = str(archives.original(path).relative_to(top))
            groups.setdefault(title, []).append(_Found(trial, name, label))
        for group in groups.values():
            _check_comparable([each.trial for each in group], mix_bare)
        if damaged := [trial.damage for trial in trials if trial.damage]:
            raise InputError(damaged[0])
    return groups


def _join(group: Sequence[_Found], limit: int | None) -> Results:
    trials = [each.trial for each in group]
    labels = label_trials(trials, [each.label for each in group])
    keys = [{"label": label, "trial": x.name} for label, x in zip(labels, group, strict=True)]
    is_chosen, limit = limit is None, _choose_limit(trials, limit)
    rows = [key | _describe(trial, limit) for key, trial in zip(keys, trials, strict=True)]

    notes = [*leave_out(rows, limit), *cautions(rows, trials, limit)]
    if is_chosen:
        notes += note_short_curve(rows)

    def joined(part: str, columns: Sequence[str]) -> pd.DataFrame:
        frames = [
            getattr(trial, part).assign(**key) for key, trial in zip(keys, trials, strict=True)
        ]
        filled = [frame for frame in frames if len(frame)] or [pd.DataFrame()]
        return pd.concat(filled, ignore_index=True).reindex(columns=["label", "trial", *columns])

    states = {key["trial"]: t.state for key, t in zip(keys, trials, strict=True) if t.state}
    return Results(
        trials=pd.DataFrame(rows),
        curves=joined("curve", Point._fields),
        metrics=joined("metrics", (*METRIC_COLUMNS, *ANY_POOL)),
        components=joined("components", COMPONENT_COLUMNS),
        findings=joined("findings", FINDING_COLUMNS),
        states=states,
        unit=next((state["unit"] for state in states.values()), "lines"),
        limit=limit,
        notes=tuple(notes),
    )


def _labelled(sources: Sequence[Source]) -> Iterator[tuple[str | None, Path]]:
    for source in sources:
        for label, places in source.items() if isinstance(source, Mapping) else [(None, source)]:
            for place in [places] if isinstance(places, str | os.PathLike) else places:
                yield label, Path(place)


def _find(path: Path) -> list[Path]:
    path = path.expanduser()
    if path.is_file():
        is_of_run = path.name in (STATE, "data.txt") and path.with_name(STATE).exists()
        return [(path.parent if is_of_run else path).resolve()]
    found = []
    for folder, below, files in os.walk(path):
        below[:] = [] if STATE in files else sorted(each for each in below if each[0] != ".")
        if STATE in files or "data.txt" in files:
            found.append(Path(folder, "" if STATE in files else "data.txt").resolve())
    if not found:
        cause = f"holds no {STATE} and no data.txt" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}; name runs, folders or zips of runs, or data.txt files")
    return found


def _check_comparable(trials: Sequence[Trial], mix_bare: bool) -> None:
    runs = [trial for trial in trials if trial.state]
    if runs and len(runs) < len(trials) and not mix_bare:
        bare = next(trial.path for trial in trials if not trial.state)
        raise InputError(
            f"{bare} does not say which build and meter it is from. If they are those of "
            f"{runs[0].path}, pass --mix-bare (in Python, mix_bare=True)."
        )
    for run in runs:
        first, other = _measure(runs[0].state), _measure(run.state)
        for kind in first:
            if first[kind] != other[kind]:
                raise InputError(
                    f"runs with different {kind} cannot be compared: {runs[0].path} has "
                    f"{first[kind]}, and {run.path} has {other[kind]}. Load them apart."
                )


def _measure(state: Mapping[str, Any]) -> dict[str, Any]:
    coverage = state["config"].get("coverage", {})
    return {
        "meters": state["meter"],
        "units": state["unit"],
        "compiler builds": f"{compiler_of(state)} (build {state.get('build')})",
        "coverage filters": {key: coverage.get(key, []) for key in ("include", "exclude")},
    }


def _choose_limit(trials: Sequence[Trial], limit: int | None) -> int:
    def extent(trial: Trial) -> int:
        if trial.state:
            return min(trial.reached, trial.state["config"]["limit"])
        # A bare curve ends a little past its round limit, and that must not favour the shortest.
        scale = 10 ** max(len(str(trial.reached)) - 2, 0)
        return trial.reached // scale * scale

    if limit is None:
        finished = [
            trial for trial in trials if trial.state.get("status", "finished") == "finished"
        ]
        started = [trial for trial in finished or trials if trial.reached]
        return min(map(extent, started), default=0)
    if not 0 < limit <= (most := max(trial.reached for trial in trials)):
        raise InputError(
            f"the limit {limit} is out of range; the longest trial has {most} vertices"
        )
    return limit


def _describe(trial: Trial, limit: int) -> dict[str, Any]:
    state, last = trial.state, trial.curve.iloc[-1]
    config, diversity = state.get("config", {}), state.get("diversity", {})
    return {
        "generator": state.get("generator"),
        "model": state.get("model"),
        "seed": config.get("seed"),
        "protocol": config.get("protocol"),
        "status": state.get("status", "bare"),
        "complete": bool(trial.curve["vertices"].iloc[0] <= limit <= trial.reached),
        **{name: last.get(name) for name in Point._fields},
        **{name: state.get(name, 0) for name in ("screened", "lowered")},
        "validity": state.get("validity"),
        "vertex_diversity": diversity.get("vertex"),
        "edge_diversity": diversity.get("edge"),
        "findings": len(trial.findings) if state else None,
        "path": trial.path,
    }
