"""The optional passes that a case may name, each written as `Name option=value …`.

Besides TVM's own passes, the table holds whatever else varies a compilation: schedule primitives,
settings of the pass context, the processor. So all of it is sampled and reduced in one way.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .errors import InvalidGraphError, describe_unknown, require
from .model import Graph
from .operators.sampling import Sampler
from .tensors import FLOATS

RELAX, RELAY, BOTH = ("relax",), ("relay",), ("relax", "relay")
IMPORT, SESSION = ("onnx",), ("onnxruntime",)  # options of TVM's importer; of ONNX Runtime
EXPORT, COMPILE = ("torch",), ("inductor",)  # of TVM's PyTorch importer; of torch.compile
COMPILE_PIPELINES = ("static", "dynamic", "backward", "dynamic_backward")
CPU, GPU = ("cpu",), ("gpu",)
FLAG, SEED = (False, True), range(2**16)
# The order in which passes apply: on the graph as it was built, on operators, on kernels.
ORIGINAL, OPERATORS, KERNELS = range(3)
# The flags that Linux lists for a processor which can run code made for each.
PROCESSORS = {
    "nehalem": "sse4_2 popcnt",
    "sandybridge": "avx",
    "haswell": "avx2 fma bmi2 f16c movbe",
    "skylake-avx512": "avx512f avx512bw avx512cd avx512dq avx512vl",
}
PRIMITIVES = (
    *("split", "tile", "fuse", "reorder", "merge", "loop_partition", "add_unit_loop", "parallel"),
    *("vectorize", "unroll", "annotate", "cache_read", "cache_write", "cache_index", "reindex"),
    *("reindex_cache_read", "reindex_cache_write", "compute_at", "reverse_compute_at"),
    *("compute_inline", "reverse_compute_inline", "fuse_reduction_epilogue", "decompose_reduction"),
    *("rfactor", "decompose_padding", "pad_einsum", "blockize", "storage_align"),
    *("set_scope", "transform_layout", "transform_block_layout", "reorder_block_iter_var"),
)
GPU_RULES = (
    *("Matmul", "GEMV", "LowBatchGEMV", "Reduction", "GeneralReduction", "Transpose"),
    "Fallback",
)
DIFFERENTIABLE = {
    *("add", "subtract", "multiply", "divide", "power", "maximum", "minimum", "triu", "abs", "cos"),
    *("exp", "log", "negative", "sigmoid", "sin", "sqrt", "tanh", "sum", "mean", "variance"),
    *("permute_dims", "concat", "split", "expand_dims", "reshape", "cumsum", "broadcast_to"),
    *("matmul", "nn.dense", "nn.bias_add", "nn.relu", "nn.silu", "nn.softmax", "nn.log_softmax"),
    *("nn.cross_entropy_with_logits", "nn.nll_loss", "nn.conv2d", "nn.max_pool2d", "nn.avg_pool2d"),
    *("take", "zeros_like", "ones_like"),
}


@dataclass(frozen=True)
class Pass:
    """An option's first value is its default. `needs` says in words what `fits` tests."""

    frontends: Sequence[str] = RELAX
    options: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    phase: int = OPERATORS
    fits: Callable[[Graph], bool] = lambda _: True
    needs: str = ""
    devices: Sequence[str] = (*CPU, *GPU)  # or kinds of target


def _is_static(graph: Graph) -> bool:
    has_symbols = any(leaf.symbols for leaf in graph.inputs.values())
    shaping = ("match_cast", "dynamic_strided_slice", "dynamic_reshape", "dynamic_broadcast_to")
    return not has_symbols and not any(node.op in shaping for node in graph.nodes)


def _is_one_block(graph: Graph) -> bool:
    return not any(node.op in ("if", "call") for node in graph.nodes)


def _dtypes(graph: Graph) -> set[str]:
    return {tensor.dtype for tensor in graph.types.values()}


def _is_differentiable(graph: Graph) -> bool:
    # The reference takes differences, which only float64 is precise enough to be held against.
    # TVM documents that a loss has no gradient for its weights.
    weights = [name for node in graph.nodes if node.op == "nn.nll_loss" for name in node.inputs[2:]]
    return (
        all(name in graph.constants for name in weights)
        and all(node.op in DIFFERENTIABLE for node in graph.nodes)
        and all(graph.types[name].dtype == "float64" for name in graph.outputs)
        and _dtypes(graph).intersection(FLOATS) == {"float64"}
        and all(tensor.size for tensor in graph.types.values())
        and any(leaf.type.dtype == "float64" for leaf in graph.inputs.values())
        and _is_static(graph)
    )


