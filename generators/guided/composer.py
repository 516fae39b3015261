"""Makes one case, fresh or from the corpus. Every choice is weighed by what it has paid."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ...graph.errors import InvalidGraphError
from ...graph.model import Case, Graph, Node
from ...graph.operators.sampling import Sampler
from ...graph.passes import (
    DIFFERENTIABLE,
    KERNELS,
    PASSES,
    arrange_passes,
    name_of,
    spell_pass,
)
from ...graph.tensors import FLOATS, INTEGERS, TensorType
from ..picking import pick_weighted
from .abilities import Abilities, is_option
from .avoidance import node_features
from .draft import Draft
from .gpu_motifs import GPU_MOTIFS
from .growth import Style, add_operator
from .guidance import Guidance
from .motifs import MOTIFS, Motif
from .mutations import MUTATIONS, Change, rebuild, renamed_symbols

STYLES = {
    "plain": Style(("float32",)),
    "double": Style(("float64",)),
    "half": Style(("float16", "bfloat16")),
    "integer": Style(INTEGERS),
    "mixed": Style(("float32", "float16", "int32", "int64", "uint8", "bool")),
    "symbolic": Style(("float32", "float32", "int32"), symbolic=0.9, constant=0.2),
    "empty": Style(("float32", "int32"), empty=0.6),
    "special": Style(FLOATS[1:3], special=0.6),
    "constant": Style(("float32", "int32", "int64"), constant=3.0),
    "differentiable": Style(("float64",), constant=0.2),
}
FUSION = ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps")
GENERAL_SCHEDULES = [
    "BindThreads",
    "MetaSchedule",
    "MetaSchedule.Tuned",
    "DLight.Fallback",
    "DefaultGPUSchedule",
]
MOST_PASSES = 20
# For a GPU: of the new tensors, those with a long axis; of the steps, those that add its motifs.
LONG_SHARE, GPU_MOTIF_SHARE = 0.25, 0.2
VARIATIONS = (*MUTATIONS, "growth", "splice", "passes")


@dataclass
class Composer:
    """`choices` collects those that the finished case cannot show.

    A graph that `is_imported` gets few passes, whose failures would hide those of the importer.
    """

    random: np.random.Generator
    abilities: Abilities
    guidance: Guidance
    vertices: int
    choices: list[str] = field(default_factory=list)
    is_imported: bool = False

    def __post_init__(self) -> None:
        self._sampler = Sampler(self.random)
        self._operators = self.abilities.operators
        self._draft = Draft(
            self._sampler, self._operators, self._admits, self.abilities.most_elements
        )
        # One draw for the whole case, or each retry would give an avoided feature another chance.
        self._caution = self.random.random()
        self._suggested: list[str] = []
        self._graph_choices: list[str] = []
        self._available: list[str] = []
        name = self.choose("style", list(STYLES))
        dtypes = [dtype for dtype in STYLES[name].dtypes if dtype in self.abilities.dtypes]
        self._style = replace(STYLES[name], dtypes=dtypes or ["float32"])
        self._is_gpu = self.abilities.setting.is_gpu
        if self._is_gpu:
            self._style = replace(self._style, long=LONG_SHARE)

    def choose(self, kind: str, names: Sequence[str], weights: ArrayLike = 1) -> str:
        name = pick_weighted(names, self.guidance.weights(kind, names) * weights, self.random)
        if kind not in ("operator", "pass", "motif"):
            self.choices.append(f"{kind} {name}")
        return name

    def fresh(self) -> Case:
        if "style differentiable" in self.choices and "Gradient" in self.abilities.setting.passes:
            kept = {op: weight for op, weight in self._operators.items() if op in DIFFERENTIABLE}
            self._operators = self._draft.operators = kept or self._operators
            self._suggested = ["Gradient"]
        # A GPU's kernels are slow to build, and one that fails hides all the others.
        self._grow(
            self._sampler.integer(1, (self.vertices + 1) // 2 if self._is_gpu else self.vertices)
        )
        return self._finish(())

    def with_other_passes(self, case: Case) -> Case:
        """`case` is the one that this composer made."""
        self.choices = list(self._graph_choices)
        return self._case(case.graph, self._new_passes())

    def variant(self, parent: Case, other: Case) -> Case:
        kinds = VARIATIONS if self.abilities.setting.passes else VARIATIONS[:-1]
        kind, graph = self.choose("variation", kinds), parent.graph
        if kind == "splice":
            rebuild(self._draft, self._style, other.graph, Change(renamed_symbols(other.graph)))
        change = MUTATIONS[kind](self._draft, self._style, graph) if kind in MUTATIONS else Change()
        change = replace(change, leaves={**renamed_symbols(graph), **change.leaves})
        rebuild(self._draft, self._style, graph, change)
        if kind == "growth":
            self._grow(len(self._draft.nodes) + self._sampler.integer(1, 3))
        if len(self._draft.nodes) > max(2 * self.vertices, parent.vertices):
            raise InvalidGraphError("the variant has grown too large")
        chance = 0.5 if kind == "passes" else 0.9
        kept = [each for each in parent.passes if self._sampler.coin(chance)]
        return self._finish(kept, add_passes=kind == "passes" or not kept)

    def _count(self, kind: str, least: int, most: int) -> int:
        return int(self.choose(kind, [str(count) for count in range(least, most + 1)]))

    def _admits(self, node: Node, operands: Sequence[TensorType], is_symbolic: bool) -> bool:
        is_known = all(
            each.dtype in self.abilities.dtypes for each in node.result_types([*operands])
        )
        chance = self.guidance.avoidance.chance(node_features(node, operands, is_symbolic))
        return is_known and (node.op == "match_cast" or chance > self._caution)

    def _grow(self, vertices: int) -> None:
        names, weights = tuple(self._operators), np.array([*self._operators.values()])
        for _ in range(10 * vertices):
            if len(self._draft.nodes) >= vertices:
                return
            with contextlib.suppress(InvalidGraphError):
                if self._is_gpu and self._sampler.coin(GPU_MOTIF_SHARE):
                    self._add_motif(GPU_MOTIFS)
                elif self._sampler.coin(0.15):
                    self._add_motif(MOTIFS)
                else:
                    add_operator(self._draft, self._style, self.choose("operator", names, weights))

    def _add_motif(self, motifs: Mapping[str, Motif]) -> None:
        name = self.choose("motif", list(motifs))
        motifs[name].add_to(self._draft, self._style)
        # Only now, since one that failed must earn neither novelty nor rewards.
        self.choices.append(f"motif {name}")
        self._suggested += motifs[name].passes

    def _finish(self, passes: Sequence[str], *, add_passes: bool = True) -> Case:
        sampler, values = self._sampler, self._draft.values
        # A result that is both used and returned cannot be fused away or overwritten.
        graph = self._draft.finish(
            [sampler.choice(values)] if values and sampler.coin(0.15) else []
        )
        self._graph_choices = list(self.choices)
        self._available = [x for x in self.abilities.setting.passes if PASSES[x].fits(graph)]
        passes = [each for each in passes if name_of(each) in self._available]
        if self.is_imported:
            passes = []
        if self._available and (add_passes or not passes):
            passes += self._new_passes()
        return self._case(graph, passes)

    def _case(self, graph: Graph, passes: Sequence[str]) -> Case:
        seed, origin = self._sampler.integer(0, 2**31 - 1), f"guided: {', '.join(self.choices)}"
        return Case(graph, seed, arrange_passes(passes[-MOST_PASSES:], graph), origin)

    def _new_passes(self) -> list[str]:
        sampler, available = self._sampler, self._available

        def drawn(names: list[str], count: int) -> list[str]:
            return [self.choose("pass", names) for _ in range(count if names else 0)]

        if self.is_imported:
            cheap = [name for name in available if is_option(name)]
            others = [name for name in available if PASSES[name].phase != KERNELS]
            names = drawn(cheap if cheap and sampler.coin(0.6) else others, 1)
            return [spell_pass(name, sampler) for name in names]
        wanted = [name for name in self._suggested if name in available and sampler.coin(0.8)]
        on_kernels = [name for name in available if PASSES[name].phase == KERNELS]
        others = [name for name in available if name not in on_kernels]
        if self._is_gpu:
            # A kernel is scheduled once, and most cases should meet the default pipeline's rules.
            names = [name for name in wanted if name in others] + drawn(
                others, sampler.integer(1, 2)
            )
            if self.choose("kernels", ["kept", "whole"]) == "whole":
                names += FUSION if sampler.coin(0.6) else ()
                names += drawn(
                    [name for name in wanted if name in on_kernels] or GENERAL_SCHEDULES, 1
                )
            return [spell_pass(name, sampler) for name in names if name in available]
        names = wanted + drawn(others, self._count("passes", 1, 8))
        # Only a few of those on kernels do more than one step, so they are drawn separately.
        whole = [name for name in on_kernels if not name.startswith("Schedule.")]
        kind = self.choose("kernels", ["kept", "primitives", "whole"]) if on_kernels else "kept"
        if kind != "kept":
            names += FUSION if sampler.coin(0.6) else ()
            if kind == "whole":
                names += drawn(whole, 1)
            else:
                steps = [name for name in on_kernels if name not in whole]
                names += drawn(steps, self._count("primitives", 2, 6))
        return [spell_pass(name, sampler) for name in names]
