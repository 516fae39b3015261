"""What the host must learn from TVM before it can write a short script."""

from __future__ import annotations

import contextlib
import inspect
import json
import re
from typing import Any, Callable
from unittest import mock

import tvm
from tvm import relax, s_tir

from .watching import digest_of

__all__ = []  # internal


def script_naming(module: Any, constants: dict[str, Any]) -> str:
    """Its TVMScript, with the names of these constants in place of their metadata."""
    text, names = module.script(), {digest_of(x): name for name, x in constants.items()}
    if found := re.search(r'load_json\("""(.*?)"""\)', module.script(show_meta=True), re.DOTALL):
        metadata: Any = tvm.ir.load_json(found[1])
        for key, at in re.findall(r'metadata\["(.*?)"\]\[(\d+)\]', text):
            name = names[digest_of(metadata[key][int(at)])]
            text = text.replace(f'metadata["{key}"][{at}]', name)
    return text


def recorded_lowering(events: list, module: Any) -> Any:
    """Like `lower`. It notes the passes that change the module, or that fail."""
    for name in ("DispatchSortScan", "LegalizeOps", "AnnotateTIROpPattern", "FuseTIR"):
        folder, before = "backend" if name == "DispatchSortScan" else "transform", digest_of(module)
        add_event(events, {"lowering": f"relax.{folder}.{name}"})
        module = getattr(getattr(relax, folder), name)()(module)
        if digest_of(module) == before:
            events.pop()
    return module


def recorded_changes(events: list, module: Any, change: Callable[..., Any], *arguments: Any) -> Any:
    """Like `for_each_kernel`. It notes each that changes or fails, with its schedule's calls."""
    module = recorded_lowering(events, module)
    for variable, kernel in module.functions_items():
        if isinstance(kernel, relax.Function):
            continue
        add_event(events, {"kernel": variable.name_hint})
        with watched_schedules(events, kernel) as final_calls:
            changed = change(kernel, *arguments)
        if not changed:
            events.pop()
            continue
        events[-1]["calls"] = final_calls()
        marks = {"op_pattern": 8, "tirx.is_scheduled": True}
        module[variable] = changed.without_attr("global_symbol").with_attr(marks)
    return module


def add_event(events: list, event: dict[str, Any]) -> None:
    """What is printed outlives a crash."""
    events.append(event)
    print("EVENTS", json.dumps(events), flush=True)


@contextlib.contextmanager
def watched_schedules(events: list, kernel: Any) -> Any:
    """Prints each primitive before it is called.

    It gives a function for the calls of the last schedule whose module was read.
    """
    from tvm.s_tir.schedule import testing

    kind: Any = s_tir.Schedule
    verify = testing.verify_trace_roundtrip
    finished, latest, own = [], [], kind.mod.fget

    def module_of(schedule: Any) -> Any:
        finished.append(schedule)
        return own(schedule)

    def announcing(name: str, method: Any) -> Any:
        def announced(schedule: Any, *values: Any, **keywords: Any) -> Any:
            call = pending_call(schedule, name, values, keywords)
            latest[:] = [*schedule_calls(schedule, kernel), call]
            add_event(events[:-1], {**events[-1], "calls": latest})
            return method(schedule, *values, **keywords)

        return announced

    def verifying(schedule: Any, *values: Any, **keywords: Any) -> Any:
        call = f"verify_trace_roundtrip(sch, mod[{events[-1]['kernel']!r}], **{keywords!r})"
        events[-1]["calls"] = [*schedule_calls(schedule, kernel), call]
        return verify(schedule, *values, **keywords)

    def final_calls() -> list[str]:
        try:
            return schedule_calls(finished[-1], kernel) if finished else []
        except TypeError:  # TVM cannot print a trace that has `decompose_padding`
            return latest

    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(kind, "mod", property(module_of)))
        stack.enter_context(mock.patch.object(testing, "verify_trace_roundtrip", verifying))
        for name, method in inspect.getmembers(kind, inspect.isfunction):
            if not name.startswith(("_", "get", "copy", "same_as", "work_on")):
                stack.enter_context(mock.patch.object(kind, name, announcing(name, method)))
        yield final_calls


def schedule_calls(schedule: Any, kernel: Any) -> list[str]:
    """The kernel's blocks are fetched by name, where that tells them apart."""
    calls = [str(line) for line in schedule.trace.as_python()]
    if calls[1:] and calls[1].endswith(" = sch.get_child_blocks(b0)") and '"root"' in calls[0]:
        fresh = s_tir.Schedule(kernel)
        blocks: Any = map(fresh.get, fresh.get_child_blocks(fresh.get_sblock("root")))
        names = [str(each.name_hint) for each in blocks]
        if len(set(names)) == len(names):
            calls[1:2] = [f"b{at} = sch.get_sblock({x!r})" for at, x in enumerate(names, 1)]
    return calls


def pending_call(schedule: Any, name: str, values: Any, keywords: dict[str, Any]) -> str:
    """With the names that the trace gives to the results of earlier calls."""
    results = [each for call in schedule.trace.insts for each in call.outputs]

    def spelled(value: Any) -> str:
        for at, each in enumerate(results):
            if each.same_as(value):
                return {"SBlockRV": "b", "LoopRV": "l"}.get(type(each).__name__, "v") + str(at)
        if isinstance(value, list):
            return f"[{', '.join(map(spelled, value))}]"
        return repr(value)

    arguments = [*map(spelled, values), *(f"{key}={spelled(x)}" for key, x in keywords.items())]
    return f"sch.{name}({', '.join(arguments)})"