_WEIGHTS = Pass(
    phase=ORIGINAL,
    fits=lambda graph: len(graph.inputs) > 1 and _is_static(graph) and _is_one_block(graph),
    needs="two inputs, static shapes, and no `if` or `call`",
)
_PLAIN = {
    RELAX: (
        *("AdjustMatmulOrder", "AnnotateTIROpPattern", "CanonicalizeBindings"),
        *("CombineParallelMatmul", "DataflowUseInplaceCalls", "DecomposeOpsForInference"),
        *("ExpandMatmulOfSum", "ExpandTupleArguments", "FoldBatchnormToConv2D", "FuseTIR"),
        *("FuseTransposeMatmul", "InlinePrivateFunctions", "LambdaLift", "LegalizeOps"),
        *("OptimizeLayoutTransform", "RemoveRedundantReshape"),
        *("RemoveUnusedOutputs", "RemoveUnusedParameters", "ReorderPermuteDimsAfterConcat"),
        *("ReorderTakeAfterMatmul", "ToNonDataflow", "RewriteCall", "PrintAndParse"),
        *("CompileFunctions", "Config.disable_vectorize", "Config.disable_cse_tir"),
        *("Config.disable_storage_rewrite", "Config.disable_assert", "Config.LoopPartition"),
        *("Config.instrument_bound_checkers", "Config.StmtSimplify", "Config.UnrollLoop"),
        *("Config.HoistIfThenElse", "Config.debug_keep_trivial_loop"),
        *("RewriteByExample", "MutateInPython"),
    ),
    RELAY: (
        *("BackwardFoldScaleAxis", "CanonicalizeCast", "CanonicalizeOps", "DynamicToStatic"),
        *("CombineParallelBatchMatmul", "CombineParallelConv2D", "CombineParallelDense"),
        *("FoldExplicitPadding", "FoldScaleAxis", "ForwardFoldScaleAxis", "RemoveUnusedFunctions"),
        *("SimplifyExpr", "SimplifyInference"),
    ),
    BOTH: ("DeadCodeElimination", "EliminateCommonSubexpr", "FoldConstant", "SaveAndLoad"),
    IMPORT: ("Import.keep_params_in_input", "Import.shape_dict"),
    EXPORT: (
        *("Export.dynamic_shapes", "Export.undecomposed", "Export.partly_decomposed"),
        *("Export.keep_params_as_input", "Export.unwrap_unit_return_tuple"),
        "Export.no_bind_return_tuple",
    ),
    COMPILE: (
        *("Compile.graph_breaks", "Compile.recompute", "Compile.capture_scalars"),
        *("Inductor.cpp_wrapper", "Inductor.aggressive_fusion", "Inductor.emulate_precision_casts"),
        *("Inductor.force_pointwise_cat", "Inductor.debug_index_asserts", "Inductor.padding"),
        *("Inductor.compute_all_bounds", "Inductor.conv_1x1_as_mm", "Inductor.fallback_by_default"),
        *("Inductor.efficient_conv_bn_eval_fx_passes", "Inductor.force_layout_optimization"),
        *("Inductor.memory_planning", "Inductor.freezing", "Inductor.gemm_templates"),
        *("Inductor.threads", "Inductor.no_unrolling", "Inductor.no_tiling_heuristics"),
        *("Inductor.no_reuse", "Inductor.pre_grad_fusions", "Inductor.post_grad_fusions"),
    ),
    SESSION: (
        *("Session.disable_prepacking", "Session.disable_aot_function_inlining"),
        *("Session.disable_double_qdq_remover", "Session.disable_quant_qdq"),
        *("Session.qdqisint8allowed", "Session.x64quantprecision", "Session.RunTwice"),
        *("Session.use_device_allocator_for_initializers", "Session.Parallel", "Session.NoArena"),
        *("Session.PriorityOrder", "Session.NoReuse", "Session.Deterministic", "Session.Profile"),
    ),
}
PASSES: dict[str, Pass] = {
    **{name: Pass(frontends) for frontends, names in _PLAIN.items() for name in names},
    # A kernel cannot raise an error. A schedule that binds no threads cannot run on a GPU.
    "Config.instrument_bound_checkers": Pass(devices=CPU),
    **{
        f"Schedule.{name}": Pass(RELAX, {"seed": SEED}, KERNELS, devices=CPU) for name in PRIMITIVES
    },
    **{f"DLight.{name}": Pass(phase=KERNELS, devices=GPU) for name in GPU_RULES},
    "BindThreads": Pass(RELAX, {"seed": SEED}, KERNELS, devices=GPU),
    "MetaSchedule": Pass(options={"seed": SEED}, phase=KERNELS),
    "MetaSchedule.Tuned": Pass(options={"seed": SEED}, phase=KERNELS),
    "StageThroughShared": Pass(RELAX, {"seed": SEED}, KERNELS, devices=GPU),
    "DefaultGPUSchedule": Pass(phase=KERNELS, devices=GPU),
    "ReplayTraces": Pass(RELAX, {"seed": SEED}, KERNELS, devices=CPU),
    **dict.fromkeys(("AlterOpImpl", "ForceNarrowIndexToInt32"), Pass(phase=KERNELS, devices=CPU)),
    "ParseWhileLowering": Pass(options={"seed": SEED, "host": FLAG}),
    "Config.merge_static_smem": Pass(devices=GPU),
    **dict.fromkeys(
        ("Config.use_async_copy", "Config.use_cuda_graph", "Config.ldg32"), Pass(devices=("cuda",))
    ),
    "Compile.only": Pass(COMPILE, {"pipeline": COMPILE_PIPELINES}),
    "Session.Threads": Pass(SESSION, {"count": (2, 3)}),
    "Session.SaveAndLoad": Pass(SESSION, {"format": ("onnx", "ort")}),
    "DLight": Pass(phase=KERNELS, devices=CPU),
    "Processor": Pass(BOTH, {"name": tuple(PROCESSORS)}, devices=CPU),
    "ConvertLayout": Pass(BOTH, {"layout": ("NHWC", "NCHW")}),
    "Normalize": Pass(options={"nested": FLAG}),
    "NormalizeGlobalVar": Pass(options={"renamed": FLAG}),
    "ConvertToDataflow": Pass(options={"min_size": (2, 1, 4)}),
    "FuseOps": Pass(options={"fuse_opt_level": (-1, 0, 1, 2)}),
    "FuseOpsByPattern": Pass(options={"bind_constants": FLAG}),
    "TopologicalSort": Pass(
        options={
            "order": ("depth-first", "breadth-first"),
            "direction": ("from-inputs", "from-outputs"),
        }
    ),
    "LiftTransformParams": _WEIGHTS,
    "BundleModelParams": _WEIGHTS,
    "BindParams": _WEIGHTS,
    "BindSymbolicVars": Pass(
        phase=ORIGINAL,
        fits=lambda graph: any(leaf.symbols for leaf in graph.inputs.values()),
        needs="an input with symbols",
    ),
    "ToMixedPrecision": Pass(
        options={"out_dtype": ("float32", "float16")},
        phase=ORIGINAL,
        fits=lambda graph: _dtypes(graph) == {"float32"},
        needs="float32 throughout",
    ),
    "Gradient": Pass(
        phase=ORIGINAL,
        fits=_is_differentiable,
        needs="differentiable operators on static, non-empty float64 tensors",
    ),
}


