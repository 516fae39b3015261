"""Shrinks a failing ONNX model while it keeps failing in the same way."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

from ..frontends.onnx.models import shrinking
from ..frontends.onnx.models.judging import program_of_model
from ..frontends.onnx.models.layout import Specimen, Value, as_model, open_model
from ..frontends.onnx.models.source import Program
from ..frontends.onnx.models.witnesses import Witnesses
from ..graph.errors import InvalidGraphError
from ..graph.model import Case
from .blame import find_culprit_pass
from .candidates import with_fewer_passes
from .ordinary_models import is_ordinary_model, ordinary_models
from .search import Search, fingerprint
from .signature import UNREDUCED, Signature, culprit_of, symptom_of

__all__ = []  # internal

# Of a model up to this size, all tensors are worked out at once.
MOST_PREFETCHED = 60


class ModelReducer(Search):
    """Each smaller model gets stored outputs, from the evaluators that were right on the first."""

    @property
    def case(self) -> Case:
        return self._case

    def _accept(self, case: Case) -> None:
        self._case, self._tensors = case, dict[str, Value]()

    def _identify(self) -> Signature:
        culprit = ""
        if self._is_enabled and self.outcome.verdict != "timeout":
            self.culprit_pass = find_culprit_pass(self._runner, self.case, self._pipeline)
        if self._needs_operators:
            self.target_group(may_reduce=False)  # reduction is quicker without an emulator
            is_complete = self._shrink(shrinking.STRUCTURE)
            if is_complete and self.runs:  # it may have had two faults
                self.culprit_pass = find_culprit_pass(self._runner, self.case, self._pipeline)
            culprit = culprit_of(self.case) if is_complete else f"{UNREDUCED}{self._last()}"
        symptom = symptom_of(self.outcome)
        return replace(
            symptom,
            compiler_pass=self.culprit_pass or symptom.compiler_pass,
            culprit=culprit if self._needs_operators else "",
        )

    @property
    def _needs_operators(self) -> bool:
        """Those that one optimiser rewrites wrongly can be written in many ways."""
        is_broad = self.culprit_pass in ("", *self._runner.compiler.errors.broad_passes)
        return self._needs_culprit and is_broad

    def minimise(self) -> None:
        has_finished = self._shrink(shrinking.STRUCTURE + shrinking.DETAILS)
        self.is_minimal = has_finished and bool(self._witnesses.names)
        if not self._witnesses.names:
            self.obstacle = "no evaluator could give a smaller model's right values"

    def _is_sound(self, candidate: Case) -> bool:
        assert candidate.model
        if self.culprit_pass:
            without = self._runner.without_passes([self.culprit_pass])
            if without.run(candidate, pipeline=self._pipeline).verdict != "ok":
                return False
        is_same_model = candidate.model is self.case.model
        return is_same_model or self._witnesses.confirm(open_model(candidate.model))

    def _is_ordinary(self) -> bool:
        assert self.case.model
        return is_ordinary_model(open_model(self.case.model))

    def _ordinary_variants(self) -> Iterator[Case]:
        current = self._specimen
        for variant in ordinary_models(current) if self._witnesses.names else ():
            with contextlib.suppress(InvalidGraphError):
                yield self._case_of(self._witnesses.completed(variant, current))

    @property
    def _specimen(self) -> Specimen:
        assert self.case.model
        first, program = self._first
        return program.specimen if self.case.model is first.model else open_model(self.case.model)

    def _last(self) -> str:
        return "".join(self.case.operators[-1:]) or "a constant"

    @cached_property
    def _first(self) -> tuple[Case, Program]:
        """The case as it was when reduction began, with its inputs."""
        assert self.case.model
        runner = self._runner
        program = program_of_model(
            self.case.model, self.case.seed, runner.aside, runner.compiler.name
        )
        return self.case, program

    @cached_property
    def _witnesses(self) -> Witnesses:
        return Witnesses.of(self._first[1], self._runner.aside)

    def _shrink(self, steps: Sequence[shrinking.Step]) -> bool:
        if not self._is_enabled:
            return False
        shrinking_steps = (partial(self._candidates, step) for step in steps)
        return self._exhaust([lambda: with_fewer_passes(self.case), *shrinking_steps])

    def _candidates(self, step: shrinking.Step) -> Iterator[Case | None]:
        current = self._specimen
        for candidate in step(shrinking.Shrinkable(current, partial(self._values, current))):
            mark = fingerprint(self._case_of(candidate))
            if mark in self._tried or not candidate.proto.graph.node:
                continue
            self._tried.add(mark)
            try:
                yield self._case_of(self._witnesses.completed(candidate, current))
            except InvalidGraphError:
                yield None

    def _case_of(self, specimen: Specimen) -> Case:
        return replace(self.case, model=as_model(specimen), origin="")

    def _values(self, specimen: Specimen, names: Sequence[str]) -> Mapping[str, Value] | None:
        nodes = specimen.proto.graph.node
        read = {name for node in nodes for name in shrinking.reads(node)}
        everything = [name for node in nodes for name in node.output if name in read]
        for wanted in (everything, names) if len(nodes) <= MOST_PREFETCHED else (names,):
            if not self._tensors.keys() >= set(names):
                self._tensors |= self._witnesses.values(specimen, wanted) or {}
        return self._tensors if self._tensors.keys() >= set(names) else None
