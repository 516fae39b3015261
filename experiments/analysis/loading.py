"""Finds trials, refuses those that cannot be compared, and joins the rest."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...graph.errors import InputError
from ..store.journal import Point
from ..store.run_folder import METRIC_COLUMNS, STATE, compiler_of
from .archives import Archives
from .labels import label_trials
from .reading import COMPONENT_COLUMNS, FINDING_COLUMNS, Trial, read_bare, read_run
from .results import Results
from .statistics import FEWEST_FOR_INTERVAL

Location = str | os.PathLike[str]
SHORT_SHARE = 0.9  # of the longest trial's vertices


def load(
    *sources: Location | Mapping[str, Location | Sequence[Location]],
    limit: int | None = None,
    mix_bare: bool = False,
) -> Results:
    """Reads runs, folders or zip archives of runs, and bare `data.txt`. A mapping gives labels.

    Trials are compared at `limit` vertices: by default the most that all finished ones have. A bare
    curve does not say what it measured, so it joins runs only with `mix_bare`. Raises `InputError`.
    """
    given: dict[Path, str | None] = {}
    archives = Archives()
    with archives.named_in_errors():
        for label, place in _labelled(sources):
            given |= {path: label or given.get(path) for path in _find(archives.locate(place))}
        if not given:
            raise InputError("name at least one run, folder of runs or data.txt")
        trials = [read_run(path) if path.is_dir() else read_bare(path) for path in given]
        _check_comparable(trials, mix_bare)
        if damaged := [trial.damage for trial in trials if trial.damage]:
            raise InputError(damaged[0])
    labels = label_trials(trials, list(given.values()))
    originals = list(map(archives.original, given))
    top = os.path.commonpath([path.parent for path in originals])
    keys = [
        {"label": label, "trial": str(path.relative_to(top))}
        for label, path in zip(labels, originals, strict=True)
    ]
    is_chosen, limit = limit is None, _choose_limit(trials, limit)
    rows = [key | _describe(trial, limit) for key, trial in zip(keys, trials, strict=True)]

    notes = [*_leave_out(rows, limit), *_notes(rows, trials, limit)]
    if is_chosen:
        notes += _note_short_curve(rows)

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
        metrics=joined("metrics", METRIC_COLUMNS),
        components=joined("components", COMPONENT_COLUMNS),
        findings=joined("findings", FINDING_COLUMNS),
        states=states,
        unit=next((state["unit"] for state in states.values()), "lines"),
        limit=limit,
        notes=tuple(notes),
    )


def _labelled(
    sources: Sequence[Location | Mapping[str, Location | Sequence[Location]]],
) -> Iterator[tuple[str | None, Path]]:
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


def _reached(trial: Trial) -> int:
    return int(trial.curve["vertices"].iloc[-1])


def _choose_limit(trials: Sequence[Trial], limit: int | None) -> int:
    def extent(trial: Trial) -> int:
        if trial.state:
            return min(_reached(trial), trial.state["config"]["limit"])
        # A bare curve ends a little past its round limit, and that must not favour the shortest.
        scale = 10 ** max(len(str(_reached(trial))) - 2, 0)
        return _reached(trial) // scale * scale

    if limit is None:
        finished = [
            trial for trial in trials if trial.state.get("status", "finished") == "finished"
        ]
        started = [trial for trial in finished or trials if _reached(trial)]
        return min(map(extent, started), default=0)
    if not 0 < limit <= (most := max(map(_reached, trials))):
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
        "complete": bool(trial.curve["vertices"].iloc[0] <= limit <= _reached(trial)),
        **{name: last.get(name) for name in Point._fields},
        **{name: state.get(name, 0) for name in ("screened", "lowered")},
        "validity": state.get("validity"),
        "vertex_diversity": diversity.get("vertex"),
        "edge_diversity": diversity.get("edge"),
        "findings": len(trial.findings) if state else None,
        "path": trial.path,
    }


def _leave_out(rows: Sequence[dict[str, Any]], limit: int) -> Iterator[str]:
    """Marks repeats as incomplete, and says which trials do not count."""
    if short := [row["trial"] for row in rows if not row["complete"]]:
        yield f"Left out, having no coverage at {limit:,} vertices: {', '.join(short)}."
    seen, repeats = set(), []
    for row in (row for row in rows if row["complete"] and row["seed"] is not None):
        if (row["label"], row["seed"]) in seen:
            row["complete"] = False
            repeats.append(row["trial"])
        seen.add((row["label"], row["seed"]))
    if repeats:
        yield f"Left out, repeating another trial's settings and seed: {', '.join(repeats)}."


def _notes(rows: Sequence[Mapping[str, Any]], trials: Sequence[Trial], limit: int) -> Iterator[str]:
    if (longest := max(map(_reached, trials))) >= 2 * limit and any(
        trial.state and trial.state["config"]["limit"] > limit for trial in trials
    ):
        yield f"Trials have up to {longest:,} vertices; `graphcov report --limit` compares further."
    if any("cpu_seconds" not in trial.curve for trial in trials):
        yield "Bare and gcovr curves have only snapshots, so they may lag by up to a step."
    if screening := sorted({row["label"] for row in rows if row["screened"] or row["lowered"]}):
        yield (
            f"Screened programs add coverage and no vertices ({'; '.join(screening)}), so any "
            "comparison by vertices flatters those trials. Compare at equal CPU time."
        )
    counts = Counter(row["label"] for row in rows if row["complete"])
    if few := [label for label, count in counts.items() if count < FEWEST_FOR_INTERVAL]:
        whose = "each label" if len(few) == len(counts) else "; ".join(few)
        yield (
            f"A 95% interval needs {FEWEST_FOR_INTERVAL} trials. For {whose}, bands and intervals "
            "show only the range of the trials."
        )
    if len({row["status"] == "bare" for row in rows}) > 1:
        yield "The bare curves are taken to share the runs' build and meter."


def _note_short_curve(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A bare curve has no record of its end, so only its length can show that it was cut."""
    bare = [row for row in rows if row["status"] == "bare" and row["complete"]]
    shortest = min(bare, key=lambda row: row["vertices"], default=None)
    if shortest and shortest["vertices"] < SHORT_SHARE * max(row["vertices"] for row in rows):
        yield (
            f"{shortest['trial']} ends early, at {shortest['vertices']:,.0f} vertices; "
            "`graphcov report --limit` leaves it out and compares further."
        )
