"""The check must pass what rounding explains, and nothing else."""

import numpy as np
import pytest

from graphcov.frontends.writing.check import Mismatch, check, compare
from graphcov.frontends.writing.script import expectation
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.errors import UndefinedBehaviourError
from graphcov.graph.model import Case
from graphcov.graph.values import evaluate_case


def expect(build, *operands, dtype="float32"):
    builder = GraphBuilder()
    result = build(builder.apply, *(builder.constant(each, dtype) for each in operands))
    return expectation(evaluate_case(Case(builder.build([result]))).tensors[result.name])


def kind(actual, expected):
    found = compare(np.asarray(actual, expected[0].dtype), *expected)
    return found and found[0]


@pytest.mark.parametrize(
    ("dtype", "fine", "wrong"),
    [("float16", 1e-3, 0.1), ("float32", 3e-7, 2e-5), ("float64", 1e-15, 1e-13)],
)
def test_tolerance_follows_the_dtype(dtype, fine, wrong):
    expected = expect(lambda apply, x: apply("exp", x), [1.0], dtype=dtype)
    assert kind([np.e * (1 + fine)], expected) is None
    assert kind([np.e * (1 + wrong)], expected) == "value"


def test_a_float16_sigmoid_may_be_zero_only_where_its_power_overflows():
    expected = expect(lambda apply, x: apply("sigmoid", x), [-11.5, -9], dtype="float16")
    assert kind([0, 1.234e-4], expected) is None
    assert kind([0, 0], expected) == "value"


def test_moving_data_must_be_exact():
    expected = expect(lambda apply, x: apply("flip", x, axis=0), [0.1, 0.2])
    assert kind([0.2, 0.1], expected) is None
    assert kind([np.nextafter(np.float32(0.2), 1), 0.1], expected) == "value"


def test_cancellation_widens_the_tolerance():
    expected = expect(
        lambda apply, x, y: apply("subtract", apply("add", x, y), y), [0.3, 0.3], [1e8, 0.5]
    )
    assert kind([0.0, 0.3], expected) is None
    assert kind([0.3, 0.3001], expected) == "value"


@pytest.mark.parametrize(
    "step",
    [
        lambda apply, x, three: apply("floor", x),
        lambda apply, x, three: apply("astype", x, dtype="int32"),
        lambda apply, x, three: apply("less", x, three),
        lambda apply, x, three: apply("equal", x, three),
        lambda apply, x, three: apply("floor_mod", x, three),
        lambda apply, x, three: apply("argmax", apply("stack", x, three), axis=0),
        lambda apply, x, three: apply("exp", apply("sign", apply("subtract", x, three))),
    ],
)
def test_only_elements_next_to_a_step_go_unchecked(step):
    _, tolerance = expect(
        lambda apply, x, ten, three: step(apply, apply("multiply", x, ten), three),
        [0.3, 0.35],
        10,
        [3, 3],
    )
    assert np.isinf(tolerance).tolist() == [True, False]


def test_an_exact_operand_is_checked_at_the_step_itself():
    assert kind([2.0], expect(lambda apply, x: apply("floor", x), [3.0])) == "value"


def test_undefined_results_are_not_checked():
    _, tolerance = expect(lambda apply, x: apply("astype", x, dtype="int8"), [300, np.nan, 5])
    assert np.isinf(tolerance).tolist() == [True, True, False]
    _, tolerance = expect(lambda apply, x: apply("add", x, x), [2**30, 4], dtype="int32")
    assert np.isinf(tolerance).tolist() == [True, False]
    with pytest.raises(UndefinedBehaviourError):
        expect(lambda apply, x, y: apply("divide", x, y), [1], [0], dtype="int32")


def test_dtype_shape_nan_and_infinity_are_exact():
    expected = expect(lambda apply, x: apply("log", x), [-1.0, 0.0, 1.0])
    assert kind([np.nan, -np.inf, 0], expected) is None
    assert kind([0, -np.inf, 0], expected) == kind([np.nan, -np.inf, np.nan], expected) == "nan"
    assert kind([np.nan, np.inf, 0], expected) == kind([np.nan, -3e38, 0], expected) == "value"
    assert kind([[np.nan, -np.inf, 0]], expected) == "shape"
    assert compare(expected[0].astype("float64"), *expected)[0] == "dtype"


def test_pipelines_must_agree_with_each_other_too():
    one = np.ones(1)
    check({"a": [one - 0.4], "b": [one + 0.4]}, [one], [1])
    with pytest.raises(Mismatch, match="b, output 0, against a"):
        check({"a": [one - 0.9], "b": [one + 0.9]}, [one], [1])


def test_a_deep_network_stays_checkable():
    random = np.random.default_rng(0)
    x, weights = random.normal(size=(1, 64)), random.normal(0, (2 / 64) ** 0.5, (50, 64, 64))

    def network(apply, x, *weights):
        for weight in weights:
            x = apply("nn.relu", apply("matmul", x, weight))
        return x

    expected = expect(network, x, *weights)
    actual = x.astype("float32")
    for weight in weights.astype("float32"):
        actual = np.maximum(actual @ weight, 0)
    assert kind(actual, expected) is None
    assert kind(actual * 1.02, expected) == "value"
