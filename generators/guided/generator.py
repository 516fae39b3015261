"""Keeps the cases that reach new code, and learns from every case what to try next."""

import base64
import contextlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...graph.case_file import RUN_CASES, read_case, read_records
from ...graph.case_json import case_from_json, case_to_json
from ...graph.checked import BARELY_CHECKED, checked_share
from ...graph.errors import InputError, InvalidGraphError
from ...graph.gradients import probed_share
from ...graph.model import Case, Route
from ...graph.passes import name_of
from ...graph.values import evaluate_case
from ..operator_pool import OperatorPool
from ..options import check_count, check_flag
from ..picking import pick
from ..protocol import Conditions, Feedback, Generator
from .abilities import Abilities
from .avoidance import case_features
from .composer import Composer
from .draft import MAXIMUM_ELEMENTS, is_small
from .forecast import Combinations, graph_combinations, with_passes
from .guidance import Guidance
from .rewards import gain_of

if TYPE_CHECKING:
    from .onnx.models import Models

ATTEMPTS = 50
# A case whose outputs are mostly NaN or unchecked would test little but the compiler's survival.
LEAST_INFORMATIVE_SHARE = 0.3
# Composing is some hundred times cheaper than compiling, so only the best of several cases runs.
GRAPHS, PASS_LISTS = 8, 8
# A compiler of models may take less time than composing does.
IMPORTED_GRAPHS, SPLICED_VERTICES = 2, 4
# What a case costs besides its vertices, in the time of one vertex.
OVERHEAD = 3
# Variants seldom pay while fresh graphs still have something new. Rewards correct this.
STARTS = {"fresh": 3, "corpus": 1}

Composed = tuple[Case, tuple[str, ...]]  # with the choices that made it


