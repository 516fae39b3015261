"""The script that holds `torch.compile` against eager mode on one program."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...frontends.torch.source import Program
from ...frontends.writing.script import Script, expectation, indented
from ...frontends.writing.source import UnsupportedError, literal
from ...graph.checked import checked_within
from ...graph.passes import COMPILE, PASSES, parse_pass
from ...graph.values import Evaluated

__all__ = []  # internal

HELPERS = sorted(Path(__file__).parent.glob("embedded/*.py"))
DEFAULT_ABSOLUTE_TOLERANCE = 1e-5  # of `assert_close`
MAIN = """\
def main(monitor=Monitor()):
{settings}
    vouch(monitor, least_tolerance={least})
    outputs = list(zip(EXPECTED, TOLERANCES))
    gaps = [compare_with_eager(load, each, outputs, HAS_GRADIENTS, monitor) for each in PIPELINES]
    if all(gaps):
        compare_with_eager(load, "static", outputs, HAS_GRADIENTS, monitor)
    REMARKS.extend(filter(None, gaps))
"""
_SPLITS_AND_BATCHES = (
    *("normalization_pass", "remove_split_with_size_one_pass", "merge_getitem_cat_pass"),
    *("merge_splits_pass", "mutate_cat_pass", "split_cat_pass", "unbind_stack_pass"),
    *("split_cat_to_slices_pass", "split_stack_to_cats_pass", "einsum_to_pointwise_pass"),
    *("batch_linear", "batch_linear_lhs", "batch_layernorm", "batch_tanh", "batch_sigmoid"),
    "batch_relu",
)
_ATEN_FUSIONS = (
    *("normalization_aten_pass", "split_cat_aten_pass", "select_cat_aten_pass"),
    *("unbind_stack_aten_pass", "move_view_after_cat_aten_pass", "batch_linear_post_grad"),
    *(f"batch_aten_{name}" for name in ("add", "sub", "mul", "div", "relu", "tanh", "sigmoid")),
)
# The keys of `torch._inductor.config` that each option sets. None of them may change a result.
SETTINGS: dict[str, dict[str, Any]] = {
    **{
        name: {name: True}
        for name in (
            *("cpp_wrapper", "aggressive_fusion", "emulate_precision_casts", "force_pointwise_cat"),
            *("debug_index_asserts", "compute_all_bounds", "conv_1x1_as_mm", "fallback_by_default"),
            *("efficient_conv_bn_eval_fx_passes", "force_layout_optimization", "memory_planning"),
        )
    },
    "freezing": {"freezing": True, "enable_linear_binary_folding": True},
    # With one back end, no timing decides between a template and a library call.
    "gemm_templates": {"freezing": True, "max_autotune": True, "max_autotune_gemm_backends": "CPP"},
    "threads": {"cpp.threads": 2, "cpp.min_chunk_size": 1},
    "no_unrolling": {"unroll_reductions_threshold": 1},
    "no_tiling_heuristics": {"cpp.enable_tiling_heuristics": False},
    "no_reuse": {"inplace_buffers": False, "allow_buffer_reuse": False},
    "padding": {"disable_padding_cpu": False, "padding_stride_threshold": 0},
    "pre_grad_fusions": {"pre_grad_fusion_options": {x: {} for x in _SPLITS_AND_BATCHES}},
    "post_grad_fusions": {"post_grad_fusion_options": {x: {} for x in _ATEN_FUSIONS}},
}
OTHER_SETTINGS = {
    "Compile.recompute": ["torch._functorch.config.activation_memory_budget = 0.3"],
    "Compile.capture_scalars": [
        "torch._dynamo.config.capture_scalar_outputs = True",
        "torch._dynamo.config.capture_dynamic_output_shape_ops = True",
    ],
}


def compile_script(program: Program, passes: Sequence[str], pipelines: Sequence[str]) -> Script:
    settings = ["torch.compiler.config.force_disable_caches = True"]
    for name, _ in map(parse_pass, passes):
        if PASSES[name].frontends != COMPILE:
            raise UnsupportedError(f"torch.compile has no pass {name}")
        keys = SETTINGS.get(name.removeprefix("Inductor."), {})
        settings += [f"torch._inductor.config.{key} = {literal(x)}" for key, x in keys.items()]
        settings += OTHER_SETTINGS.get(name, ())
    evaluated = program.evaluated
    script = program.script(
        "",
        pipelines,
        MAIN.format(settings=indented(settings), least=DEFAULT_ABSOLUTE_TOLERANCE),
        imports=["import torch._inductor.config"],
        constants={
            "HAS_GRADIENTS": evaluated is None or _is_defined_throughout(evaluated),
            "REMARKS": [],
        },
        helpers=HELPERS,
    )
    return replace(script, checked=_checked(evaluated)) if evaluated else script


def _is_defined_throughout(evaluated: Evaluated) -> bool:
    """Or else one NaN or one step decides all gradients before it."""
    tensors = evaluated.tensors.values()
    return all(np.isfinite(each.value).all() and not each.undefined.any() for each in tensors)


def _checked(evaluated: Evaluated) -> float:
    expected, bounds = zip(*map(expectation, evaluated.outputs), strict=True)
    floors = (DEFAULT_ABSOLUTE_TOLERANCE * each.is_float for each in evaluated.outputs)
    return checked_within(expected, list(map(np.maximum, bounds, floors)))
