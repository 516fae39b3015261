"""Tries a compiler's short forms of a case, and keeps one that behaves like the long script."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator
from tokenize import TokenError
from typing import Any

from ..compilers.short_form import Request, ShortForm
from ..frontends.writing.formatting import WIDTH
from ..frontends.writing.script import Script
from ..frontends.writing.short import MOST_LINES, Aim, Short, from_file
from ..frontends.writing.source import UnsupportedError
from ..graph.model import Case
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .signature import without_specifics

__all__ = []  # internal

# To try a timeout would take as long again, and a leak needs a sanitizer around the script.
SHOWN_VERDICTS = ("ok", "error", "mismatch", "crash", "oom")
MOST_OPERATORS = 30
LONGEST = 200  # lines, of a script that is kept when none has `MOST_LINES`
WIDEST = WIDTH + 20
MOST_TRIALS = 3
MEMORY_LIMIT = "resource.setrlimit(resource.RLIMIT_DATA, ({} * 2**20,) * 2)"
LEAST_MEMORY_MB = 2048  # that limit also counts what loading the compiler took
# The long script is always there, so no fault in writing a short one may end a run.
WRITING_ERRORS = (
    *(UnsupportedError, ValueError, TypeError, LookupError, AttributeError),
    *(ArithmeticError, SyntaxError, TokenError),
)
OWN_FRAME = re.compile(r'short_script\.py", line \d+, in .*\n\s*(.*)')
ASSERTION = re.compile(r"\w+\.testing\.assert_")
# What an assertion's statement or its message says of each kind of difference.
KINDS = {
    "dtype": r"\.dtype\b|attribute 'dtype'",
    "shape": r"\.shape\b|\(len\(|attribute 'shape'|\(shapes .* mismatch\)",
    "nan": r"nan location mismatch|[Aa]bsolute difference: nan",
    "value": "",
}


def verified_source(
    runner: Runner,
    case: Case,
    outcome: Outcome,
    render: Callable[[Short], str] = lambda short: short.script,
    *,
    call: str = "",
    is_thorough: bool = False,
) -> str | None:
    """`render` gives a draft's source, and `call` is what runs it once that is imported."""
    if outcome.verdict not in SHOWN_VERDICTS or case.vertices > MOST_OPERATORS:
        return None
    if outcome.verdict == "oom" and runner.sandbox.memory_mb < LEAST_MEMORY_MB:
        return None
    form = runner.compiler_for(case).short_form()
    sources = _in_order(map(render, _drafts(runner, form, case, outcome, is_thorough)))
    for source in itertools.islice(sources, MOST_TRIALS):
        trial = from_file(source, form.preparation, call)
        if _is_alike(runner, form, outcome, runner.pool.run_script(trial, check_leaks=False)):
            return source
    return None


def _drafts(
    runner: Runner, form: ShortForm, case: Case, outcome: Outcome, is_thorough: bool
) -> Iterator[Short]:
    def ask(script: Script) -> tuple[Any, str]:
        answer = runner.pool.run_script(script, check_leaks=False)
        return answer.notes, answer.log

    shared = Aim.__dataclass_fields__.keys() - {"is_thorough"}
    aim = Aim(**{name: getattr(outcome, name) for name in shared}, is_thorough=is_thorough)
    limit = MEMORY_LIMIT.format(runner.sandbox.memory_mb) * (outcome.verdict == "oom")
    for draft in form.drafts(Request(case, aim, runner.aside, ask)):
        yield Short([limit, *draft.paragraphs], [*draft.imports, "import resource"])


def _in_order(sources: Iterator[str]) -> Iterator[str]:
    """Those that are short enough first. The next is written only if it is needed."""
    seen: list[str] = []
    with contextlib.suppress(*WRITING_ERRORS):
        for source in (each for each in sources if each not in seen and _is_moderate(each)):
            seen.append(source)
            if source.count("\n") <= MOST_LINES:
                yield source
    yield from (each for each in seen if each.count("\n") > MOST_LINES)


def _is_moderate(source: str) -> bool:
    lines = source.splitlines()
    return len(lines) <= LONGEST and max(map(len, lines)) <= WIDEST


def _is_alike(runner: Runner, form: ShortForm, long: Outcome, short: Outcome) -> bool:
    if long.verdict == "ok":
        return short.verdict == "ok"
    if long.verdict == "mismatch":
        seen = _difference_in(short)
        # These name what differs, not how, and are the first that a draft asserts.
        return seen == long.difference or bool(seen and long.difference not in KINDS)

    def gist(outcome: Outcome) -> str:
        line = form.own_words(outcome.message).partition("\n")[0]
        return without_specifics(runner.compiler.errors.mask_names(line))

    if long.verdict == "crash":
        is_same = short.verdict == "crash" and short.headline[:30] == long.headline[:30]
    else:  # the long script may have known better than to take it for a refusal
        is_same = short.verdict in (long.verdict, "unsupported")
    # An error has no place if the long script raised it anew, to give it a better message.
    return is_same and gist(short) == gist(long) and long.location in ("", short.location)


def _difference_in(outcome: Outcome) -> str:
    """Nothing, unless one of the script's own assertions failed."""
    statement = "".join(OWN_FRAME.findall(outcome.log)[-1:])
    if not (outcome.message.startswith("AssertionError") and ASSERTION.match(statement)):
        return ""
    text = f"{statement}\n{outcome.message}"
    return next(kind for kind, pattern in KINDS.items() if re.search(pattern, text))
