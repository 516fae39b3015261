import itertools

import pytest

from graphcov.experiments.store.diversity import Diversity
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
