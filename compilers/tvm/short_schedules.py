"""The concrete calls that stand in a short script for a seeded change to kernels."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...frontends.writing.source import UnsupportedError, literal
from ...graph.passes import parse_pass

__all__ = []  # internal

Event = Mapping[str, Any]  # see embedded/transcripts.py

# Fusion takes only kernels as legalisation made them; pattern 8 is "opaque".
MARKS = "{'op_pattern': 8, 'tirx.is_scheduled': True}"
STORING = f"mod[{{0}}] = {{1}}.without_attr('global_symbol').with_attr({{{MARKS}}})"
DEFAULTS = re.compile(
    r', (func_name="main"|preserve_unit_iters=True|disable_predication=False|index=-1'
    r"|pad_value=None|assume_injective_transform=False)(?=[,)])"
)
ASSIGNMENT = re.compile(r"(?:([\w, ]+) = )?(.+)")
MOST_UNPACKED = 8
SAMPLE = re.compile(r"(.*?),? = sch\.sample_(perfect_tile|categorical)\((.*)decision=(.*)\)")
TUNING = (
    "context = meta_schedule.TuneContext(mod[{kernel}], target={target}, rand_state={state}, "
    "space_generator='post-order-apply', search_strategy='replay-trace', num_threads=1)",
    "context.pre_tuning(2, 2)",
    "context.generate_measure_candidates()",
)


def events_in(notes: Any, log: str) -> list[Event]:
    """After a crash, only what was printed is left."""
    if notes is None:
        printed = re.findall(r"^EVENTS (\[.*\])$", log, re.MULTILINE)
        return json.loads(printed[-1]) if printed else []
    return notes


def kernel_lines(
    passes: Sequence[str], events: Sequence[Event], *, is_gpu: bool, is_faithful: bool
) -> list[str]:
    """For consecutive passes. Unless `is_faithful`, they share one schedule for each kernel."""
    lines, pending, text = [], dict[str, list[str]](), ""

    def finish() -> None:
        for kernel, calls in pending.items():
            lines.extend([f"sch = s_tir.Schedule(mod[{kernel}])", *calls])
            lines.append(STORING.format(kernel, "sch.mod['main']"))
        pending.clear()

    for event in events:
        if "step" in event:
            text = passes[int(event["step"])]
            continue
        kernel = literal(event.get("kernel"))
        own = _own_lines(text, kernel, event, is_gpu)
        if own or is_faithful:
            finish()
        lines += own
        if not own:
            pending.setdefault(kernel, []).extend(_tidied(event["calls"], is_faithful))
    finish()
    return lines


def _own_lines(text: str, kernel: str, event: Event, is_gpu: bool) -> list[str]:
    """Nothing if a schedule's calls say it. For a rule, the fault may lie in their choice."""
    if "lowering" in event:
        return [f"mod = {event['lowering']}()(mod)"]
    name, options = parse_pass(text)
    rule = {
        "DLight": "dlight.ApplyDefaultSchedule(dlight.cpu.GEMV(), dlight.cpu.Reduction())",
        "DefaultGPUSchedule": "s_tir.transform.DefaultGPUSchedule()",
        "ForceNarrowIndexToInt32": "tvm.tirx.transform.ForceNarrowIndexToInt32()",
    }.get(name)
    if name.startswith("DLight."):
        rule = f"dlight.ApplyDefaultSchedule(dlight.gpu.{name.partition('.')[2]}())"
    if rule:
        applying = f"kernel = {rule}(tvm.IRModule({{'main': mod[{kernel}]}}))['main']"
        return [applying, STORING.format(kernel, "kernel")]
    if event.get("calls"):
        return []
    if name != "MetaSchedule":
        raise UnsupportedError(f"{name} left no calls to show")
    target = "tuning_target()" if is_gpu else "tvm.target.Target({'kind': 'llvm', 'num-cores': 2})"
    return [x.format(kernel=kernel, target=target, state=options["seed"] + 1) for x in TUNING]


def _tidied(calls: Sequence[str], is_faithful: bool) -> list[str]:
    """With numbers for samples, and without defaults or handles that nothing uses."""
    lines, samples = [], dict[str, str]()
    for call in (DEFAULTS.sub("", each) for each in calls):
        if found := SAMPLE.fullmatch(call):
            samples.update(_sampled(*found.groups()))
        elif is_faithful or not re.search(r'ann_key="meta_schedule\.|enter_postproc', call):
            named = re.sub(r"\bv\d+\b", lambda name: samples.get(name[0], name[0]), call)
            lines.append(call if "lambda" in call else named)
    kept, used = [], set[str]()
    for line in reversed(lines):
        targets, call = ASSIGNMENT.findall(line)[0]
        names = re.findall(r"\w+", targets)
        wanted = [at for at, name in enumerate(names) if name in used]
        if len(wanted) == 1 < len(names):
            line = f"{names[wanted[0]]} = {call}[{wanted[0]}]"
        elif len(names) > MOST_UNPACKED:
            line = f"({targets}) = {call}"  # so that it can be broken
        if wanted or not call.startswith("sch.get_"):
            kept.append(line if wanted else call)
            used.update(re.findall(r"\w+", call))
    if any("sch.tensorize(" in line for line in kept):
        kept.append("from tvm.s_tir.tensor_intrin import cuda, metal  # registers them")
    return kept[::-1]


def _sampled(targets: str, kind: str, arguments: str, decision: str) -> dict[str, str]:
    values = json.loads(decision)
    if kind == "categorical":
        values = [json.loads(re.findall(r"candidates=(\[.*?\])", arguments)[0])[values]]
    # A factor of -1 is that of a loop whose length is not known.
    pairs = zip(targets.split(", "), values, strict=True)
    return {name: str(None if value == -1 else value) for name, value in pairs}
