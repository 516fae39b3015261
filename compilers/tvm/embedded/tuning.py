"""MetaSchedule's candidates, and its tuning of a whole module. Nothing is timed."""

from __future__ import annotations

import importlib
import random
import tempfile
from typing import Any

import numpy as np
import tvm
from tvm import relax

from .kernels import import_intrinsics_lazily, lower

__all__ = []  # internal


def tuning_target() -> Any:
    target = tvm.target.Target.current(allow_none=True)
    if target is None or "gpu" not in target.keys:
        return tvm.target.Target({"kind": "llvm", "num-cores": 2})
    if target.kind.name == "cuda" and int(target.attrs["arch"][3:].rstrip("af")) >= 75:
        importlib.import_module("tvm.s_tir.tensor_intrin.cuda")
    limits = {"max_threads_per_block": 1024, "max_shared_memory_per_block": 49152}
    return tvm.target.Target({**(limits if target.kind.name == "cuda" else {}), **target.export()})


def is_tunable(kernel: Any) -> bool:
    """MetaSchedule tunes neither symbolic nor empty shapes, and starts from scratch."""
    shapes = [buffer.shape for buffer in getattr(kernel, "buffer_map", {}).values()]
    shapes += [each.shape for each in kernel.params if hasattr(each, "shape")]
    is_plain = all(getattr(size, "value", 0) for shape in shapes for size in shape)
    return is_plain and "tirx.is_scheduled" not in kernel.attrs


def sample_design_space(kernel: Any, seed: int) -> Any:
    """One of the candidates that MetaSchedule would measure when it tunes this kernel."""
    from tvm.s_tir import meta_schedule

    import_intrinsics_lazily()
    if not is_tunable(kernel):
        return None
    context = meta_schedule.TuneContext(
        kernel,
        target=tuning_target(),
        space_generator="post-order-apply",
        search_strategy="replay-trace",
        rand_state=seed + 1,
        num_threads=1,
    )
    context.pre_tuning(2, 2)
    candidates = context.generate_measure_candidates()
    return candidates[seed % len(candidates)].sch.mod["main"] if candidates else None


def tune_module(module: Any, seed: int, skipped: set[str], name: str) -> Any:
    """The usual way from tuning to a build, with weights packed ahead. Run times are made up."""
    from tvm.s_tir import meta_schedule
    from tvm.s_tir.meta_schedule.testing.dummy_object import DummyBuilder, DummyRunner

    import_intrinsics_lazily()
    random.seed(seed)
    tuning: Any = meta_schedule
    passes: Any = relax.transform
    target, module = tuning_target(), passes.AttachAttrLayoutFreeBuffers()(lower(module))
    found = tuning.relax_integration.extract_tasks(module, target)
    tasks = [
        tuning.TuneContext(
            each.dispatched[0],
            target=target,
            space_generator="post-order-apply",
            search_strategy=tuning.search_strategy.EvolutionarySearch(
                population_size=4, init_min_unmeasured=2, genetic_num_iters=2
            ),
            task_name=each.task_name,
            rand_state=seed + 1,
            num_threads=1,
        )
        for each in sorted(found, key=lambda each: each.task_name)
        if is_tunable(each.dispatched[0]["main"])
    ][:2]
    skipped.add(name)
    if not tasks:
        return module
    with tempfile.TemporaryDirectory() as folder:
        tuning.tune_tasks(
            tasks=tasks,
            task_weights=[1.0] * len(tasks),
            work_dir=folder,
            max_trials_global=len(tasks) + 1,
            num_trials_per_iter=1,
            builder=DummyBuilder(),
            runner=DummyRunner(),
            cost_model=random_cost_model(seed),
            measure_callbacks=[
                tuning.measure_callback.AddToDatabase(),
                tuning.measure_callback.UpdateCostModel(),
            ],
        )
        with target:
            tuned = passes.MetaScheduleApplyDatabase(folder)(module)
    if any(not each.same_as(module[key.name_hint]) for key, each in tuned.functions_items()):
        skipped.discard(name)
    return passes.SplitLayoutRewritePreproc()(opaque_if_scheduled(tuned))


def opaque_if_scheduled(module: Any) -> Any:
    for variable, function in module.functions_items():
        if "tirx.is_scheduled" in function.attrs:
            module[variable] = function.with_attr("op_pattern", 8)
    return module


def random_cost_model(seed: int) -> Any:
    """It extracts the features that the default one does, which would also need XGBoost."""
    from tvm.ir.utils import derived_object
    from tvm.s_tir import meta_schedule

    tuning: Any = meta_schedule
    features, scores = tuning.feature_extractor.PerStoreFeature(), np.random.default_rng(seed)

    class RandomCosts(tuning.cost_model.PyCostModel):
        def update(self, context: Any, candidates: Any, results: Any) -> None:
            features.extract_from(context, candidates)

        def predict(self, context: Any, candidates: Any) -> Any:
            return scores.random(len(candidates))

    return derived_object(RandomCosts)()
