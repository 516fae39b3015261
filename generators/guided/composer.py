"""Makes one case, fresh or from the corpus. Every choice is weighed by what it has paid."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ...graph.errors import InvalidGraphError, require
from ...graph.model import Case, Graph, Node
from ...graph.operators.sampling import Sampler
from ...graph.passes import DIFFERENTIABLE, KERNELS, PASSES, arrange_passes, name_of
from ...graph.tensors import FLOAT8, FLOATS, INTEGERS, TensorType
from ..picking import pick_weighted
from . import dead_ends
from .abilities import Abilities
from .aims import FUSION as FUSION
from .aims import aim_at
from .avoidance import node_features
from .draft import Draft
from .experience import Experience
from .gpu_motifs import GPU_MOTIFS
from .growth import Style, add_operator
from .motifs import MOTIFS, Motif
from .mutators import MUTATORS, Mutator, Workbench
from .pass_lists import PassLists, is_neutral, is_screenable
from .torch_motifs import TORCH_MOTIFS
from .transformer_motifs import TRANSFORMER_MOTIFS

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
    "float8": Style((*FLOAT8, "float32")),
    "differentiable": Style(("float64",), constant=0.2),
}
# How far a program's own passes take it. Each further stage costs several times as much to screen.
DEPTHS = {"operators": 3, "kernels": 1.5, "schedule": 1}
GRAPHS = ["free", "aimed"], [2, 1]  # at one pass
MOST_SCHEDULED = 3  # vertices of a fresh program that is screened with a schedule
MOST_PASSES = 20
# For a GPU: of the new tensors, those with a long axis; of the steps, those that add its motifs.
LONG_SHARE, GPU_MOTIF_SHARE = 0.25, 0.2
MOTIF_SHARE = 0.2
REFUSED_WEIGHT = 1e-4
ALL_MOTIFS = MOTIFS | TRANSFORMER_MOTIFS
# These have some dozens of nodes, so they go only into a graph that was to be large anyway.
BLOCKS, ROOM_FOR_BLOCKS = ("decoder block", "self-attention"), 8
SMALL_MOTIFS = {name: motif for name, motif in ALL_MOTIFS.items() if name not in BLOCKS}
VARIATIONS = tuple(MUTATORS)


@dataclass
class Composer:
    """`choices` collects those that the finished case cannot show.

    A graph that `is_imported` gets few passes, whose failures would hide those of the importer.
    """

    random: np.random.Generator
    abilities: Abilities
    guidance: Experience
    vertices: int
    choices: list[str] = field(default_factory=list)
    is_imported: bool = False

    def __post_init__(self) -> None:
        self._sampler, setting = Sampler(self.random), self.abilities.setting
        self._operators, self._is_gpu = self.abilities.operators, setting.is_gpu
        self._is_torch = setting.frontend == "torch"
        self._is_relax = setting.frontend in ("", "relax") and not self.is_imported
        self._draft = Draft(
            self._sampler, self._operators, self._admits, self.abilities.most_elements
        )
        self._passes = PassLists(self._sampler, self.choose, setting.passes, self._is_gpu)
        # One draw for the whole case, or each retry would give an avoided feature another chance.
        self._caution = self.random.random()
        self._focus = self._sampler.choice(setting.focus) if setting.focus else ""
        self._take_style(self.choose("style", list(STYLES)))

    def _take_style(self, name: str) -> None:
        dtypes = [dtype for dtype in STYLES[name].dtypes if dtype in self.abilities.dtypes]
        self._style = replace(STYLES[name], dtypes=dtypes or ["float32"])
        self._style_name = name
        if self._is_gpu:
            self._style = replace(self._style, long=LONG_SHARE)

    def choose(self, kind: str, names: Sequence[str], weights: ArrayLike = 1) -> str:
        name = pick_weighted(names, self.guidance.weights(kind, names) * weights, self.random)
        if kind not in ("operator", "pass", "motif"):
            self.choices.append(f"{kind} {name}")
        return name

    def fresh(self) -> Case:
        setting, aim = self.abilities.setting, self._focus or self._aim()
        if styles := aim and aim_at(aim).styles:
            self.choices.remove(f"style {self._style_name}")
            self._take_style(self.choose("style", styles))
        if self._style_name == "differentiable" and "Gradient" in setting.passes:
            kept = {op: weight for op, weight in self._operators.items() if op in DIFFERENTIABLE}
            self._operators = self._draft.operators = kept or self._operators
            self._passes.suggested.append("Gradient")
        if aim:
            return self._aimed(aim)
        depth = self._depth()
        # A GPU's kernels are slow to build, and one that fails hides all the others.
        is_halved = self._is_gpu or (setting.screens and depth == "kernels")
        is_halved |= self._is_torch and not setting.is_slow  # one missing converter hides the rest
        most = (self.vertices + 1) // 2 if is_halved else self.vertices
        most = min(most, MOST_SCHEDULED) if setting.screens and depth == "schedule" else most
        self._grow(self._sampler.integer(1, most))
        graph = self._graph()
        return self._case(graph, self._new_passes(depth))

    def _aim(self) -> str:
        """Most passes seldom find work in a graph that is not made for them."""
        names = [name for name in self.abilities.setting.passes if not is_neutral(name)]
        if self._is_gpu:  # the graph passes do the same for a CPU, where they are screened
            names = [name for name in names if PASSES[name].phase == KERNELS]
        if self.is_imported or not names or self.choose("graph", *GRAPHS) == "free":
            return ""
        return self.choose("pass", names)

    def _aimed(self, aim: str) -> Case:
        motifs, sampler = SMALL_MOTIFS | (GPU_MOTIFS if self._is_gpu else {}), self._sampler
        names = [name for name, motif in motifs.items() if aim in motif.passes]
        names = [*names, *aim_at(aim).motifs] if not (names and self._is_gpu) else names
        self._grow(
            int(sampler.coin(0.25)) if names else sampler.integer(1, (self.vertices + 1) // 2)
        )
        if names:
            with contextlib.suppress(InvalidGraphError):
                self._add_motif({name: motifs[name] for name in names})
            self._grow(max(sampler.choice([0, 0, 1, 2]), not self._draft.nodes))
        graph = self._graph()
        passes = self._passes.aimed_at(aim)
        return self._case(graph, self._completed(passes) if self._is_gpu else passes)

    def with_other_passes(self, case: Case) -> Case:
        """`case` is the one that this composer made."""
        self.choices = [x for x in self.choices if not x.startswith(("depth ", "kernels "))]
        return self._case(case.graph, self._new_passes(self._depth()))

    def variant(
        self,
        parent: Case,
        other: Case,
        near: Sequence[int] = (),
        mutators: Mapping[str, Mutator] = MUTATORS,
    ) -> Case:
        """`near` are the positions of the parent's nodes that are most worth changing."""
        self._draft.near = near
        self._passes.fit(parent.graph)
        bench = Workbench(self._draft, self._style, self._passes, self._grow, parent, other)
        # Only a parent with a schedule takes these, and they are then the most promising.
        weights = [4 if name in ("schedule", "options") else 1 for name in mutators]
        passes = mutators[self.choose("variation", list(mutators), weights)](bench)
        most = max(2 * self.vertices, parent.vertices)
        require(len(self._draft.nodes) <= most, "the variant has grown too large")
        graph = self._graph()
        if self.is_imported:
            return self._case(graph, self._new_passes(""))
        kept = [each for each in passes if name_of(each) in self.abilities.setting.passes]
        return self._case(graph, self._completed(kept or self._passes.on_operators()))

    def _admits(self, node: Node, operands: Sequence[TensorType], is_symbolic: bool) -> bool:
        tensors = (*operands, *node.result_types([*operands]))
        is_known = all(each.dtype in self.abilities.dtypes for each in tensors)
        chance = self.guidance.avoidance.chance(node_features(node, operands, is_symbolic))
        if self._is_relax:
            chance = min(chance, dead_ends.chance_of(node, operands, tensors[len(operands)]))
        return is_known and (node.op == "match_cast" or chance > self._caution)

    def _grow(self, count: int) -> None:
        names, weights = tuple(self._operators), np.array([*self._operators.values()])
        weights = weights * self.guidance.novelty_in(self._style_name, names)
        vertices = len(self._draft.nodes) + count
        for _ in range(10 * count):
            if len(self._draft.nodes) >= vertices:
                return
            with contextlib.suppress(InvalidGraphError):
                if self._is_gpu and self._sampler.coin(GPU_MOTIF_SHARE):
                    self._add_motif(GPU_MOTIFS)
                elif self._is_torch and self._sampler.coin(MOTIF_SHARE):
                    self._add_motif(TORCH_MOTIFS)
                elif self._sampler.coin(MOTIF_SHARE):
                    self._add_motif(ALL_MOTIFS if count >= ROOM_FOR_BLOCKS else SMALL_MOTIFS)
                else:
                    self._add_operator(names, weights)

    def _add_operator(self, names: Sequence[str], weights: np.ndarray) -> None:
        op = self.choose("operator", names, weights)
        try:
            add_operator(self._draft, self._style, op)
        except InvalidGraphError:
            # One that is avoided stays untried, and would be drawn again and again.
            weights[names.index(op)] *= REFUSED_WEIGHT

    def _add_motif(self, motifs: Mapping[str, Motif]) -> None:
        name = self.choose("motif", list(motifs))
        motifs[name].add_to(self._draft, self._style)
        # Only now, since one that failed must earn neither novelty nor rewards.
        self.choices.append(f"motif {name}")
        self._passes.suggested += motifs[name].passes

    def _graph(self) -> Graph:
        sampler, values = self._sampler, self._draft.values
        # A result that is both used and returned cannot be fused away or overwritten.
        graph = self._draft.finish(
            [sampler.choice(values)] if values and sampler.coin(0.15) else []
        )
        self._passes.fit(graph)
        return graph

    def _case(self, graph: Graph, passes: Sequence[str]) -> Case:
        seed, origin = self._sampler.integer(0, 2**31 - 1), f"guided: {', '.join(self.choices)}"
        passes = arrange_passes(passes[-MOST_PASSES:], graph)
        require(not self._focus or self._focus in map(name_of, passes), "the pass does not fit")
        return Case(graph, seed, passes, origin)

    def _depth(self) -> str:
        has_choice = self.abilities.setting.passes and not self.is_imported
        if has_choice and self._is_gpu:  # its kernels get a whole schedule, or the pipeline's
            return "operators"
        return self.choose("depth", list(DEPTHS), list(DEPTHS.values())) if has_choice else ""

    def _new_passes(self, depth: str) -> list[str]:
        if not depth:
            return self._passes.for_torch() if self._is_torch else self._passes.for_importer()
        passes = self._passes.on_operators(6 if depth == "operators" else 2)
        passes += self._passes.lowering() if depth != "operators" else []
        passes += self._passes.steps(self._sampler.integer(1, 3)) if depth == "schedule" else []
        return self._completed(passes)

    def _completed(self, passes: list[str]) -> list[str]:
        is_complete = not all(map(is_screenable, map(name_of, passes)))
        if not self.abilities.setting.passes or self._focus or is_complete:
            return passes
        is_scheduled = any(PASSES[name_of(each)].phase == KERNELS for each in passes)
        return passes + self._passes.unscreened(is_scheduled=is_scheduled)
