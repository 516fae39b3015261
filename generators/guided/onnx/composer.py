"""Makes one model: a source, and some variations of it."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ....frontends.onnx.models.graphs import program_of_graph
from ....frontends.onnx.models.layout import Specimen
from ....frontends.writing.source import UnsupportedError
from ....graph.errors import InvalidGraphError, require
from ....graph.model import Case
from ....graph.values import evaluate_case
from ...picking import pick, pick_weighted
from . import roles
from .chaining import chain
from .disguises import DISGUISES, PLACINGS, place_leaves
from .lessons import Lessons
from .node_tests import node_tests
from .opsets import check_rules, eras, move_to
from .patterns.table import MOTIFS
from .recipes.bench import OPSET
from .recipes.table import RECIPES, follow_recipe
from .sketch import Shape, Sketch
from .variations import CHANGES, Variation, one_of
from .wrapping import WRAPPERS

__all__ = []  # internal

# The weights that choices have before any reward.
VARIATIONS = {
    "opset": 5,
    "dtype": 4,
    "attribute": 3,
    "size": 2,
    "special": 3.5,
    "chain": 3,
    "outputs": 1,
    "inputs": 1,
    "rank": 0.5,
    "values": 1,
    "computed": 2,
    "measured": 3,
    "symbols": 2,
    "names": 0.2,
    "constant": 0.2,
    "If": 0.4,
    "Loop": 0.15,
    "Scan": 0.15,
    "function": 0.15,
}
COUNTS = {"0": 2, "1": 4, "2": 3, "3": 1.5, "4": 0.5}
PLACING_WEIGHTS = (1.5, 4, 3, 1, 1)
ATTEMPTS = 3  # for each variation, since most apply only to some models
# A rounding error of a graph's result must stay well below what a model is allowed.
LOOSEST_RESULT = 1e-4


@dataclass
class ModelComposer:
    """`choices` are all that it made. With `lessons` that are empty, it draws blindly."""

    random: np.random.Generator
    lessons: Lessons
    choices: list[str] = field(default_factory=list)

    def choose(self, kind: str, names: Sequence[str], weights: ArrayLike = 1) -> str:
        name = pick_weighted(names, self.lessons.weights(kind, names) * weights, self.random)
        self.choices.append(f"{kind} {name}")
        return name

    def _weighted(self, kind: str, options: Mapping[str, float]) -> str:
        return self.choose(kind, list(options), list(options.values()))

    def from_test(self, subject: str) -> Sketch:
        names, counts = node_tests().names[subject], self.lessons.counts
        fewest = min(counts[f"test {name}"] for name in names)
        name = pick([name for name in names if counts[f"test {name}"] == fewest], self.random)
        self.choices.append(f"test {name}")
        sketch = Sketch.of(node_tests().specimen(name))
        # The same definitions, at the opset that most compilers will take.
        if sketch.opset > OPSET and not sketch.functions:
            move_to(sketch, next(era for era in eras(sketch) if sketch.opset in era)[0])
        return sketch

    def from_recipe(self, op: str) -> Sketch:
        check_rules(sketch := follow_recipe(op, self.random))
        return sketch

    def from_motif(self, name: str) -> Sketch:
        return Sketch.of(MOTIFS[name](self.random))

    def from_graph(self, case: Case) -> Sketch:
        """The part of a graph that computes one exact enough result, with a model behind it."""
        try:
            specimen: Specimen = program_of_graph(evaluate_case(case), OPSET).specimen
        except UnsupportedError as error:
            raise InvalidGraphError(str(error)) from None
        sketch = Sketch.of(specimen)
        exact = [name for name in sketch.outputs if _is_exact(specimen, name)]
        sketch.outputs = [one_of(exact, self.random)]
        sketch.prune()
        self._chain(sketch, self.random)
        return sketch

    def _chain(self, sketch: Sketch, random: np.random.Generator) -> None:
        def back(shape: Shape, dtype: np.dtype) -> Sketch:
            source = pick(["recipe"] * 4 + ["test", "motif"], random)
            if source == "recipe":
                other = follow_recipe(pick(list(RECIPES), random), random, (shape, dtype))
            elif source == "test":
                other = ModelComposer(random, Lessons()).from_test(
                    pick(list(node_tests().names), random)
                )
            else:
                other = self.from_motif(pick(list(MOTIFS), random))
            operators = (node.op_type for node in other.nodes)
            require(self.lessons.avoidance.chance(operators) > random.random(), "it is avoided")
            place_leaves(other, pick(PLACINGS[1:3], random), random)
            return other

        chain(sketch, back, random)

    def varied(self, sketch: Sketch, *, least: int = 0, is_placed: bool = False) -> Sketch:
        """A model that `is_placed` has its constants where they are meant to be."""
        count = max(least, int(self._weighted("variations", COUNTS)))
        changes: dict[str, Variation] = {**CHANGES, "chain": self._chain}
        stages = [changes, DISGUISES, WRAPPERS]
        weights = self.lessons.weights("variation", list(VARIATIONS)) * list(VARIATIONS.values())
        by_name = dict(zip(VARIATIONS, weights, strict=True))
        drawn = [pick_weighted(list(by_name), weights, self.random) for _ in range(count)]
        for stage in stages:
            if stage is DISGUISES and not (is_placed and self.random.random() < 0.85):
                placing = self.choose("constants", PLACINGS, PLACING_WEIGHTS)
                place_leaves(sketch, placing, self.random)
            # Another opset comes last, since the other variations are written for new ones.
            for name in sorted((x for x in drawn if x in stage), key=lambda x: x == "opset"):
                spares = [by_name[each] for each in stage]
                spare = pick_weighted(list(stage), spares, self.random)
                sketch = self._apply(sketch, stage, [name] * ATTEMPTS + [spare])
        return sketch

    def _apply(self, sketch: Sketch, stage: Mapping[str, Variation], names: list[str]) -> Sketch:
        """The first of these that gives a valid model."""
        for name in names:
            with contextlib.suppress(InvalidGraphError):
                changed = sketch.copy()
                stage[name](changed, self.random)
                if name not in DISGUISES and name not in WRAPPERS:
                    changed.forget_results()
                    check_rules(changed)
                changed.types()
                self.choices.append(f"variation {name}")
                return changed
        return sketch


def _is_exact(specimen: Specimen, name: str) -> bool:
    value = specimen.outputs[name]
    if not isinstance(value, np.ndarray) or roles.has_special_values(value):
        return False
    sizes = np.abs(value.astype(float))
    return bool(
        ((specimen.tolerances[name] <= LOOSEST_RESULT * (sizes + 0.1)) & (sizes < 30)).all()
    )
