"""A case's optional passes, as the statements of a short script."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ...frontends.writing.short import Short, block, from_file
from ...frontends.writing.source import UnsupportedError
from ...graph.passes import name_of
from ..short_form import Request
from .passes import Plan
from .script import HELPERS
from .short_schedules import Event, events_in, kernel_lines
from .short_sources import IMPORTS, Source

__all__ = []  # internal

WEIGHTS = "mod['main'] = mod['main'].with_attr('num_input', 1)"
FIRST, OTHERS = "tvm.runtime.tensor(inputs[0])", "[tvm.runtime.tensor(x) for x in inputs[1:]]"
# For the passes that change how `main` is called: their statements, and that call.
INTERFACES = {
    "BindParams": (
        ["mod = relax.transform.BindParams('main', {mod['main'].params[-1]: inputs[-1]})(mod)"],
        "vm['main'](*map(tvm.runtime.tensor, inputs[:-1]))",
    ),
    "BundleModelParams": (
        [WEIGHTS, "mod = relax.transform.BundleModelParams()(mod)"],
        f"vm['main']({FIRST}, {OTHERS})",
    ),
    "LiftTransformParams": (
        [WEIGHTS, "mod = relax.transform.LiftTransformParams()(mod)"],
        f"vm['main']({FIRST}, *vm['main_transform_params']({OTHERS}))",
    ),
    "Gradient": ([], "vm['main_adjoint'](*map(tvm.runtime.tensor, inputs))"),
}
END = {"step": -1}
RECORDED = {"for_each_kernel(": "recorded_changes(NOTES, ", "lower(": "recorded_lowering(NOTES, "}


@dataclass(frozen=True)
class Steps:
    """`passes` are those of the `plan`, and `target` is the statement that binds that name."""

    plan: Plan
    passes: Sequence[str]
    request: Request
    target: str
    preparation: str
    is_gpu: bool
    _events: dict[tuple[str, ...], list[Event]] = field(default_factory=dict, init=False)

    def call(self, arguments: str) -> str:
        own = [INTERFACES[name][1] for name in self.plan.names if name in INTERFACES]
        if own[1:]:
            raise UnsupportedError("several passes change how main is called")
        return own[0] if own else f"vm['main']({arguments})"

    def lines(self, source: Source) -> list[str]:
        lines, steps = [], self.plan.steps
        if self.request.aim.stage == "build":
            return lines
        for is_recorded, group in groupby(range(len(steps)), lambda at: _is_recorded(steps[at])):
            if not is_recorded:
                lines += [line for at in group for line in self._checked(at, self._plain(at))]
                continue
            positions = list(group)
            events = self._events_of(source, positions)
            options = {"is_gpu": self.is_gpu, "is_faithful": source.is_faithful}
            own = kernel_lines(self._texts, events, **options)
            lines += self._checked(positions[-1], own, positions[0])
        return lines

    @property
    def _texts(self) -> list[str]:
        """Each step's pass, with its options."""
        waiting = iter(self.passes)
        return [x and next(each for each in waiting if name_of(each) == x) for x in self.plan.names]

    def _plain(self, at: int) -> list[str]:
        name, step = self.plan.names[at], re.sub(r"\bmodule\b", "mod", self.plan.steps[at])
        if found := re.fullmatch(r"differentiate\(mod, (\[.*\]), (\d+)\)", step):
            return [
                f"wanted = [mod['main'].params[at] for at in {found[1]}]",
                f"mod = relax.transform.Gradient('main', wanted, target_index={found[2]})(mod)",
            ]
        if name in INTERFACES:
            return INTERFACES[name][0]
        step = step.replace("parsed(", "tvm.script.from_source(").replace("NOT_APPLIED", "set()")
        return [f"mod = {step}"]

    def _checked(self, last: int, lines: list[str], first: int | None = None) -> list[str]:
        """With an assertion, if one of these steps left the module unsound."""
        aim = self.request.aim
        if aim.compiler_pass in self.plan.names[last if first is None else first : last + 1]:
            if "the IR is ill-formed" in aim.message:
                return [
                    *lines,
                    "assert relax.analysis.well_formed(mod) is not False, 'the IR is ill-formed'",
                ]
            if "the result's type changed" in aim.message:
                check = (
                    'assert not contradict(before, result_type(mod)), "the result\'s type changed"'
                )
                return ["before = result_type(mod)", *lines, check]
        return lines

    def _events_of(self, source: Source, positions: Sequence[int]) -> list[Event]:
        if (key := tuple(source.definition)) not in self._events:
            self._events[key] = self._record(source)
        found, step = [], -1
        for event in self._events[key]:
            step = event.get("step", step)
            found += [event] if step in positions else []
        return found

    def _record(self, source: Source) -> list[Event]:
        lines = []
        for at, step in enumerate(self.plan.steps):
            if not _is_recorded(step):
                lines += self._plain(at)
                continue
            start = step[: step.index("(") + 1]
            call = RECORDED[start] + step.removeprefix(start).replace("module", "mod", 1)
            lines += [f"NOTES.append({{'step': {at}}})", f"mod = {call}"]
        lines.append(f"NOTES.append({END})")
        opening = ["NOTES, NOT_APPLIED = [], set()", *source.definition, source.inputs, self.target]
        asking = Short([*opening, block("with target", lines)], (*IMPORTS, *source.imports))
        asking = asking.with_helpers((*HELPERS, *source.helpers))
        events = events_in(*self.request.ask(from_file(asking.script, self.preparation)))
        # Or the script would silently leave passes out.
        if END not in events and self.request.aim.stage != "compile":
            raise UnsupportedError("its passes could not be recorded")
        return events


def _is_recorded(step: str) -> bool:
    return step.startswith(tuple(RECORDED))
