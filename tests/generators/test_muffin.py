"""Muffin's structure rules, its options and the quality of what it generates."""

import gc
import json
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from graphcov.frontends.keras import convert_model, drawn_weights, import_keras, unallocated_weights
from graphcov.frontends.keras.layer_operators import (
    ACTIVATION_OPERATORS,
    ADAPTER_OPERATORS,
    LAYER_OPERATORS,
)
from graphcov.generators.muffin import MuffinGenerator
from graphcov.generators.muffin.assembly import POOLS, Assembly
from graphcov.generators.muffin.layers import GENCOG_LAYERS, UPSTREAM_LAYERS
from graphcov.generators.muffin.sampler import Sampler
from graphcov.generators.muffin.structures import STRUCTURES, draw_branches, draw_wiring
from graphcov.generators.operator_pool import SHARED, OperatorPool
from graphcov.graph.case_json import case_to_json
from graphcov.graph.errors import InputError, InvalidGraphError
from graphcov.graph.limits import check_limits
from graphcov.graph.values import evaluate_case

ATTEMPTS = 60


def sampler(seed):
    activations = dict.fromkeys(ACTIVATION_OPERATORS, 1.0)
    return Sampler(np.random.default_rng(seed), (1, 4), activations, allows_bias=True)


def attempt(make, count, start=0):
    made = []
    for seed in range(start, start + count):
        with suppress(InvalidGraphError):
            made.append(make(np.random.default_rng(seed)))
    return made


@cache
def cases_of(model):
    return attempt(MuffinGenerator(model=model).next_case, ATTEMPTS)


def models(count, **options):
    with unallocated_weights():
        return attempt(MuffinGenerator(**options).build_model, count)


def kinds(model):
    return [type(layer).__name__ for layer in model.layers]


def producer(tensor):
    return tensor._keras_history.operation


def count_operators(cases):
    return Counter(node.op for case in cases for node in case.graph.nodes)


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({}, 40),
        ({"ops": OperatorPool.parse("shared")}, 24),
        ({"ops": OperatorPool.parse("shared39")}, 40),
        ({"pool": "upstream"}, 57),
    ],
)
def test_pool_sizes(options, count):
    assert len(MuffinGenerator(**options).layer_weights) == count


@pytest.mark.parametrize("model", STRUCTURES)
def test_cases_are_valid_small_and_informative(model):
    cases = cases_of(model)
    assert len(cases) >= 0.9 * ATTEMPTS
    for case in cases:
        check_limits(case.graph)
        assert len(json.dumps(case_to_json(case))) < 30_000
    assert {leaf.type.shape[0] for case in cases for leaf in case.graph.inputs.values()} == {
        *range(1, 5)
    }
    assert all(evaluate_case(case).informative_share == 1 for case in cases[:10])


def test_every_layer_is_reached():
    seen = count_operators(case for model in STRUCTURES for case in cases_of(model))
    expected = {LAYER_OPERATORS[kind][0] for kind in MuffinGenerator().layer_weights}
    assert set(seen) == expected | {"nn.bias_add", "sigmoid", "tanh"}


@pytest.mark.parametrize("model", STRUCTURES)
def test_tvm_agrees(quick_relax_runner, model):
    outcome = quick_relax_runner.run(cases_of(model)[0])
    assert outcome.verdict == "ok", outcome.message


@pytest.mark.parametrize("kind", UPSTREAM_LAYERS)
def test_a_layer_converts_to_the_operators_that_select_it(kind):
    rule, seen = UPSTREAM_LAYERS[kind], set()
    weights = dict.fromkeys([kind, "Permute", "SimpleRNN", "ConvLSTM2D"], 1.0)
    with unallocated_weights():
        for seed in range(4):
            # With all sizes equal, every window fits.
            dice = replace(sampler(seed), sizes=(3, 3))
            starts = (
                (a := Assembly(dice, POOLS["upstream"], weights), a.input()) for _ in range(99)
            )
            assembly, tip = next(pair for pair in starts if len(pair[1].sample) + 1 in rule.ranks)
            if rule.after and "Input" not in rule.after:
                tip = assembly.add("Dense", tip, units=2)
            model = assembly.model([assembly.extend(tip, among=[kind])])
            seen |= {node.op for node in convert_model(model, weights=drawn_weights).nodes}
    assert seen & set(LAYER_OPERATORS[kind])
    if kind not in ("Bidirectional", "TimeDistributed"):
        incidental = {*ACTIVATION_OPERATORS.values(), *ADAPTER_OPERATORS, "nn.bias_add"}
        assert seen - incidental <= set(LAYER_OPERATORS[kind])


def test_wiring_rules():
    adjacent = Counter()
    for seed in range(300):
        inputs, outputs = 1 + seed % 3, 1 + seed // 3 % 3
        wiring = draw_wiring(sampler(seed), 16, inputs, outputs)
        edges = [(a, b) for b, earlier in enumerate(wiring.predecessors) for a in earlier]
        sources = [node for node, earlier in enumerate(wiring.predecessors) if not earlier]
        assert (sources[0], len(sources)) == (0, inputs)
        assert (wiring.outputs[-1], len(wiring.outputs)) == (15, outputs)
        assert {a for a, _ in edges} == set(range(16)) - set(wiring.outputs)
        assert all(a < b for a, b in edges)
        assert len(set(edges)) == len(edges)
        if inputs == outputs == 1:
            adjacent.update(a + 1 == b for a, b in edges)
    assert 0.85 < adjacent[True] / adjacent.total() < 0.97


