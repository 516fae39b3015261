"""Trials that can be compared, as tidy frames."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

AXES = ("vertices", "seconds", "cpu_seconds")


@dataclass(frozen=True, kw_only=True, eq=False)
class Results:
    """Every frame has the columns `label` and `trial`. Trials with one label repeat one setting.

    | Frame | A row for each | Further columns |
    |---|---|---|
    | `trials` | trial | its settings and totals; `complete` if it counts at `limit` |
    | `curves` | case, or snapshot | `vertices`, `cases`, `seconds`, `cpu_seconds`, `covered` |
    | `metrics` | snapshot | `vertices`, `validity`, `vertex_diversity`, `edge_diversity`, … |
    | `components` | source folder | `component`, `covered`, `total` at the trial's end |
    | `findings` | finding | `id`, `verdict`, `signature`, `title`, `count`, `folder`, … |
    """

    trials: pd.DataFrame
    curves: pd.DataFrame
    metrics: pd.DataFrame
    components: pd.DataFrame
    findings: pd.DataFrame
    states: Mapping[str, Mapping[str, Any]]  # each trial's run.json; a bare curve has none
    unit: str
    limit: int  # the vertices at which trials are compared
    notes: tuple[str, ...]  # what a reader of any comparison must know

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(self.trials["label"]))

    @property
    def has_coverage(self) -> bool:
        return bool(self.curves["covered"].to_numpy().any())

    @property
    def has_variety(self) -> bool:
        """Whether any trial counted its distinct operators, pairs and calls, and had some."""
        return "operators" in self.metrics and bool((self.metrics["operators"] > 0).any())

    @property
    def fair_axis(self) -> str:
        """Screened programs add coverage and no vertices, so such trials compare by CPU time."""
        has_screened = any(x.get("screened") or x.get("lowered") for x in self.states.values())
        return "cpu_seconds" if has_screened and self.has_axis("cpu_seconds") else "vertices"

    def has_axis(self, axis: str) -> bool:
        return bool(self.curves[axis].notna().to_numpy().any())

    def __repr__(self) -> str:
        head = f"{len(self.trials)} trials, compared at {self.limit:,} vertices"
        return "\n".join([f"{head}: {'; '.join(self.labels)}", *self.notes])
