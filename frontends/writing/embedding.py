"""Copies into a script just the support code that it uses."""

import ast
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

__all__ = []  # internal

HERE = Path(__file__).parent
FILES = (
    *(HERE / name for name in ("monitor.py", "check.py", "stored.py")),
    HERE.parents[1] / "graph" / "draws.py",
)


@dataclass(frozen=True)
class Definition:
    source: str
    uses: frozenset[str] = frozenset()
    is_import: bool = False


def support_for(code: str, files: Sequence[Path] = ()) -> tuple[list[str], list[str]]:
    """The imports and the definitions that `code` needs, from `FILES` and from `files`."""
    definitions = _definitions((*FILES, *files))
    needed: set[str] = set()
    waiting = set(re.findall(r"(?<![\w.'])[A-Za-z_]\w*\b(?![='])", code))
    while waiting := (waiting & definitions.keys()) - needed:
        needed |= waiting
        waiting = {name for each in waiting for name in definitions[each].uses}
    chosen = [definition for name, definition in definitions.items() if name in needed]
    return (
        [each.source for each in chosen if each.is_import],
        [each.source for each in chosen if not each.is_import],
    )


@functools.cache
def _definitions(files: tuple[Path, ...]) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for path in files:
        text = path.read_text(encoding="utf-8")
        for node in ast.parse(text).body:
            if isinstance(node, ast.ImportFrom) and node.level:
                continue  # from another of the files
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = (
                    f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
                )
                for alias in node.names:
                    line = f"{start} {ast.unparse(alias)}"
                    found[alias.asname or alias.name] = Definition(line, is_import=True)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                first = min(each.lineno for each in [node, *node.decorator_list])
                source = "\n".join(text.splitlines()[first - 1 : node.end_lineno])
                found[node.name] = Definition(source, _free_names(node))
    return found


def _free_names(definition: ast.AST) -> frozenset[str]:
    nodes = list(ast.walk(definition))
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    return frozenset(node.id for node in nodes if isinstance(node, ast.Name)) - own
