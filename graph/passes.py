"""The optional passes that a case may name. Each must keep a program's signature and results."""

from collections.abc import Sequence

import numpy as np

from .errors import InvalidGraphError, describe_unknown

OPTIONAL_PASSES = {
    "relax": (
        "AdjustMatmulOrder",
        "AnnotateTIROpPattern",
        "CanonicalizeBindings",
        "CombineParallelMatmul",
        "ConvertToDataflow",
        "DeadCodeElimination",
        "DecomposeOpsForInference",
        "EliminateCommonSubexpr",
        "ExpandMatmulOfSum",
        "ExpandTupleArguments",
        "FoldConstant",
        "FuseOps",
        "FuseTIR",
        "InlinePrivateFunctions",
        "LambdaLift",
        "LegalizeOps",
        "Normalize",
        "NormalizeGlobalVar",
        "RemoveUnusedOutputs",
        "RemoveUnusedParameters",
        "ReorderPermuteDimsAfterConcat",
        "ReorderTakeAfterMatmul",
        "TopologicalSort",
    ),
    "relay": (
        "BackwardFoldScaleAxis",
        "CanonicalizeCast",
        "CanonicalizeOps",
        "CombineParallelBatchMatmul",
        "CombineParallelConv2D",
        "CombineParallelDense",
        "DeadCodeElimination",
        "DynamicToStatic",
        "EliminateCommonSubexpr",
        "FoldConstant",
        "FoldExplicitPadding",
        "FoldScaleAxis",
        "ForwardFoldScaleAxis",
        "RemoveUnusedFunctions",
        "SimplifyExpr",
        "SimplifyInference",
    ),
}
KNOWN_PASSES = sorted({name for names in OPTIONAL_PASSES.values() for name in names})


def check_passes(names: Sequence[str]) -> None:
    for name in names:
        if name not in KNOWN_PASSES:
            raise InvalidGraphError(describe_unknown("pass", name, KNOWN_PASSES))


def sample_passes(available: Sequence[str], random: np.random.Generator) -> tuple[str, ...]:
    count = int(random.integers(1, 6))
    return tuple(available[int(random.integers(len(available)))] for _ in range(count))
