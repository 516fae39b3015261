"""What a graph needs for a given pass to change it, beyond the motifs that name the pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...graph.passes import KERNELS, PASSES

__all__ = []  # internal

FUSION = ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps")


@dataclass(frozen=True)
class Aim:
    """`before` are the passes that make work for it. It has any of `motifs`, and of `styles`."""

    before: Sequence[str] = ()
    motifs: Sequence[str] = ()
    styles: Sequence[str] = ()
    spelling: str = ""  # if only these options give it work


_REPEATED = Aim(["EliminateCommonSubexpr"], ["common subexpression"])
_STATIC = Aim(styles=["plain", "double", "half", "integer", "mixed", "special"])
AIMS = {
    "AnnotateTIROpPattern": Aim(FUSION[:1]),
    "FuseOps": Aim(FUSION[:2], ["in place", "attention", "parallel products", "reshapes"]),
    "FuseTIR": Aim(FUSION, ["in place", "attention", "parallel products", "reshapes"]),
    "ConvertToDataflow": Aim(["ToNonDataflow"]),
    "CanonicalizeBindings": _REPEATED,
    "DeadCodeElimination": _REPEATED,
    "LambdaLift": Aim(motifs=["closure"]),
    "Normalize": Aim(motifs=["in place"], spelling="Normalize nested=True"),
    "NormalizeGlobalVar": Aim(spelling="NormalizeGlobalVar renamed=True"),
    "TopologicalSort": Aim(motifs=["parallel products", "foldable"]),
    "RewriteByExample": Aim(motifs=["product of sum", "in place"]),
    "BindSymbolicVars": Aim(styles=["symbolic"]),
    "ToMixedPrecision": Aim(motifs=["product chain", "convolution and any"], styles=["plain"]),
    "Gradient": Aim(styles=["differentiable"]),
    **dict.fromkeys(("LiftTransformParams", "BundleModelParams", "BindParams"), _STATIC),
}
_SCHEDULED = Aim(motifs=["attention", "convolution and norm", "parallel products", "in place"])


def aim_at(name: str) -> Aim:
    return AIMS.get(name, _SCHEDULED if PASSES[name].phase == KERNELS else Aim())
