"""`checked` says how much was compared, and measured bounds keep deep graphs checkable."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from graphcov.frontends.writing.script import checked_script, expectation
from graphcov.generators.protocol import Conditions
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import write_case
from graphcov.graph.checked import checked_share
from graphcov.graph.evaluate import evaluate
from graphcov.graph.gradients import differentiated, probed_share
from graphcov.graph.masks import with_mask_ranges
from graphcov.graph.measured import tightened
from graphcov.graph.model import Case
from graphcov.graph.tensors import Draw
from graphcov.graph.values import evaluate_case


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    import oracle

    return oracle


def encoder(layers=12, width=64):
    """Self-attention with a mask, as BERT's exports spell it."""
    builder = GraphBuilder()
    apply, x, mask = builder.apply, builder.input([2, 5, width]), builder.input([2, 1, 5], "int64")
    hidden = apply(
        "subtract", builder.constant(1, "float32"), apply("astype", mask, dtype="float32")
    )
    penalty = apply("multiply", hidden, builder.constant(np.finfo("float32").min, "float32"))
    ones, zeros = (builder.constant(np.full(width, each), "float32") for each in (1, 0))
    for _ in range(layers):
        weights = (builder.parameter([width, width], draw=Draw(-0.1, 0.1)) for _ in range(3))
        query, key, value = (apply("matmul", x, each) for each in weights)
        scores = apply("matmul", query, apply("permute_dims", key, axes=[0, 2, 1]))
        mixed = apply("matmul", apply("nn.softmax", apply("add", scores, penalty)), value)
        x = apply("nn.layer_norm", apply("add", x, mixed), ones, zeros, axes=[-1])
    return Case(with_mask_ranges(builder.build()))


def casts(values):
    builder = GraphBuilder()
    builder.apply("astype", builder.constant(values, "float32"), dtype="int8")
    return Case(builder.build())


def test_a_deep_encoder_is_checked_closely_enough_to_catch_a_slip(relax_runner, benchmark):
    case = encoder()
    evaluated, graph = evaluate_case(case), case.graph
    assert checked_share([evaluate(graph, evaluated.values)[graph.outputs[0]]]) == 0
    outcome = relax_runner.run(case, pipeline="fused")
    assert (outcome.verdict, outcome.checked) == ("ok", 1)
    first = next(node for node in graph.nodes if node.op == "nn.softmax")
    planted = benchmark.Slip(first.outputs[0]).planted_in(evaluated)
    script = relax_runner.compiler.write_script(planted, "fused")
    assert relax_runner.pool.run(script.source).verdict == "mismatch"


def test_measuring_is_repeatable_and_gives_way_to_the_deadline():
    evaluated, again = (evaluate_case(encoder(layers=3)) for _ in range(2))
    np.testing.assert_array_equal(evaluated.outputs[0].error, again.outputs[0].error)
    parts = evaluated.case.graph, evaluated.values, evaluate(evaluated.case.graph, evaluated.values)
    assert tightened(*parts, deadline=None, narrowed=False)
    assert not tightened(*parts, deadline=0, narrowed=False)


def test_a_measured_bound_still_leaves_out_what_may_cross_a_step():
    builder = GraphBuilder()
    x = builder.apply(
        "multiply", builder.constant([0.3, 0.35], "float32"), builder.constant(10, "float32")
    )
    builder.apply("exp", builder.apply("floor", x))
    evaluated = evaluate_case(Case(builder.build()))
    assert evaluated.outputs[0].undefined.tolist() == [True, False]


def test_a_finite_bound_that_zero_would_pass_is_no_check():
    builder = GraphBuilder()
    x, y = (builder.constant(each, "float32") for each in ([0.3] * 4, [1e8, 1, 1, 1]))
    builder.apply("subtract", builder.apply("add", x, y), y)
    evaluated = evaluate_case(Case(builder.build()))
    assert 0.3 < expectation(evaluated.outputs[0])[1][0] < np.inf
    assert checked_script(evaluated, "", []).checked == 0.75


@pytest.mark.parametrize(
    ("old", "new", "rounding", "share"),
    [
        (8, 4, "round_prefer_floor", 1),
        (600, 300, "round_prefer_ceil", 1),
        (2, 3, "round_prefer_floor", 2 / 3),  # float32 has no exact step of 2/3
    ],
)
@pytest.mark.parametrize("tvm", ["relax_runner", "oldest_relax_runner", "relay_runner"])
def test_exact_ties_of_a_nearest_resize_are_checked(request, tvm, old, new, rounding, share):
    runner = request.getfixturevalue(tvm)
    builder = GraphBuilder()
    attributes = {"size": [1, new], "method": "nearest_neighbor", "rounding_method": rounding}
    builder.apply("image.resize2d", builder.input([1, 1, 1, old]), **attributes)
    outcome = runner.run(Case(builder.build()), pipeline=runner.compiler.compilation.pipelines[-1])
    assert (outcome.verdict, outcome.checked) == ("ok", pytest.approx(share))


@pytest.mark.parametrize(("size", "share"), [(40, 1), (1024, 0.25)])
def test_gradients_are_probed_up_to_a_limit(size, share):
    builder = GraphBuilder()
    builder.apply("tanh", builder.input([size], "float64"))
    evaluated = evaluate_case(Case(builder.build()))
    assert probed_share(evaluated) == checked_share(differentiated(evaluated)[1]) == share


def test_guided_cases_are_mostly_checked(relax_runner, benchmark):
    conditions = Conditions(("Gradient", "ToMixedPrecision"), relax_runner.supports)
    cases = itertools.islice(benchmark.generated("guided", conditions, 0), 60)
    assert sum(relax_runner.write(case).checked < 0.5 for case in cases) < 2


def test_one_percent_slips_are_caught(relax_runner, benchmark):
    cases = benchmark.generated("guided", Conditions((), relax_runner.supports), 0)
    assert sum(itertools.islice(benchmark.slips_caught(relax_runner, cases), 10)) >= 9


def test_runs_and_replays_say_what_they_checked(graphcov):
    folder = graphcov.folder / "cases"
    folder.mkdir()
    write_case(casts([1, 2, 3, 4]), folder / "a.json")
    write_case(casts([1, 300, 400, 500]), folder / "b.json")
    failing = Path(__file__).parents[1] / "cases/slice_reversed_bounds.json"
    (folder / "c.json").write_bytes(failing.read_bytes())
    run = "run", "generator=corpus", "coverage=none", "protocol=stock", "findings.reduce_seconds=0"

    summary, _ = graphcov(*run, "generator.path=cases", "out=all", "cases=1")
    assert graphcov.state("all")["checked"] == 1 and "Checked" not in summary
    summary, _ = graphcov("resume", "all", "cases=3")
    assert [each["checked"] for each in graphcov.records("all")] == [1, 0.25, 0]
    assert (graphcov.state("all")["checked"], graphcov.state("all")["barely_checked"]) == (0.625, 1)
    assert "only 62.5% of output values; under half in 1 of the ok cases" in summary

    lines, said = graphcov("replay", "cases", "--json", status=1)
    assert [json.loads(line)["checked"] for line in lines.splitlines()] == [1, 0.25, 0]
    assert "1 ok with under half of the values checked" in said

    graphcov("run", "generator=corpus", "generator.path=cases", "protocol=none", "out=none")
    assert graphcov.state("none")["checked"] == 0
