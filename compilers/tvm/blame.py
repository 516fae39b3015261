"""Finds the pass at fault, among a case's optional passes and those of TVM's own pipelines."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...frontends.writing.script import with_support
from ...graph.passes import PASSES, name_of
from ..blame import Blame, Inquiry, Trial, last_needed
from ..excerpts import contrast, excerpt
from .script import HELPERS, Compilation

__all__ = []  # internal

# These only report what an earlier pass did.
CHECKS = re.compile(r"Verify\w+|InferType")
# Without one of these nothing compiles, or it means something else, so removal proves nothing.
LOWERINGS = re.compile(
    r"(Lower|Dispatch|Annotate|Attach|Make|Split|Bind|Inject|Verify|BF16|FP8|Qnn|PlanDevices)\w*"
    r"|LegalizeOps|FuseTIR|ToNonDataflow|RemovePurityChecking|CallTIRRewrite|ComputePrimValue"
    r"|VMShapeLower|CanonicalizeLoop|ConvertBlocksToOpaque|\w+ThreadBinding|\w*Flatten(Buffer)?"
    r"|ThreadSync|InferFragment|TransformMmaBufferLayout|Filter|ConvertSSA|InferType|LabelOps"
    r"|SimplifyInference|RelayToTIRTargetHook|ExtractPrimFuncConstants"
)
# On a GPU, these decide which threads share a buffer.
GPU_LOWERINGS = re.compile(
    rf"{LOWERINGS.pattern}|PlanAndUpdateBufferAllocationLocation|CompactBufferAllocation"
)
AFTER_COMPILING = ("run", "kernels", "check")
APPENDIX = """\
WATCH = globals().get("PassWatch")
RECORD = PassRecord({limits!r}, {shown!r}, {is_survey!r})


def run(pipeline, monitor, run=run):
    global PassWatch
    RECORD.begin(monitor, is_first=pipeline == PIPELINES[0])
    PassWatch = RECORD.watch(WATCH, {steps!r})
    return run(pipeline, monitor, [RECORD.instrument()])
