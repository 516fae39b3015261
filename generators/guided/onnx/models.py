"""Chooses the next model, and keeps those that reach new code."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ....frontends.onnx.models.layout import as_model, open_model
from ....graph.case_json import case_from_json, case_to_json
from ....graph.errors import InvalidGraphError
from ....graph.model import Case
from ....graph.operators.sampling import Sampler
from ....graph.passes import name_of, spell_pass
from ...picking import pick, pick_weighted
from ...protocol import Feedback
from ..abilities import is_option
from .composer import ModelComposer
from .features import features_of
from .lessons import Lessons
from .node_tests import node_tests
from .patterns.table import MOTIFS
from .recipes.table import RECIPES, count_forms
from .sketch import Sketch

__all__ = []  # internal

ATTEMPTS = 200
SOURCES = {"test": 3, "recipe": 6, "motif": 3, "parent": 1, "splice": 0.2}
# Graphs take many times as long, but reach passes that small models do not.
GRAPH_SHARE, LEAST_GRAPH_SHARE, MOST_GRAPH_SHARE = 0.08, 0.02, 0.3
NOVELTY = 30  # how much more a subject weighs before its first trial
CONTENDERS = 32  # weighing all subjects would take as long as making the model
# The slower the compiler, the more it pays to run only the most novel of several models.
SECONDS_PER_RIVAL, MOST_RIVALS = 0.04, 10
PAIR_WORTH = 0.3
PLAIN_MOTIFS, MOTIF_FORMS = 0.6, 10
MOST_PARENTS = 500
OPTION_CHANCE = 0.3


class Candidate(NamedTuple):
    """`chance` is that with which it should run, given how such models have failed."""

    sketch: Sketch
    choices: list[str]
    features: set[str]
    pairs: set[str]
    chance: float
    promise: float


class Models:
    """Without `learns`, nothing is kept of any case."""

    def __init__(self, *, learns: bool) -> None:
        self._learns, self._lessons = learns, Lessons()
        self._parents: deque[Case] = deque(maxlen=MOST_PARENTS)
        # Each with the number of forms that it roughly has.
        self._subjects = {
            "test": {subject: len(names) for subject, names in node_tests().names.items()},
            "recipe": {op: count_forms(op) for op in RECIPES},
            "motif": dict.fromkeys(MOTIFS, MOTIF_FORMS),
        }

    @property
    def parents(self) -> Sequence[Case]:
        return self._parents

    def features_of(self, case: Case) -> Sequence[str]:
        """Of one that awaits feedback."""
        return self._lessons.running.get(str(case.seed), ((), ()))[1]

    def is_due(self, random: np.random.Generator) -> bool:
        """Whether the next case is a model, not a graph."""
        graph, model = self._lessons.weights("kind", ["graph", "model"])
        share = np.clip(GRAPH_SHARE * graph / model, LEAST_GRAPH_SHARE, MOST_GRAPH_SHARE)
        return random.random() >= share

    def next_case(
        self, random: np.random.Generator, passes: Sequence[str], draw_graph: Callable[[], Case]
    ) -> Case:
        """`draw_graph` gives a fresh graph, for a model to be spliced onto."""
        lessons = self._lessons
        rivals = int(np.clip(lessons.pace / SECONDS_PER_RIVAL, 1, MOST_RIVALS))
        for _ in range(ATTEMPTS):
            first, candidates = ModelComposer(random, lessons), list[Candidate]()
            make, options = self._maker(first, draw_graph), tuple(_options(passes, random))
            for _ in range(rivals):
                composer = replace(first, choices=[*first.choices])
                with contextlib.suppress(InvalidGraphError), np.errstate(all="ignore"):
                    candidates.append(self._candidate(make(composer), composer.choices, options))
            best = max(candidates, key=lambda each: each.promise, default=None)
            if best is None or random.random() >= best.chance:
                continue
            with contextlib.suppress(InvalidGraphError):
                model = as_model(best.sketch.finish(), is_generated=True)
                seed = int(random.integers(2**31))
                if self._learns:
                    lessons.start(seed, ["kind model", *best.choices], best.features, best.pairs)
                return Case.of_model(model, seed, options, f"guided: {', '.join(best.choices)}")
        raise InvalidGraphError(f"none of {ATTEMPTS} models was valid")

    def _candidate(self, sketch: Sketch, choices: list[str], options: Sequence[str]) -> Candidate:
        features, pairs = features_of(sketch)
        features |= {*map(name_of, options), *(x for each in choices for x in _groups(each))}
        # Or the longest chain would always win.
        length = len({node.op_type for node in sketch.nodes}) ** 0.5 or 1
        novelty = self._lessons.novelty(features) + PAIR_WORTH * self._lessons.novelty(pairs)
        chance = self._lessons.avoidance.chance(features)
        return Candidate(sketch, choices, features, pairs, chance, chance * novelty / length)

    def _maker(
        self, first: ModelComposer, draw_graph: Callable[[], Case]
    ) -> Callable[[ModelComposer], Sketch]:
        """Of rivals, which share their source and subject."""
        sources = {k: v for k, v in SOURCES.items() if k != "parent" or self._parents}
        source = first.choose("source", list(sources), list(sources.values()))
        if source == "splice":
            graph = cache(draw_graph)
            return lambda each: each.varied(each.from_graph(graph()), is_placed=True)
        if source == "parent":
            parent = pick(self._parents, first.random).model
            assert parent
            specimen = open_model(parent)
            return lambda each: each.varied(Sketch.of(specimen), least=2, is_placed=True)
        subject = self._subject(first, source)
        if source == "test":
            return lambda each: each.varied(each.from_test(subject))
        if source == "recipe":
            return lambda each: each.varied(each.from_recipe(subject))
        # A rewrite fires on few of a motif's variations, and it has near misses of its own.
        if first.random.random() < PLAIN_MOTIFS:
            return lambda each: each.from_motif(subject)
        return lambda each: each.varied(each.from_motif(subject), is_placed=True)

    def _subject(self, composer: ModelComposer, source: str) -> str:
        subjects, lessons = self._subjects[source], self._lessons
        everything = list(subjects)
        names = [everything[at] for at in composer.random.permutation(len(subjects))[:CONTENDERS]]
        trials = np.array([lessons.counts[f"{source} {name}"] for name in names])
        forms = np.array([subjects[name] for name in names])
        weights = lessons.weights(source, names) * np.sqrt(forms)
        weights *= 1 + NOVELTY / (1 + trials) ** 2 + 2 * (trials < forms)
        weights *= [lessons.avoidance.chance([x, *_groups(f"{source} {x}")]) for x in names]
        name = pick_weighted(names, weights, composer.random)
        composer.choices.append(f"{source} {name}")
        return name

    def start_graph(self, case: Case) -> None:
        if self._learns:
            self._lessons.start(case.seed, ["kind graph"], (), ())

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
    """The features that stand for a choice, if it may be why a model fails.

    Not a variation: two early failures would shut it out for all operators.
    """
    if choice.startswith("motif runtime "):
        return [choice, "motif for ONNX Runtime alone"]
    return [choice] if choice.startswith("motif ") or "expanded" in choice else []


def _options(passes: Sequence[str], random: np.random.Generator) -> Iterator[str]:
    """Only those of an importer or a session. Other passes would mostly hide an importer's bugs."""
    names = list(filter(is_option, passes))
    if names and random.random() < OPTION_CHANCE:
        for name in dict.fromkeys(pick(names, random) for _ in range(random.integers(1, 3))):
            yield spell_pass(name, Sampler(random))
