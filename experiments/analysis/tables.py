"""Tables as CSV, with keys, and as LaTeX, with proper names. Text from runs stays text."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from ...graph.text_files import write_text
from .names import proper_names

FRACTIONS = {
    **dict.fromkeys(["validity", "vertex_diversity", "edge_diversity"], ".3f"),
    **dict.fromkeys(["own_vertex_diversity", "own_edge_diversity"], ".3f"),
    **dict.fromkeys(["ratio", "a12"], ".2f"),
    "share": ".1%",
    **dict.fromkeys(["seconds", "cpu_seconds"], ",.1f"),
    **dict.fromkeys(["p", "p_holm"], ".2g"),
}
# A number that is smaller, and not 0, shows as less than this.
LEAST = {".3f": 0.001, ".1%": 0.001, ".2g": 0.0001}
# Any other column is headed by its own words.
HEADINGS = {
    "label": "Generator",
    "labels": "Generators",
    "component": "Folder",
    "cpu_seconds": "CPU seconds",
    "a12": "Â₁₂",
    "p": "p",
    "p_holm": "p (Holm)",
}
MATHEMATICS = {"Â₁₂": r"$\hat{A}_{12}$", "p": "$p$", "p (Holm)": "$p$ (Holm)"}
LABEL_COLUMNS = ("label", "labels", "rival")
BY_SOURCE = ("component", "pass")  # a table with such rows has a column for each label
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # a row's end would take these
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def as_cells(table: pd.DataFrame) -> tuple[list[str], list[bool], list[list[str]]]:
    """The headings, whether each column is numeric, and the rows as text for people."""
    keys = len(table.index.names) if table.index.names[0] in BY_SOURCE else None
    table = _with_index(table)
    columns, rows = list(map(str, table.columns)), list(table.itertuples(index=False))
    headings = list(map(_heading, columns))
    if keys:
        names = proper_names(columns[keys:])
        headings[keys:] = [names[label] for label in columns[keys:]]
        columns[keys:] = ["share" if "total" in columns[:keys] else ""] * len(columns[keys:])
    places = [place for place, column in enumerate(columns) if column in LABEL_COLUMNS]
    names = proper_names(label for row in rows for at in places for label in _labels(row[at]))

    def cell(column: str, value: Any) -> str:
        if column in LABEL_COLUMNS and _labels(value):
            return "; ".join(names[label] for label in _labels(value))
        return _cell(column, value)

    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]
    return headings, numeric, [list(map(cell, columns, row)) for row in rows]


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def inert(value: Any) -> Any:
        value = "; ".join(_labels(value)) if _labels(value) else value
        is_formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
        return f"'{value}" if is_formula else value

    return _with_index(table).map(inert).rename(columns=inert).to_csv(index=False)


def to_latex(table: pd.DataFrame) -> str:
    """A `tabular` for the booktabs package."""

    def escaped(cell: str) -> str:
        plain = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", cell).split())
        return plain.translate(str.maketrans(LATEX))

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    columns, numeric, rows = as_cells(table)
    alignment = "".join("r" if each else "l" for each in numeric)
    headings = line(MATHEMATICS.get(heading) or escaped(heading) for heading in columns)
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", headings, r"\midrule"]
    body = [line(map(escaped, row)) for row in rows]
    return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}", ""])


def save_table(table: pd.DataFrame, stem: str | os.PathLike[str]) -> list[Path]:
    """Writes `stem` with .csv and .tex appended."""
    texts = {Path(f"{stem}.csv"): to_csv(table), Path(f"{stem}.tex"): to_latex(table)}
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
    return list(texts)


def _with_index(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(allow_duplicates=True) if any(table.index.names) else table


def _heading(column: str) -> str:
    is_key = re.fullmatch(r"[a-z]+(_[a-z]+)*", column)
    return HEADINGS.get(column, column.replace("_", " ").capitalize() if is_key else column)


def _labels(value: Any) -> tuple[str, ...]:
    """A cell holds one, or a tuple of several."""
    labels = value if isinstance(value, tuple) else (value,)
    return labels if all(isinstance(label, str) for label in labels) else ()


def _cell(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if column == "seed":
        return f"{value:.0f}"
    form = FRACTIONS.get(column, ",.0f" if abs(value) >= 100 else ".3g")
    return f"< {LEAST[form]:{form}}" if 0 < value < LEAST.get(form, 0) else format(value, form)
