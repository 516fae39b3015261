from collections import Counter

import numpy as np
import pytest

from graphcov.generators.dag import RandomDag, residual_network, watts_strogatz
from graphcov.generators.operator_pool import SHARED, SHARED_39, OperatorPool

SEEDS = range(60)


def nodes_of(**options):
    generator = RandomDag(**options)
    graphs = [generator.next_case(np.random.default_rng(seed)).graph for seed in SEEDS]
    return [(node, graph.types) for graph in graphs for node in graph.nodes]


def test_a_residual_network_is_a_chain_with_forward_edges():
    topologies = [residual_network(32, 0.5, np.random.default_rng(seed)) for seed in SEEDS]
    for topology in topologies:
        assert [max(feeders) for feeders in topology] == list(range(32))
    assert np.mean([sum(map(len, t)) - 32 for t in topologies]) == pytest.approx(16, abs=1.5)
    assert any(len(set(feeders)) < len(feeders) for t in topologies for feeders in t)


def test_watts_strogatz_keeps_the_rings_edge_count_and_has_one_sink():
    kept = []
    for seed in SEEDS:
        topology = watts_strogatz(32, 0.5, np.random.default_rng(seed))
        edges = [(feeder, node) for node, of in enumerate(topology, 1) for feeder in of]
        assert all(feeder < node for feeder, node in edges)
        assert {feeder for feeder, _ in edges} == set(range(33))
        ring = {(feeder, node) for feeder, node in edges if feeder > 0 and node < 33}
        assert len(ring) == 32
        kept.append(sum(node == feeder + 1 for feeder, node in ring))
    assert np.mean(kept) == pytest.approx(16, abs=1.5)


def test_without_rewiring_the_ring_stays():
    assert watts_strogatz(4, 0, np.random.default_rng(0)) == [[0], [1], [2], [1, 3], [4]]


@pytest.mark.parametrize("model", ["ws", "rn"])
def test_in_degree_decides_the_operator_and_operands_are_aligned(model):
    nodes = nodes_of(model=model)
    assert {node.op for node, _ in nodes} == set(SHARED)
    for node, types in nodes:
        shapes = [types[name].shape for name in node.inputs]
        if node.op == "concat":
            assert len(shapes) >= 3
            assert node.attributes["axis"] == 1
        elif node.op in ("add", "subtract", "multiply", "maximum", "minimum"):
            assert shapes[0] == shapes[1]
        elif node.op == "nn.pad":
            assert not any(node.attributes["pad_width"][::2])
        elif node.op == "strided_slice":
            assert not any(node.attributes["begin"])
        elif node.op == "nn.conv2d":
            assert node.attributes["groups"] == 1


def test_the_coverage_setup_has_more_operators_and_expands_dims():
    nodes = nodes_of(ops=OperatorPool.parse("shared39"))
    assert {node.op for node, _ in nodes} == {*SHARED_39, "expand_dims"}


@pytest.mark.parametrize("merge", ["add", "concat"])
def test_one_kind_of_merge_serves_every_in_degree(merge):
    nodes = nodes_of(model="rn", nodes=8, ops=OperatorPool.parse({merge: 1, "exp": 1, "sin": 3}))
    counts = Counter(node.op for node, _ in nodes)
    assert counts.keys() == {merge, "exp", "sin"}
    assert counts["sin"] / counts["exp"] == pytest.approx(3, rel=0.3)
