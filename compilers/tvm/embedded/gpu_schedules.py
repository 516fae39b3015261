"""Schedules for a GPU's kernels, besides those of its default pipeline."""

from __future__ import annotations

import contextlib
from random import Random
from typing import Any

import tvm
from tvm import s_tir

__all__ = []  # internal


def apply_gpu_rule(kernel: Any, name: str) -> Any:
    from tvm.s_tir import dlight

    rule: Any = dlight.ApplyDefaultSchedule(getattr(dlight.gpu, name)())
    result = rule(tvm.IRModule({"main": kernel}))["main"]
    return None if result.body.same_as(kernel.body) else result


def bind_threads(kernel: Any, seed: int) -> Any:
    """Makes a launch of each block, with seeded numbers of threads."""
    if "tirx.is_scheduled" in kernel.attrs:
        return None
    # A primitive checks its own preconditions, and not always by a ScheduleError.
    with contextlib.suppress(Exception):
        schedule, choices = s_tir.Schedule(kernel, error_render_level="none"), Random(seed)
        blocks = schedule.get_child_blocks(schedule.get_sblock("root"))
        for block in blocks:
            bind_block(schedule, block, choices)
        return schedule.mod["main"] if blocks else None
    return None


def bind_block(schedule: Any, block: Any, choices: Random) -> None:
    loops = list(schedule.get_loops(block))
    kinds = [int(each.iter_type) for each in schedule.get(block).iter_vars]
    if not loops or len(loops) != len(kinds) or len(schedule.get_child_blocks(loops[0])) > 1:
        raise ValueError("not a plain nest of loops")
    spatial = [loop for loop, kind in zip(loops, kinds) if kind == 0]
    reduced = [loop for loop, kind in zip(loops, kinds) if kind != 0]
    spatial = spatial or [schedule.add_unit_loop(loops[0])]
    schedule.reorder(*spatial, *reduced)
    outer, threads = schedule.fuse(*spatial), choices.choice([1, 3, 16, 31, 32, 33, 48, 64])
    if reduced and choices.random() < 0.5:
        outer, rows = schedule.split(outer, [None, choices.choice([1, 2, 3])])
        _, across = schedule.split(schedule.fuse(*reduced), [None, threads])
        bound = {"blockIdx.x": outer, "threadIdx.y": rows, "threadIdx.x": across}
    else:
        sizes = [choices.choice([1, 1, 2]), choices.choice([1, 2, 3]), threads]
        *parts, last = schedule.split(outer, [None, *sizes, choices.choice([1, 2, 4])])
        bound = dict(zip(("blockIdx.x", "vthread.x", "threadIdx.y", "threadIdx.x"), parts))
        if not reduced:
            choices.choice([schedule.vectorize, schedule.unroll])(last)
    for axis, loop in bound.items():
        schedule.bind(loop, axis)
