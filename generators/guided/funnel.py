"""Takes programs from screening to lowering to a whole run. Each step costs several times more."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...graph.changes import Change
from ...graph.model import Case
from ...graph.passes import KERNELS, PASSES, name_of
from ..protocol import Feedback
from .abilities import is_option
from .pass_lists import SLOW, is_screenable
from .program import Program
from .promotion import Promotion
from .signals import contents_of, effects_of, idle_passes, is_good

__all__ = []  # internal

MOST_AWAITED = 10_000
BONUS = 0.25  # for new code, as the worth of a feature


class Funnel:
    """A failure skips the steps between. `awaited` holds what awaits feedback, by its seed."""

    def __init__(self, *, learns: bool) -> None:
        self.lowering, self.running = Promotion(learns, 1), Promotion(learns, 3)
        self.awaited: dict[int, Program] = {}

    @property
    def furthest(self) -> Promotion:
        """From which the next case comes. Early in a run, nothing has been lowered yet."""
        return self.lowering if self.running.is_empty and self.lowering.waiting else self.running

    def send(self, program: Program) -> Case:
        self.awaited[program.case.seed] = program
        if len(self.awaited) > MOST_AWAITED:  # none comes for an attempt that proved invalid
            del self.awaited[next(iter(self.awaited))]
        return program.case

    def to_screen(self, program: Program) -> Case:
        case = self.send(program)
        if case.model:  # most of what an importer writes wrongly shows when it is legalised
            options = (each for each in case.passes if is_option(name_of(each)))
            return replace(case, passes=(*options, "LegalizeOps"))
        return replace(case, passes=tuple(x for x in case.passes if is_screenable(name_of(x))))

    def to_lower(self, random: np.random.Generator, count: int) -> list[Case]:
        cases = map(self.send, filter(None, (self.lowering.take(random) for _ in range(count))))
        return [replace(x, passes=tuple(p for p in x.passes if p != "Gradient")) for x in cases]

    def advance(
        self, feedback: Feedback, program: Program, gain: float, focus: Sequence[str], to: Promotion
    ) -> None:
        if not is_good(feedback):
            self._suspect(feedback, program, focus)
            return
        case = program.case if program.case.model else _trimmed(program.case, feedback, focus)
        if not focus or not set(focus).isdisjoint(map(name_of, case.passes)):
            passed = replace(program, case=case, bonus=BONUS * gain**0.5)
            to.offer(described(passed, feedback.changes))

    def _suspect(self, feedback: Feedback, program: Program, focus: Sequence[str]) -> None:
        case = program.case
        is_related = any(x in feedback.changed_by or x in feedback.symptom for x in focus)
        is_alone = len(feedback.case.passes) == 1
        if feedback.verdict in ("unsupported", "invalid") or (
            focus and not (is_related or is_alone)
        ):
            return
        # With the passes that it had there, or another could fail first.
        case = case if case.model else _with_passes(case, feedback.case.passes)
        self.running.offer(replace(program, case=case, suspicion=feedback.symptom))

    def to_json(self) -> dict[str, Any]:
        awaited = [each.to_json() for each in self.awaited.values()]
        return {
            "lowering": self.lowering.to_json(),
            "running": self.running.to_json(),
            "awaited": awaited,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.lowering.restore(state["lowering"])
        self.running.restore(state["running"])
        self.awaited = {x.case.seed: x for x in map(Program.from_json, state["awaited"])}


def described(program: Program, changes: Sequence[Change] = ()) -> Program:
    found = contents_of(program.case, program.choices) | effects_of(changes)
    return replace(program, features={**program.features, **found})


def _trimmed(case: Case, feedback: Feedback, focus: Sequence[str]) -> Case:
    """Without the passes that will do nothing."""
    idle, left_out = idle_passes(feedback), set(case.passes).difference(feedback.case.passes)
    if not left_out.isdisjoint(SLOW):  # these may yet give the other graph passes work
        idle = {name for name in idle if PASSES[name].phase == KERNELS or name in focus}
    if feedback.is_lowered and not focus:
        idle.add("ParseWhileLowering")  # it is slow, and changes no result
    return _with_passes(case, [each for each in case.passes if name_of(each) not in idle])


def _with_passes(case: Case, passes: Sequence[str]) -> Case:
    """With none at all, the run would draw some. Every pipeline has this one anyway."""
    return replace(case, passes=tuple(passes) or ("Normalize",))
