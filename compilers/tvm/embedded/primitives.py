"""TIR schedule primitives, each applied to one block with seeded arguments. None alters results."""

from __future__ import annotations

from random import Random
from typing import Any

import tvm

__all__ = []  # internal


def any_loop(schedule: Any, block: Any, choices: Random) -> Any:
    return choices.choice(schedule.get_loops(block))


def short_loop(schedule: Any, block: Any, choices: Random) -> Any:
    loops = schedule.get_loops(block)
    return choices.choice(
        [x for x in loops if 1 < getattr(schedule.get(x).extent, "value", 0) < 17]
    )


def any_read(schedule: Any, block: Any, choices: Random) -> int:
    return choices.randrange(len(schedule.get(block).reads))


def inner_result(schedule: Any, block: Any) -> Any:
    """The buffer that a block writes, unless the kernel's caller sees it."""
    region = schedule.get(block).writes[0]
    buffer = region.buffer if hasattr(region, "buffer") else region.source
    owned = schedule.get(schedule.get_sblock("root")).alloc_buffers
    return next(each for each in owned if each.same_as(buffer))


def reversed_axes(*indices: Any) -> list:
    return list(indices[::-1])


def reversed_iterators(schedule: Any, block: Any) -> Any:
    return tvm.tirx.IndexMap.from_func(reversed_axes, ndim=len(schedule.get(block).iter_vars))


def split(schedule: Any, block: Any, choices: Random) -> None:
    factors = choices.sample([None, choices.randint(2, 4)], 2)
    schedule.split(any_loop(schedule, block, choices), factors)


def tile(schedule: Any, block: Any, choices: Random) -> None:
    loop = short_loop(schedule, block, choices)
    schedule.split(loop, schedule.sample_perfect_tile(loop, choices.randint(2, 3)))


def fuse(schedule: Any, block: Any, choices: Random) -> None:
    loops = schedule.get_loops(block)
    schedule.fuse(*loops[choices.randrange(len(loops) - 1) :][: choices.randint(2, 4)])


def reorder(schedule: Any, block: Any, choices: Random) -> None:
    loops = list(schedule.get_loops(block))
    schedule.reorder(*choices.sample(loops, choices.randint(2, len(loops))))


def merge(schedule: Any, block: Any, choices: Random) -> None:
    # TVM leaves it to the caller to know that the loops are independent.
    blocks = list(schedule.get_child_blocks(schedule.get_sblock("root")))
    pairs = [
        (first, second)
        for first, second in zip(blocks, blocks[1:])
        if not any(
            schedule.get(x).same_as(schedule.get(first)) for x in schedule.get_producers(second)
        )
    ]
    schedule.merge(*(schedule.get_loops(each)[0] for each in choices.choice(pairs)))


def loop_partition(schedule: Any, block: Any, choices: Random) -> None:
    schedule.loop_partition(short_loop(schedule, block, choices), [1, None])


def add_unit_loop(schedule: Any, block: Any, choices: Random) -> None:
    schedule.add_unit_loop(choices.choice([block, *schedule.get_loops(block)]))


def parallel(schedule: Any, block: Any, choices: Random) -> None:
    schedule.parallel(schedule.get_loops(block)[0])


def vectorize(schedule: Any, block: Any, choices: Random) -> None:
    loop = schedule.get_loops(block)[-1]
    if choices.random() < 0.5 or not 1 < getattr(schedule.get(loop).extent, "value", 0) < 17:
        loop = schedule.split(loop, [None, choices.choice([2, 4, 8])])[1]
    schedule.vectorize(loop)


def unroll(schedule: Any, block: Any, choices: Random) -> None:
    schedule.unroll(short_loop(schedule, block, choices))


def annotate(schedule: Any, block: Any, choices: Random) -> None:
    loop = schedule.get_loops(block)[0]
    schedule.annotate(loop, "pragma_auto_unroll_max_step", choices.choice([4, 16, 64]))
    schedule.annotate(loop, "pragma_unroll_explicit", choices.randint(0, 1))


def cache_read(schedule: Any, block: Any, choices: Random) -> None:
    schedule.cache_read(block, any_read(schedule, block, choices), "global")


