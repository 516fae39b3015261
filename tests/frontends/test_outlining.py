"""Deeply nested branches give a script of linear length, which computes the same."""

import numpy as np

from graphcov.compilers.tvm.script import Compilation, script_and_needs
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case
from graphcov.graph.outlining import MAXIMUM_DEPTH, outline
from graphcov.graph.tensors import Leaf
from graphcov.graph.values import evaluate_case


def nested_branches(count):
    builder = GraphBuilder()
    y = x = builder.input([2])
    for _ in range(count):
        test = builder.leaf(Leaf.of(np.array(True)), constant=False)
        y = builder.apply("if", test, builder.apply("add", y, x), x, size=10_000)
    return Case(builder.build())


def depth(function):
    return max(
        (1 + depth(x) for each in function.callees.values() for x in each if x.body), default=0
    )


def test_the_script_grows_linearly():
    short, long = (
        len(script_and_needs(evaluate_case(nested_branches(count)), Compilation())[0].source)
        for count in (100, 800)
    )
    assert long < 10 * short


def test_branches_past_the_deepest_function_still_run(quick_relax_runner):
    case = nested_branches(MAXIMUM_DEPTH + 3)
    assert depth(outline(case.graph)) == MAXIMUM_DEPTH
    outcome = quick_relax_runner.run(case)
    assert outcome.verdict == "ok", outcome.message