def name_of(text: str) -> str:
    return text.strip().partition(" ")[0]


def parse_pass(text: str) -> tuple[str, dict[str, Any]]:
    """The name and all options. Values come from closed sets, so no text can become code."""
    name, *settings = text.split() or [""]
    if name not in PASSES:
        raise InvalidGraphError(describe_unknown("pass", name, PASSES))
    choices = PASSES[name].options
    options = {key: values[0] for key, values in choices.items()}
    for key, _, value in (setting.partition("=") for setting in settings):
        if key not in choices:
            raise InvalidGraphError(describe_unknown(f"option of {name}", key, choices))
        if choices[key] is SEED:
            is_seed = value.isdecimal() and len(value) < 6 and int(value) in SEED
            require(is_seed, f"{name}: a seed is a number from 0 to {SEED[-1]}, not {value!r}")
            options[key] = int(value)
            continue
        spellings = {str(each).lower(): each for each in choices[key]}
        if value.lower() not in spellings:
            raise InvalidGraphError(describe_unknown(f"{key} of {name}", value, spellings))
        options[key] = spellings[value.lower()]
    return name, options


def check_passes(passes: Sequence[str]) -> None:
    phases = [PASSES[parse_pass(text)[0]].phase for text in passes]
    for position, text in enumerate(passes):
        require(phases[position] != ORIGINAL or not position, f"{name_of(text)} must come first")
    require(phases == sorted(phases), "passes on kernels must come last")


def spell_pass(name: str, sampler: Sampler) -> str:
    options = PASSES[name].options.items()
    return " ".join([name, *(f"{key}={sampler.choice(values)}" for key, values in options)])


def arrange_passes(passes: Sequence[str], graph: Graph) -> tuple[str, ...]:
    """Those that fit the graph, in an order that `check_passes` accepts."""
    fitting = [text for text in passes if PASSES[name_of(text)].fits(graph)]
    first, middle, last = (
        [text for text in fitting if PASSES[name_of(text)].phase == phase]
        for phase in (ORIGINAL, OPERATORS, KERNELS)
    )
    return (*first[:1], *middle, *last)


def sample_passes(
    available: Collection[str],
    graph: Graph,
    random: np.random.Generator,
    focus: Sequence[str] = (),
) -> tuple[str, ...]:
    """One of those in `focus` comes first."""
    sampler, names = Sampler(random), [name for name in available if PASSES[name].fits(graph)]
    chosen = [spell_pass(sampler.choice(names), sampler) for _ in range(sampler.integer(1, 5))]
    wanted = [spell_pass(sampler.choice(focus), sampler)] if focus else []
    return arrange_passes(wanted + chosen, graph)
