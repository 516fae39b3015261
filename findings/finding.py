"""One finding, and the folder that shows it to the compiler's maintainers."""

import json
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..graph.case_file import read_case, write_case
from ..graph.contents import drop_unused, store
from ..graph.errors import InputError
from ..graph.model import Case, Graph, Model
from ..graph.text_files import read_text, write_text
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .blame import Blame
from .bug_report import LONG_SCRIPT, ORDINARY_CASE, BugReport, title_of
from .harm import Harm
from .known import KnownIssue
from .picture import draw_graph
from .program_files import show_program
from .reproducer import failing_alone
from .search import Search
from .signature import Signature

SUMMARY = "finding.json"
NAMES, MOST_NAMES = ("aliases", "former"), 100
FACTS = (
    *("title", "vertices", "original_vertices", "minimal", "reduction_runs"),
    *("frontend", "versions"),
)
LATER_FACTS = ("culprit_pass", "harm", "rank", "ordinary")
# One thread may count a failure while another writes the reduced case, and both draw.
WRITING = threading.RLock()


@dataclass(frozen=True)
class Insight:
    """What further runs show of a reduced case. `ordinary` is as `Search.find_ordinary` has it."""

    blame: Blame | None = None
    ordinary: Case | bool | None = None
    short_script: str | None = None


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
    aliases: list[Signature] = field(default_factory=list)  # other signatures of the same bug
    former: list[Signature] = field(default_factory=list)  # by the first release's rules
    listed: str = ""  # the name of the bug that it repeats
    _drawn: Graph | Model | None = field(default=None, init=False, repr=False)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            data = json.loads(read_text(folder / SUMMARY))
            signature, known = Signature(**data["parts"]), None
            if "known" in data:
                pattern = re.compile(re.escape(str(signature)))
                known = KnownIssue(pattern, data["known"], data["link"])
            facts = {key: data[key] for key in (*FACTS, *data.keys() & {*LATER_FACTS})}
            rest = data["indices"], facts, data["awaits_reduction"], data.get("targets", [])
            aliases, former = (
                [Signature(**x["parts"]) for x in data.get(key, [])] for key in NAMES
            )
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{folder / SUMMARY} is damaged ({error!r})") from None
        original, listed = read_case(folder / "original.json"), data.get("listed", "")
        return cls(signature, folder, original, known, *rest, aliases, former, listed)

    @property
    def names(self) -> list[Signature]:
        return [self.signature, *self.aliases]

    @property
    def rank(self) -> int:
        """0 is the most harmful."""
        return self.facts.get("rank", Harm.of_verdict(self.signature.verdict).rank)

    def add_names(self, signature: Signature, former: Signature) -> None:
        for names, name in ((self.aliases, signature), (self.former, former)):
            is_new = name.identity not in (each.identity for each in [self.signature, *names])
            names += [name] * (is_new and len(names) < MOST_NAMES)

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
            **({"listed": self.listed} if self.listed else {}),
            **{key: list(map(_name_to_json, names)) for key in NAMES if (names := vars(self)[key])},
            "awaits_reduction": self.awaits_reduction,
            **({"known": self.known.name, "link": self.known.link} if self.known else {}),
        }

    def write(
        self, reducer: Search, runner: Runner, outcome: Outcome, insight: Insight | None = None
    ) -> None:
        """Writes every file for the reducer's case, to which `outcome` belongs."""
        case, compiler = reducer.case, runner.compiler_for(reducer.case)
        insight = insight or Insight()
        own = outcome.compiler_pass if compiler.blames_passes else reducer.culprit_pass
        culprit = insight.blame.name if insight.blame else own
        is_ordinary = None if insight.ordinary is None else bool(insight.ordinary)
        is_reduced = reducer.is_minimal or bool(
            self.signature.culprit and not self.signature.is_rough
        )
        harm = Harm.of(case, outcome, is_reduced, is_ordinary)
        self.facts = {
            "title": title_of(case, outcome, self.signature, culprit, reducer.is_minimal),
            **({"culprit_pass": culprit} if culprit else {}),
            "harm": str(harm),
            "rank": harm.rank,
            "ordinary": is_ordinary,
            "vertices": case.vertices,
            "original_vertices": self.original.vertices,
            "minimal": reducer.is_minimal,
            "reduction_runs": reducer.runs,
            "frontend": compiler.build.frontend,
            "versions": compiler.versions,
        }
        script = failing_alone(runner.write(case), outcome.verdict, runner.sandbox)
        cases = {"case.json": case, "original.json": self.original}
        if isinstance(insight.ordinary, Case) and insight.ordinary is not case:
            cases[ORDINARY_CASE] = insight.ordinary
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in (ORDINARY_CASE, LONG_SCRIPT):
            (self.folder / name).unlink(missing_ok=True)
        store(script.stored, self.folder)
        for name, each in cases.items():
            write_case(each, self.folder / name, durable=True)
        write_text(self.folder / "error.txt", f"{outcome.message}\n\n{outcome.log}\n")
        write_text(self.folder / "repro.py", insight.short_script or script.source)
        if insight.short_script:
            write_text(self.folder / LONG_SCRIPT, script.source)
        contents = (content for each in cases.values() for content in each.contents)
        drop_unused([*script.stored, *contents], self.folder)
        report = BugReport(
            compiler=compiler,
            outcome=outcome,
            facts=self.facts,
            target=self.signature.target and compiler.route_of(self.original).target,
            script=script,
            short_script=insight.short_script,
            listing=self._show(case),
            blame=insight.blame,
            listed=self.listed,
        )
        write_text(self.folder / "report.md", str(report))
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


def _name_to_json(signature: Signature) -> dict[str, Any]:
    return {"id": signature.identifier, "signature": str(signature), "parts": vars(signature)}
