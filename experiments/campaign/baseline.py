"""What `findings.known` names: a list of issues, an earlier run, a suite or the listed bugs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from ...compilers.errors import ErrorRules
from ...findings.finding import SUMMARY, Finding
from ...findings.known import NO_PATTERN, KnownIssue, digest_of, listed_bugs, read_known_issues
from ...findings.reduction import reducer_for
from ...findings.signature import Signature, signature_of
from ...findings.suites import Suite, read_suites
from ...findings.yaml_files import read_yaml
from ...graph.errors import InputError
from ...graph.model import Case
from ...graph.text_files import read_text, write_text
from ...runner.cases import Runner
from ...runner.outcome import FAILURES, Outcome
from ..store.inputs import NamedCase, collect_cases
from ..store.run_folder import STATE, read_state

__all__ = []  # internal

LISTED = "listed"
INHERITED = "baseline.yaml"  # in a run folder, so that the next run knows what this one knew
YAML = (".yaml", ".yml")
IDENTIFYING_SECONDS = 600


@dataclass
class Baseline:
    """It is read before the compiler starts, so that a mistake in it is reported at once."""

    issues: list[KnownIssue] = field(default_factory=list)
    inherited: list[KnownIssue] = field(default_factory=list)
    findings: list[tuple[Finding, str]] = field(default_factory=list)  # each with its compiler
    suites: list[tuple[Suite, list[NamedCase]]] = field(default_factory=list)

    @classmethod
    def read(cls, source: str | None, resumed: Path | None = None) -> "Baseline":
        """A `resumed` run keeps what it inherited, since an earlier run may be gone by now."""
        baseline, is_kept = cls(), bool(resumed and (resumed / INHERITED).is_file())
        if resumed and is_kept:
            baseline.inherited = read_known_issues(resumed / INHERITED)
        if source:
            baseline._add(source, Path(), (), is_kept)
        return baseline

    def _add(self, source: str, folder: Path, within: Sequence[Path], is_kept: bool) -> None:
        path = folder / Path(source).expanduser()
        if source == LISTED and not path.is_file():
            self.inherited += listed_bugs()
        elif path.is_dir() or (is_kept and not path.exists() and path.suffix.lower() not in YAML):
            if not is_kept:
                self._add_folder(path)
        elif path.resolve() in within:
            raise InputError(f"{path} takes known issues from itself")
        elif _is_suite(path):
            suites = [] if is_kept else read_suites(path)
            self.suites += [(suite, collect_cases(suite.paths)) for suite in suites]
        else:

            def include(other: str) -> None:
                self._add(other, path.parent, [*within, path.resolve()], is_kept)

            self.issues[:0] = read_known_issues(path, include)

    def _add_folder(self, folder: Path) -> None:
        runs = sorted(each.parent for each in folder.rglob(STATE))
        summaries = sorted(folder.rglob(SUMMARY))
        if not runs and not summaries:
            raise InputError(f"findings.known: {folder} holds no run and no finding")
        for run in runs:
            self.inherited += (
                read_known_issues(run / INHERITED) if (run / INHERITED).exists() else []
            )
        compilers = {run: read_state(run).get("compiler") or "" for run in runs}
        for summary in summaries:
            compiler = compilers.get(summary.parent.parent.parent, "")
            self.findings.append((Finding.read(summary.parent), compiler))

    def settle(self, runner: Runner, notify: Callable[[str], None]) -> list[KnownIssue]:
        """Runs the suites' failing cases. Returns the issues that apply to this compiler."""
        compiler = runner.compiler
        for issue in self.issues:
            if issue.warning:
                notify(f"warning: {issue.warning}")
        found = [_of_finding(*each, compiler.errors) for each in self.findings]
        for suite, cases in self.suites:
            notify(f"note: running the suite {suite.name!r} to learn its signatures")
            found += _of_suite(suite, cases, runner)
        unique = {
            (x.names, x.pattern, x.compiler, x.case): x for x in reversed([*self.inherited, *found])
        }
        self.inherited, self.findings, self.suites = [*unique.values()][::-1], [], []
        issues = [*self.issues, *self.inherited]
        return [each for each in issues if each.applies_to(compiler.build.version, compiler.name)]

    def save(self, run: Path) -> None:
        """After `settle`."""
        if self.inherited or (run / INHERITED).exists():
            entries = list(map(_as_entry, self.inherited))
            write_text(run / INHERITED, yaml.safe_dump(entries, sort_keys=False, width=1000))


def _is_suite(path: Path) -> bool:
    content = read_yaml(path)
    entries = content.values() if isinstance(content, dict) else ()
    return any(isinstance(each, dict) and "cases" in each for each in entries)


def _issue(name: str, signatures: Sequence[Signature], case: Case, compiler: str) -> KnownIssue:
    digest = digest_of(case) if signatures[0].culprit else ""
    names = frozenset(each.identity for each in signatures)
    return KnownIssue(
        NO_PATTERN, name, verdict=signatures[0].verdict, names=names, compiler=compiler, case=digest
    )


def _of_finding(finding: Finding, compiler: str, errors: ErrorRules) -> KnownIssue:
    signatures, parts = finding.names, finding.signature
    error = finding.folder / "error.txt"
    is_loud = parts.verdict in ("error", "crash")
    if is_loud and not (finding.aliases or finding.former) and error.is_file():
        # If the first release named it, its traceback gives the signature that it has today.
        text = read_text(error)
        names = {key: vars(parts)[key] for key in ("verdict", "stage", "compiler_pass", "location")}
        today = signature_of(Outcome(**names, message=text, log=text), errors)
        if text:
            signatures.append(replace(today, culprit=parts.culprit, target=parts.target))
    name = finding.known.name if finding.known else finding.signature.identifier
    issue = _issue(name, signatures, finding.original, compiler)
    return replace(issue, link=finding.known.link if finding.known else "")


def _of_suite(suite: Suite, cases: Sequence[NamedCase], runner: Runner) -> Iterator[KnownIssue]:
    """A case that fails otherwise than the suite expects is a regression, and not known."""
    for each in cases:
        expected = suite.expected(each.name, runner.compiler.build.version)
        if expected in FAILURES and (outcome := runner.run(each.case)).verdict == expected:
            reducer = reducer_for(runner, each.case, outcome, IDENTIFYING_SECONDS)
            signature = replace(reducer.identify(), target=reducer.target_group())
            yield _issue(each.name, [signature], each.case, runner.compiler.name)


def _as_entry(issue: KnownIssue) -> dict[str, object]:
    entry = {
        "name": issue.name,
        "link": issue.link,
        "compiler": issue.compiler,
        "case": issue.case,
        "verdict": issue.verdict,
        "fixed": issue.fixed,
        "signatures": sorted(issue.names),
        "pattern": "" if issue.pattern is NO_PATTERN else issue.pattern.pattern,
    }
    return {key: value for key, value in entry.items() if value}
