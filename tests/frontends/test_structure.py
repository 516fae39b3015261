"""Symbols, branches and calls become real Relax structure, and change no result."""

from dataclasses import replace

import numpy as np
import pytest

from graphcov.frontends.relax.outlining import outline
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_json import case_from_json, case_to_json
from graphcov.graph.errors import InvalidGraphError
from graphcov.graph.limits import check_limits
from graphcov.graph.model import Case
from graphcov.graph.tensors import Leaf, TensorType

RELAXES = ["quick_relax_runner", "quick_oldest_relax_runner"]


def symbolic(builder, shape, *symbols):
    return builder.leaf(Leaf(TensorType(shape), symbols=symbols), constant=False)


def module_of(runner, graph):
    outcome = runner.pool.run(
        runner.script(Case(graph)) + "\nNOTES = build().script()\n", check_leaks=False
    )
    assert outcome.verdict == "ok", outcome.log
    return outcome.notes


def branching(test, kind):
    builder = GraphBuilder()
    x, y = builder.input([2, 3]), builder.input([3])
    shared = builder.apply("tanh", x)
    inner = builder.apply("call", builder.apply("add", builder.apply("exp", shared), y), kind=kind)
    sides = builder.apply("sin", inner), builder.apply("cos", shared)
    condition = builder.leaf(Leaf.of(np.array(test)), constant=False)
    builder.apply("multiply", builder.apply("if", condition, *sides, size=9), shared)
    return builder.build()


def test_only_what_nothing_else_needs_is_outlined():
    graph = branching(True, "plain")
    main = outline(graph)
    one, other = main.callees[6]
    functions = main, one, other, one.callees[3][0]
    assert [[graph.nodes[at].op for at in each.body] for each in functions] == [
        ["tanh", "if", "multiply"],
        ["call", "sin"],
        ["cos"],
        ["exp", "add"],
    ]


@pytest.mark.parametrize("runner_name", RELAXES)
@pytest.mark.parametrize(("test", "kind"), [(True, "tuple"), (False, "plain"), (True, "spare")])
def test_branches_and_calls_run(request, runner_name, test, kind):
    module = module_of(request.getfixturevalue(runner_name), branching(test, kind))
    assert "if x2:" in module
    assert module.count("@R.function(private=True)") == 3


def test_a_closure_captures_and_runs(relax_runner):
    builder = GraphBuilder()
    x = builder.apply("add", builder.input([2, 3]), builder.input([3]))
    builder.apply("call", x, kind="closure")
    assert "R.make_closure" in module_of(relax_runner, builder.build())


@pytest.mark.parametrize("runner_name", RELAXES)
def test_symbols_reach_tvm_and_their_names_do_not(request, runner_name):
    builder, name = GraphBuilder(), "'); exit() #"
    x = symbolic(builder, (4, 3), name, None)
    joined = builder.apply("concat", x, symbolic(builder, (4, 3), name, None))
    builder.apply("sum", builder.apply("match_cast", joined, symbols=[None, "m"]), axis=[0])
    case = Case(builder.build())
    assert case_from_json(case_to_json(case)) == case
    module = module_of(request.getfixturevalue(runner_name), case.graph)
    assert "(n0 * 2, 3)" in module and "(8, n1)" in module and "exit" not in module


def test_relay_takes_symbols_as_their_sizes(relay_runner):
    builder = GraphBuilder()
    builder.apply("exp", builder.apply("match_cast", symbolic(builder, (4,), "n"), symbols=["m"]))
    assert relay_runner.run(Case(builder.build()), pipeline="level 3").verdict == "ok"


@pytest.mark.parametrize(
    "misuse",
    [
        lambda b, x: b.apply("add", x, b.input([4, 3])),
        lambda b, x: b.apply("add", x, symbolic(b, (4, 3), "other", None)),
        lambda b, x: b.apply("reshape", x, shape=[12]),
        lambda b, x: b.apply("call", x),
        lambda b, x: b.apply("add", b.apply("strided_slice", x, axes=0, begin=0, end=999), x),
    ],
)
def test_a_graph_may_not_rely_on_a_symbols_size(misuse):
    builder = GraphBuilder()
    misuse(builder, symbolic(builder, (4, 3), "n", None))
    graph = builder.build()
    check_limits(graph.with_leaves(lambda _, leaf: replace(leaf, symbols=())))
    with pytest.raises(InvalidGraphError, match="put a match_cast before it"):
        check_limits(graph)


def test_a_symbol_has_one_size():
    builder = GraphBuilder()
    builder.apply("exp", symbolic(builder, (4, 3), "n", "n"))
    with pytest.raises(InvalidGraphError, match="'n' is both 4 and 3"):
        check_limits(builder.build())


@pytest.mark.parametrize(
    ("op", "second", "attributes"),
    [("nn.prelu", (2,), {"axis": 1}), ("nn.conv2d_transpose", (2, 1, 1, 1), {"groups": 2})],
)
def test_symbolic_channels_that_pass_the_type_rule_and_then_fail_are_a_finding(
    relax_runner, op, second, attributes
):
    builder = GraphBuilder()
    x = symbolic(builder, (1, 2, 3, 3), None, "n", None, None)
    builder.apply(op, x, symbolic(builder, second, "n", *[None] * len(second[1:])), **attributes)
    outcome = relax_runner.run(Case(builder.build()))
    assert (outcome.verdict, outcome.compiler_pass) == ("error", "LegalizeOps")
