"""Follows the passes of a compilation, leaves some out, and keeps the IR around one."""

from __future__ import annotations

from collections import Counter
from typing import Any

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

    def __init__(self, limits: dict, shown: list | None, is_survey: bool) -> None:
        self.limits, self.shown, self.is_survey = limits, shown, is_survey

    def begin(self, monitor: Any, is_first: bool) -> None:
        """The first pipeline starts the record, and does so anew for each emulator."""
        if not is_first:
            return
        self.monitor = monitor
        self.counts: Counter = Counter()
        self.is_muted = False
        self.states: list = []  # of the module, when each of the running passes began
        self.notes: dict[str, Any] = {"running": [], "changed": [], "flawed": []}

    def watch(self, watch_type: Any, names: list[str]) -> Any:
        """Stands in for `PassWatch`, whose calls mark where each of the named steps ends."""
        record, waiting = self, list(names)

        class StepWatch:
            def __init__(self, module: Any) -> None:
                self.watch = watch_type(module)
                self.begin_next(module)

            def after(self, name: str, module: Any) -> Any:
                record.is_muted = False
                record.leave(name, module)
                return self.begin_next(self.watch.after(name, module))

            def unseen(self, module: Any) -> Any:
                return self.begin_next(self.watch.unseen(module))

            def begin_next(self, module: Any) -> Any:
                if waiting and (name := waiting.pop(0)):
                    record.enter(name, module, True)
                    record.is_muted = True
                return module

        return StepWatch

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
        # The parts of these make no sense alone.
        wholes = {"FuseTIR", "tir.StorageFlatten"} - {str(info.name)}
        is_part = any(entry[0] in wholes for entry in self.notes["running"])
        return not (self.is_muted or is_part or info.name in ("sequential", "_pipeline"))

    def allows(self, name: str, module: Any) -> bool:
        if name not in self.limits or self.counts[name, False] < self.limits[name]:
            return True
        if plain := plain_version(name, module):
            self.is_muted = True
            module.update(plain(module))  # in place, as an instrument cannot return another
            self.is_muted = False
        return False

    def enter(self, name: str, module: Any, is_step: bool) -> None:
        entry = [name, self.counts[name, is_step], is_step]
        self.counts[name, is_step] += 1
        self.notes["running"].append(entry)
        state = None
        if self.is_survey:
            state = fingerprint_of(module), not flaw_of(module, None), result_type(module)
            self.notes.setdefault("was_sound", state[1])
        self.states.append(state)
        if entry == self.shown:
            self.notes["before"] = text_of(module)
        self.monitor.note(self.notes)

    def leave(self, name: str, module: Any) -> None:
        entry, state = self.notes["running"].pop(), self.states.pop()
        while entry[0] != name:  # one within this one has raised, and was caught
            entry, state = self.notes["running"].pop(), self.states.pop()
        if state and fingerprint_of(module) != state[0]:
            self.notes["changed"].append(entry)
            if state[1] and flaw_of(module, None if name == "Gradient" else state[2]):
                self.notes["flawed"].append(entry)
        if entry == self.shown:
            self.notes["after"] = text_of(module)
        self.monitor.note(self.notes)


def plain_version(name: str, module: Any) -> Any:
    """Some passes optimise, but also do something without which nothing compiles."""
    if name == "FuseOps" and not any(map(is_relax, module.functions.values())):
        return vars(tvm)["relay"].transform.FuseOps(0)  # a function for each operator
    if name.endswith(".VectorizeLoop"):
        return vars(tvm)[name.split(".")[0]].transform.VectorizeLoop(False)
    if name == "ApplyDefaultSchedule":
        return on_single_threads
    return None


def on_single_threads(module: Any) -> Any:
    """Each block becomes a kernel of one thread. `DefaultGPUSchedule` has bugs of its own."""
    module = module.clone()
    for variable, kernel in module.functions_items():
        if is_relax(kernel) or kernel.attrs.get("tirx.is_scheduled", False):
            continue
        schedule = vars(tvm)["s_tir"].Schedule(tvm.IRModule({"main": kernel}))
        for block in schedule.get_child_blocks(schedule.get_sblock("root")):
            outermost = [*schedule.get_loops(block), block][0]
            schedule.bind(schedule.add_unit_loop(outermost), "threadIdx.x")
        module[variable] = schedule.mod["main"].with_attr("tirx.is_scheduled", True)
    return module


def fingerprint_of(module: Any) -> Any:
    try:
        return digest_of(module)
    except TypeError:  # Relay cannot hash what it notes while it lowers
        return text_of(module)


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
