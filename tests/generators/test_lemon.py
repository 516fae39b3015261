"""What each of LEMON's operators does, and how the generator uses them."""

import json
from collections import Counter
from functools import cache

import numpy as np
import pytest

from graphcov.frontends.keras import import_keras, unallocated_weights
from graphcov.generators.lemon import LemonGenerator
from graphcov.generators.lemon.guidance import (
    POOL_SIZE,
    Mutant,
    OperatorChain,
    admit,
    spin_roulette,
)
from graphcov.generators.lemon.insertions import POOLS, Insertions, Site
from graphcov.generators.lemon.mutations import MUTATIONS, STRUCTURAL
from graphcov.generators.lemon.network import Network
from graphcov.generators.lemon.seeds import DEFAULT_SEEDS, SEEDS, build_seed
from graphcov.generators.operator_pool import SHARED, OperatorPool
from graphcov.generators.protocol import Feedback
from graphcov.graph.case_json import case_to_json
from graphcov.graph.errors import InputError
from graphcov.graph.limits import check_limits
from graphcov.graph.model import Case
from graphcov.graph.values import evaluate_case, values_of

EVERYTHING = Insertions("gencog", None)


def residual_model(keras):
    layers = keras.layers
    x = keras.Input((4, 4, 10))
    block = keras.Sequential([layers.Conv2D(10, 3, padding="same", activation="elu")])
    y = layers.Add()([x, layers.BatchNormalization()(block(x))])
    y = layers.Dense(20, activation="softplus")(layers.Flatten()(y))
    y = layers.Dense(3, activation="softmax")(y)
    return keras.Model(x, layers.Dense(3, activation="selu")(layers.Dense(3)(y)))


@cache
def parent():
    with unallocated_weights() as keras:
        return Network.of(residual_model(keras), np.random.default_rng(0), unknown_size=None)


def mutants(operator, count=12, network=None, pool=EVERYTHING):
    mutate, network = MUTATIONS[operator], network or parent()
    made = [mutate(network, np.random.default_rng(seed), pool) for seed in range(count)]
    assert any(made)
    return [mutant for mutant in made if mutant]


def kinds(network):
    return [step.layer.kind for step in network.steps]


def operators(graph):
    return Counter(node.op for node in graph.nodes)


def changed_weights(mutant):
    """The old and new values of each weight that differs, with its units along axis 0."""
    before, after = parent().to_graph(), mutant.to_graph()
    assert before.nodes == after.nodes
    return [
        tuple(np.moveaxis(values_of(one), leaf.edits[0].axis, 0) for one in (old, leaf))
        for old, leaf in zip(before.constants.values(), after.constants.values(), strict=True)
        if old != leaf
    ]


def changed_units(old, new):
    return np.flatnonzero((old != new).reshape(len(old), -1).any(axis=1)).tolist()


def run(generator, seeds, reward=lambda case: 0):
    cases = []
    for seed in seeds:
        cases.append(generator.next_case(np.random.default_rng(seed)))
        generator.observe(Feedback(cases[-1], "ok", reward(cases[-1]), 0.0))
    return cases


@pytest.mark.parametrize("operator", MUTATIONS)
def test_a_mutant_keeps_the_models_interface_and_can_be_checked(operator):
    original = parent().to_graph()
    for mutant in mutants(operator, 6):
        graph = mutant.to_graph()
        assert graph.inputs == original.inputs
        assert graph.types[graph.outputs[0]] == original.types[original.outputs[0]]
        assert evaluate_case(Case(graph)).informative_share == 1
    assert parent().to_graph() == original


def changed_activations(operator):
    return [
        (at, new.layer.config["activation"])
        for mutant in mutants(operator, 40)
        for at, (old, new) in enumerate(zip(parent().steps, mutant.steps, strict=True))
        if old.layer is not new.layer
    ]


def test_arem_spares_the_softmax_and_the_final_layer():
    assert set(changed_activations("ARem")) == {(0, "linear"), (4, "linear"), (6, "linear")}


