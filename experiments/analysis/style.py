"""What all figures share: their printed size, fonts, lines that differ in grey, and their files.

A plot runs under `matplotlib.rc_context(STYLE)`, takes `columns`, and starts with `new_figure`.
Nothing uses pyplot's state, and a notebook shows a figure as it is.
"""

import io
import itertools
import math
import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from ...graph.errors import InputError
from ..store.palette import OWN, colours_of
from .names import proper_names
from .results import Results

__all__ = []  # internal

# In inches: a column and the text of ACM's and USENIX's templates. IEEE's are a little wider.
WIDTHS = {1: 3.33, 2: 7.0}
POINTS = 8  # the size of all text but the titles of axes
LINE = 1.15 * POINTS / 72  # the inches of a line of it
WRAPPED_LINE = 1.3 * LINE  # from one line of a wrapped name to the next
PRINT_DPI = 300
STYLE: Any = {
    "text.parse_math": False,  # labels are users' text
    "text.usetex": False,
    **dict.fromkeys(["pdf.fonttype", "ps.fonttype"], 42),  # publishers refuse Type 3
    "pdf.use14corefonts": False,  # which are not embedded
    "svg.hashsalt": "graphcov",  # makes SVGs repeatable
    "savefig.bbox": "standard",  # a crop would change the width
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # like Times; both come with Matplotlib
    **dict.fromkeys(["font.size", "legend.fontsize", "xtick.labelsize", "ytick.labelsize"], POINTS),
    **dict.fromkeys(["axes.labelsize", "axes.titlesize", "figure.labelsize"], POINTS + 1),
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.6),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2.5),
    "lines.linewidth": 1.1,
    "lines.markersize": 3.8,
    "lines.markeredgewidth": 0.5,
    "grid.linewidth": 0.4,
    "grid.color": "#dddddd",
    "axes.axisbelow": True,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.4,
}
FORMATS = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
# Their counts have no common factor, so no two of 88 lines have both alike.
DASHES = (
    *("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1))),
    *((0, (8, 1.5)), (0, (2, 2)), (0, (4, 1, 1, 1, 1, 1)), (0, (1, 2.5))),
)
MARKERS = "os^DvXP<>p*"
MARKS_ON_A_LINE = 5
_LEGEND_HANDLE = 4.7 * POINTS / 72  # the inches that an entry takes besides its text


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        return _rendered(self, "png", self.dpi)


def new_figure(columns: int, height: float) -> Figure:
    """As wide as one or two columns of a paper. `height` is in inches."""
    if columns not in WIDTHS:
        raise InputError(f"a figure is 1 or 2 columns wide, not {columns!r}")
    return Picture(figsize=(WIDTHS[columns], height), dpi=150, layout="constrained")


def line_styles(*sources: Results | Iterable[str]) -> dict[str, dict[str, Any]]:
    """Arguments of `Axes.plot`. Labels differ in dashes and markers, and generators in colour."""
    generators: dict[str, Any] = {}
    for each in sources:
        if isinstance(each, Results):
            generators |= dict(zip(each.trials["label"], each.trials["generator"], strict=True))
        else:
            generators |= dict.fromkeys(each)
    families = {label: _family(label, generators[label]) for label in sorted(generators)}
    colours, numbers = colours_of(families.values()), dict[str, int]()
    for number, generator in enumerate(OWN):  # its first label looks the same in every figure
        if own := [label for label, family in families.items() if family == generator]:
            numbers[own[0]] = number
    taken = set(numbers.values())
    free = (number for number in itertools.count() if number not in taken)
    numbers |= {label: next(free) for label in families if label not in numbers}
    return {
        label: {
            "color": colours[families[label]],
            "linestyle": DASHES[number % len(DASHES)],
            "marker": MARKERS[number % len(MARKERS)],
            "markeredgecolor": "black",  # or a pale one fades in grey
            # Staggered, so that the markers of close lines do not hide each other.
            "markevery": ((0.3 + 0.618 * number) % 1 / MARKS_ON_A_LINE, 1 / MARKS_ON_A_LINE),
        }
        for label, number in numbers.items()
    }


def _family(label: str, generator: Any) -> str:
    if isinstance(generator, str):
        return generator
    return next((name for name in OWN if name in label.lower()), label)


def shown(labels: Iterable[str], width: int = 28, most_lines: int = 4) -> list[str]:
    """Their proper names, in lines of at most `width` characters."""
    names = proper_names(labels).values()
    return [textwrap.fill(name, width, max_lines=most_lines, placeholder="…") for name in names]


def row_edges(names: Sequence[str], gap: float) -> np.ndarray:
    """In inches from the top, for rows `gap` lines apart that are each as tall as their name."""
    return np.cumsum([0, *((1 + gap) * LINE + name.count("\n") * WRAPPED_LINE for name in names)])


def missing_glyphs(texts: Iterable[str]) -> str:
    """The characters that no font of the figures has."""
    fonts = [get_font(findfont(FontProperties(family=name))) for name in STYLE["font.family"]]
    characters = dict.fromkeys("".join("".join(texts).split()))
    return "".join(x for x in characters if not any(font.get_char_index(ord(x)) for font in fonts))


def inches_of(texts: Iterable[str]) -> float:
    """The width of the widest line."""
    font = FontProperties(family=STYLE["font.family"], size=POINTS)
    lines = (line for text in texts for line in text.splitlines())
    widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return max(widths, default=0) / 72


def add_legend(figure: Figure, lines: Mapping[str, Any]) -> None:
    """Above the axes, with each label's proper name. The figure grows to make room for it."""
    if not lines:
        return
    names, (width, height) = shown(lines, 40), figure.get_size_inches()

    def split(count: int) -> list[list[str]]:
        """As Matplotlib fills its columns."""
        size, longer = divmod(len(names), count)
        ends = [place * size + min(place, longer) for place in range(count + 1)]
        return [names[start:end] for start, end in itertools.pairwise(ends)]

    def fits(count: int) -> bool:
        return sum(inches_of(each) + _LEGEND_HANDLE for each in split(count)) <= width

    most = next(filter(fits, range(len(names), 0, -1)), 1)
    count = math.ceil(len(names) / math.ceil(len(names) / most))  # the fewest for so many rows
    count = count if fits(count) else most
    rows = max(sum(name.count("\n") + 1.15 for name in each) for each in split(count))
    figure.set_size_inches(width, height + rows * LINE)
    figure.legend(
        list(lines.values()), names, loc="outside upper center", ncols=count, borderaxespad=0.2
    )


def tidy(axes: Axes, ticks: int = 5) -> None:
    """For axes with numbers along the bottom, at most about `ticks` of them."""
    axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.7g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid()


def render(figure: Figure, form: str) -> bytes:
    return _rendered(figure, form, PRINT_DPI)


def _rendered(figure: Figure, form: str, dpi: float) -> bytes:
    file = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        figure.savefig(file, format=form, dpi=dpi, metadata=FORMATS[form])
    return file.getvalue()


def save_figure(
    figure: Figure, stem: str | os.PathLike[str], formats: Sequence[str] = tuple(FORMATS)
) -> list[Path]:
    """Writes `stem` with .png, .pdf and .svg appended."""
    if unknown := [form for form in formats if form not in FORMATS]:
        raise InputError(f"cannot save a figure as {unknown[0]!r}; use {', '.join(FORMATS)}")
    paths, layout = [Path(f"{stem}.{form}") for form in formats], figure.get_layout_engine()
    try:
        for path, form in zip(paths, formats, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(render(figure, form))
            if layout:  # most of a file's time, and the first file's holds for the others
                figure.set_layout_engine(None)
    finally:
        figure.set_layout_engine(layout)
    return paths