def test_branch_rules():
    drawn = [draw_branches(sampler(seed), 31) for seed in range(500)]
    assert all(min(lengths) >= 4 and sum(lengths) <= 31 for lengths in drawn)
    assert {length for lengths in drawn for length in lengths[:2]} == set(range(4, 16))
    assert {2, 3, 4} <= set(map(len, drawn))


def test_convolution_attributes():
    drawn = [GENCOG_LAYERS["Conv2D"].draw(sampler(seed), (2, 4, 9)) for seed in range(300)]
    windows = {(one["kernel_size"], one["strides"], one.get("dilation_rate", 1)) for one in drawn}
    stepped = {(window, *step) for window in (1, 2) for step in ((1, 1), (1, 2), (2, 1))}
    assert windows == stepped | {(3, 1, 1)}
    assert {one["filters"] for one in drawn} == {1, 2, 3, 4}


def test_one_dimensional_pooling_is_bounded_by_the_channels():
    drawn = (GENCOG_LAYERS["MaxPooling1D"].draw(sampler(seed), (2, 9)) for seed in range(50))
    assert {one["pool_size"] for one in drawn} == {1, 2}


def test_seq_is_a_chain_whose_activations_follow_weights():
    for model in models(10, model="seq"):
        names = kinds(model)
        assert len(names) == 32
        for before, after in pairwise(names):
            if after in ("ReLU", "Softmax", "LeakyReLU", "PReLU"):
                assert before == "Dense" or "Conv" in before


def test_every_merged_operand_ends_in_an_adapter():
    for model in models(10, model="merge"):
        (merge,) = [
            layer for layer in model.layers if isinstance(layer.input, list) and layer.input
        ]
        assert len(merge.input) == len(model.inputs) >= 2
        assert 32 - len(model.inputs) <= len(model.layers) <= 32
        for reshape in map(producer, merge.input):
            assert type(reshape).__name__ == "Reshape"
            assert producer(reshape.input).units == np.prod(reshape.target_shape)


def test_dag_has_one_to_three_inputs_and_outputs():
    ends = {(len(case.graph.inputs), len(case.graph.outputs)) for case in cases_of("dag")}
    assert ends == {(inputs, outputs) for inputs in (1, 2, 3) for outputs in (1, 2, 3)}


def test_template_pools_twice_and_ends_in_a_classifier():
    for model in models(10, model="template"):
        names = kinds(model)
        assert names[-3:] == ["Flatten", "Dense", "Softmax"]
        assert sum(name.startswith(("MaxPooling", "AveragePooling")) for name in names) >= 2


def test_shared_adds_only_tanh_and_flattening():
    generator = MuffinGenerator(model="template", ops=OperatorPool.parse("shared"))
    cases = attempt(generator.next_case, 30)
    assert len(cases) == 30
    assert set(count_operators(cases)) - set(SHARED) == {"tanh", "nn.batch_flatten"}


def test_ops_restricts_and_weights():
    ops = OperatorPool.parse({"nn.batch_norm": 9, "permute_dims": 1, "maximum": 1})
    seen = count_operators(attempt(MuffinGenerator(ops=ops).next_case, 15))
    assert set(seen) == {*ops.weights, *ADAPTER_OPERATORS}
    assert seen["nn.batch_norm"] > 4 * seen["permute_dims"]


def test_roulette_avoids_the_layers_used_most():
    def count_common(**options):
        generator = MuffinGenerator(model="seq", nodes=8, **options)
        seen = count_operators(attempt(generator.next_case, 60)[20:])
        return seen["nn.batch_norm"] + seen["permute_dims"] + seen["reshape"]

    assert count_common(roulette=True) < 0.85 * count_common()


def test_a_restored_generator_continues_alike():
    first, second = (MuffinGenerator(roulette=True, pool="upstream") for _ in range(2))
    attempt(first.next_case, 5)
    second.restore_state(json.loads(json.dumps(first.save_state())))
    assert attempt(first.next_case, 5, start=5) == attempt(second.next_case, 5, start=5)


@pytest.mark.parametrize("model", STRUCTURES)
def test_upstream_settings(model):
    nodes = max(5, STRUCTURES[model].fewest_nodes)
    generator = MuffinGenerator(model=model, pool="upstream", nodes=nodes, sizes=[2, 5])
    cases = attempt(generator.next_case, 12)
    assert len(cases) >= 10
    sizes = {
        size for case in cases for x in case.graph.inputs.values() for size in x.type.shape[1:]
    }
    assert sizes == {2, 3, 4, 5}


def test_no_keras_object_outlives_its_case():
    def count_variables():
        gc.collect()
        return sum(issubclass(type(thing), variable) for thing in gc.get_objects())

    variable = import_keras().Variable
    before = count_variables()
    attempt(MuffinGenerator().next_case, 5)
    assert count_variables() <= before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "ws"}, "seq, merge, dag, template"),
        ({"pool": "all"}, "gencog, upstream"),
        ({"model": "merge", "nodes": 5}, "from 9 up"),
        ({"sizes": [4, 1]}, "generator.sizes"),
        ({"sizes": 3}, "generator.sizes"),
        ({"roulette": "yes"}, "true or false"),
        ({"ops": OperatorPool.parse(["erf", "add"])}, "cannot produce erf"),
        ({"ops": OperatorPool.parse(["tanh"])}, "no layer"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        MuffinGenerator(**options)
