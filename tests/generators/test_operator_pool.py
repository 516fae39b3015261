import pytest

from graphcov.generators.operator_pool import OperatorPool
from graphcov.graph.errors import InputError
from graphcov.graph.operators import OPERATORS


@pytest.mark.parametrize(("name", "size"), [("shared", 22), ("shared39", 39)])
def test_named_pools_have_the_papers_sizes(name, size):
    pool = OperatorPool.parse(name)
    assert (pool.name, len(pool.weights)) == (name, size)
    assert pool.weights.keys() <= OPERATORS.keys()
    assert OperatorPool.parse(list(pool.weights)) == pool


def test_names_lists_and_weights():
    assert OperatorPool.parse("add") == OperatorPool(None, {"add": 1})
    assert OperatorPool.parse(["add", "exp"]).weights == {"add": 1, "exp": 1}
    pool = OperatorPool.parse({"shared": 1, "nn.conv2d": 2.5, "nn.pad": 0})
    assert pool.name is None
    assert pool.weights["nn.conv2d"] == 2.5
    assert "add" in pool
    assert "nn.pad" not in pool


def test_relay_spellings_and_short_names():
    pool = OperatorPool.parse(["transpose", "concatenate", "nn.leaky_relu", "conv2d"])
    assert list(pool.weights) == ["permute_dims", "concat", "nn.leakyrelu", "nn.conv2d"]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("nn.conv2", "did you mean nn.conv2d"),
        ("relo", "did you mean relu"),
        ("sharde", "did you mean shared"),
        ([], "no operator"),
        ({"add": 0}, "no operator"),
        ({"add": -1}, "positive number"),
        ({"add": "often"}, "positive number"),
        ({"add": True}, "positive number"),
        ({"add": float("nan")}, "positive number"),
        ({"add": float("inf")}, "positive number"),
        ([["add"]], "not an operator's name"),
        (22, "write ops=shared"),
    ],
)
def test_bad_values_name_the_mend(value, message):
    with pytest.raises(InputError, match=message):
        OperatorPool.parse(value)
