"""Screens many programs, runs the most promising of them, and learns from both what to try next."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...compatibility.checkpoints import choices_in_origin, migrated
from ...graph.checked import BARELY_CHECKED, checked_share
from ...graph.errors import InvalidGraphError
from ...graph.gradients import probed_share
from ...graph.model import Case
from ..operator_pool import OperatorPool
from ..options import check_count, check_flag
from ..protocol import Conditions, Feedback, Generator
from .abilities import Abilities
from .budget import Budget
from .composer import Composer
from .corpus import Corpus
from .funnel import Funnel, described
from .graphs import Graphs
from .mutators import MUTATORS, Mutator
from .packing import side_by_side, with_static_steps
from .program import Program
from .promotion import Promotion
from .rewards import FAILURES, NEW_FAILURE_WORTH, gain_of
from .scheduler import Scheduler, rare_first
from .seeds import Seeds
from .signals import is_good

if TYPE_CHECKING:
    from .onnx.models import Models

ATTEMPTS = 50
# A case whose outputs are mostly NaN or unchecked would test little but the compiler's survival.
LEAST_INFORMATIVE_SHARE = 0.3
# Where nothing is screened, a case is the best of several graphs. A compiler of models may take
# less time than composing does.
GRAPHS, IMPORTED_GRAPHS, SPLICED_VERTICES = 8, 2, 4
MOST_PACKED = 4


class GuidedGenerator(Generator):
    """A subclass may replace `corpus_type`, `scheduler` and `mutators`."""

    corpus_type: type[Corpus] = Corpus
    scheduler: Scheduler = staticmethod(rare_first)
    mutators: Mapping[str, Mutator] = MUTATORS

    def __init__(
        self,
        *,
        ops: OperatorPool | None = None,
        vertices: int = 10,
        feedback: bool = True,
        corpus: str | None = None,
        screen: int = 64,
        model_format: str = "",
    ) -> None:
        self._pool, self._screen = ops, check_count("screen", screen, minimum=0)
        self.screens = self._screen > 0
        self.uses_coverage = check_flag("feedback", feedback)
        self._seeds = Seeds.read(Path(str(corpus)).expanduser()) if corpus else Seeds()
        self._graphs = Graphs(
            vertices=check_count("vertices", vertices),
            is_imported=model_format == "onnx",
            corpus=self.corpus_type(),
            scheduler=self.scheduler,
            mutators=self.mutators,
        )
        self._funnel = Funnel(learns=self.uses_coverage)
        self._budget, self._has_batch = Budget(), False
        self._symptoms: set[str] = set()
        self._models: Models | None = None
        if model_format == "onnx" and ops is None:
            # Importing onnx takes a second, which other frontends need not pay.
            from .onnx import models

            self._models = models.Models(learns=self.uses_coverage)

    @cached_property
    def _abilities(self) -> Abilities:
        return Abilities.find(Conditions(), self._pool)

    def prepare(self, setting: Conditions) -> None:
        self._models = None if setting.focus else self._models  # they take no passes
        self._graphs.is_imported |= setting.frontend == "torch"
        self.screens &= setting.screens and bool(self._models or not self._graphs.is_imported)
        setting = replace(setting, screens=self.screens)
        self._abilities = Abilities.find(setting, self._pool)
        self._budget.plan(self._screen, setting, has_models=self._models is not None)
        if not self.screens:
            self._seeds.to_run.extend(self._seeds.to_screen)
            self._seeds.to_screen.clear()

    def next_case(self, random: np.random.Generator) -> Case:
        seed = None if self.has_suspect() else self._next_seed(is_screened=False)
        self._has_batch = self._abilities.setting.screens
        program = Program(seed) if seed else self._packed(self._next_program(random), random)
        # A suspect is quick to run, and a batch with each would bring ever more of them.
        self._has_batch &= not program.suspicion
        if self._models and not program.case.model and not self._abilities.setting.screens:
            self._models.start_graph(program.case)
        return self._funnel.send(program)

    def _packed(self, program: Program, random: np.random.Generator) -> Program:
        """Graphs side by side share the seconds that a slow compiler takes for any case."""
        setting = self._abilities.setting
        for _ in range(MOST_PACKED - 1 if setting.is_slow else 0):
            if program.case.vertices >= self._graphs.vertices:
                break
            both = side_by_side(program, self._next_program(random), setting.evaluate)
            program = both if setting.supports(both.case) else program
        return with_static_steps(program) if setting.is_slow else program

    def _next_seed(self, *, is_screened: bool) -> Case | None:
        takes_models = self._models is not None
        return self._seeds.next(self._abilities, takes_models=takes_models, is_screened=is_screened)

    def _next_program(self, random: np.random.Generator) -> Program:
        is_model = self._models is not None and self._models.is_due(random)
        promotion = self._funnel.furthest
        if is_model and promotion.is_empty:
            return self._model(random)
        # The models that wait must not push aside a graph that is due.
        if self._models and not (is_model or promotion.suspects):
            promotion = Promotion(self.uses_coverage, promotion.overhead, tried=promotion.tried)
        for _ in range(ATTEMPTS):
            if promotion.is_empty:
                self._offer_unscreened(promotion, random)
            program = promotion.take(random)
            if program and self._is_worth_running(program):
                if not self._abilities.setting.screens:
                    promotion.waiting.clear()  # the next ones will know more
                return program
        raise InvalidGraphError(f"none of {ATTEMPTS} graphs could be checked; widen ops")

    def _offer_unscreened(self, promotion: Promotion, random: np.random.Generator) -> None:
        setting = self._abilities.setting
        is_quick = self._graphs.is_imported and setting.frontend != "torch"
        count = IMPORTED_GRAPHS if is_quick else GRAPHS
        if setting.screens or not self.uses_coverage:
            count = 1
        for program in self._graphs.rivals(random, self._abilities, count):
            promotion.offer(described(program))

    def _is_worth_running(self, program: Program) -> bool:
        case, setting = program.case, self._abilities.setting
        if case.model:
            return True
        with contextlib.suppress(InvalidGraphError):
            evaluated = setting.evaluate(case)
            shares = [checked_share(evaluated.outputs)]
            shares += [probed_share(evaluated)] if "Gradient" in case.passes else []
            is_informative = evaluated.informative_share >= LEAST_INFORMATIVE_SHARE
            if program.suspicion or (is_informative and min(shares) >= BARELY_CHECKED):
                return setting.supports(case)
        return False

    def _model(self, random: np.random.Generator) -> Program:
        assert self._models
        abilities, experience = self._abilities, self._graphs.experience

        def draw_graph() -> Case:
            return Composer(random, abilities, experience, SPLICED_VERTICES, [], True).fresh()

        case = self._models.next_case(random, abilities.setting.passes, draw_graph)
        return Program(case, features=dict.fromkeys(self._models.features_of(case), 1.0))

    def to_screen(self, random: np.random.Generator) -> list[Case]:
        setting = self._abilities.setting
        self._budget.batches += self._has_batch
        programs = self._programs(random, self._has_batch and self._budget.to_screen)
        if not setting.is_gpu or setting.focus:
            return list(map(self._funnel.to_screen, programs))
        # Graph passes and importers do the same for every target, so a GPU's programs skip this.
        for each in programs:
            self._funnel.lowering.offer(described(each))
        return []

    def to_lower(self, random: np.random.Generator) -> list[Case]:
        return self._funnel.to_lower(random, self._has_batch and self._budget.to_lower)

    def _programs(self, random: np.random.Generator, count: int) -> Iterator[Program]:
        while count and (seed := self._next_seed(is_screened=True)):
            count -= 1
            yield Program(replace(seed, seed=int(random.integers(2**31))))
        if self._models:
            yield from (self._model(random) for _ in range(count))
        elif count:
            cut = list(self._graphs.cut_parents(random, count))
            yield from (*cut, *self._graphs.compose(random, self._abilities, count - len(cut)))

    def observe_screened(self, feedback: Feedback) -> None:
        funnel, focus = self._funnel, self._abilities.setting.focus
        if (program := funnel.awaited.pop(feedback.case.seed, None)) is None:
            return
        if feedback.is_lowered:
            funnel.lowering.observe(feedback, program)
        is_first = not feedback.is_lowered or self._abilities.setting.is_gpu
        gain = self._learn(feedback, program, is_first=is_first, teaches=True)
        following = funnel.running if feedback.is_lowered else funnel.lowering
        funnel.advance(feedback, program, gain, focus, following)

    def observe(self, feedback: Feedback) -> None:
        unknown = Program(feedback.case, choices_in_origin(feedback.case.origin))
        program = self._funnel.awaited.pop(feedback.case.seed, unknown)
        self._funnel.running.observe(feedback, program)
        # Beside screened programs, a whole case would look like a waste of time.
        is_alone = not self._abilities.setting.screens
        self._learn(feedback, program, is_first=is_alone, teaches=is_alone or bool(self._models))

    def _learn(
        self, feedback: Feedback, program: Program, *, is_first: bool, teaches: bool
    ) -> float:
        """Returns the gain."""
        if not self.uses_coverage:
            return 0.0
        gain = gain_of(feedback)
        if self._models and is_first:
            good = replace(feedback, verdict="ok", symptom="") if is_good(feedback) else feedback
            self._models.observe(replace(good, case=program.case), gain)
        if feedback.verdict in FAILURES and feedback.symptom not in self._symptoms:
            self._symptoms.add(feedback.symptom)
            gain += NEW_FAILURE_WORTH
        if not feedback.case.model:
            self._graphs.observe(feedback, program, gain, self._abilities, teaches=teaches)
        return gain

    def has_suspect(self) -> bool:
        return bool(self._funnel.running.suspects)

    def cases_to_keep(self) -> list[Case]:
        """A short run must not lose the seeds that it had no time for."""
        return [*self._parents(), *self._seeds.to_screen, *self._seeds.to_run]

    def _parents(self) -> list[Case]:
        graphs = [each.case for each in self._graphs.corpus.parents.values()]
        return [*graphs, *(self._models.parents if self._models else ())]

    def notes(self) -> dict[str, Any]:
        skipped = {"skipped_seeds": self._seeds.skipped} if self._seeds.skipped else {}
        return {"corpus": len(self._parents()), **skipped}

    def save_state(self) -> dict[str, Any]:
        return {
            **self._seeds.to_json(),
            "graphs": self._graphs.to_json(),
            "funnel": self._funnel.to_json(),
            "batches": self._budget.batches,
            "symptoms": sorted(self._symptoms),
            **({"models": self._models.to_json()} if self._models else {}),
        }

    def restore_state(self, state: Mapping[str, Any]) -> None:
        state = migrated(state)
        self._seeds, self._symptoms = Seeds.from_json(state), set(state["symptoms"])
        self._budget.batches = state["batches"]
        self._graphs.restore(state["graphs"])
        self._funnel.restore(state["funnel"])
        if self._models and "models" in state:
            self._models.restore(state["models"])
