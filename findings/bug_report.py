"""A finding in words: its title, and the report for the compiler's maintainers."""

import difflib
import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..compilers.protocol import Compiler, frontend_title
from ..frontends.writing.script import Script
from ..graph.model import Case
from ..graph.passes import name_of
from ..runner.outcome import Outcome
from .blame import Blame
from .signature import UNREDUCED, Signature

__all__ = []  # internal

MOST_NAMED = 4
LONGEST_INLINE = 50_000
LONG_SCRIPT, ORDINARY_CASE = "repro_full.py", "ordinary.json"
ORDINARY = {
    True: "It also shows with float32 and ordinary sizes.",
    False: "It did not show with float32 and ordinary sizes.",
}


def title_of(
    case: Case, outcome: Outcome, signature: Signature, culprit_pass: str, is_minimal: bool
) -> str:
    """Of a case that is not minimal, it names only what is known to play a part."""
    symptom = signature.message if outcome.difference else outcome.headline[:160]
    place = f" on {signature.target}" if signature.target else ""
    if is_minimal:
        passes = sorted({*map(name_of, case.passes), culprit_pass} - {""})
        after = f" after {', '.join(passes)}" if passes else ""
        return f"{_operators(case)}{after}{place}: {symptom}"
    if signature.is_rough:
        subject = signature.culprit.removeprefix(UNREDUCED)
        subject += " or an operator before it" * (case.vertices > 1)
    elif signature.culprit:
        subject = signature.culprit
    else:
        caller = signature.location.rpartition(" from ")[2]
        known = [culprit_pass or signature.compiler_pass, caller]
        few = [_operators(case)] * (len(set(case.operators)) <= MOST_NAMED)
        subject = " in ".join(filter(None, [*few, ", ".join(filter(None, known))]))
    size = f"{case.vertices} operator{'s' * (case.vertices != 1)}"
    return f"{subject or _operators(case)}{place}: {symptom} (unreduced, {size})"


def _operators(case: Case) -> str:
    names = sorted(set(case.operators)) or ["no operator"]
    rest = [f"{len(names) - MOST_NAMED} more"] * (len(names) > MOST_NAMED)
    return " + ".join(names[:MOST_NAMED] + rest)


@dataclass(frozen=True, kw_only=True)
class BugReport:
    """`facts` are those of finding.json, and `listing` is a model as text."""

    compiler: Compiler
    outcome: Outcome
    facts: Mapping[str, Any]
    target: str
    script: Script
    short_script: str | None
    listing: str
    blame: Blame | None
    listed: str

    def __str__(self) -> str:
        build = self.compiler.build
        title = re.sub(r"([\\`*<>\[\]])", r"\\\1", self.facts["title"])
        environment = [
            " with ".join(filter(None, [self.compiler.title, build.backend])),
            build.runtime,
            f"{platform.system()} {platform.machine()}",
        ]
        sections = {
            "Expected behavior": self._expected(),
            "Actual behavior": self._actual(),
            "The pass to blame": self._blamed(),
            "Environment": "\n".join(f"- {line}" for line in environment if line),
            "Steps to reproduce": self._steps(),
        }
        heading = f"# [Bug][{frontend_title(build.frontend) or self.compiler.name}] {title}"
        parts = (f"### {name}\n\n{text}" for name, text in sections.items() if text)
        return "\n\n".join([heading, *parts]) + "\n"

    def _expected(self) -> str:
        text = "The graph is well-typed, so it should compile, run, and agree with NumPy."
        if self.compiler.build.frontend == "torch":
            text = "The program runs in eager mode, so it should compile and give the same."
        elif self.listing:
            text = "The model passes ONNX's checker, so it should run and give the right values."
        return f"{text}\n\n{_fenced(self.listing)}" if self.listing else text

    def _actual(self) -> str:
        outcome = self.outcome
        places = {
            "stage": outcome.stage,
            "target": self.target,
            "pipeline": outcome.pipeline,
            "pass": self.facts.get("culprit_pass") or outcome.compiler_pass,
            "source": outcome.location,
        }
        where = ", ".join(f"{name} `{place}`" for name, place in places.items() if place)
        remarks = [
            f"Harm: {self.facts['harm']}.",
            ORDINARY.get(self.facts["ordinary"], ""),
            "" if self.facts["minimal"] else "The case is not fully reduced.",
            self.listed and f"It has the signature of `{self.listed}`, a bug that graphcov lists.",
        ]
        return (
            f"Verdict `{outcome.verdict}` at {where}.\n\n{_fenced(outcome.message[:3000])}\n\n"
            + " ".join(filter(None, remarks))
        )

    def _blamed(self) -> str:
        if not (blame := self.blame):
            return ""
        parts = [f"`{blame.name}`. {blame.evidence}".strip()]
        for label, text in (("Before", blame.before), ("After", blame.after)):
            parts += [f"{label} it:", _fenced(text, blame.language)] if text else []
        before, after = blame.before.splitlines(), blame.after.splitlines()
        changes = list(difflib.unified_diff(before, after, lineterm="", n=1))[2:]
        if before and changes and len(changes) < len(after) / 2:
            parts[1:1] = ["What it changes:", _fenced("\n".join(changes), "diff")]
        return "\n\n".join(parts)

    def _steps(self) -> str:
        if self.short_script:
            return _fenced(self.short_script, "python")
        if self.script.stored:
            return "Run the attached `repro.py`, with its `models` folder."
        if len(self.script.source) >= LONGEST_INLINE:
            return "Run the attached `repro.py`."
        return _fenced(self.script.source, "python")


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
