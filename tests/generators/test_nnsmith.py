import random as global_random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from graphcov.generators.nnsmith.convert import CONVERSIONS
from graphcov.generators.nnsmith.generator import NNSmith
from graphcov.generators.operator_pool import SHARED, OperatorPool
from graphcov.graph.errors import InputError, InvalidGraphError

pytest.importorskip("nnsmith", reason='needs pip install ".[nnsmith]"')


def graphs_of(count, **options):
    generator, graphs = NNSmith(**options), []
    for seed in range(100 * count):
        try:
            graphs.append(generator.next_case(np.random.default_rng(seed)).graph)
        except InvalidGraphError as error:
            assert "fitted no operator" in str(error)
        if len(graphs) == count:
            return graphs
    pytest.fail("NNSmith made too few graphs")


def test_every_core_operator_has_a_conversion():
    from nnsmith.abstract.op import FULL_OPERATOR_SETS

    assert {op.__name__ for op in FULL_OPERATOR_SETS["core"]} <= CONVERSIONS.keys()


@pytest.mark.parametrize("op", sorted({conversion.op for conversion in CONVERSIONS.values()}))
def test_each_operator_converts_to_the_type_that_nnsmith_inferred(op):
    # The conversion itself compares every result's type with NNSmith's.
    ops = [op, "greater"] if op.startswith("logical") or op == "where" else [op]
    graphs = graphs_of(3, ops=OperatorPool.parse(ops), nodes=4, dtypes=["float32", "int32"])
    assert op in {node.op for graph in graphs for node in graph.nodes}


def test_shared_pool_and_gencogs_bounds():
    graphs = graphs_of(12, ops=OperatorPool.parse("shared"))
    nodes = [node for graph in graphs for node in graph.nodes]
    assert len({node.op for node in nodes}) >= 18
    assert {node.op for node in nodes} <= set(SHARED)
    assert all(len(node.inputs) <= 4 for node in nodes if node.op == "concat")
    for graph in graphs:
        assert len(graph.nodes) >= 32
        assert all(max(leaf.type.shape, default=1) <= 4 for leaf in graph.inputs.values())
        assert all(type_.dtype.startswith("float") for type_ in graph.types.values())


def test_weights_scale_the_choice():
    graphs = graphs_of(8, ops=OperatorPool.parse({"cos": 1, "sin": 4}))
    counts = Counter(node.op for graph in graphs for node in graph.nodes)
    assert counts["sin"] > 2 * counts["cos"] > 0


def test_binning_spreads_the_sizes():
    def sizes(binning):
        graphs = graphs_of(10, nodes=3, max_size=None, binning=binning)
        return {size for graph in graphs for t in graph.types.values() for size in t.shape}

    assert len(sizes(True)) > len(sizes(False))


@pytest.mark.parametrize("model", ["symbolic", "symbolic-cinit", "concolic"])
def test_a_case_depends_on_nothing_generated_before(model):
    generator, state = NNSmith(model=model, nodes=16), global_random.getstate()
    cases = [generator.next_case(np.random.default_rng(seed)) for seed in (0, 1, 3, 1, 0)]
    assert cases[:2] == cases[:2:-1]
    assert cases[0] != cases[1]
    assert global_random.getstate() == state


def test_dtypes_that_no_operator_takes_are_refused():
    with pytest.raises(InputError, match="take only float32"):
        NNSmith(ops=OperatorPool.parse("nn.conv2d"), dtypes=["int32"])


def test_a_missing_extra_names_the_mend():
    script = (
        "import sys; sys.modules['nnsmith'] = None\n"
        "from graphcov.generators.nnsmith.generator import NNSmith; NNSmith()"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "InputError" in result.stderr
    assert 'pip install ".[nnsmith]"' in result.stderr
