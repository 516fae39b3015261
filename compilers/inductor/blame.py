"""Finds the stage of `torch.compile` at fault, with the graph that it takes and what it gives."""

import re
import textwrap
from dataclasses import dataclass

from ...frontends.writing.script import with_support
from ..blame import Blame, Inquiry, Trial
from ..excerpts import excerpt
from .script import HELPERS

__all__ = []  # internal

APPENDIX = """\
def main(monitor, main=main, run=Comparison.run):
    Comparison.run = lambda self, _, monitor: run(self, {backend!r}, monitor)
    Comparison.stage_to_blame = lambda self, error: {name!r}
    note_artifact({artifact!r}, monitor)
    main(monitor)
"""
COLOURS = re.compile(r"\x1b\[[\d;]*m")
# Comments, the lines before a graph's class, and the statements that only free a variable.
GRAPH_NOISE = re.compile(
    r"\A.*?^(?= *class )|^ *#[^\n]*|; +(\w+ = )+None$", re.MULTILINE | re.DOTALL
)
# The imports, the aliases and the benchmark are the same for every program.
CODE_NOISE = re.compile(
    r"\A.*?^(?=cpp_\w+ = |cpp_wrapper_src|def call|class Runner)"
    r"|^(runner = |def get_args|def benchmark_compiled).*|(?<=^class Runner:\n).*?(?=^    def call)"
    r"|^(async_compile\.wait|del async_compile| *#(?!pragma))[^\n]*",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Stage:
    """`backend` runs it and those before it. It logs its result as the `artifact`."""

    name: str
    backend: str
    artifact: str

    def run(self, inquiry: Inquiry) -> Trial:
        support = with_support("note_artifact", (), HELPERS)
        return inquiry.run("\n\n\n".join([*support, APPENDIX.format(**vars(self))]))

    def result(self, inquiry: Inquiry) -> str:
        messages = [COLOURS.sub("", each) for each in self.run(inquiry).notes or ()]
        if self.artifact == "output_code":
            texts = [CODE_NOISE.sub("", x) for x in messages if x.startswith("Output code:")]
        else:
            texts = [GRAPH_NOISE.sub("", x) for x in messages if "def forward" in x]
        compact = (re.sub(r"\n\s*\n", "\n", each).strip("\n") for each in texts)
        return excerpt("\n\n".join(map(textwrap.dedent, compact)))


STAGES = (
    Stage("dynamo", "eager", "graph_code"),
    Stage("aot_autograd", "aot_eager", "aot_graphs"),
    Stage("inductor", "inductor", "output_code"),
)


def blame_stage(inquiry: Inquiry) -> Blame | None:
    """A script that survives its failure has found the stage itself."""
    named = [each for each in STAGES if each.name == inquiry.failure.compiler_pass]
    stage = named[0] if named else _first_to_fail(inquiry)
    if not stage:
        return None
    evidence = f"The back end `{stage.backend}` fails"
    before = ""  # Dynamo takes the program itself
    if at := STAGES.index(stage):
        before = STAGES[at - 1].result(inquiry)
        evidence += f", and `{STAGES[at - 1].backend}`, which stops before this stage, does not"
    return Blame(stage.name, before, stage.result(inquiry), "python", f"{evidence}.")


def _first_to_fail(inquiry: Inquiry) -> Stage | None:
    for stage in STAGES:
        if not (trial := stage.run(inquiry)).is_cured:
            return stage if trial.verdict == inquiry.failure.verdict else None
    return None
