"""What a reader of a comparison must know."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .names import proper_names
from .reading import Trial
from .statistics import FEWEST_FOR_INTERVAL

__all__ = []  # internal

SHORT_SHARE = 0.9  # of the longest trial's vertices


def leave_out(rows: Sequence[dict[str, Any]], limit: int) -> Iterator[str]:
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


def cautions(
    rows: Sequence[Mapping[str, Any]], trials: Sequence[Trial], limit: int
) -> Iterator[str]:
    if (longest := max(trial.reached for trial in trials)) >= 2 * limit and any(
        trial.state and trial.state["config"]["limit"] > limit for trial in trials
    ):
        yield f"Trials have up to {longest:,} vertices; `graphcov report --limit` compares further."
    if any("cpu_seconds" not in trial.curve for trial in trials):
        yield "Bare and gcovr curves have only snapshots, so they may lag by up to a step."
    if screening := sorted({row["label"] for row in rows if row["screened"] or row["lowered"]}):
        yield (
            f"Screened programs add coverage and no vertices ({_named(screening)}), so any "
            "comparison by vertices flatters those trials. Compare at equal CPU time."
        )
    counts = Counter(row["label"] for row in rows if row["complete"])
    if few := [label for label, count in counts.items() if count < FEWEST_FOR_INTERVAL]:
        whose = "each label" if len(few) == len(counts) else _named(few)
        yield (
            f"A 95% interval needs {FEWEST_FOR_INTERVAL} trials. For {whose}, bands and intervals "
            "show only the range of the trials."
        )
    if len({row["status"] == "bare" for row in rows}) > 1:
        yield "The bare curves are taken to share the runs' build and meter."


def note_short_curve(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A bare curve has no record of its end, so only its length can show that it was cut."""
    bare = [row for row in rows if row["status"] == "bare" and row["complete"]]
    shortest = min(bare, key=lambda row: row["vertices"], default=None)
    if shortest and shortest["vertices"] < SHORT_SHARE * max(row["vertices"] for row in rows):
        yield (
            f"{shortest['trial']} ends early, at {shortest['vertices']:,.0f} vertices; "
            "`graphcov report --limit` leaves it out and compares further."
        )


def _named(labels: Iterable[str]) -> str:
    return "; ".join(proper_names(labels).values())
