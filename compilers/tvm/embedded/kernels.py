"""Schedules a module's kernels, so that its results test the schedule."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import random
import sys
import tempfile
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


def load_gpu_intrinsics() -> None:
    """Some seconds, which a fork server spends once."""
    search = inspect.getmodule

    def module_of(item: Any, *rest: Any) -> Any:
        """TVMScript asks this of every frame, and Python would search all modules each time."""
        if inspect.isframe(item):
            return sys.modules.get(item.f_globals.get("__name__", ""))
        return search(item, *rest)

    import_intrinsics_lazily()
    with mock.patch("inspect.getmodule", module_of):
        for name in ("cuda", "metal"):
            importlib.import_module(f"tvm.s_tir.tensor_intrin.{name}")


def tuning_target() -> Any:
    target = tvm.target.Target.current(allow_none=True)
    if target is None or "gpu" not in target.keys:
        return tvm.target.Target({"kind": "llvm", "num-cores": 2})
    if target.kind.name == "cuda" and int(target.attrs["arch"][3:].rstrip("af")) >= 75:
        importlib.import_module("tvm.s_tir.tensor_intrin.cuda")
    limits = {"max_threads_per_block": 1024, "max_shared_memory_per_block": 49152}
    return tvm.target.Target({**(limits if target.kind.name == "cuda" else {}), **target.export()})


def sample_design_space(kernel: Any, seed: int, is_evolved: bool = False) -> Any:
    """One of the candidates that MetaSchedule would measure when it tunes this kernel."""
    from tvm.s_tir import meta_schedule

    import_intrinsics_lazily()
    shapes = [buffer.shape for buffer in getattr(kernel, "buffer_map", {}).values()]
    shapes += [each.shape for each in kernel.params if hasattr(each, "shape")]
    is_plain = all(getattr(size, "value", 0) for shape in shapes for size in shape)
    if not is_plain or "tirx.is_scheduled" in kernel.attrs:
        return None  # it tunes neither symbolic nor empty shapes, and starts from scratch
    search: Any = meta_schedule.search_strategy
    evolution = {"population_size": 4, "init_min_unmeasured": 2, "genetic_num_iters": 2}
    context = meta_schedule.TuneContext(
        kernel,
        target=tuning_target(),
        space_generator="post-order-apply",
        search_strategy=search.EvolutionarySearch(**evolution) if is_evolved else "replay-trace",
        rand_state=seed + 1,
        num_threads=1,
    )
    model: Any = meta_schedule.cost_model.RandomModel(seed=seed)
    context.pre_tuning(2, 2, database=meta_schedule.database.MemoryDatabase(), cost_model=model)
    candidates = context.generate_measure_candidates()
    if not candidates:
        return None
    chosen = candidates[seed % len(candidates)]
    return through_database(context, chosen) if is_evolved else chosen.sch.mod["main"]


def through_database(context: Any, candidate: Any) -> Any:
    """As after tuning: the cost model reads the candidate, and a build replays its saved trace."""
    from tvm.s_tir import meta_schedule

    meta_schedule.feature_extractor.PerStoreFeature().extract_from(context, [candidate])
    stored: Any = meta_schedule.database
    with tempfile.TemporaryDirectory() as folder:
        database = stored.JSONDatabase(work_dir=folder)
        workload, trace = database.commit_workload(context.mod), candidate.sch.trace
        record = stored.TuningRecord(trace, workload, [1.0], context.target, candidate.args_info)
        database.commit_tuning_record(record)
        reopened = stored.JSONDatabase(work_dir=folder)
        return reopened.query_schedule(context.mod, context.target, "main").mod["main"]


def apply_cpu_rules(kernel: Any) -> Any:
    from tvm.s_tir import dlight

    rules: Any = dlight.ApplyDefaultSchedule(dlight.cpu.GEMV(), dlight.cpu.Reduction())
    result = rules(tvm.IRModule({"main": kernel}))["main"]
    return None if result.body.same_as(kernel.body) else result
