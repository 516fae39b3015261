"""Shrinks a failing PyTorch program while it keeps failing in the same way."""

import base64
from collections.abc import Iterator
from dataclasses import replace

from ..frontends.torch.saved import as_model
from ..frontends.torch.source import cutting_script
from ..graph.chunks import without_chunks
from ..graph.model import Case
from .candidates import with_fewer_passes
from .search import Search
from .signature import UNREDUCED, Signature, culprit_of, symptom_of

__all__ = []  # internal


class ProgramReducer(Search):
    """It removes operators, in the sandbox. Eager mode gives the right values of what is left."""

    @property
    def case(self) -> Case:
        return self._case

    def _accept(self, case: Case) -> None:
        self._case = case

    def _identify(self) -> Signature:
        if not self._needs_culprit:
            return symptom_of(self.outcome)
        self.minimise()
        last = "".join(self.case.operators[-1:]) or "an input"
        culprit = culprit_of(self.case) if self.is_minimal else f"{UNREDUCED}{last}"
        return replace(symptom_of(self.outcome), culprit=culprit)

    def minimise(self) -> None:
        if self._is_enabled and not self.is_minimal:
            self.is_minimal = self._exhaust([lambda: with_fewer_passes(self.case), self._cuts])

    def _cuts(self) -> Iterator[Case | None]:
        model = self.case.model
        assert model
        for kept in filter(None, without_chunks(len(model.operators))):
            outcome = self._runner.pool.run_script(cutting_script(model, kept), check_leaks=False)
            smaller = (
                as_model(base64.b64decode(outcome.notes)) if outcome.verdict == "ok" else model
            )
            # Export may add checks of its own.
            is_smaller = len(smaller.operators) < len(model.operators)
            yield replace(self.case, model=smaller, origin="") if is_smaller else None
