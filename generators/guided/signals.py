"""What may be new in a program, besides the code that it reaches. Each feature has a worth."""

import itertools
from collections.abc import Sequence

from ...graph.changes import Change
from ...graph.model import Case, Graph
from ...graph.passes import KERNELS, PASSES, name_of
from ..protocol import Feedback
from .avoidance import graph_features
from .pass_lists import is_neutral, is_screenable

__all__ = []  # internal

# These do the same to every operator, so which one they met says little.
UNSELECTIVE = ("AnnotateTIROpPattern", "BundleModelParams", "BindParams", "LiftTransformParams")
USEFUL_GAIN = 100


def effects_of(changes: Sequence[Change]) -> dict[str, float]:
    features = {}
    for change in changes:
        features[f"{change.name} acted"] = 3.0
        for call in () if change.name in UNSELECTIVE else change.removed or change.added:
            features[f"{change.name} rewrote {call.split()[0]}"] = 0.4
            features[f"{change.name} rewrote {call}"] = 0.04
    for first, second in itertools.combinations(changes, 2):
        if not set(first.added).isdisjoint(second.removed):
            is_schedule = PASSES[first.name].phase == KERNELS
            features[f"{first.name} {'then' if is_schedule else 'enabled'} {second.name}"] = 0.4
    return features


def contents_of(case: Case, choices: Sequence[str] = ()) -> dict[str, float]:
    """What compiling it would meet, as far as the case shows that."""
    nodes = case.graph.nodes
    makers = {name: node.op for node in nodes for name in node.outputs}
    edges = (f"{makers[x]} > {node.op}" for node in nodes for x in node.inputs if x in makers)
    traits = sorted(graph_features(case.graph))
    motifs = [each for each in choices if each.startswith("motif ")]
    later = [name for name in map(name_of, case.passes) if not is_screenable(name)]
    return {
        **dict.fromkeys(edges, 0.1),
        **{trait: 3.0 if trait.endswith(" ") else 1.0 for trait in traits},
        **dict.fromkeys(later, 3.0),
        **dict.fromkeys(motifs, 3.0),
        **{
            f"{name} with {motif}": 3.0
            for name in later
            for motif in motifs
            if not is_neutral(name)
        },
        **{f"{name} with {node.op}": 0.1 for name in later for node in nodes},
    }


def rewritten_nodes(graph: Graph, changes: Sequence[Change]) -> tuple[int, ...]:
    """The positions of those whose operator a pass removed, or one of whose results it did."""
    calls = [call.split() for x in changes if x.name not in UNSELECTIVE for call in x.removed]
    names = {call[0].removeprefix("tir_") for call in calls}
    return tuple(at for at, node in enumerate(graph.nodes) if node.op.rpartition(".")[2] in names)


def idle_passes(feedback: Feedback) -> set[str]:
    """Those that would have shown a change, and made none."""
    names = {name for name in map(name_of, feedback.case.passes) if not is_neutral(name)}
    return names.difference(feedback.changed_by) if is_good(feedback) else set()


def is_good(feedback: Feedback) -> bool:
    """A schedule that applied nowhere has kept no other pass from running well."""
    return feedback.verdict == "ok" or (
        feedback.verdict == "unsupported" and bool(feedback.not_applied)
    )


def is_blocked(feedback: Feedback) -> bool:
    """A failure that still reaches much new code does not hide what lies behind it."""
    return not is_good(feedback) and feedback.new_coverage < USEFUL_GAIN
