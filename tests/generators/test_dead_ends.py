"""The forms that guided makes rarer for Relax do fail there, and still come up."""

import itertools

import numpy as np
import pytest

from graphcov.generators.guided import dead_ends
from graphcov.generators.guided.generator import GuidedGenerator
from graphcov.generators.operator_pool import OperatorPool
from graphcov.generators.protocol import Conditions
from graphcov.generators.sweep import add_sample
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case
from graphcov.graph.operators import OPERATORS


def is_dead_end(graph):
    return any(
        dead_ends.chance_of(x, [graph.types[n] for n in x.inputs], graph.types[x.outputs[0]]) < 1
        for x in graph.nodes
    )


def sample_of(op, random):
    for kind in ["plain"] * 200 + ["empty"] * 200:
        builder = GraphBuilder()
        if add_sample(builder, OPERATORS[op], random, kind) and is_dead_end(builder.build()):
            return Case(builder.build())
    raise AssertionError(f"{op} never takes this form")


@pytest.mark.slow
@pytest.mark.parametrize("name", dead_ends.FORMS)
def test_tvm_still_fails_on_it(relax_runner, name):
    operators, random = dead_ends.FORMS[name].operators, np.random.default_rng(0)
    names = itertools.islice(itertools.cycle(operators), max(3, len(operators)))
    cases = [sample_of(op, random) for op in names]
    outcomes = [(case.graph.nodes, case.graph.types, relax_runner.run(case)) for case in cases]
    assert [each[:2] for each in outcomes if not each[2].failed] == []


def test_it_is_rarer_for_relax_alone():
    def count(frontend):
        pool = OperatorPool.parse(["nn.pixel_shuffle", "abs"])
        generator = GuidedGenerator(ops=pool, vertices=1, feedback=False)
        generator.prepare(Conditions(frontend=frontend))
        cases = (generator.next_case(np.random.default_rng(seed)) for seed in range(150))
        return sum(is_dead_end(case.graph) for case in cases)

    assert 5 < count("relax") < count("relay") / 2
