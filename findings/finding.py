"""One finding, and the folder that shows it to the compiler's maintainers."""

import json
import platform
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..compilers.protocol import Compiler
from ..graph.case_file import read_case, write_case
from ..graph.errors import InputError
from ..graph.model import Case, Graph
from ..graph.text_files import read_text, write_text
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .known import KnownIssue
from .picture import draw_graph
from .reduction import Reducer
from .reproducer import failing_alone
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
    _drawn: Graph | None = field(default=None, init=False, repr=False)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            data = json.loads(read_text(folder / SUMMARY))
            signature, known = Signature(**data["parts"]), None
            if "known" in data:
                pattern = re.compile(re.escape(str(signature)))
                known = KnownIssue(pattern, data["known"], data["link"])
            facts = {key: data[key] for key in FACTS}
            rest = data["indices"], facts, data["awaits_reduction"]
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{folder / SUMMARY} is damaged ({error!r})") from None
        return cls(signature, folder, read_case(folder / "original.json"), known, *rest)

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.signature.verdict,
            "signature": str(self.signature),
            "count": max(len(self.indices), 1),
            "indices": self.indices,
            "parts": vars(self.signature),
            **self.facts,
            "awaits_reduction": self.awaits_reduction,
            **({"known": self.known.name, "link": self.known.link} if self.known else {}),
        }

    def write(self, reducer: Reducer, runner: Runner, outcome: Outcome) -> None:
        """Writes every file for the reducer's case, to which `outcome` belongs."""
        case, compiler = reducer.case, runner.compiler
        subject = culprit_of(case) if len(case.graph.nodes) <= 4 else f"{case.vertices} operators"
        symptom = self.signature.message if outcome.difference else outcome.headline[:160]
        self.facts = {
            "title": f"{subject}: {symptom}",
            "vertices": case.vertices,
            "original_vertices": self.original.vertices,
            "minimal": reducer.is_minimal,
            "reduction_runs": reducer.runs,
            "frontend": compiler.build.frontend,
            "versions": compiler.versions,
        }
        script = failing_alone(runner.write(case), outcome.verdict, runner.sandbox).source
        self.folder.mkdir(parents=True, exist_ok=True)
        write_case(case, self.folder / "case.json", durable=True)
        write_case(self.original, self.folder / "original.json", durable=True)
        write_text(self.folder / "error.txt", f"{outcome.message}\n\n{outcome.log}\n")
        write_text(self.folder / "repro.py", script)
        write_text(self.folder / "report.md", self._report(outcome, script, compiler))
        with WRITING:
            if case.graph is not self._drawn:  # a picture costs as much as a small case
                draw_graph(case.graph, self.folder / "graph.png")
                self._drawn = case.graph
        self.write_summary()

    def write_summary(self) -> None:
        with WRITING:
            text = json.dumps(self.to_json(), indent=2) + "\n"
            write_text(self.folder / SUMMARY, text, durable=True)

    def _report(self, outcome: Outcome, script: str, compiler: Compiler) -> str:
        build = compiler.build
        environment = [
            " with ".join(filter(None, [compiler.title, build.backend])),
            build.runtime,
            f"{platform.system()} {platform.machine()}",
        ]
        listed = "".join(f"- {line}\n" for line in environment if line)
        places = {
            "stage": outcome.stage,
            "pipeline": outcome.pipeline,
            "pass": outcome.compiler_pass,
            "source": outcome.location,
        }
        where = ", ".join(f"{name} `{place}`" for name, place in places.items() if place)
        steps = (
            _fenced(script, "python") if len(script) < 50_000 else "Run the attached `repro.py`."
        )
        title = re.sub(r"([\\`*<>\[\]])", r"\\\1", self.facts["title"])
        return (
            f"# [Bug][{build.frontend.title() or compiler.name}] {title}\n\n"
            "### Expected behavior\n\n"
            "The graph is well-typed, so it should compile, run, and agree with NumPy.\n\n"
            f"### Actual behavior\n\nVerdict `{outcome.verdict}` at {where}.\n\n"
            f"{_fenced(outcome.message[:3000])}\n\n"
            f"### Environment\n\n{listed}\n"
            f"### Steps to reproduce\n\n{steps}\n"
        )


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
