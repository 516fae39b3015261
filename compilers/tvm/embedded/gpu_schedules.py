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


def stage_through_shared(kernel: Any, seed: int) -> Any:
    """Tiles a kernel that is one reduction, and has its threads fetch each tile together."""
    if "tirx.is_scheduled" in kernel.attrs:
        return None
    with contextlib.suppress(Exception):
        schedule: Any = s_tir.Schedule(kernel, error_render_level="none")
        choices = Random(seed)
        (block,) = schedule.get_child_blocks(schedule.get_sblock("root"))
        kinds = [int(each.iter_type) for each in schedule.get(block).iter_vars]
        *batch, rows, columns, inner = schedule.get_loops(block)
        if kinds[-1] == 0 or any(kinds[:-1]):
            return None
        sizes = [choices.choice([2, 4, 8]) for _ in range(3)]
        rows, columns, inner = map(
            schedule.split, (rows, columns, inner), ([None, x] for x in sizes)
        )
        schedule.reorder(*batch, rows[0], columns[0], rows[1], columns[1], *inner)
        schedule.bind(schedule.fuse(*batch, rows[0], columns[0]), "blockIdx.x")
        threads = schedule.fuse(rows[1], columns[1])
        schedule.bind(threads, "threadIdx.x")
        operands = len(schedule.get(block).reads)
        schedule.reverse_compute_at(schedule.cache_write(block, 0, "local"), threads)
        way = choices.choice(["automatic", "pipelined", "double"])
        for index in range(operands):
            fetch_tile(schedule, block, index, inner[0], sizes[0] * sizes[1], way)
        schedule.decompose_reduction(block, inner[0])
        if way == "pipelined":
            schedule.annotate(inner[0], "software_pipeline_stage", [0] * operands + [1])
            schedule.annotate(inner[0], "software_pipeline_order", [*range(operands + 1)])
        return schedule.mod["main"]
    return None


def fetch_tile(schedule: Any, block: Any, index: int, loop: Any, threads: int, way: str) -> None:
    if way == "automatic":
        schedule.read_at(loop, block, index, "shared")
        return
    depth, fetch = len(schedule.get_loops(block)) - 1, schedule.cache_read(block, index, "shared")
    schedule.compute_at(fetch, loop, preserve_unit_loops=True)
    elements = schedule.fuse(*schedule.get_loops(fetch)[depth:])
    schedule.bind(schedule.split(elements, [None, threads])[1], "threadIdx.x")
    if way == "double":
        schedule.annotate(fetch, "double_buffer_scope", 0)
