"""Takes programs from screening to lowering to a whole run. Each step costs several times more."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...graph.model import Case
from ...graph.passes import name_of
from ..protocol import Feedback
from .abilities import is_option
from .pass_lists import is_screenable, is_step
from .program import Program
from .promotion import Promotion
from .signals import contents_of, effects_of, idle_passes, is_good

__all__ = []  # internal

MOST_AWAITED = 10_000


class Funnel:
    """A failure skips the steps between. `awaited` holds what awaits feedback, by its seed."""

    def __init__(self, *, learns: bool) -> None:
        self.lowering, self.running = Promotion(learns, 1), Promotion(learns, 3)
        self.awaited: dict[int, Program] = {}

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
        case = program.case
        if not is_good(feedback):
            if feedback.verdict not in ("unsupported", "invalid"):
                # With the passes that it had there, or another could fail first.
                case = case if case.model else _with_passes(case, feedback.case.passes)
                self.running.offer(replace(program, case=case, suspicion=feedback.symptom))
            return
        if not case.model:
            idle = set() if "Gradient" in case.passes else idle_passes(feedback)
            if "FoldConstant" in case.passes and not feedback.is_lowered:
                idle = {name for name in idle if is_step(name)}  # it may yet give the others work
            if feedback.is_lowered and not focus:
                idle.add("ParseWhileLowering")  # it is slow, and changes no result
            case = _with_passes(case, [x for x in case.passes if name_of(x) not in idle])
            if focus and set(focus).isdisjoint(map(name_of, case.passes)):
                return
        features = {
            **program.features,
            **contents_of(case, program.choices),
            **effects_of(feedback.changes),
        }
        to.offer(replace(program, case=case, features=features, bonus=gain**0.5 / 4))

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


def _with_passes(case: Case, passes: Sequence[str]) -> Case:
    """With none at all, the run would draw some. Every pipeline has this one anyway."""
    return replace(case, passes=tuple(passes) or ("Normalize",))
