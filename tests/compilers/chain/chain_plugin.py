"""What a user writes to test that compiler, with the stated API alone."""

import re
from pathlib import Path

from graphcov.api import (
    Build,
    Case,
    Compiler,
    Diagnosis,
    Draw,
    ErrorRules,
    GraphBuilder,
    SourceTree,
    UnsupportedError,
    checked_script,
)

PACKAGE = Path(__file__).with_name("chain")
LETTERS = {"abs": "a", "negative": "n", "nn.relu": "r", "square": "s", "tanh": "t"}
PROGRAM = """\
def run(pipeline, monitor):
    monitor.stage("compile", pipeline)
    compiled = compile_chain(CHAIN, optimise=pipeline == "optimised")
    monitor.stage("run", pipeline)
    return [compiled(*INPUTS.values())]
"""


class ChainErrors(ErrorRules):
    def read_error(self, error):
        if found := re.search(r"(lib/\S+): (no kernel for .)", error.message):
            return Diagnosis(message=found[2], location=found[1], is_refusal=True)
        return super().read_error(error)


class Chain(Compiler):
    name = "Chain"
    errors = ChainErrors()

    def __init__(self, *, python=None, optimise=True):
        super().__init__(python=python)
        self.pipelines = ["plain", "optimised"] if optimise else ["plain"]

    def probe(self):
        return Build(
            version="1.0",
            package=PACKAGE,
            libraries=(PACKAGE / "libchain.so",),
            tree=SourceTree(name="Chain", roots=("lib/",)),
            modules=("numpy", "chain"),
        )

    def write_script(self, evaluated, pipeline=""):
        graph = evaluated.case.graph
        tips = [*graph.inputs, *(node.outputs[0] for node in graph.nodes)]
        links = [*(node.inputs for node in graph.nodes), graph.outputs]
        if links != [(tip,) for tip in tips] or graph.types[tips[0]].dtype != "float32":
            raise UnsupportedError("Chain takes one chain of float32 operators")
        if lacking := {node.op for node in graph.nodes} - LETTERS.keys():
            raise UnsupportedError(f"Chain has no {min(lacking)}")
        return checked_script(
            evaluated,
            PROGRAM,
            [pipeline] if pipeline else self.pipelines,
            imports=["from chain import compile_chain"],
            constants={"CHAIN": "".join(LETTERS[node.op] for node in graph.nodes)},
        )


class Unfinished(Compiler):
    name = "Unfinished"


class Links:
    def next_case(self, random):
        builder = GraphBuilder()
        x = builder.input([6], draw=Draw(-2, 2))
        for op in random.choice(list(LETTERS), 4, p=[0.3, 0.35, 0.1, 0.2, 0.05]):
            x = builder.apply(str(op), x)
        return Case(builder.build(), seed=int(random.integers(2**31)))