def test_arep_uses_four_activations():
    assert {at for at, _ in changed_activations("ARep")} == {0, 4, 6}
    original = operators(parent().to_graph())
    graphs = [mutant.to_graph() for mutant in mutants("ARep", 20)]
    added = {op for graph in graphs for op in operators(graph) - original}
    assert added == {"nn.relu", "tanh", "sigmoid", "nn.leakyrelu"}
    leaks = {
        node.attrs["alpha"] for graph in graphs for node in graph.nodes if "alpha" in node.attrs
    }
    assert leaks == {0.01}


@pytest.mark.parametrize(("operator", "lengths"), [("LA", {1}), ("MLA", {2, 3, 4})])
def test_insertions_come_before_the_softmax(operator, lengths):
    made = mutants(operator, 40)
    assert {len(mutant.steps) - len(parent().steps) for mutant in made} == lengths
    for mutant in made:
        assert [step.layer for step in mutant.steps[-3:]] == [s.layer for s in parent().steps[-3:]]


@pytest.mark.parametrize("data_format", ["channels_first", "channels_last"])
def test_every_insertion_restores_the_shape(data_format):
    pool, seen = Insertions("upstream", None), Counter()
    with unallocated_weights() as keras:
        for sample in [(3,), (3, 4), (3, 4, 5), (3, 4, 5, 3)]:
            for block in (False, True):
                for recipes, _ in pool.fitting(Site(sample, data_format), block=block):
                    stack = [getattr(keras.layers, kind)(**options) for kind, options in recipes]
                    model = keras.Sequential([keras.Input(sample), *stack])
                    random = np.random.default_rng(0)
                    graph = Network.of(model, random, unknown_size=None).to_graph()
                    assert graph.types[graph.outputs[0]].shape == (1, *sample)
                    seen[block, recipes[0][0]] += 1
    # Two of the layers are a ReLU.
    assert len(seen) == sum(map(len, POOLS["upstream"])) - 1
    assert [len(kinds) for pools in POOLS.values() for kinds in pools] == [19, 13, 22, 21]


def test_blocks_need_a_small_sample_and_windows_room():
    assert not EVERYTHING.fitting(Site((101, 100, 1), "channels_last"), block=True)
    fitting = EVERYTHING.fitting(Site((2, 9, 9), "channels_last"), block=False)
    assert not any("2D" in recipes[0][0] for recipes, _ in fitting)


def test_lc_repeats_a_layer_with_its_weights():
    copied = set()
    for mutant in mutants("LC"):
        (twin,) = [step for step in mutant.steps if step.outputs not in outputs_of(parent())]
        original = mutant.steps[mutant.steps.index(twin) - 1]
        assert twin.operands == list(original.outputs)
        assert twin.layer.parameters == original.layer.parameters
        copied.add(twin.layer.kind)
    assert copied == {"Conv2D", "BatchNormalization"}


def outputs_of(network):
    return [step.outputs for step in network.steps]


def test_lr_bypasses_a_layer_that_keeps_its_shape():
    removed = {kind for m in mutants("LR") for kind in Counter(kinds(parent())) - Counter(kinds(m))}
    assert removed == {"Conv2D", "BatchNormalization"}


def test_ls_swaps_two_layers_with_their_weights():
    first, second, *rest = (step.layer for step in parent().steps)
    for mutant in mutants("LS", 3):
        assert [step.layer for step in mutant.steps] == [second, first, *rest]
        assert Counter(mutant.to_graph().constants.values()) == Counter(
            parent().to_graph().constants.values()
        )


def test_ws_permutes_the_weights_of_some_units():
    for mutant in mutants("WS"):
        ((old, new),) = changed_weights(mutant)
        assert len(changed_units(old, new)) <= max(1, int(0.3 * len(old)))
        old, new = (np.sort(one.reshape(len(one), -1)) for one in (old, new))
        np.testing.assert_array_equal(old, new)


def test_gf_noise_follows_the_deviations():
    checked = 0
    for mutant in mutants("GF", 20):
        (old, new), *later = changed_weights(mutant)
        assert later
        if old.size > 500:
            noise = (new - old)[new != old]
            assert noise.size == pytest.approx(0.3 * old.size, rel=0.02)
            assert noise.std() == pytest.approx(0.1 * old.std(), rel=0.15)
            assert np.abs(np.subtract(*later[0])).max() < 4 * noise.std() * later[0][0].std()
            checked += 1
    assert checked


