"""Tables as CSV and LaTeX, in which text from runs stays text."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from ...graph.text_files import write_text

FRACTIONS = {
    **dict.fromkeys(["validity", "vertex_diversity", "edge_diversity"], ".3f"),
    **dict.fromkeys(["ratio", "a12"], ".2f"),
    **dict.fromkeys(["seconds", "cpu_seconds"], ",.1f"),
    **dict.fromkeys(["p", "p_holm"], ".2g"),
}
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
    table = _with_index(table)
    columns = list(map(str, table.columns))
    rows = [list(map(_cell, columns, row)) for row in table.itertuples(index=False)]
    headings = [name.replace("_", " ") if name in FRACTIONS else name for name in columns]
    return headings, [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes], rows


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def inert(value: Any) -> Any:
        is_formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
        return f"'{value}" if is_formula else value

    return _with_index(table).map(inert).rename(columns=inert).to_csv(index=False)


def to_latex(table: pd.DataFrame) -> str:
    """A `tabular` for the booktabs package."""

    def line(cells: list[str]) -> str:
        plain = (" ".join(re.sub(r"[\x00-\x1f\x7f]", " ", cell).split()) for cell in cells)
        return " & ".join(cell.translate(str.maketrans(LATEX)) for cell in plain) + r" \\"

    columns, numeric, rows = as_cells(table)
    alignment = "".join("r" if each else "l" for each in numeric)
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(columns), r"\midrule"]
    return "\n".join([*head, *map(line, rows), r"\bottomrule", r"\end{tabular}", ""])


def save_table(table: pd.DataFrame, stem: str | os.PathLike[str]) -> list[Path]:
    """Writes `stem` with .csv and .tex appended."""
    texts = {Path(f"{stem}.csv"): to_csv(table), Path(f"{stem}.tex"): to_latex(table)}
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
    return list(texts)


def _with_index(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(allow_duplicates=True) if table.index.name else table


def _cell(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if column == "seed":
        return f"{value:.0f}"
    return format(value, FRACTIONS.get(column, ",.0f" if abs(value) >= 100 else ".3g"))
