"""A case as a person would write it: straight-line code, with no support for the sandbox."""

import ast
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .embedding import support_for
from .formatting import formatted
from .script import Script

__all__ = []  # internal

MOST_LINES = 40
COMMON_IMPORTS = ("import ml_dtypes", "import numpy as np")
BEFORE_RUNNING = ("load", "build", "compile", "source")
FROM_FILE = """\
import importlib.util
import os
import sys

{preparation}

def main():
    global NOTES
    path = os.path.abspath("short_script.py")
    with open(path, "w", encoding="utf-8") as file:
        file.write({source!r})
    spec = importlib.util.spec_from_file_location("short_script", path)
    module = sys.modules["short_script"] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        exec({call!r}, vars(module))
    finally:
        NOTES = vars(module).get("NOTES")
"""


@dataclass(frozen=True, kw_only=True)
class Aim:
    """What a short script has to show. The fields but the last are those of an `Outcome`.

    A thorough one checks every output, even if the case fails before it gets that far.
    """

    verdict: str = "ok"
    stage: str = ""
    pipeline: str = ""
    compiler_pass: str = ""
    difference: str = ""
    message: str = ""
    wrong_outputs: tuple[int, ...] = ()
    is_thorough: bool = False

    @property
    def checks_all(self) -> bool:
        return self.is_thorough or self.verdict == "ok"

    @property
    def checks(self) -> bool:
        return self.checks_all or self.verdict == "mismatch"

    @property
    def runs(self) -> bool:
        return self.checks or self.stage not in BEFORE_RUNNING

    @property
    def wrong_output(self) -> int | None:
        """The one whose difference is in `difference`."""
        found = re.match(r"[^\n,]*, output (\d+),", self.message)
        return int(found[1]) if found and self.verdict == "mismatch" else None

    @property
    def wrong_element(self) -> tuple[int, ...] | None:
        found = re.search(r"wrong; at \[([\d, ]*)\]", self.message.partition("\n")[0])
        return tuple(map(int, re.findall(r"\d+", found[1]))) if found else None

    def pipelines(self, every: Sequence[str]) -> Sequence[str]:
        return [self.pipeline] if self.pipeline and self.verdict != "ok" else every


@dataclass(frozen=True)
class Short:
    """`paragraphs` are statements. Of the `imports`, only those that they use are written."""

    paragraphs: Sequence[str]
    imports: Sequence[str] = ()

    @property
    def script(self) -> str:
        """With as many blank lines as `MOST_LINES` has room for."""
        roomy = [self.import_block, *filter(None, self.paragraphs)]
        spaced = (f"\n{x}\n" if re.match(r"@|def |class ", x) else x for x in roomy)
        texts = [re.sub(r"\n{4,}", "\n\n\n", "\n\n".join(spaced)), "\n\n".join(roomy)]
        texts.append(f"{roomy[0]}\n\n" + self.body.replace("\n\n", "\n"))
        texts = [formatted(each) for each in (*texts, texts[1].replace("\n\n", "\n"))]
        return next((each for each in texts if each.count("\n") <= MOST_LINES), texts[1])

    @property
    def body(self) -> str:
        return "\n\n".join(filter(None, self.paragraphs))

    @property
    def import_block(self) -> str:
        used = {node.id for node in ast.walk(ast.parse(self.body)) if isinstance(node, ast.Name)}
        lines = {x for x in (*COMMON_IMPORTS, *self.imports) if x.split()[-1].split(".")[0] in used}
        names: dict[str, list[str]] = {}
        for line in sorted(lines, key=lambda line: (line.startswith("from"), line)):
            start, _, name = line.rpartition(" ")
            is_plain = line.startswith("from") and " as " not in line
            names.setdefault(start if is_plain else line, []).extend([name] * is_plain)
        return "\n".join(f"{start} {', '.join(each)}".strip() for start, each in names.items())

    def with_helpers(self, files: Sequence[Path]) -> "Short":
        """With the functions from these files that it calls, stripped of their annotations."""
        nodes = list(ast.walk(ast.parse(self.body)))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
        imports, helpers = support_for(" ".join({node.id for node in names} - own), files)
        return Short([*map(_bare, helpers), *self.paragraphs], [*self.imports, *imports])


def from_file(source: str, preparation: str = "", call: str = "") -> Script:
    """For the sandbox. Some compilers read the source of what they compile, so it needs a file."""
    return Script(body=FROM_FILE.format(preparation=preparation, source=source, call=call))


def block(heading: str, lines: Sequence[str]) -> str:
    return f"{heading}:\n" + textwrap.indent("\n".join(lines), "    ")


def repeated(variable: str, values: Sequence[str], lines: Sequence[str]) -> str:
    """A loop, unless there is just one value. `lines` hold `$` and the variable's name for it."""
    value = variable if values[1:] else values[0]
    lines = [line.replace(f"${variable}", value) for line in lines]
    heading = f"for {variable} in [{', '.join(values)}]"
    return block(heading, lines) if values[1:] else "\n".join(lines)


class _Stripper(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns, node.body = None, node.body[bool(ast.get_docstring(node)) :]
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return ast.Assign([node.target], node.value, lineno=0) if node.value else node


def _bare(definition: str) -> str:
    return ast.unparse(_Stripper().visit(ast.parse(definition))).replace("\n\n", "\n")
