"""A case as a file that pytest collects, in the style of its compiler's own tests."""

import itertools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..compilers.short_form import ShortForm
from ..frontends.writing.formatting import formatted
from ..frontends.writing.short import Short, block
from ..frontends.writing.source import literal
from ..graph.contents import Content, store
from ..graph.model import Case
from ..graph.text_files import write_text
from ..runner.cases import Runner
from .reproducer import failing_alone, short_reproducer
from .short_scripts import verified_source

__all__ = []  # internal

LONGEST_NAME = 60
# The others would take pytest down with them, or need a limit on the whole process.
SHARING_A_PROCESS = ("ok", "error", "mismatch")
UNITTEST_ENDING = 'if __name__ == "__main__":\n    unittest.main()'
STARTING = """\
script = Path(__file__).with_name({name})
result = subprocess.run([sys.executable, script], capture_output=True, errors="replace")
assert result.returncode == 0, result.stderr[-5000:]"""


@dataclass(frozen=True)
class RegressionTest:
    files: Mapping[str, str]
    stored: Sequence[Content] = ()

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        store(self.stored, folder)
        for name, text in self.files.items():
            write_text(folder / name, text)


def identifiers_for(names: Sequence[str]) -> list[str]:
    """Each fits in the name of a file and of a function, and differs from the others."""
    taken: dict[str, None] = {}
    for name in names:
        words = re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", name).lower())
        stem = "_".join(words)[-LONGEST_NAME:] or "case"
        repeats = (f"{stem}_{count}" if count > 1 else stem for count in itertools.count(1))
        taken[next(each for each in repeats if each not in taken)] = None
    return list(taken)


def regression_test(runner: Runner, case: Case, name: str) -> RegressionTest:
    """Runs the case. Raises what `Runner.write` does."""
    script, outcome = runner.write(case), runner.run(case)
    form, file = runner.compiler_for(case).short_form(), f"test_{name}.py"
    call = f"{_class_of(name)}()." * form.uses_unittest + f"test_{name}()"
    if outcome.verdict in SHARING_A_PROCESS:
        for is_thorough in (True, False) if outcome.failed else (True,):
            source = verified_source(
                runner,
                case,
                outcome,
                lambda short: _test_source(short, name, form),
                call=call,
                is_thorough=is_thorough,
            )
            if source:
                return RegressionTest({file: source})
    short = outcome.verdict not in SHARING_A_PROCESS and short_reproducer(runner, case, outcome)
    # Under this name, pytest does not collect it, and it shadows no module.
    beside = f"{name}-script.py"
    starting = Short(
        [STARTING.format(name=literal(beside))],
        ["import subprocess", "import sys", "from pathlib import Path"],
    )
    reason = f"{outcome.verdict}: {outcome.headline[:80]}"
    is_skipped = not outcome.failed and outcome.verdict != "ok"
    files = {
        file: _test_source(starting, name, ShortForm(), reason * is_skipped),
        beside: short or failing_alone(script, outcome.verdict, runner.sandbox).source,
    }
    return RegressionTest(files, () if short else script.stored)


def _class_of(name: str) -> str:
    return "Test" + name.title().replace("_", "")


def _test_source(short: Short, name: str, form: ShortForm, skipping: str = "") -> str:
    """All but the imports is in the test, so that no fault of the compiler stops collection."""
    imports, ending = [short.import_block], form.test_ending
    test = block(f"def test_{name}({'self' * form.uses_unittest})", [short.body])
    if form.uses_unittest:
        test = block(f"class {_class_of(name)}(unittest.TestCase)", [test])
        imports, ending = ["import unittest", *imports], ending or UNITTEST_ENDING
    if skipping:
        test = f"@pytest.mark.skip(reason={literal(skipping)})\n{test}"
        imports.append("import pytest")
    return formatted("\n\n\n".join(["\n\n".join(imports), test, ending]))