@pytest.mark.parametrize(("operator", "factor"), [("NEB", 0), ("NAI", -1)])
def test_neb_and_nai_scale_the_same_units_of_kernel_and_bias(operator, factor):
    for mutant in mutants(operator):
        kernel, bias = changed_weights(mutant)
        units = changed_units(*bias)
        assert units == changed_units(*kernel)
        assert len(units) == max(1, int(0.3 * len(bias[0])))
        for old, new in (kernel, bias):
            np.testing.assert_array_equal(new[units], factor * old[units])


def test_ns_swaps_two_units_of_the_first_layer():
    for mutant in mutants("NS", 3):
        kernel, bias = changed_weights(mutant)
        units = changed_units(*bias)
        assert (len(units), kernel[0].ndim) == (2, 4)
        for old, new in (kernel, bias):
            np.testing.assert_array_equal(new[units], old[units[::-1]])


@pytest.mark.parametrize("name", SEEDS)
def test_a_seed_is_valid_and_small_on_disk(name):
    graph = build_seed(name, input_size=None, data_format="channels_first").to_graph(4)
    check_limits(graph)
    assert "permute_dims" not in operators(graph)
    assert all(node.attrs.get("data_layout", "NCHW") == "NCHW" for node in graph.nodes)
    assert len(json.dumps(case_to_json(Case(graph)))) < 400 * len(graph.nodes)


def test_input_size_and_data_format():
    generator = LemonGenerator(model="vgg16", input_size=40, data_format="channels_last")
    (case,) = run(generator, [0])
    assert case.graph.inputs["x0"].type.shape[1:] == (40, 40, 3)


def test_all_draws_every_default_seed_and_structural_operator():
    words = [case.origin.split() for case in run(LemonGenerator(), range(40))]
    assert {origin[1] for origin in words} == set(DEFAULT_SEEDS)
    assert {origin[3] for origin in words} == set(STRUCTURAL)


def test_mutations_accumulate_at_different_sites():
    cases = run(LemonGenerator(model="lenet5", mutations=["LA"]), range(10))
    sizes = [case.vertices for case in cases]
    assert sizes == sorted(set(sizes))
    assert len(operators(cases[-1].graph) - operators(cases[0].graph)) > 3


def test_a_failed_mutation_emits_the_model_unchanged():
    for options in ({"mutations": ["LS"]}, {"mutations": ["MLA"], "added_weights": 0}):
        for case in run(LemonGenerator(model="lenet5", **options), range(4)):
            assert case.origin.endswith("(unchanged)")
            assert case.vertices == 18


def test_ops_restricts_what_mutations_add():
    generator = LemonGenerator(model="lenet5", ops=OperatorPool.parse("shared"))
    seen = {op for case in run(generator, range(30)) for op in operators(case.graph)}
    assert seen <= {*SHARED, "nn.batch_flatten"}
    pool = Insertions("gencog", {"nn.prelu": 9.0, "nn.softmax": 1.0})
    added = Counter(kind for mutant in mutants("LA", 40, pool=pool) for kind in kinds(mutant))
    assert added["PReLU"] + added["Softmax"] == 40
    assert added["PReLU"] > 3 * added["Softmax"]


def test_only_gains_join_the_roulette():
    generator = LemonGenerator(model="lenet5", mutations=["LA", "ARep"], roulette=True)
    cases = run(generator, range(16), reward=lambda case: case.origin.endswith("LA"))
    pool = generator.save_state()["pools"]["lenet5"]
    assert len(pool) == 1 + sum(case.origin.endswith("LA") for case in cases)
    assert {operator for history, _ in pool for operator, _ in history} == {"LA"}
    assert sum(times for _, times in pool) == 16


