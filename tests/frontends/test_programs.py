"""Sizes from shapes, branches in line, nested tuples, kernels in place, attention and float8."""

import numpy as np
import pytest

from graphcov.findings.reduction import Reducer
from graphcov.frontends.relax.functions import relax_statements
from graphcov.frontends.writing.source import Calls, Code
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_json import case_from_json, case_to_json
from graphcov.graph.errors import InvalidGraphError
from graphcov.graph.limits import check_limits
from graphcov.graph.model import Case
from graphcov.graph.tensors import FLOAT8, Draw, Leaf, TensorType
from graphcov.graph.values import evaluate_case

RELAXES = ["quick_relax_runner", "quick_oldest_relax_runner"]


def symbolic(builder, shape, *symbols):
    return builder.leaf(Leaf(TensorType(shape), symbols=symbols), constant=False)


def given(builder, values, dtype=None):
    return builder.leaf(Leaf.of(np.array(values, dtype)), constant=False)


def module_of(runner, builder):
    """Its text, once it has been saved, loaded, and run with the right results.

    Not fused, since FuseTIR fails on nested tuples and on a range of two symbols.
    """
    case = Case(builder.build())
    assert case_from_json(case_to_json(case)) == case
    script = runner.script(case, pipeline="unfused") + "\nNOTES = build().script()\n"
    outcome = runner.pool.run(script, check_leaks=False)
    assert outcome.verdict == "ok", outcome.log
    return outcome.notes


def reference(op, *operands, **attributes):
    builder = GraphBuilder()
    result = builder.apply(op, *(given(builder, each) for each in operands), **attributes)
    return evaluate_case(Case(builder.build())).tensors[result.name]


@pytest.mark.parametrize("runner_name", RELAXES)
def test_sizes_reach_tvm_as_expressions_and_as_tensors(request, runner_name):
    builder = GraphBuilder()
    x = symbolic(builder, (3, 2, 4), "n", "m", None)
    rows = builder.apply("symbolic_reshape", x, shape=["a0", "4*a1"])
    ramp = builder.apply("arange", x, end="a1*a2", dtype="float32")
    builder.apply("add", rows, builder.apply("dynamic_broadcast_to", ramp, x, shape=["b0", "a0"]))
    module = module_of(request.getfixturevalue(runner_name), builder)
    assert "R.reshape(x0, R.shape([n0, 4 * n1]))" in module
    assert "R.arange(" in module and "R.tensor_to_shape(" in module


def test_a_size_of_zero_is_not_taken_from_the_input(quick_relax_runner):
    builder = GraphBuilder()
    builder.apply("symbolic_reshape", builder.input([2, 0]), shape=["a1", "a0", "a1"])
    assert 'R.Tensor((0, 2, 0), dtype="float32")' in module_of(quick_relax_runner, builder)


def test_a_size_has_pythons_precedence():
    x = np.zeros((7, 2))
    values = reference("arange", x, start="a0-a1-1", end="1+a0//2*a1+a0", step=3).value
    assert values.tolist() == list(range(7 - 2 - 1, 1 + 7 // 2 * 2 + 7, 3))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (["a0", "a0"], "fits only some sizes"),
        (["a0", "b0"], "no operand has the axis b0"),
        (["a0", "exit()"], "needs a size"),
        (["a0", "a1//0"], "needs a size"),
    ],
)
def test_a_wrong_size_is_refused(shape, message):
    builder = GraphBuilder()
    with pytest.raises(InvalidGraphError, match=message):
        builder.apply("symbolic_reshape", symbolic(builder, (3, 3), "n", "m"), shape=shape)
        check_limits(builder.build())


@pytest.mark.parametrize("runner_name", RELAXES)
def test_branches_in_line_nest_and_test_a_symbol(request, runner_name):
    builder = GraphBuilder()
    x = symbolic(builder, (3, 2), "n", None)
    inner = builder.apply("if", given(builder, True), builder.apply("exp", x), x, inline=True)
    test = builder.apply("size_greater", x, left="a0", right=2)
    # The symbol is needed after the branch, so its cast must not move into it.
    cast = builder.apply("match_cast", builder.input([3]), symbols=["m"])
    other = builder.apply("add", x, builder.apply("sum", cast))
    builder.apply("if", test, inner, other, size=9, inline=True)
    module = module_of(request.getfixturevalue(runner_name), builder)
    places = [module.index(text) for text in ("match_cast", "n0 > 2", "if x1:", "R.exp", "R.sum")]
    assert places == sorted(places) and "private" not in module


def test_a_plain_branch_in_line_crashes_tvm(relax_runner):
    builder = GraphBuilder()
    x = builder.input([3])
    one = builder.apply("sigmoid", builder.apply("negative", x))
    other = builder.apply("nn.gelu", builder.apply("tanh", x))
    builder.apply("if", given(builder, False), one, other, inline=True)
    outcome = relax_runner.run(Case(builder.build()), pipeline="unfused")
    assert (outcome.verdict, outcome.stage) == ("crash", "run")


def test_tuples_nest_in_bindings_arguments_and_results(quick_relax_runner):
    builder = GraphBuilder()
    x, y = builder.input([2]), builder.input([], "int32")
    sides = builder.apply("exp", x), builder.apply("abs", y)
    results = builder.apply_all("call", *sides, kind="tuple", nesting=[[1, 2], [0, 0]])
    items = builder.apply_all("tuple", x, *results, nesting=[[0, 2]])
    builder.apply("subtract", *items[:2])
    module = module_of(quick_relax_runner, builder)
    nested = (
        'R.Tuple(R.Tuple, R.Tensor((2,), dtype="float32"), R.Tuple(R.Tensor((), dtype="int32")))'
    )
    assert f"f2_all: {nested}) -> {nested}" in module


