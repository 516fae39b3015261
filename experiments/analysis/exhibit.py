"""A section of the report: a figure in both widths, a table, or both."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd
from matplotlib.figure import Figure

from ...graph.text_files import write_text
from .style import save_figure
from .tables import as_cells, save_table, to_csv

__all__ = []  # internal

ONE_COLUMN = "-one-column"


@dataclass(frozen=True)
class Exhibit:
    """`name` is that of its files. Without a `title`, report.html has its texts by that name."""

    name: str
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    narrow: Figure | None = field(default=None, kw_only=True)  # `figure` in one column
    title: str = field(default="", kw_only=True)
    text: str = field(default="", kw_only=True)
    only_in_csv: tuple[str, ...] = field(default=(), kw_only=True)  # columns of `table`

    @classmethod
    def drawn(
        cls, name: str, plot: Callable[..., Figure], table: pd.DataFrame | None = None, **texts: Any
    ) -> Self:
        """`plot` takes the keyword `columns`."""
        return cls(name, plot(columns=2), table, narrow=plot(columns=1), **texts)

    def save(self, folder: Path, prefix: str = "") -> dict[str, Any]:
        """Writes its files below a report's folder, and returns what the page shows."""
        stem = prefix + self.name
        shown: dict[str, Any] = {"name": self.name, "stem": stem}
        shown |= {"title": self.title, "text": self.text}
        if self.figure:
            save_figure(self.figure, folder / "figures" / stem)
            shown["image"] = embedded(folder / "figures" / f"{stem}.png")
        if self.narrow:
            save_figure(self.narrow, folder / "figures" / f"{stem}{ONE_COLUMN}")
        if self.table is not None:
            table = self.table.drop(columns=list(self.only_in_csv), errors="ignore")
            save_table(table, folder / "tables" / stem)
            if self.only_in_csv:
                write_text(folder / "tables" / f"{stem}.csv", to_csv(self.table))
            shown["table"] = as_cells(table)
        return shown


def is_plain_file(path: Path) -> bool:
    """A run may be anyone's, and a link in it must not bring a private file onto the page."""
    return path.is_file() and not path.is_symlink()


def embedded(picture: Path) -> str:
    if not is_plain_file(picture):
        return ""
    return "data:image/png;base64," + base64.b64encode(picture.read_bytes()).decode()
