"""Where each optional pass lies in TVM's source tree."""

import re

from ...graph.passes import PASSES

__all__ = []  # internal

_RELAX, _PYTHON = "src/relax/transform/{}.cc", "python/tvm/relax/transform/{}.py"
_RELAY, _PRIMITIVE = "src/relay/transforms/{}.cc", "src/s_tir/schedule/primitive/{}.cc"
_PRIMITIVES = {
    "loop_transformation": "split tile fuse reorder merge loop_partition add_unit_loop",
    "for_kind": "parallel vectorize unroll",
    "cache_read_write": "cache_read cache_write reindex reindex_cache_read reindex_cache_write",
    "compute_at": "reverse_compute_at",
    "compute_inline": "reverse_compute_inline fuse_reduction_epilogue",
    "reduction": "decompose_reduction rfactor",
    "blockize_tensorize": "blockize",
    "block_annotate": "storage_align set_scope",
    "layout_transformation": "transform_layout transform_block_layout",
}
# The passes whose file is not named after them.
IRREGULAR = {
    "relax": {
        "AnnotateTIROpPattern": "src/relax/analysis/tir_op_pattern_kind.cc",
        "ConvertToDataflow": _RELAX.format("convert_dataflow"),
        "DataflowUseInplaceCalls": _RELAX.format("dataflow_inplace"),
        "DecomposeOpsForInference": _RELAX.format("decompose_ops"),
        "FoldBatchnormToConv2D": _PYTHON.format("fold_batch_norm_to_conv2d_for_inference"),
        "FuseOpsByPattern": _RELAX.format("fuse_ops"),
        "FuseTransposeMatmul": _PYTHON.format("fuse_transpose_matmul"),
        "InlinePrivateFunctions": _RELAX.format("inline_functions"),
        "MutateInPython": "src/relax/ir/py_expr_functor.cc",
        "NormalizeGlobalVar": _RELAX.format("normalize"),
        "OptimizeLayoutTransform": _PYTHON.format("optimize_layout_transform"),
        "RemoveRedundantReshape": _PYTHON.format("remove_redundant_reshape"),
        **dict.fromkeys(
            ("RewriteCall", "RewriteByExample"), "src/relax/ir/dataflow_expr_rewriter.cc"
        ),
        **{
            f"Schedule.{name}": _PRIMITIVE.format(file)
            for file, names in _PRIMITIVES.items()
            for name in names.split()
        },
    },
    "relay": {
        "CombineParallelConv2D": _RELAY.format("combine_parallel_conv2d"),
        "DeadCodeElimination": _RELAY.format("dead_code"),
        **dict.fromkeys(
            ("BackwardFoldScaleAxis", "ForwardFoldScaleAxis"), _RELAY.format("fold_scale_axis")
        ),
    },
}


def sources_of(name: str, ir: str) -> list[str]:
    """For a setting or a round trip, a file that does not exist."""
    if ir not in PASSES[name].frontends:
        return []
    if name in IRREGULAR[ir]:
        return [IRREGULAR[ir][name]]
    if name.startswith("Schedule."):
        return [_PRIMITIVE.format(name.removeprefix("Schedule."))]
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return [(_RELAX if ir == "relax" else _RELAY).format(words)]
