import hashlib
import json
from collections import Counter

import numpy as np
import pytest

from graphcov.experiments.store.diversity import Diversity
from graphcov.generators.gencog.generator import GenCoG
from graphcov.generators.gencog.instances import SPACES
from graphcov.generators.operator_pool import OperatorPool
from graphcov.graph.tensors import IEEE_FLOATS


def graphs_of(generator, count, seed=0):
    random = np.random.default_rng(seed)
    return [generator.next_case(random).graph for _ in range(count)]


@pytest.fixture(scope="module")
def graphs():
    return graphs_of(GenCoG(), 150)


def uses(graphs, part):
    """Each node with `part` in its name, and the shapes of its first operand and result."""
    found = [
        (node, graph.types[node.inputs[0]].shape, graph.types[node.outputs[0]].shape)
        for graph in graphs
        for node in graph.nodes
        if part in node.op
    ]
    assert found
    return found


def test_all_62_operators_and_three_dtypes_appear(graphs):
    assert len(SPACES) == 62
    assert {node.op for graph in graphs for node in graph.nodes} == set(SPACES)
    assert {graph.types["x0"].dtype for graph in graphs} == set(IEEE_FLOATS)


def test_a_graph_is_32_vertices_from_one_small_input(graphs):
    for graph in graphs:
        (leaf,) = graph.inputs.values()
        assert len(graph.nodes) == 32
        assert 2 <= leaf.type.rank <= 5
        assert max(leaf.type.shape) <= 4
        assert all(1 <= type_.rank <= 5 for type_ in graph.types.values())
        assert all(constant.draw for constant in graph.constants.values())


def test_convolutions_keep_the_spatial_size(graphs):
    for _, before, after in uses(graphs, "conv"):
        assert after[2:] == before[2:]
        assert after[1] <= 4
    grouped = {node.op for node, *_ in uses(graphs, "conv") if node.attributes["groups"] > 1}
    assert grouped == {"nn.conv2d", "nn.conv3d", "nn.conv2d_transpose"}


@pytest.mark.parametrize("part", ["nn.max_pool", "nn.avg_pool", "strided_slice"])
def test_pools_and_slices_halve_the_spatial_size(graphs, part):
    for _, before, after in uses(graphs, part):
        assert after == before[:2] + tuple(max(1, size // 2) for size in before[2:])


@pytest.mark.parametrize("op", ["reshape", "permute_dims", "expand_dims", "squeeze", "sum"])
def test_the_batch_axis_stays(graphs, op):
    assert all(before[0] == after[0] for _, before, after in uses(graphs, op))


def test_variadic_operators_use_their_whole_range(graphs):
    assert {len(node.inputs) for node, *_ in uses(graphs, "concat")} == {1, 2, 3, 4}
    assert {len(node.outputs) for node, *_ in uses(graphs, "split")} == {1, 2, 3}


def test_unused_values_are_preferred_so_graphs_run_deep(graphs):
    # Choosing values uniformly would leave about half of the 32 results unused.
    assert np.mean([len(graph.outputs) for graph in graphs]) < 6


def test_direction_raises_the_vertex_diversity():
    pool, vertex = OperatorPool.parse("shared"), {}
    for model in ("directed", "uniform"):
        diversity = Diversity(pool)
        for graph in graphs_of(GenCoG(model=model, ops=pool), 100):
            diversity.add(graph)
        vertex[model] = diversity.vertex
    assert vertex["directed"] > 1.05 * vertex["uniform"]


def test_weights_scale_the_choice():
    generator = GenCoG(model="uniform", ops=OperatorPool.parse({"exp": 1, "sin": 4}))
    counts = Counter(node.op for graph in graphs_of(generator, 30) for node in graph.nodes)
    assert counts["sin"] / counts["exp"] == pytest.approx(4, rel=0.2)


@pytest.mark.parametrize("op", SPACES)
def test_any_operator_alone_is_a_workable_pool(op):
    (graph,) = graphs_of(GenCoG(ops=OperatorPool.parse(op), vertices=4), 1)
    assert {node.op for node in graph.nodes} == {op}
    assert graph.types


def test_a_restored_generator_continues_alike():
    pool = OperatorPool.parse(["nn.dense", "nn.relu", "add"])
    original, restored = GenCoG(ops=pool), GenCoG(ops=pool)
    graphs_of(original, 10)
    restored.restore_state(json.loads(json.dumps(original.save_state())))
    expected = graphs_of(original, 3, seed=1)
    assert graphs_of(restored, 3, seed=1) == expected
    assert graphs_of(GenCoG(ops=pool), 3, seed=1) != expected


@pytest.mark.parametrize(
    ("model", "digest"), [("directed", "748143afbb330279"), ("uniform", "e94a8cfefa0b67fe")]
)
def test_a_seed_wires_the_graphs_that_the_first_release_did(model, digest):
    graphs = graphs_of(GenCoG(model=model, vertices=150), 3)
    wiring = [(node.op, node.inputs) for graph in graphs for node in graph.nodes]
    assert hashlib.sha256(str(wiring).encode()).hexdigest().startswith(digest)
