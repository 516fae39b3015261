"""Gives kernels another layout of their tensors, as a back end with its own layouts does."""

from __future__ import annotations

import contextlib
from typing import Any

from tvm import relax, s_tir, tirx

from .kernels import lower

__all__ = []  # internal


def alter_layouts(module: Any, skipped: set[str], name: str) -> Any:
    """Rotates the axes of each result, and lets TVM derive the operands' layouts from that."""
    module, kernels, layouts = lower(module), {}, {}
    for variable, kernel in module.functions_items():
        if not isinstance(kernel, relax.Function) and "tirx.is_scheduled" not in kernel.attrs:
            # Both the analysis and the primitives refuse what they do not understand.
            with contextlib.suppress(Exception):
                key = variable.name_hint
                kernels[key], layouts[key] = with_rotated_result(kernel)
                module[variable] = kernel.with_attr("operator_name", key)
    if not kernels:
        skipped.add(name)
    return relax.transform.AlterOpImpl(kernels, layouts)(module)


def with_rotated_result(kernel: Any) -> tuple[Any, list[Any]]:
    schedule = s_tir.Schedule(kernel, error_render_level="none")
    (block,) = schedule.get_child_blocks(schedule.get_sblock("root"))
    buffers = [getattr(kernel, "buffer_map", {}).get(each, each) for each in kernel.params]
    if len(buffers[-1].shape) < 2:
        raise ValueError("nothing to rotate")
    rotated = tirx.IndexMap.from_func(lambda *at: [*at[1:], at[0]], ndim=len(buffers[-1].shape))
    (suggested,) = relax.analysis.suggest_layout_transforms(kernel, [rotated]).values()
    maps = [suggested[buffer] for buffer in buffers]
    for buffer, index_map in zip(buffers, maps):
        schedule.transform_layout(block, buffer.name, index_map)
    return schedule.mod["main"].without_attr("global_symbol").with_attr("op_pattern", 8), maps
