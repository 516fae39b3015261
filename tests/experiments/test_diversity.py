import itertools
from pathlib import Path

import pytest

from graphcov.api import InputError, analysis, compose_config, run_trial
from graphcov.experiments.store.diversity import Diversity, describe_diversity
from graphcov.generators.gencog.instances import SPACES, space_of
from graphcov.generators.operator_pool import SHARED, OperatorPool
from graphcov.graph.builder import GraphBuilder


def measure(ops, *graphs):
    diversity = Diversity(ops and OperatorPool.parse(ops))
    for graph in graphs:
        diversity.add(graph)
    return diversity


def single(op, *shapes, dtype="float32", **attrs):
    builder = GraphBuilder()
    builder.apply(op, *(builder.input(shape, dtype) for shape in shapes), **attrs)
    return builder.build()


def distinct(op, *graphs):
    return round(measure(op, *graphs).vertex * space_of(op).size)


def test_spaces_are_those_of_gencogs_scripts():
    published = dict.fromkeys(SHARED, 1024) | {
        **dict.fromkeys(["add", "subtract", "multiply", "maximum", "minimum", "concat"], 2048),
        "reshape": 9216,
        "nn.conv1d": 576,
        "nn.conv2d": 4608,
        "nn.max_pool2d": 3840,
        "nn.avg_pool2d": 4096,
        "nn.pad": 512,
        "nn.batch_norm": 3072,
        "nn.dense": 48,
    }
    assert {op: SPACES[op].size for op in SHARED} == published


def test_shapes_count_and_dtypes_do_not():
    graphs = [single("exp", (2, 3)), single("exp", (2, 3), dtype="float64"), single("exp", (3, 2))]
    assert distinct("exp", *graphs) == 2


def test_every_data_operand_counts():
    assert distinct("add", single("add", (2, 3), (2, 3)), single("add", (2, 3), (1, 3))) == 2


def test_only_enumerable_attributes_count():
    leaks = [single("nn.leakyrelu", (2,), alpha=alpha) for alpha in (0.1, 0.2)]
    assert distinct("nn.leakyrelu", *leaks) == 1
    pads = [
        single("nn.pad", (1, 1, 3), pad_width=[0, 0, 0, 0, width, 0], pad_mode=mode)
        for width, mode in itertools.product((1, 2), ("constant", "replicate"))
    ]
    assert distinct("nn.pad", *pads) == 2


def test_kernel_size_and_channels_come_from_the_weight():
    weights = [(1, 2, 1, 1), (2, 2, 1, 1), (2, 2, 3, 1)]
    assert distinct("nn.conv2d", *(single("nn.conv2d", (1, 2, 4, 4), w) for w in weights)) == 3


def test_two_spellings_are_one_instance():
    shapes = (1, 2, 4, 4), (1, 2, 3, 3)
    spellings = [{}, {"strides": [1, 1], "padding": [0, 0, 0, 0]}, {"padding": [0, 0]}]
    assert distinct("nn.conv2d", *(single("nn.conv2d", *shapes, **s) for s in spellings)) == 1
    reshapes = [single("reshape", (2, 3), shape=shape) for shape in ([3, 2], [-1, 2])]
    assert distinct("reshape", *reshapes) == 1


def test_an_operators_share_stops_at_one():
    graphs = [single("nn.dense", (rows, 2), (3, 2)) for rows in range(1, 60)]
    assert measure(["nn.dense", "exp"], *graphs).vertex == 0.5


def test_edges_are_ordered_and_direct():
    builder = GraphBuilder()
    value = builder.input((2,))
    for op in ("exp", "sin", "sin", "cos", "exp"):
        value = builder.apply(op, value)
    # exp-sin and sin-sin; cos is outside the pool, and does not join sin to exp.
    assert measure(["exp", "sin"], builder.build()).edge == 2 / 4


def test_without_a_pool_gencogs_operators_are_measured():
    assert (measure(None).vertex, measure(None).edge) == (0, 0)
    diversity = measure(None, single("exp", (2,)), single("erf", (2,)))
    assert diversity.vertex == pytest.approx(1 / 1024 / 62)


def test_a_pool_may_hold_operators_that_gencog_lacks():
    graphs = [single("matmul", (2, 3), (3, columns)) for columns in (1, 2)]
    assert measure("matmul", *graphs).vertex == 2 / 2048


def chain(rows):
    builder = GraphBuilder()
    value = builder.input((rows, rows))
    for op in ("nn.gelu", "erf", "nn.gelu"):
        value = builder.apply(op, builder.apply("matmul", value, value))
    return builder.build()


def test_operators_that_gencog_lacks_are_measured_without_a_pool():
    found = measure(None, chain(2), chain(3), chain(3)).to_json()
    assert found == {
        "vertex": 0,
        "edge": 0,
        "own_vertex": pytest.approx((2 / 2048 + 2 / 1024 + 2 / 1024) / 3),
        "own_edge": 4 / 9,
        "operators": 3,
        "operator_pairs": 4,
        "distinct_calls": 6,
    }
    said = describe_diversity({"config": {"ops": None}, "diversity": found})
    assert "vertex diversity 0.00163, edge diversity 0.444" in said


def test_calls_differ_in_dtypes_and_attributes_but_not_in_real_numbers():
    def calls(*graphs):
        return measure("exp", *graphs).to_json()["distinct_calls"]

    assert calls(single("erf", (2,)), single("erf", (2,), dtype="float64")) == 2
    assert calls(*(single("nn.softmax", (2, 2), axis=axis) for axis in (0, 1, 1))) == 2
    assert calls(*(single("nn.leakyrelu", (2,), alpha=alpha) for alpha in (0.1, 0.2))) == 1


def test_no_graph_has_no_shares_of_its_own():
    found = measure(None).to_json()
    assert (found["own_vertex"], found["own_edge"], found["operators"]) == (None, None, 0)
    assert "no graph" in describe_diversity({"config": {}, "diversity": found})


def test_a_run_records_them_beside_one_that_did_not(tmp_path):
    overrides = ["generator=gencog", "protocol=none", "limit=60", "step=30", f"out={tmp_path}/new"]
    state = run_trial(compose_config(overrides))
    found = state["diversity"]
    assert found["operators"] == len(state["operators"]) < found["distinct_calls"]

    old = Path(__file__).parents[1] / "formats/1/generated"
    results = analysis.load({"new": tmp_path / "new", "old": old}, limit=60)
    (row,) = analysis.diversity(results).to_dict("records")
    assert (row["label"], row["distinct_calls"]) == ("new", found["distinct_calls"])
    assert row["own_edge_diversity"] == pytest.approx(found["own_edge"])
    assert [text.get_text() for text in analysis.plot_diversity(results).legends[0].texts] == [
        "new"
    ]
    with pytest.raises(InputError, match="did not record"):
        analysis.plot_diversity(analysis.load(old))