def cache_write(schedule: Any, block: Any, choices: Random) -> None:
    schedule.cache_write(block, 0, choices.choice(["global", "local"]))


def cache_index(schedule: Any, block: Any, choices: Random) -> None:
    schedule.cache_index(block, "global", choices.randint(0, 1))


def reindex(schedule: Any, block: Any, choices: Random) -> None:
    schedule.reindex(block, choices.choice([("write", 0), ("read", 0), ("read", 1)]))


def reindex_cache_read(schedule: Any, block: Any, choices: Random) -> None:
    index_map = reversed_iterators(schedule, block)
    schedule.reindex_cache_read(block, any_read(schedule, block, choices), "global", index_map)


def reindex_cache_write(schedule: Any, block: Any, choices: Random) -> None:
    schedule.reindex_cache_write(block, 0, "global", reversed_iterators(schedule, block))


def compute_at(schedule: Any, block: Any, choices: Random) -> None:
    loop = any_loop(schedule, choices.choice(schedule.get_consumers(block)), choices)
    schedule.compute_at(block, loop, preserve_unit_loops=choices.random() < 0.5)


def reverse_compute_at(schedule: Any, block: Any, choices: Random) -> None:
    loop = any_loop(schedule, choices.choice(schedule.get_producers(block)), choices)
    schedule.reverse_compute_at(block, loop, preserve_unit_loops=choices.random() < 0.5)


def compute_inline(schedule: Any, block: Any, choices: Random) -> None:
    schedule.compute_inline(block)


def reverse_compute_inline(schedule: Any, block: Any, choices: Random) -> None:
    schedule.reverse_compute_inline(block)


def fuse_reduction_epilogue(schedule: Any, block: Any, choices: Random) -> None:
    schedule.fuse_reduction_epilogue(block, schedule.get_consumers(block)[0])


def decompose_reduction(schedule: Any, block: Any, choices: Random) -> None:
    schedule.decompose_reduction(block, any_loop(schedule, block, choices))


def rfactor(schedule: Any, block: Any, choices: Random) -> None:
    schedule.rfactor(any_loop(schedule, block, choices), choices.choice([0, -1]))


def decompose_padding(schedule: Any, block: Any, choices: Random) -> None:
    schedule.decompose_padding(block, any_loop(schedule, block, choices))


def pad_einsum(schedule: Any, block: Any, choices: Random) -> None:
    # It pads with zeros, and leaves it to the caller to know that a reduction is a sum.
    node = schedule.get(block)
    if node.init is not None and type(node.body.value).__name__ != "Add":
        raise ValueError("not a sum")
    schedule.pad_einsum(block, [choices.choice([1, 2, 4]) for _ in node.iter_vars])


def blockize(schedule: Any, block: Any, choices: Random) -> None:
    schedule.blockize(any_loop(schedule, block, choices))


def storage_align(schedule: Any, block: Any, choices: Random) -> None:
    axis = choices.randrange(len(inner_result(schedule, block).shape) - 1)
    schedule.storage_align(block, 0, axis, factor=8, offset=choices.randint(0, 3))


def set_scope(schedule: Any, block: Any, choices: Random) -> None:
    inner_result(schedule, block)
    schedule.set_scope(block, 0, "local")


def transform_layout(schedule: Any, block: Any, choices: Random) -> None:
    def tiled(*indices: Any) -> list:
        return [*indices[:-1], indices[-1] // 2, indices[-1] % 2]

    inner_result(schedule, block)
    index_map, fill = choices.choice([(reversed_axes, None), (tiled, None), (tiled, 0)])
    schedule.transform_layout(block, ("write", 0), index_map, pad_value=fill)


def transform_block_layout(schedule: Any, block: Any, choices: Random) -> None:
    schedule.transform_block_layout(block, reversed_iterators(schedule, block))


def reorder_block_iter_var(schedule: Any, block: Any, choices: Random) -> None:
    count = len(schedule.get(block).iter_vars)
    schedule.reorder_block_iter_var(block, choices.sample(range(count), count))
