"""Each entry's three parts must agree with each other."""

import numpy as np
import pytest

from graphcov.generators.sweep import KINDS, add_sample
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_json import case_from_json, case_to_json
from graphcov.graph.errors import UndefinedBehaviourError
from graphcov.graph.model import Case
from graphcov.graph.operators import OPERATORS
from graphcov.graph.tensors import ANY_FLOATS
from graphcov.graph.values import evaluate_case


@pytest.mark.parametrize("name", OPERATORS)
def test_sampler_type_rule_and_reference_agree(name):
    random = np.random.default_rng(0)
    shares = []
    for kind in KINDS * 8:
        builder = GraphBuilder()
        if not add_sample(builder, OPERATORS[name], random, kind):
            assert kind != "plain"
            continue
        case = Case(builder.build())
        assert case_from_json(case_to_json(case)) == case
        try:
            evaluated = evaluate_case(case)
        except UndefinedBehaviourError:
            assert kind != "plain"
            continue
        for output in case.graph.outputs:
            expected, result = case.graph.types[output], evaluated.tensors[output]
            assert result.value.shape == result.error.shape == expected.shape
            assert result.dtype == expected.dtype
            is_float = expected.dtype in ANY_FLOATS
            assert result.value.dtype == ("float64" if is_float else expected.dtype)
            assert (result.error >= 0).all()
        if kind == "plain":
            shares.append(evaluated.informative_share)
    assert np.mean(shares) > 0.5, "the oracle would leave most of this operator unchecked"
