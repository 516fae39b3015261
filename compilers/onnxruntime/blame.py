"""The model before and after the optimiser that is to blame."""

from collections.abc import Sequence
from dataclasses import replace

from ...frontends.onnx.models.source import EMBEDDED
from ...frontends.writing.script import with_support
from ..blame import Blame, Inquiry
from ..excerpts import contrast, excerpt

__all__ = []  # internal

MAIN = """\
def main(monitor, main=main):
    note_optimised_models(monitor)
    main(monitor)
"""


def with_models(found: Blame, inquiry: Inquiry, optimisers: Sequence[str]) -> Blame:
    """As few other optimisers run as the failure allows, so that the difference is this one's."""
    # A rule acts only within its group.
    others = [name for name in optimisers if name != found.name and "RuleBased" not in name]
    later = [name for name in optimisers[optimisers.index(found.name) :] if name in others]
    without = next((x for x in (others, later) if inquiry.run(without=x).is_alike), [])
    appendix = "\n\n\n".join([*with_support(MAIN, (), [EMBEDDED / "optimised.py"]), MAIN])
    before, after = (
        inquiry.run(appendix, without=names).notes or ""
        for names in ([*without, found.name], without)
    )
    texts = contrast([before], [after]) if before and after else (excerpt(before), "")
    evidence = found.evidence
    if before and without is not others:
        evidence += " Other optimisers take part, so the first model is what they make without it."
    return replace(found, before=texts[0], after=texts[1], language="text", evidence=evidence)
