"""One finding, and the folder that shows it to the compiler's maintainers."""

import json
import platform
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..compilers.protocol import Compiler, frontend_title
from ..frontends.writing.script import Script
from ..graph.case_file import read_case, write_case
from ..graph.contents import drop_unused, store
from ..graph.errors import InputError
from ..graph.model import Case, Graph, Model
from ..graph.text_files import read_text, write_text
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .known import KnownIssue
from .picture import draw_graph
from .program_files import show_program
from .reproducer import failing_alone
from .search import Search
from .signature import Signature, culprit_of

SUMMARY = "finding.json"
FACTS = (
    *("title", "vertices", "original_vertices", "minimal", "reduction_runs"),
    *("frontend", "versions"),
)
# One thread may count a failure while another writes the reduced case, and both draw.
WRITING = threading.RLock()


@dataclass
class Finding:
    signature: Signature
    folder: Path
    original: Case
    known: KnownIssue | None = None
    indices: list[int] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    awaits_reduction: bool = False
    targets: list[str] = field(default_factory=list)  # those that its cases named
    _drawn: Graph | Model | None = field(default=None, init=False, repr=False)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            data = json.loads(read_text(folder / SUMMARY))
            signature, known = Signature(**data["parts"]), None
            if "known" in data:
                pattern = re.compile(re.escape(str(signature)))
                known = KnownIssue(pattern, data["known"], data["link"])
            facts = {key: data[key] for key in (*FACTS, *data.keys() & {"culprit_pass"})}
            rest = data["indices"], facts, data["awaits_reduction"], data.get("targets", [])
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{folder / SUMMARY} is damaged ({error!r})") from None
        return cls(signature, folder, read_case(folder / "original.json"), known, *rest)

    def count(self, index: int, case: Case) -> None:
        self.indices.append(index)
        self.targets = sorted({*self.targets, case.route.target} - {""})

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.signature.verdict,
            "signature": str(self.signature),
            "count": max(len(self.indices), 1),
            "indices": self.indices,
            "parts": vars(self.signature),
            **self.facts,
            **({"targets": self.targets} if self.targets else {}),
            "awaits_reduction": self.awaits_reduction,
            **({"known": self.known.name, "link": self.known.link} if self.known else {}),
        }

    def write(self, reducer: Search, runner: Runner, outcome: Outcome) -> None:
        """Writes every file for the reducer's case, to which `outcome` belongs."""
        case, compiler = reducer.case, runner.compiler_for(reducer.case)
        subject = culprit_of(case) if case.vertices <= 4 else f"{case.vertices} operators"
        symptom = self.signature.message if outcome.difference else outcome.headline[:160]
        blamed = f" after {reducer.culprit_pass}" if reducer.culprit_pass else ""
        place = f" on {self.signature.target}" if self.signature.target else ""
        culprit = outcome.compiler_pass if compiler.blames_passes else reducer.culprit_pass
        self.facts = {
            "title": f"{subject}{blamed}{place}: {symptom}",
            **({"culprit_pass": culprit} if culprit else {}),
            "vertices": case.vertices,
            "original_vertices": self.original.vertices,
            "minimal": reducer.is_minimal,
            "reduction_runs": reducer.runs,
            "frontend": compiler.build.frontend,
            "versions": compiler.versions,
        }
        script = failing_alone(runner.write(case), outcome.verdict, runner.sandbox)
        self.folder.mkdir(parents=True, exist_ok=True)
        store(script.stored, self.folder)
        write_case(case, self.folder / "case.json", durable=True)
        write_case(self.original, self.folder / "original.json", durable=True)
        write_text(self.folder / "error.txt", f"{outcome.message}\n\n{outcome.log}\n")
        write_text(self.folder / "repro.py", script.source)
        drop_unused([*script.stored, *case.contents, *self.original.contents], self.folder)
        listing = self._show(case)
        write_text(self.folder / "report.md", self._report(outcome, script, listing, compiler))
        self.write_summary()

    def _show(self, case: Case) -> str:
        """Draws the case. A model also gets its own files, and is returned as text."""
        with WRITING:
            # A picture costs as much as a small case, so one that will be replaced is left out.
            is_drawn = self.awaits_reduction or (case.model or case.graph) is self._drawn
            self._drawn = self._drawn if is_drawn else case.model or case.graph
            if case.model and case.model.frontend == "torch":
                return show_program(case.model, self.folder, draw=not is_drawn)
            if case.model:
                # Importing onnx takes a second, which other runs need not pay.
                from .model_files import show_model

                return show_model(case.model, self.folder, draw=not is_drawn)
            if not is_drawn:
                draw_graph(case.graph, self.folder / "graph.png")
        return ""

    def write_summary(self) -> None:
        with WRITING:
            text = json.dumps(self.to_json(), indent=2) + "\n"
            write_text(self.folder / SUMMARY, text, durable=True)

    def _report(self, outcome: Outcome, script: Script, listing: str, compiler: Compiler) -> str:
        build = compiler.build
        environment = [
            " with ".join(filter(None, [compiler.title, build.backend])),
            build.runtime,
            f"{platform.system()} {platform.machine()}",
        ]
        listed = "".join(f"- {line}\n" for line in environment if line)
        places = {
            "stage": outcome.stage,
            "target": self.signature.target and compiler.route_of(self.original).target,
            "pipeline": outcome.pipeline,
            "pass": self.facts.get("culprit_pass") or outcome.compiler_pass,
            "source": outcome.location,
        }
        where = ", ".join(f"{name} `{place}`" for name, place in places.items() if place)
        steps = _fenced(script.source, "python")
        if len(script.source) >= 50_000 or script.stored:
            steps = "Run the attached `repro.py`" + (
                ", with its `models` folder." if script.stored else "."
            )
        expected = "The graph is well-typed, so it should compile, run, and agree with NumPy."
        if build.frontend == "torch":
            expected = "The program runs in eager mode, so it should compile and give the same."
        elif listing:
            expected = (
                "The model passes ONNX's checker, so it should run and give the right values."
            )
        expected += f"\n\n{_fenced(listing)}" if listing else ""
        title = re.sub(r"([\\`*<>\[\]])", r"\\\1", self.facts["title"])
        return (
            f"# [Bug][{frontend_title(build.frontend) or compiler.name}] {title}\n\n"
            "### Expected behavior\n\n"
            f"{expected}\n\n"
            f"### Actual behavior\n\nVerdict `{outcome.verdict}` at {where}.\n\n"
            f"{_fenced(outcome.message[:3000])}\n\n"
            f"### Environment\n\n{listed}\n"
            f"### Steps to reproduce\n\n{steps}\n"
        )


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