"""
# The first stands in every kernel, and is long. The others are comments.
TARGET = re.compile(r"(?<=T\.target\()\{.*?\}(?=\))")
BOILERPLATE = re.compile(r"^(# (from|import|Metadata) |#\[version|/\* For debug).*", re.MULTILINE)


class Entry(NamedTuple):
    """One run of a pass, as `PassRecord` names it."""

    name: str
    earlier: int
    is_step: bool

    def matches(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(self.name.rpartition(".")[2]))


class PassSearch:
    def __init__(self, inquiry: Inquiry, compilation: Compilation) -> None:
        self._inquiry, self._compilation = inquiry, compilation
        self._passes = inquiry.case.passes
        self._lowerings = GPU_LOWERINGS if compilation.destination.is_gpu else LOWERINGS
        self._changed: list[Entry] = []

    def blame(self) -> Blame | None:
        if self._inquiry.failure.stage not in ("compile", "source", *AFTER_COMPILING):
            return None  # no pass has run yet
        survey = self._run(is_survey=True)
        if not (survey.is_alike and survey.notes):
            return None
        running, self._changed, flawed = (
            [Entry(*each) for each in survey.notes[key]] for key in ("running", "changed", "flawed")
        )
        if flawed and (found := self._spoiler(flawed[0])):
            return found
        running = [each for each in running if not each.matches(CHECKS)]
        if survey.stage == "compile" and running:
            # On IR that is unsound already, a pass may fail.
            if flawed or not survey.notes["was_sound"]:
                return None
            return self._shown(running[-1], "The failure arises in this pass.")
        suspects = [x.name for x in self._changed if not (x.is_step or x.matches(self._lowerings))]
        suspects = list(dict.fromkeys(suspects))
        minimal = self._run_skipping(suspects) if suspects else survey
        if minimal.is_alike or minimal.stage in AFTER_COMPILING:
            # What the optional passes leave is wrong already, whatever a later pass makes of it.
            return self._optional_culprit() or self._default_culprit(suspects)
        return self._default_culprit(suspects) or self._optional_culprit()

    def _spoiler(self, entry: Entry) -> Blame | None:
        """The first pass to leave unsound IR, if the failure needs it."""
        if entry.is_step:
            trial = self._run_without([self._position_of(entry)])
        elif entry.matches(self._lowerings):
            return None
        else:
            trial = self._run_skipping([entry.name])
        if trial.is_alike or trial.verdict not in ("ok", "unsupported", "error", "mismatch"):
            return None
        flaw = "It leaves ill-formed IR, or changes the result's type."
        return self._shown(entry, f"{flaw} Without it, this failure goes away.")

    def _default_culprit(self, suspects: Sequence[str]) -> Blame | None:
        name = last_needed(suspects, lambda names: _cure(self._run_skipping(names)))
        if not name:
            return None
        # Any change to the code may hide a stray access to memory, but seldom three in a row.
        at = suspects.index(name)
        if any(self._run_skipping(x).is_alike for x in (suspects[at:], suspects[: at + 1])):
            return None
        # Of several runs, the first after which it is too late to leave out the rest.
        *earlier, last = (x for x in self._changed if x.name == name and not x.is_step)
        harmful = (x for x in earlier if not self._run(limits={name: x.earlier + 1}).is_cured)
        evidence = "It is part of TVM's own pipeline. With it turned off, the failure goes away."
        return self._shown(next(harmful, last), evidence)

    def _optional_culprit(self) -> Blame | None:
        steps = {self._position_of(each): each for each in self._changed if each.is_step}
        named = self._steps_of(self._passes)
        settings = [
            at for at, x in enumerate(self._passes) if self._is_own(x) and name_of(x) not in named
        ]
        # Legalising early does nothing that the pipeline would not.
        suspects = [at for at in (*steps, *settings) if name_of(self._passes[at]) != "LegalizeOps"]
        found = last_needed(suspects, lambda positions: _cure(self._run_without(positions)))
        if found is None:
            return None
        if found in steps:
            return self._shown(steps[found], "Without this optional pass, the failure goes away.")
        name = name_of(self._passes[found])
        return Blame(name, evidence="Without this setting, the failure goes away.")

    def _shown(self, entry: Entry, evidence: str) -> Blame | None:
        trial = self._run(shown=entry)
        if trial.is_cured:
            return None  # it fails only now and then, so no cure has proved anything
        notes = trial.notes or {}
        before, after = (definitions_in(notes.get(key, "")) for key in ("before", "after"))
        texts = contrast(before, after) if after else (excerpt("\n\n".join(before)), "")
        is_relay = any(each.startswith("def @") for each in before)
        return Blame(entry.name, *texts, "text" if is_relay else "python", evidence)

    def _position_of(self, step: Entry) -> int:
        positions = [at for at, each in enumerate(self._passes) if name_of(each) == step.name]
        return positions[step.earlier % len(positions)]  # each pipeline takes them anew

    def _is_own(self, text: str) -> bool:
        """Or else it is an importer's option."""
        return self._compilation.ir in PASSES[name_of(text)].frontends

    def _steps_of(self, passes: Sequence[str]) -> list[str]:
        own = tuple(filter(self._is_own, passes))
        return self._compilation.plan(replace(self._inquiry.case, passes=own)).names

    def _run_skipping(self, names: Sequence[str]) -> Trial:
        return self._run(limits=dict.fromkeys(names, 0))

    def _run_without(self, positions: Sequence[int]) -> Trial:
        """The pipeline must not make up for an optional pass by running it itself."""
        kept = [each for at, each in enumerate(self._passes) if at not in positions]
        removed = (name_of(self._passes[at]) for at in positions)
        return self._run(
            kept, limits={name: 0 for name in removed if not LOWERINGS.fullmatch(name)}
        )

    def _run(
        self,
        passes: Sequence[str] | None = None,
        *,
        limits: Mapping[str, int] | None = None,
        shown: Entry | None = None,
        is_survey: bool = False,
    ) -> Trial:
        code = APPENDIX.format(
            steps=self._steps_of(self._passes if passes is None else passes),
            limits=dict(limits or {}),
            shown=shown and list(shown),
            is_survey=is_survey,
        )
        support = with_support("PassRecord", (), HELPERS)
        return self._inquiry.run("\n\n\n".join([*support, code]), passes=passes)


def _cure(trial: Trial) -> bool | None:
    return trial.is_cured or (False if trial.is_alike else None)


def definitions_in(text: str) -> list[str]:
    """The functions of a printed module, in TVMScript or in Relay's text format."""
    _, header, body = text.partition("class Module:\n")
    text = BOILERPLATE.sub("", TARGET.sub("...", body if header else text))
    parts = re.split(r"^(?=@[A-Za-z]\w*\.|def @)", textwrap.dedent(text), flags=re.MULTILINE)
    return [each.strip("\n") for each in parts if each.strip()]
