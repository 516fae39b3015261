"""Makes graphs, fresh or from a corpus, and learns from what becomes of them."""

import contextlib
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...graph.errors import InvalidGraphError
from ...graph.passes import name_of
from ..picking import pick, pick_weighted
from ..protocol import Feedback
from .abilities import Abilities
from .composer import Composer
from .corpus import Corpus, Parent
from .draft import is_small
from .experience import Experience
from .mutators import Mutator
from .program import Program
from .scheduler import Scheduler
from .signals import effects_of, idle_passes, is_good, rewritten_nodes

__all__ = []  # internal

# Where many are screened, fresh graphs pay this much more than variants. Rewards correct it.
FRESH_ODDS = 4
SLOW_FRESH_ODDS = 30  # a slow compiler's few cases do not even use up the operators
ACTED_WORTH = 20  # in blocks: that a pass in focus has changed the IR
FEATURE_WORTH = 3  # in blocks
RICH_GAIN = 500  # in blocks
CUT_SHARE = 0.05  # of a batch


@dataclass(kw_only=True)
class Graphs:
    vertices: int
    is_imported: bool
    corpus: Corpus
    scheduler: Scheduler
    mutators: Mapping[str, Mutator]
    experience: Experience = field(default_factory=Experience)
    _uncut: deque[int] = field(default_factory=lambda: deque(maxlen=50))

    def composer(self, random: np.random.Generator, abilities: Abilities) -> Composer:
        return Composer(random, abilities, self.experience, self.vertices, [], self.is_imported)

    def compose(
        self, random: np.random.Generator, abilities: Abilities, count: int
    ) -> Iterator[Program]:
        """Up to so many."""
        corpus = self.corpus
        weights = {number: self.scheduler(each, corpus) for number, each in corpus.parents.items()}
        corpus.cull(weights)
        weights = {number: weights[number] for number in corpus.parents}
        for _ in range(3 * count):
            with contextlib.suppress(InvalidGraphError):
                program = self._compose(self.composer(random, abilities), weights)
                yield program
                if not (count := count - 1):
                    return

    def rivals(
        self, random: np.random.Generator, abilities: Abilities, count: int
    ) -> list[Program]:
        """A variant, which would lose to any fresh graph for novelty, or up to so many of those."""
        programs = list(self.compose(random, abilities, 1))
        for _ in range(count - 1 if all(each.parent is None for each in programs) else 0):
            with contextlib.suppress(InvalidGraphError):
                programs.append(self._compose(self.composer(random, abilities), {}))
        return programs

    def _compose(self, composer: Composer, weights: dict[int, float]) -> Program:
        setting = composer.abilities.setting
        odds = FRESH_ODDS if setting.screens and not setting.focus else 1
        odds = SLOW_FRESH_ODDS if setting.is_slow else odds
        if not weights or composer.choose("start", ["fresh", "corpus"], [odds, 1]) == "fresh":
            return Program(composer.fresh(), tuple(composer.choices))
        random, parents = composer.random, self.corpus.parents
        number = pick_weighted([*weights], [*weights.values()], random)
        parent, other = parents[number], parents[pick([*weights], random)]
        case = composer.variant(parent.case, other.case, parent.near, self.mutators)
        parent.trials += 1
        weights[number] = self.scheduler(parent, self.corpus)
        return Program(case, tuple(composer.choices), number)

    def cut_parents(self, random: np.random.Generator, count: int) -> Iterator[Program]:
        """Smaller forms of new parents. One that has all their features takes their place."""
        for _ in range(min(len(self._uncut), round(CUT_SHARE * count))):
            parent = self.corpus.parents.get(self._uncut.pop())
            if case := parent and parent.cut():
                seed = int(random.integers(2**31))
                yield Program(replace(case, seed=seed, origin="guided: cut"), ("start cut",))

    def observe(
        self,
        feedback: Feedback,
        program: Program,
        gain: float,
        abilities: Abilities,
        *,
        teaches: bool,
    ) -> None:
        case, features = feedback.case, effects_of(feedback.changes)
        idle, focus = idle_passes(feedback), abilities.setting.focus
        worth = gain + FEATURE_WORTH * self.corpus.news(features)
        worth += ACTED_WORTH * any(name in feedback.changed_by for name in focus)
        if teaches:
            self.experience.learn(feedback, program.choices, worth)
        if gain and program.parent in self.corpus.parents:
            self.corpus.parents[program.parent].trials = 0
        # The variants of a failing case mostly fail in the same way, and a draft takes no large
        # tensor, which a seed may have.
        is_rich = feedback.verdict == "error" and feedback.new_coverage >= RICH_GAIN
        fits = all(is_small(x, abilities.most_elements) for x in case.graph.types.values())
        if not (fits and (is_good(feedback) or is_rich)) or not idle.isdisjoint(focus):
            return
        if gain:
            features[f"code that {case.seed} reached{' when lowered' * feedback.is_lowered}"] = (
                1 + gain / 10
            )
        passes = [x for x in case.passes if name_of(x) not in idle]
        near = rewritten_nodes(case.graph, feedback.changes)
        number = self.corpus.offer(
            Parent(replace(case, passes=tuple(passes)), features, near, feedback.seconds)
        )
        if number and near and program.choices != ("start cut",):
            self._uncut.append(number)

    def to_json(self) -> dict[str, Any]:
        parts = {"corpus": self.corpus, "experience": self.experience}
        return {name: part.to_json() for name, part in parts.items()} | {"uncut": [*self._uncut]}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.corpus.restore(state["corpus"])
        self.experience = Experience.from_json(state["experience"])
        self._uncut.extend(state["uncut"])