def test_a_closure_may_be_left_unlifted():
    builder = GraphBuilder()
    builder.apply("call", builder.apply("exp", builder.input([2])), kind="closure")
    arguments = builder.build(), {"x0": (Code("x0"), Code())}, Calls("relax.op")
    assert "LambdaLift" in relax_statements(*arguments)[-1]
    assert relax_statements(*arguments, lifts_closures=False)[-1] == "return builder.get()"


def test_equal_calls_in_place_overwrite_neither_an_input_nor_each_other(quick_relax_runner):
    builder = GraphBuilder()
    x = symbolic(builder, (3, 2), "n", None)
    twins = [builder.apply("call_tir_inplace", x, x, x, update="multiply") for _ in range(2)]
    builder.apply("concat", *twins, x)
    case = Case(builder.build(), passes=("EliminateCommonSubexpr",))
    script = quick_relax_runner.script(case) + "\nNOTES = transform(build()).script()\n"
    outcome = quick_relax_runner.pool.run(script, check_leaks=False)
    assert (outcome.verdict, outcome.notes.count("R.call_tir_inplace(")) == ("ok", 2)


def test_neighbouring_heads_share_a_key_and_a_window_ends_at_the_query():
    query, key = np.zeros((1, 2, 4, 1)), np.zeros((1, 3, 2, 1))
    value = np.array([[1.0, 10], [3, 30], [7, 70]]).reshape(key.shape)
    result = reference("nn.attention", query, key, value, causal_mask="BottomRight", window_size=2)
    assert result.value.reshape(2, 4).tolist() == [[2, 2, 20, 20], [5, 5, 50, 50]]


@pytest.mark.parametrize(("window", "verdict"), [(None, "mismatch"), (2, "unsupported")])
def test_tvm_mixes_up_shared_heads_and_refuses_a_window(quick_relax_runner, window, verdict):
    builder = GraphBuilder()
    operands = (builder.input([1, 2, heads, 2]) for heads in (4, 2, 2))
    builder.apply("nn.attention", *operands, causal_mask="BottomRight", window_size=window)
    assert quick_relax_runner.run(Case(builder.build()), pipeline="unfused").verdict == verdict


EQUATIONS = {
    "ii": [(3, 3)],
    "iji->ji": [(2, 3, 2)],
    "b...A,...j": [(2, 3, 1, 2), (4, 3)],
    "ij,jk,kl,->li": [(2, 3), (3, 4), (4, 2), ()],
    "ii,ij,j->j": [(2, 2), (1, 3), (3,)],
}


def test_einsum_means_what_numpy_means(quick_relax_runner):
    builder = GraphBuilder()
    for subscripts, shapes in EQUATIONS.items():
        operands = [np.random.default_rng(0).uniform(1, 2, shape) for shape in shapes]
        result = reference("einsum", *operands, subscripts=subscripts)
        np.testing.assert_allclose(result.value, np.einsum(subscripts, *operands), strict=True)
        assert (result.error < 1e-12).all()
        builder.apply("einsum", *map(builder.input, shapes), subscripts=subscripts)
    assert quick_relax_runner.run(Case(builder.build()), pipeline="unfused").verdict == "ok"


@pytest.mark.parametrize("subscripts", ["i", "ij,j", "ii", "ij->k", "ij->ii", "...j->j", "ij'"])
def test_wrong_subscripts_are_refused(subscripts):
    with pytest.raises(InvalidGraphError):
        reference("einsum", np.zeros((2, 3)), subscripts=subscripts)


def float8_graph():
    builder = GraphBuilder()
    for dtype in FLOAT8:
        x = builder.apply("astype", builder.input([2, 3]), dtype=dtype)
        weight = builder.parameter([3, 2], dtype, draw=Draw(0.5, 2))
        builder.apply("matmul", x, weight, out_dtype="float32")
        builder.apply("multiply", builder.input([3, 2], dtype, draw=Draw(-2, -0.5)), weight)
    return builder.build()


@pytest.mark.parametrize("runner_name", [*RELAXES, "runtime_runner"])
def test_float8_runs(request, runner_name):
    outcome = request.getfixturevalue(runner_name).run(Case(float8_graph()))
    assert outcome.verdict == "ok" and outcome.checked > 0.5, outcome.message


def test_relay_lacks_float8(relay_runner):
    assert relay_runner.run(Case(float8_graph())).verdict == "unsupported"


def test_float8_is_exact_where_it_fits_and_open_where_tvm_is_silent():
    values = np.array([1.5, 0, 1.05, 500, np.inf, np.nan], "float32")
    result = reference("astype", values, dtype="float8_e4m3fn")
    assert result.undefined.tolist() == [False] * 3 + [True] * 3
    assert not result.error[:2].any() and 0.05 < result.margin[2] < 0.5
    with pytest.raises(InvalidGraphError, match="takes no float8"):
        reference("full_like", values, np.array(1, "float8_e5m2"))


def test_tvm_widens_a_float8_zero_wrongly_and_that_is_reduced(quick_relax_runner):
    builder = GraphBuilder()
    x = builder.apply("symbolic_reshape", given(builder, [[1, 0]], FLOAT8[0]), shape=["a0*a1"])
    builder.apply("astype", x, dtype="float32")
    case = Case(builder.build())
    assert case_from_json(case_to_json(case)) == case
    outcome = quick_relax_runner.run(case)
    assert outcome.verdict == "mismatch"
    assert Reducer(quick_relax_runner, case, outcome, 600).identify().culprit == "astype"
