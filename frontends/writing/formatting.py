"""Lays generated source out for reading. Formatters give each number of a list its own line."""

import io
import tokenize
from collections import defaultdict

__all__ = []  # internal

WIDTH = 100
SHORTEST_PIECE = 45  # so that a break between arguments may be preferred to one inside them


def formatted(source: str) -> str:
    """With double quotes, and long lines broken inside their brackets."""
    lines, depth = source.strip("\n").split("\n"), 0
    breaks: dict[int, dict[int, int]] = defaultdict(dict)  # by row and column, how bad each is
    for token in tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline):
        (row, start), (last_row, end), text = token.start, token.end, token.string
        if token.type == tokenize.STRING and row == last_row and _is_plain(text):
            lines[row - 1] = f'{lines[row - 1][:start]}"{text[1:-1]}"{lines[row - 1][end:]}'
        elif token.type == tokenize.OP:
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
            if depth and (text in (",", "(", "[", "{") or lines[row - 1][end:].startswith(" ")):
                breaks[row - 1][end] = 2 * depth + (text != ",")
    return "".join(f"{x}\n" for row, line in enumerate(lines) for x in _pieces(line, breaks[row]))


def _is_plain(string: str) -> bool:
    return string[0] == "'" and not set(string[1:-1]) & set("'\"\\")


def _pieces(line: str, breaks: dict[int, int]) -> list[str]:
    hanging = " " * (len(line) - len(line.lstrip()) + (8 if line.endswith(":") else 4))
    pieces, start, margin = [], 0, ""
    while len(margin) + len(line) - start > WIDTH:
        fitting = [x for x in breaks if start < x <= start + WIDTH - len(margin)]
        if not fitting:
            break
        end = max(fitting, key=lambda x: (x - start >= SHORTEST_PIECE, -breaks[x], x))
        pieces.append(margin + line[start:end])
        start, margin = end + (line[end] == " "), hanging
    return [*pieces, margin + line[start:]]
