"""Eager mode must give the reference on whatever the writer spells."""

import re
from dataclasses import replace

import numpy as np
import pytest
from torch_programs import chain, halved_longs, least_byte

from graphcov.frontends.torch.source import Program
from graphcov.frontends.torch.writer.module import write_module
from graphcov.frontends.torch.writer.promotion import PROMOTED, result_dtype
from graphcov.frontends.writing.source import UnsupportedError
from graphcov.generators.dag import RandomDag
from graphcov.generators.guided.generator import GuidedGenerator
from graphcov.generators.guided.torch_motifs import ARITHMETIC
from graphcov.generators.protocol import Conditions
from graphcov.generators.sweep import KINDS, add_sample
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.errors import UndefinedBehaviourError
from graphcov.graph.model import Case
from graphcov.graph.operators import OPERATORS
from graphcov.graph.tensors import Leaf, TensorType
from graphcov.graph.values import evaluate_case

IN_EAGER_MODE = """
import sys, types

def main():
    global NOTES
    NOTES = {{}}
    for at, source in enumerate({sources!r}):
        module = sys.modules[f"case_{{at}}"] = types.ModuleType(f"case_{{at}}")
        try:
            exec(source, vars(module))
            module.vouch(types.SimpleNamespace(stage=len))
        except Exception as error:
            NOTES[source.partition("class Model")[2].partition("def vouch")[0]] = repr(error)
"""


def faults(runner, cases):
    """With how many were written."""
    sources = []
    for case in cases:
        try:
            program = Program.of_graph(evaluate_case(case))
        except (UndefinedBehaviourError, UnsupportedError):
            continue
        sources.append(program.script("", [], "pass", constants={}, helpers=()).source)
    outcome = runner.pool.run(IN_EAGER_MODE.format(sources=sources))
    assert outcome.verdict == "ok", outcome.log
    return outcome.notes, len(sources)


def samples(names, kinds, seed):
    random = np.random.default_rng(seed)
    for name in names:
        for kind in kinds:
            builder = GraphBuilder()
            if add_sample(builder, OPERATORS[name], random, kind):
                graph = builder.build()
                first, *others = graph.inputs.items()
                if random.random() < 0.4:
                    graph = replace(graph, inputs=dict([first]), constants=dict(others))
                yield Case(graph, int(random.integers(2**31)))


def guided_cases(count, seed):
    generator, random = GuidedGenerator(feedback=False), np.random.default_rng(seed)
    generator.prepare(Conditions(frontend="torch", is_slow=True))
    return [generator.next_case(random) for _ in range(count)]


def forward_of(case):
    return re.search(r"def forward.*?\n(.*?)\n\n", write_module(evaluate_case(case)), re.S)[1]


def test_every_operator_is_written_right(torch_runner):
    found, count = faults(torch_runner, samples(OPERATORS, KINDS, 0))
    assert found == {} and count > 3.5 * len(OPERATORS)


def test_whole_graphs_are_written_right(torch_runner):
    random = np.random.default_rng(0)
    cases = guided_cases(40, 0) + [RandomDag().next_case(random) for _ in range(5)]
    found, count = faults(torch_runner, cases)
    assert found == {} and count >= 42


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_many_more_are_written_right(torch_runner, seed):
    cases = [*samples(OPERATORS, KINDS * 3, seed), *guided_cases(200, seed)]
    assert faults(torch_runner, cases)[0] == {}


def test_a_case_with_no_seed_gets_what_a_person_would_write():
    assert forward_of(least_byte()).split() == ["v1", "=", "x0.min()", "return", "v1"]
    assert "= x0 / 2\n" in forward_of(halved_longs())
    assert "float" not in forward_of(halved_longs())


def test_the_seed_picks_among_spellings():
    case = chain("tanh", "nn.relu", "sin")
    texts = [write_module(evaluate_case(replace(case, seed=seed))) for seed in range(200)]
    assert texts[7] == write_module(evaluate_case(replace(case, seed=7)))
    for spelling in (
        *("x0.tanh()", "torch.tanh(x0)", "torch.tanh(input=x0)", "x0.tanh_()", "nn.ReLU()"),
        *("F.relu(", "inplace=True", ".transpose(0, -1).sin_()", "::2].sin_()", ".copy_("),
        *("x0.zero_()", "stored_as(", "spaced(", ".view_as("),
    ):
        assert any(spelling in text for text in texts), spelling


def test_what_is_still_needed_is_not_overwritten(torch_runner):
    builder = GraphBuilder()
    x = builder.apply("tanh", builder.input([4, 4]))
    view = builder.apply("permute_dims", x)
    builder.apply("add", builder.apply("sin", view), builder.apply("cos", x))
    builder.apply("exp", builder.apply("broadcast_to", builder.input([4]), shape=[3, 4]))
    assert faults(torch_runner, (Case(builder.build(), seed) for seed in range(80))) == ({}, 80)


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float32"])
def test_a_number_on_either_side_is_written_right(torch_runner, dtype):
    builder = GraphBuilder()
    values = [1, 2, 3, *[-np.inf] * (dtype == "float32")]
    x = builder.leaf(Leaf.of(np.array(values, dtype)), constant=False)
    for op in ARITHMETIC:
        builder.apply(op, builder.constant(2, dtype), x)
        builder.apply(op, x, builder.constant(2, dtype))
    assert faults(torch_runner, (Case(builder.build(), seed) for seed in range(12))) == ({}, 12)


def test_promotion_is_pytorchs(torch_runner):
    source = f"""
import torch
def main():
    global NOTES
    made = [torch.ones([1] * rank, dtype=getattr(torch, x)) for x in {PROMOTED} for rank in (0, 1)]
    NOTES = [str(torch.result_type(a, b))[6:] for a in made for b in [*made, 2, 2.5]]
"""
    types = [TensorType((1,) * rank, dtype) for dtype in PROMOTED for rank in (0, 1)]
    ours = [
        result_dtype([a, b]) if isinstance(b, TensorType) else result_dtype([a], [b])
        for a in types
        for b in [*types, 2, 2.5]
    ]
    assert ours == torch_runner.pool.run(source).notes


def test_no_name_from_a_case_stands_in_the_source():
    case = chain("tanh")
    name, (node,) = "x'); evil(", case.graph.nodes
    nodes = (replace(node, inputs=(name,), outputs=("evil",)),)
    leaf = replace(case.graph.inputs["x0"], symbols=("evil", None))
    graph = replace(case.graph, inputs={name: leaf}, nodes=nodes, outputs=("evil",))
    assert "evil" not in write_module(evaluate_case(Case(graph, 5)))
