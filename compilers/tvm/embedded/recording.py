"""Follows the passes of a compilation, leaves some out, and keeps the IR around one."""

from __future__ import annotations

from collections import Counter
from typing import Any, Callable

import tvm

from .watching import digest_of, flaw_of, is_relax, result_type

__all__ = []  # internal


class PassRecord:
    """An entry is a pass's name, how many of that name ran before it, and whether it is a step.

    A step is one of the case's optional passes, and what it runs within itself is not followed.
    `limits` say how often a pass of the pipeline may run, and `shown` is the entry whose IR is
    kept. An instrument leaves passes out, since `disabled_pass` acts only on those that a
    `Sequential` lists, and not on those that they require.
    """

    def __init__(self, monitor: Any, limits: dict, shown: list | None, is_survey: bool) -> None:
        self.monitor, self.limits, self.shown, self.is_survey = monitor, limits, shown, is_survey
        self.counts: Counter = Counter()
        self.is_in_step = False
        self.states: list = []  # of the module, when each of the running passes began
        self.notes: dict[str, Any] = {"running": [], "changed": [], "flawed": []}

    def step(self, name: str, module: Any, apply: Callable[[], Any]) -> Any:
        self.enter(name, module, True)
        self.is_in_step = True
        module = apply()
        self.is_in_step = False
        self.leave(name, module)
        return module

    def instrument(self) -> Any:
        record = self

        class PassFollower:
            def should_run(self, module: Any, info: Any) -> bool:
                return not record.follows(info) or record.allows(str(info.name), module)

            def run_before_pass(self, module: Any, info: Any) -> None:
                if record.follows(info):
                    record.enter(str(info.name), module, False)

            def run_after_pass(self, module: Any, info: Any) -> None:
                if record.follows(info):
                    record.leave(str(info.name), module)

        follower: Any = tvm.ir.instrument.pass_instrument(PassFollower)
        return follower()

    def follows(self, info: Any) -> bool:
        return not self.is_in_step and info.name not in ("sequential", "_pipeline")

    def allows(self, name: str, module: Any) -> bool:
        if name not in self.limits or self.counts[name, False] < self.limits[name]:
            return True
        if name == "FuseOps" and not any(map(is_relax, module.functions.values())):
            # Relay compiles only what this pass has wrapped. At level 0, that is all it does.
            self.is_in_step = True
            module.update(vars(tvm)["relay"].transform.FuseOps(0)(module))
            self.is_in_step = False
        return False

    def enter(self, name: str, module: Any, is_step: bool) -> None:
        entry = [name, self.counts[name, is_step], is_step]
        self.counts[name, is_step] += 1
        self.notes["running"].append(entry)
        state = None
        if self.is_survey:
            state = digest_of(module), not flaw_of(module, None), result_type(module)
        self.states.append(state)
        if entry == self.shown:
            self.notes["before"] = text_of(module)
        self.monitor.note(self.notes)

    def leave(self, name: str, module: Any) -> None:
        entry, state = self.notes["running"].pop(), self.states.pop()
        while entry[0] != name:  # one within this one has raised, and was caught
            entry, state = self.notes["running"].pop(), self.states.pop()
        if state and digest_of(module) != state[0]:
            self.notes["changed"].append(entry)
            if state[1] and flaw_of(module, None if name == "Gradient" else state[2]):
                self.notes["flawed"].append(entry)
        if entry == self.shown:
            self.notes["after"] = text_of(module)
        self.monitor.note(self.notes)


def text_of(module: Any) -> str:
    """Without the values of large constants."""
    kinds = {type(each).__module__ for each in module.functions.values()}
    is_relay = any(each.startswith("tvm.relay") for each in kinds)
    try:
        if is_relay or not hasattr(module, "script"):
            return str(module.astext(show_meta_data=False))
        return str(module.script())
    except Exception as error:
        return f"# TVM cannot print this module: {str(error).strip().splitlines()[-1:]}"
