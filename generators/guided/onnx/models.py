"""Chooses the next model, and keeps those that reach new code."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ....frontends.onnx.models.layout import as_model, open_model
from ....graph.case_json import case_from_json, case_to_json
from ....graph.errors import InvalidGraphError
from ....graph.model import Case
from ....graph.operators.sampling import Sampler
from ....graph.passes import spell_pass
from ...picking import pick, pick_weighted
from ...protocol import Feedback
from ..abilities import is_option
from .composer import ModelComposer
from .features import features_of
from .lessons import Lessons
from .node_tests import node_tests
from .opsets import check_rules
from .patterns.table import MOTIFS
from .recipes.table import RECIPES
from .sketch import Sketch

__all__ = []  # internal

ATTEMPTS = 200
SOURCES = {"test": 4, "recipe": 5, "motif": 3, "parent": 1.5, "splice": 0.2}
# Graphs take many times as long, but reach passes that small models do not.
GRAPH_SHARE, LEAST_GRAPH_SHARE, MOST_GRAPH_SHARE = 0.08, 0.02, 0.3
NOVELTY = 30  # how much more a subject weighs before its first trial
CONTENDERS = 32  # weighing all subjects would take as long as making the model
# With which a model runs although all its features have been tried.
FAMILIAR_CHANCE = 0.35
MOST_PARENTS = 500
OPTION_CHANCE = 0.3


class Models:
    """Without `learns`, nothing is kept of any case."""

    def __init__(self, *, learns: bool) -> None:
        self._learns, self._lessons = learns, Lessons()
        self._parents: deque[Case] = deque(maxlen=MOST_PARENTS)
        self._subjects = {"test": [*node_tests().names], "recipe": [*RECIPES], "motif": [*MOTIFS]}

    @property
    def parents(self) -> int:
        return len(self._parents)

    def is_due(self, random: np.random.Generator) -> bool:
        """Whether the next case is a model, not a graph."""
        graph, model = self._lessons.weights("kind", ["graph", "model"])
        share = np.clip(GRAPH_SHARE * graph / model, LEAST_GRAPH_SHARE, MOST_GRAPH_SHARE)
        return random.random() >= share

    def next_case(
        self, random: np.random.Generator, passes: Sequence[str], draw_graph: Callable[[], Case]
    ) -> Case:
        """`draw_graph` gives a fresh graph, for a model to be spliced onto."""
        for _ in range(ATTEMPTS):
            composer = ModelComposer(random, self._lessons, ["kind model"])
            with contextlib.suppress(InvalidGraphError), np.errstate(all="ignore"):
                sketch = self._compose(composer, draw_graph)
                options = list(_options(passes, random))
                features = features_of(sketch) | {each.split()[0] for each in options}
                features |= {x for choice in composer.choices for x in _groups(choice)}
                if random.random() >= self._chance(features, composer.choices):
                    continue
                model = as_model(sketch.finish(), is_generated=True)
                seed, origin = int(random.integers(2**31)), ", ".join(composer.choices[1:])
                if self._learns:
                    self._lessons.start(seed, composer.choices, features)
                return Case.of_model(model, seed, tuple(options), f"guided: {origin}")
        raise InvalidGraphError(f"none of {ATTEMPTS} models was valid")

    def _chance(self, features: set[str], choices: Sequence[str]) -> float:
        counts = self._lessons.counts
        is_new = not all(counts[each] for each in (*features, *choices))
        return self._lessons.avoidance.chance(features) * (1 if is_new else FAMILIAR_CHANCE)

    def _compose(self, composer: ModelComposer, draw_graph: Callable[[], Case]) -> Sketch:
        sources = {k: v for k, v in SOURCES.items() if k != "parent" or self._parents}
        source = composer.choose("source", list(sources), list(sources.values()))
        if source == "splice":
            return composer.varied(composer.from_graph(draw_graph()), is_placed=True)
        if source == "parent":
            model = pick(self._parents, composer.random).model
            assert model
            return composer.varied(Sketch.of(open_model(model)), least=2, is_placed=True)
        subject = self._subject(composer, source)
        if source == "motif":
            sketch = composer.from_motif(subject)
            # A rewrite fires on few of a motif's variations, and it has near misses of its own.
            return (
                sketch
                if composer.random.random() < 0.6
                else composer.varied(sketch, is_placed=True)
            )
        if source == "test":
            return composer.varied(composer.from_test(subject))
        check_rules(sketch := composer.from_recipe(subject))
        return composer.varied(sketch)

    def _subject(self, composer: ModelComposer, source: str) -> str:
        subjects, lessons = self._subjects[source], self._lessons
        names = [subjects[at] for at in composer.random.permutation(len(subjects))[:CONTENDERS]]
        keys = [f"{source} {name}" for name in names]
        trials = np.array([lessons.counts[key] for key in keys])
        sizes = np.array([len(node_tests().names[x]) if source == "test" else 3 for x in names])
        weights = lessons.weights(source, names) * np.sqrt(sizes)
        weights *= 1 + NOVELTY / (1 + trials) ** 2 + 2 * (trials < sizes)
        weights *= [lessons.avoidance.chance([x, *_groups(f"{source} {x}")]) for x in names]
        name = pick_weighted(names, weights, composer.random)
        composer.choices.append(f"{source} {name}")
        return name

    def start_graph(self, case: Case) -> None:
        if self._learns:
            self._lessons.start(case.seed, ["kind graph"], ())

    def observe(self, feedback: Feedback, gain: float) -> None:
        """Of graphs too, whose share depends on what they pay."""
        self._lessons.finish(feedback, gain)
        case = feedback.case
        is_small = all(each.is_inline for each in case.contents)
        if case.model and gain and feedback.verdict == "ok" and is_small:
            self._parents.append(case)

    def to_json(self) -> dict[str, Any]:
        return {"parents": list(map(case_to_json, self._parents)), **self._lessons.to_json()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._parents = deque(map(case_from_json, state["parents"]), maxlen=MOST_PARENTS)
        self._lessons = Lessons.from_json(state)


def _groups(choice: str) -> list[str]:
    """The features that stand for a choice, if it may be why a model fails."""
    if choice.startswith("motif runtime "):
        return [choice, "motif for ONNX Runtime alone"]
    return [choice] if choice.startswith(("motif ", "variation ")) or "expanded" in choice else []


def _options(passes: Sequence[str], random: np.random.Generator) -> Iterator[str]:
    """Only those of an importer or a session. Other passes would mostly hide an importer's bugs."""
    names = list(filter(is_option, passes))
    if names and random.random() < OPTION_CHANCE:
        for name in dict.fromkeys(pick(names, random) for _ in range(random.integers(1, 3))):
            yield spell_pass(name, Sampler(random))