def test_the_roulette_favours_fresh_mutants_and_stays_bounded():
    pool, random = [Mutant(times_mutated=3), Mutant()], np.random.default_rng(0)
    share = np.mean([spin_roulette(pool, random) is pool[1] for _ in range(1000)])
    assert share == pytest.approx(0.8, abs=0.04)
    for seed in range(100):
        admit(pool, Mutant((("LA", seed),)))
    assert len(pool) == POOL_SIZE


@pytest.mark.parametrize(("previous", "odds"), [("ARem", (12 / 11) ** 6), ("NS", 1), (None, 1)])
def test_the_chain_resists_only_moves_to_a_worse_rank(previous, odds):
    names, random = list(MUTATIONS), np.random.default_rng(0)
    gains = Counter({name: 12 - rank for rank, name in enumerate(names)})
    chains = (OperatorChain(Counter(names), gains, previous) for _ in range(4000))
    picks = Counter(chain.choose(names, random) in names[:6] for chain in chains)
    assert picks[True] / picks[False] == pytest.approx(odds, rel=0.1)


@pytest.mark.parametrize("guided", [False, True])
def test_a_restored_generator_continues_alike(guided):
    options = {"model": "lenet5", "mutations": "all", "roulette": guided, "mcmc": guided}
    first, second = LemonGenerator(**options), LemonGenerator(**options)
    run(first, range(12), reward=lambda case: case.vertices % 2)
    waiting = first.next_case(np.random.default_rng(12))
    second.restore_state(json.loads(json.dumps(first.save_state())))
    for generator in (first, second):
        generator.observe(Feedback(waiting, "ok", 5, 0.0))
    assert run(first, range(13, 19)) == run(second, range(13, 19))
    assert first.save_state() == second.save_state()
    assert bool(first.save_state()["chain"][1]) == guided


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_users_file_is_a_seed(tmp_path, suffix):
    residual_model(import_keras()).save(path := tmp_path / f"mine{suffix}")
    cases = run(LemonGenerator(model=str(path), mutations="all"), range(8))
    assert len({case.vertices for case in cases}) > 1
    assert all(case.graph.inputs["x0"].type.shape[1:] == (4, 4, 10) for case in cases)


def test_a_seed_with_shared_layers_operations_and_open_axes(tmp_path):
    keras = import_keras()
    x, shared = keras.Input((None, 3)), keras.layers.Dense(3)
    scaled = keras.layers.Normalization()(x) * 0.5
    y = keras.layers.Bidirectional(keras.layers.GRU(2))(shared(scaled) + shared(x))
    keras.Model(x, y).save(path := tmp_path / "mine.keras")
    with pytest.raises(InputError, match="input_size"):
        LemonGenerator(seeds=[str(path)])
    cases = run(LemonGenerator(seeds=[str(path)], input_size=2, mutations="all"), range(20))
    assert sum("unchanged" not in case.origin for case in cases) > 10


def test_a_stateful_seed_with_a_fixed_batch(tmp_path):
    keras = import_keras()
    stack = [keras.layers.SimpleRNN(2, stateful=True), keras.layers.Dense(1)]
    keras.Sequential([keras.Input((2, 3), batch_size=5), *stack]).save(tmp_path / "mine.keras")
    cases = run(LemonGenerator(model=str(tmp_path / "mine.keras"), mutations=["LA"]), range(3))
    assert cases[0].vertices < cases[1].vertices < cases[2].vertices


def test_tvm_agrees_on_a_much_mutated_model(quick_relax_runner):
    *_, case = run(LemonGenerator(model="lenet5", mutations="all", added_weights=10**5), range(20))
    outcome = quick_relax_runner.run(case)
    assert outcome.verdict == "ok", outcome.message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "dag"}, "all, lenet5.*or the path"),
        ({"model": "missing.keras"}, "does not exist"),
        ({"seeds": []}, "generator.seeds"),
        ({"model": "xception", "input_size": 32}, "needs 71"),
        ({"mutations": ["XY"]}, "ARem, ARep"),
        ({"data_format": "NCHW"}, "channels_first"),
        ({"mcmc": 1}, "true or false"),
        ({"ops": OperatorPool.parse(["erf"])}, "cannot produce erf"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        LemonGenerator(**options)
