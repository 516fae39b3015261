"""Runs the same cases on two builds, and collects how their verdicts and choices differ."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ..compatibility.defaults import implied_comparison
from ..compilers.choices import Call, ChoiceChange, ChoiceComparison, ChoiceRecording
from ..frontends.writing.source import UnsupportedError
from ..graph.checked import COMPILED_ONLY
from ..graph.errors import InvalidGraphError
from ..graph.model import Case
from ..runner.cases import Runner
from ..runner.outcome import Outcome

AFTER_COMPILING = ("source", "run", "kernels", "check")


@dataclass(frozen=True)
class Pair:
    """A case on both builds. It is not stable if its verdicts differed, but not so on a rerun."""

    name: str
    old: Outcome
    new: Outcome
    is_stable: bool = True
    compare: Callable[[Any, Any], ChoiceComparison] = implied_comparison  # of the two notes

    @property
    def kind(self) -> str:
        if not self.is_stable:
            return "unstable"
        if self.old.verdict == self.new.verdict:
            return "same"
        if self.old.verdict == "ok":
            return "broke"
        # Without an emulator, the new build has not shown that a kernel is right now.
        is_unrun = self.new.message.startswith(COMPILED_ONLY) and self.old.stage in AFTER_COMPILING
        is_unrun = is_unrun and self.old.stage not in self.new.seconds
        return "fixed" if self.new.verdict == "ok" and not is_unrun else "changed"


def run_pair(name: str, case: Case, old: Runner, new: Runner) -> Pair:
    recording = shared_recording(old, new)
    before, after = (
        _run_recorded(runner, case, recording) if recording else runner.run(case)
        for runner in (old, new)
    )
    is_stable = before.verdict == after.verdict or all(
        runner.run(case).verdict == first.verdict for runner, first in [(old, before), (new, after)]
    )
    if recording:
        return Pair(name, before, after, is_stable, recording.compare)
    return Pair(name, replace(before, notes=None), replace(after, notes=None), is_stable)


def shared_recording(old: Runner, new: Runner) -> ChoiceRecording | None:
    """Choices compare only if both record them in one way, which takes the same frontend."""
    recording = old.compiler.choice_recording()
    return recording if recording == new.compiler.choice_recording() else None


def _run_recorded(runner: Runner, case: Case, recording: ChoiceRecording) -> Outcome:
    try:
        script = runner.write(case)
    except (InvalidGraphError, UnsupportedError):
        return runner.run(case)
    recorder = replace(script, body=script.body + recording.appendix)
    recorded = runner.pool.run_script(recorder, check_leaks=False)
    if recorded.verdict == "ok" and not runner.sandbox.leaks:
        return recorded
    # Recording costs time and holds memory, so it must not be what a failure is blamed on.
    notes = recorded.notes or {"failure": recorded.headline}
    return replace(runner.run(case), notes=notes)


@dataclass
class VersionDiff:
    """A call that changes in several cases is kept once, with the choices of the first."""

    cases: int = 0
    old_verdicts: Counter[str] = field(default_factory=Counter)
    new_verdicts: Counter[str] = field(default_factory=Counter)
    pairs: list[Pair] = field(default_factory=list)  # those of a kind other than `same`
    choices: dict[tuple[str, Call], ChoiceChange] = field(default_factory=dict)
    compared: set[Call] = field(default_factory=set)
    unpaired: set[Call] = field(default_factory=set)
    unrecorded: dict[str, str] = field(default_factory=dict)  # why, by case

    @property
    def differs(self) -> bool:
        return bool(self.choices) or any(pair.is_stable for pair in self.pairs)

    def add(self, pair: Pair) -> None:
        self.cases += 1
        self.old_verdicts[pair.old.verdict] += 1
        self.new_verdicts[pair.new.verdict] += 1
        if pair.kind != "same":
            self.pairs.append(pair)
        notes = pair.old.notes, pair.new.notes
        if not all(notes):
            return
        if failures := [each["failure"] for each in notes if "failure" in each]:
            self.unrecorded[pair.name] = failures[0]
            return
        try:
            comparison = pair.compare(*notes)
        except (SyntaxError, RecursionError, MemoryError) as error:  # Python's limits on nesting
            self.unrecorded[pair.name] = f"a kernel cannot be read ({error})"
            return
        self.compared |= comparison.compared
        self.unpaired |= comparison.unpaired
        for change in comparison.changes:
            first = self.choices.get((change.kind, change.call), change)
            self.choices[change.kind, change.call] = replace(
                first,
                pipelines=tuple(dict.fromkeys(first.pipelines + change.pipelines)),
                cases=tuple(dict.fromkeys([*first.cases, pair.name])),
            )
