"""Schedules a module's kernels, so that its results test the schedule."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import random
import sys
import types
from typing import Any, Callable
from unittest import mock

import tvm
from tvm import relax, s_tir

__all__ = []  # internal


def lower(module: Any) -> Any:
    dispatch: Any = relax.backend.DispatchSortScan()
    module = dispatch(module)
    for name in ("LegalizeOps", "AnnotateTIROpPattern", "FuseTIR"):
        module = getattr(relax.transform, name)()(module)
    return module


def for_each_kernel(module: Any, change: Callable[..., Any], *arguments: Any) -> Any:
    module = lower(module)
    for variable, kernel in module.functions_items():
        if not isinstance(kernel, relax.Function) and (changed := change(kernel, *arguments)):
            # Fusion takes only kernels as legalisation made them; pattern 8 is "opaque".
            marks = {"op_pattern": 8, "tirx.is_scheduled": True}
            module[variable] = changed.without_attr("global_symbol").with_attr(marks)
    return module


def noting(skipped: set[str], name: str, change: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps `name` among the `skipped` passes until `change` has applied to some kernel."""
    skipped.add(name)

    def noted(*arguments: Any) -> Any:
        changed = change(*arguments)
        if changed:
            skipped.discard(name)
        return changed

    return noted


def apply_primitive(kernel: Any, primitive: Callable[..., Any], seed: int) -> Any:
    """Applies it at the first of a few seeded places where TVM accepts it."""
    choices = random.Random(seed)
    for _ in range(8):
        # A primitive checks its own preconditions, and not always by a ScheduleError.
        with contextlib.suppress(Exception):
            schedule = s_tir.Schedule(kernel, seed=seed + 1, error_render_level="none")
            block = choices.choice(schedule.get_child_blocks(schedule.get_sblock("root")))
            primitive(schedule, block, choices)
            return schedule.mod["main"]
    return None


def import_intrinsics_lazily() -> None:
    """Their package parses those of every processor, which takes over a minute."""
    package = types.ModuleType("tvm.s_tir.tensor_intrin")
    package.__path__ = [f"{s_tir.__path__[0]}/tensor_intrin"]
    sys.modules.setdefault(package.__name__, package)


def quick_parsing() -> Any:
    """A context in which TVMScript parses several times faster."""
    search = inspect.getmodule

    def module_of(item: Any, *rest: Any) -> Any:
        """TVMScript asks this of every frame, and Python would search all modules each time."""
        if inspect.isframe(item):
            return sys.modules.get(item.f_globals.get("__name__", ""))
        return search(item, *rest)

    return mock.patch("inspect.getmodule", module_of)


def parsed(text: str, **options: bool) -> Any:
    with quick_parsing():
        return tvm.script.from_source(text, **options)


def load_gpu_intrinsics() -> None:
    """Some seconds, which a fork server spends once."""
    import_intrinsics_lazily()
    with quick_parsing():
        for name in ("cuda", "metal"):
            importlib.import_module(f"tvm.s_tir.tensor_intrin.{name}")


def apply_cpu_rules(kernel: Any) -> Any:
    from tvm.s_tir import dlight

    rules: Any = dlight.ApplyDefaultSchedule(dlight.cpu.GEMV(), dlight.cpu.Reduction())
    result = rules(tvm.IRModule({"main": kernel}))["main"]
    return None if result.body.same_as(kernel.body) else result


def apply_kernel_pass(kernel: Any, name: str) -> Any:
    """One of the low-level passes that no default pipeline has."""
    if name == "ForceNarrowIndexToInt32" and '"int64"' in kernel.script():
        return None  # it refuses buffers of that dtype
    change = getattr(s_tir.transform, name, None) or getattr(tvm.tirx.transform, name)
    result = change()(tvm.IRModule({"main": kernel}))["main"]
    return None if result.body.same_as(kernel.body) else result