class GuidedGenerator(Generator):
    def __init__(
        self,
        *,
        ops: OperatorPool | None = None,
        vertices: int = 10,
        feedback: bool = True,
        corpus: str | None = None,
        model_format: str = "",
    ) -> None:
        self._pool, self._vertices = ops, check_count("vertices", vertices)
        self.uses_coverage = check_flag("feedback", feedback)
        self._seeds = deque(_read_seeds(Path(str(corpus)).expanduser()) if corpus else ())
        self._skipped_seeds = 0
        self._abilities: Abilities | None = None
        self._corpus: list[Case] = []
        self._guidance = Guidance()
        self._takes_models = model_format == "onnx"
        self._models: Models | None = None
        if self._takes_models and ops is None:
            # Importing onnx takes a second, which other frontends need not pay.
            from .onnx import models

            self._models = models.Models(learns=self.uses_coverage)

    def prepare(self, setting: Conditions) -> None:
        self._abilities = Abilities.find(setting, self._pool)

    def next_case(self, random: np.random.Generator) -> Case:
        abilities = self._abilities = self._abilities or Abilities.find(Conditions(), self._pool)
        case, made = self._next_seed(abilities), ()
        if case is None and self._models and self._models.is_due(random):
            composer = partial(Composer, random, abilities, self._guidance, SPLICED_VERTICES)
            return self._models.next_case(
                random, abilities.setting.passes, lambda: composer(is_imported=True).fresh()
            )
        if case is None:
            case, made = self._find_graph(random, abilities)
        if self.uses_coverage and not case.model:
            self._guidance.start(case, made)
            if self._models:
                self._models.start_graph(case)
        return case

    def _next_seed(self, abilities: Abilities) -> Case | None:
        while self._seeds:
            seed = self._seeds.popleft()
            passes = tuple(
                each for each in seed.passes if name_of(each) in abilities.setting.passes
            )
            case = replace(seed, passes=passes, route=Route(), origin="seed of guided")
            is_in_pool = all(node.op in abilities.operators for node in case.graph.nodes)
            if case.model and self._models:
                return case
            if case.graph.nodes and is_in_pool and abilities.setting.supports(case):
                return case
            self._skipped_seeds += 1
        return None

    def _find_graph(self, random: np.random.Generator, abilities: Abilities) -> Composed:
        for _ in range(ATTEMPTS):
            with contextlib.suppress(InvalidGraphError):
                for case, made in self._candidates(random, abilities):
                    if _is_informative(case) and abilities.setting.supports(case):
                        return case, made
        raise InvalidGraphError(f"none of {ATTEMPTS} graphs could be checked; widen ops")

    def _candidates(self, random: np.random.Generator, abilities: Abilities) -> Iterable[Composed]:
        composer = Composer(
            random, abilities, self._guidance, self._vertices, is_imported=self._takes_models
        )
        if not self.uses_coverage:
            return [_noted(composer.fresh(), composer)]
        if not self._corpus or composer.choose("start", [*STARTS], [*STARTS.values()]) == "fresh":
            return self._by_promise(composer)
        parent = composer.choose("parent", [str(at) for at in range(len(self._corpus))])
        variant = composer.variant(self._corpus[int(parent)], pick(self._corpus, random))
        return [_noted(variant, composer)]

    def _by_promise(self, first: Composer) -> Iterator[Composed]:
        forecast, avoidance = self._guidance.forecast, self._guidance.avoidance
        worth = forecast.worth()

        def promise(case: Case, graph: Combinations) -> float:
            novelty = forecast.novelty(with_passes(graph, case.passes))
            # What is avoided stays novel, and would otherwise win whenever it is drawn.
            chance = avoidance.chance(case_features(case))
            return chance * float(worth @ novelty) / (OVERHEAD + case.vertices)

        start = [each for each in first.choices if each.startswith("start ")]
        candidates, graphs = [], IMPORTED_GRAPHS if self._takes_models else GRAPHS
        for composer in (first, *(replace(first, choices=[*start]) for _ in range(graphs - 1))):
            with contextlib.suppress(InvalidGraphError):
                case = composer.fresh()
                candidates.append((case, graph_combinations(case, composer.choices), composer))
        for case, graph, composer in sorted(candidates, key=lambda each: -promise(*each[:2])):
            count = PASS_LISTS if case.passes and not self._takes_models else 0
            versions = [_noted(case, composer)]
            versions += [_noted(composer.with_other_passes(case), composer) for _ in range(count)]
            yield max(versions, key=lambda each: promise(each[0], graph))

    def observe(self, feedback: Feedback) -> None:
        if not self.uses_coverage:
            return
        if feedback.verdict == "unsupported" and feedback.not_applied:
            # Its other passes ran well. Avoiding the primitive would hide where it does apply.
            feedback = replace(feedback, verdict="ok", symptom="")
        gain, parent = gain_of(feedback), None
        if self._models:
            self._models.observe(feedback, gain)
        if feedback.case.model:
            return
        # The variants of a failing case would mostly fail in the same way, and a draft takes no
        # large tensor, which a seed may have.
        tensors = feedback.case.graph.types.values()
        limit = self._abilities.most_elements if self._abilities else MAXIMUM_ELEMENTS
        if gain and feedback.verdict == "ok" and all(is_small(each, limit) for each in tensors):
            parent = len(self._corpus)
            self._corpus.append(feedback.case)
        self._guidance.finish(feedback, gain, parent)

    def notes(self) -> dict[str, Any]:
        skipped = {"skipped_seeds": self._skipped_seeds} if self._skipped_seeds else {}
        return {
            "corpus": len(self._corpus) + (self._models.parents if self._models else 0),
            **skipped,
        }

    def save_state(self) -> dict[str, Any]:
        return {
            "seeds": list(map(_whole_json, self._seeds)),
            "skipped_seeds": self._skipped_seeds,
            "corpus": list(map(case_to_json, self._corpus)),
            **self._guidance.to_json(),
            **({"models": self._models.to_json()} if self._models else {}),
        }

    def restore_state(self, state: Mapping[str, Any]) -> None:
        self._seeds = deque(case_from_json(each, recorded=True) for each in state["seeds"])
        self._skipped_seeds = state["skipped_seeds"]
        self._corpus = [case_from_json(each, recorded=True) for each in state["corpus"]]
        self._guidance = Guidance.from_json(state)
        if self._models and "models" in state:
            self._models.restore(state["models"])


def _whole_json(case: Case) -> dict[str, Any]:
    """With a model's large files too, which the new run's folder does not hold."""
    data = case_to_json(case)
    for name, content in case.model.files.items() if case.model else ():
        data["model"]["files"][name] = {"base64": base64.b64encode(content.read()).decode()}
    return data


def _noted(case: Case, composer: Composer) -> Composed:
    return case, tuple(composer.choices)


def _is_informative(case: Case) -> bool:
    # Measuring only tightens bounds, so most cases can do without it here.
    return any(_checks_enough(case, measure=measure) for measure in (False, True))


def _checks_enough(case: Case, *, measure: bool) -> bool:
    try:
        evaluated = evaluate_case(case, measure=measure)
    except InvalidGraphError:
        return False
    if "Gradient" in case.passes and probed_share(evaluated) < BARELY_CHECKED:
        return False
    is_checked = checked_share(evaluated.outputs) >= BARELY_CHECKED
    return is_checked and evaluated.informative_share >= LEAST_INFORMATIVE_SHARE


def _read_seeds(path: Path) -> list[Case]:
    """Of a run, the cases that were `ok` and reached new code; else case files."""
    if (path / RUN_CASES).exists() or path.suffix.lower() == ".jsonl":
        seeds = [record.case for record in read_records(path) if record.case and record.has_paid]
    else:
        seeds = list(map(read_case, sorted(path.glob("*.json")) if path.is_dir() else [path]))
    if not seeds:
        raise InputError(
            f"generator.corpus={path} holds no case; name a case file, a folder of them, "
            "or a run that measured coverage"
        )
    return seeds
