"""A graph or a saved program as the start of a script, whichever compiler it is for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ...graph.contents import Content
from ...graph.model import Model
from ...graph.values import Evaluated
from ..writing.script import Script, checked_script, framed_script, with_support
from ..writing.source import Code, UnsupportedError, content_source, literal
from .saved import PROGRAM
from .writer.module import write_module

__all__ = []  # internal

HELPERS = tuple(sorted(Path(__file__).parent.glob("embedded/*.py")))
IMPORTS = ("import torch", "import torch.nn.functional as F", "from torch import nn")
SAVED = """\
@functools.lru_cache(None)
def saved_program():
    return load_program({data})


def load():
    return as_module(saved_program())
"""
# Each defines `vouch`, which runs the program in eager mode, and fails if that is wrong.
VOUCH_FOR_GRAPH = """\
def vouch(monitor, least_tolerance=0.0):
    monitor.stage("eager")
    seen = observe(load())
    outputs = [to_numpy(x) for name, x in seen.items() if name.startswith("output")]
    check({"eager mode": outputs}, EXPECTED, TOLERANCES)
"""
VOUCH_FOR_SAVED = """\
def vouch(monitor, least_tolerance=0.0):
    monitor.stage("read")
    saved_program()
    monitor.stage("eager")
    observe(load())
    monitor.stage("baseline")
    found = [each for name, each in float64_baseline(load).items() if name.startswith("output")]
    EXPECTED[:], TOLERANCES[:] = [x for x, _ in found], [x for _, x in found]
    CHECKED[:] = [checked_part(EXPECTED, TOLERANCES, least_tolerance)]
"""
CUTTING = """\
import functools
from base64 import b64encode

{saved}

def main():
    global NOTES
    NOTES = b64encode(cut_program(saved_program(), {positions})).decode()
"""


@dataclass(frozen=True)
class Program:
    """`source` defines `load()`, which gives a model, arguments and keywords, and `vouch`.

    After that one, `EXPECTED` and `TOLERANCES` hold the outputs. Only a graph was `evaluated`.
    """

    source: str
    evaluated: Evaluated | None = None
    content: Content | None = None

    @classmethod
    def of_graph(cls, evaluated: Evaluated, *, breaks: bool = False) -> Self:
        return cls(f"{write_module(evaluated, breaks=breaks)}\n\n{VOUCH_FOR_GRAPH}", evaluated)

    @classmethod
    def of_model(cls, model: Model) -> Self:
        if PROGRAM not in model.files:
            raise UnsupportedError(f"a model for frontend={model.frontend} is no PyTorch program")
        content = model.files[PROGRAM]
        return cls(
            f"{SAVED.format(data=content_source(content))}\n\n{VOUCH_FOR_SAVED}", None, content
        )

    def script(
        self,
        code: str,
        pipelines: Sequence[str],
        main: str,
        *,
        imports: Sequence[str] = (),
        constants: Mapping[str, Any],
        helpers: Sequence[Path],
    ) -> Script:
        """`code` follows `source`, and `main` ends the script."""
        shared = {"imports": (*IMPORTS, *imports), "helpers": (*HELPERS, *helpers), "main": main}
        code = f"{self.source}\n\n{code}".rstrip() + "\n"
        if self.evaluated:
            return checked_script(self.evaluated, code, pipelines, constants=constants, **shared)
        assert self.content
        shared["imports"] += ("import functools",)
        constants = {**constants, "CHECKED": Code("[]")}
        script = framed_script(
            code, pipelines, inputs={}, expected=[], tolerances=[], constants=constants, **shared
        )
        return replace(script, stored=_stored(self.content))


def cutting_script(model: Model, positions: Collection[int]) -> Script:
    """Its notes are a program with only these operators, in base64."""
    content = model.files[PROGRAM]
    saved = SAVED.format(data=content_source(content))
    code = CUTTING.format(saved=saved, positions=literal(sorted(positions)))
    return Script(
        body="\n\n\n".join([*with_support(code, (), HELPERS), code]), stored=_stored(content)
    )


def _stored(content: Content) -> tuple[Content, ...]:
    return () if content.is_inline else (content,)
