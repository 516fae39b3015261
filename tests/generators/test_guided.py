"""The quality of what the guided generator makes, and what it learns from feedback."""

import json
from collections import Counter
from functools import reduce

import numpy as np
import pytest

from graphcov.generators.guided.avoidance import Avoidance
from graphcov.generators.guided.composer import ALL_MOTIFS
from graphcov.generators.guided.experience import Experience
from graphcov.generators.guided.generator import GuidedGenerator
from graphcov.generators.guided.mutators import MUTATORS
from graphcov.generators.guided.rewards import Rewards
from graphcov.generators.guided.signals import contents_of
from graphcov.generators.operator_pool import OperatorPool
from graphcov.generators.protocol import Conditions, Feedback
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.case_file import write_case
from graphcov.graph.changes import Change
from graphcov.graph.errors import InputError
from graphcov.graph.limits import check_limits
from graphcov.graph.model import Case
from graphcov.graph.operators import operators_for
from graphcov.graph.passes import PASSES, check_passes, name_of
from graphcov.graph.tensors import ALL_DTYPES

RELAX = Conditions(tuple(name for name in PASSES if "relax" in PASSES[name].frontends))


def run(generator, count, judge=lambda _: (0, ""), start=0):
    """`judge` gives a case's gain and symptom."""
    cases = []
    for index in range(start, start + count):
        cases.append(generator.next_case(np.random.default_rng(index)))
        gain, symptom = judge(cases[-1])
        verdict, changes = "error" if symptom else "ok", map(Change, map(name_of, cases[-1].passes))
        generator.observe(Feedback(cases[-1], verdict, gain, 1.0, symptom, changes=[*changes]))
    return cases


def prepared(setting=RELAX, **options):
    generator = GuidedGenerator(**options)
    generator.prepare(setting)
    return generator


def ops_of(*cases):
    return Counter(node.op for case in cases for node in case.graph.nodes)


@pytest.fixture(scope="module")
def cases():
    return run(prepared(), 700, lambda case: (case.seed % 3, ""))


def test_every_case_is_valid(cases):
    for case in cases:
        check_limits(case.graph)
        check_passes(case.passes)
        assert all(PASSES[name_of(each)].fits(case.graph) for each in case.passes)


def test_it_is_broad(cases):
    tensors = [tensor for case in cases for tensor in case.graph.types.values()]
    origins = {choice for case in cases for choice in case.origin[8:].split(", ")}
    assert set(ops_of(*cases)) == set(operators_for())
    assert {tensor.dtype for tensor in tensors} == set(ALL_DTYPES)
    assert {tensor.rank for tensor in tensors} == set(range(6))
    assert {0, 1, 13} <= {size for tensor in tensors for size in tensor.shape}
    assert {name_of(each) for case in cases for each in case.passes} == set(RELAX.passes)
    assert {f"motif {name}" for name in ALL_MOTIFS} <= origins
    assert len([each for each in origins if each.startswith("variation")]) == len(MUTATORS)
    assert sum(bool(case.graph.input_symbols) for case in cases) > 50


def test_the_stock_protocol_gets_no_passes():
    assert not any(case.passes for case in run(prepared(Conditions()), 40, lambda _: (1, "")))


def test_ops_restricts_and_weights():
    pool = OperatorPool.parse({"exp": 10, "sin": 1, "add": 1})
    counts = ops_of(*run(prepared(ops=pool, feedback=False), 60))
    assert set(counts) == {"exp", "sin", "add"}
    assert counts["exp"] > 3 * counts["sin"]


SMALL = OperatorPool.parse(["abs", "negative", "sin", "cos", "tanh", "erf", "sigmoid", "floor"])


@pytest.mark.parametrize("feedback", [True, False])
def test_what_pays_is_tried_more(feedback):
    generator = prepared(Conditions(), ops=SMALL, vertices=1, feedback=feedback)
    later = run(generator, 200, lambda case: (100 * (set(ops_of(case)) == {"sin"}), ""))[100:]
    assert (sum("sin" in ops_of(case) for case in later) > 35) == feedback
    assert any("variation" in case.origin for case in later) == feedback


def later_failures(seed, symptom="bug", **options):
    """How many of cases 50 to 150 have the operator that always fails."""
    generator, failed = prepared(Conditions(), ops=SMALL, **options), []
    for index in range(150):
        case = generator.next_case(np.random.default_rng(1000 * seed + index))
        failed.append("erf" in ops_of(case))
        verdict, shown = ("error", symptom) if failed[-1] else ("ok", "")
        generator.observe(Feedback(case, verdict, 0, 1.0, shown))
    return sum(failed[50:])


@pytest.mark.parametrize("seed", range(4))
def test_what_keeps_failing_is_avoided(seed):
    assert later_failures(seed) < 15


# Avoidance learns from symptoms, so without them it alone is off.
@pytest.mark.parametrize("off", [{"symptom": ""}, {"feedback": False}], ids=str)
def test_without_avoidance_it_keeps_failing(off):
    assert later_failures(0, **off) > 30


def test_only_the_likeliest_feature_of_a_recurring_failure_is_blamed():
    avoidance = Avoidance()
    avoidance.add({"erf", "sin"}, "bug")
    assert avoidance.chance(["erf", "sin"]) == 1
    avoidance.add({"erf", "sin"}, "bug")
    avoidance.add({"sin"}, "")
    avoidance.add({"erf", "sin"}, "bug")
    assert avoidance.chance(["erf"]) < 0.1
    assert avoidance.chance(["sin"]) == 1


def test_feedback_tries_more_combinations_a_vertex():
    def edges_a_vertex(feedback):
        cases = run(prepared(Conditions(), ops=OperatorPool.parse("shared"), feedback=feedback), 40)
        edges = {each for case in cases for each in contents_of(case) if " > " in each}
        return len(edges) / sum(case.vertices for case in cases)

    assert edges_a_vertex(True) > 1.1 * edges_a_vertex(False)


def test_a_choice_gains_nothing_from_having_come_first():
    rewards = Rewards()
    for index in range(400):
        rewards.add(["early" if index < 20 else "late"], 10_000 / (1 + index), 1.0)
    early, late = rewards.weights(["early", "late"])
    assert 0.4 < early / late < 2.5


def test_what_is_untried_comes_first():
    experience, cases = Experience(), run(prepared(), 1)
    for _ in range(10):
        experience.learn(Feedback(cases[0], "ok", 0, 1.0), (), 0)
    tried, untried = experience.weights("operator", [cases[0].graph.nodes[0].op, "other"])
    assert untried > 10 * tried


def test_focus_decides_the_reward():
    generator = prepared(Conditions(), ops=SMALL, vertices=1)
    seen = []
    for index in range(200):
        seen.append(generator.next_case(np.random.default_rng(index)))
        focused = 100 * (set(ops_of(seen[-1])) == {"cos"})
        generator.observe(Feedback(seen[-1], "ok", 100, 1.0, new_in_focus=focused))
    assert ops_of(*seen[100:]).most_common(1)[0][0] == "cos"


def test_it_continues_from_its_saved_state():
    def judge(case):
        return case.seed % 3, "bug" * (case.seed % 5 == 0)

    first, second = prepared(), prepared()
    run(first, 30, judge)
    second.restore_state(json.loads(json.dumps(first.save_state())))
    assert run(first, 10, judge, start=30) == run(second, 10, judge, start=30)


def test_case_files_seed_it(tmp_path):
    cases = run(prepared(), 1)
    with pytest.raises(InputError, match="holds no case"):
        GuidedGenerator(corpus=str(tmp_path))
    write_case(cases[0], tmp_path / "one.json")
    (first,) = run(prepared(Conditions(), corpus=str(tmp_path)), 1)
    assert (first.graph, first.passes) == (cases[0].graph, ())


def test_a_long_seed_is_varied_and_one_outside_the_pool_is_counted(tmp_path):
    for name, ops in {"long": ["sin"] * 30, "outside": ["exp"]}.items():
        builder = GraphBuilder()
        reduce(lambda x, op, builder=builder: builder.apply(op, x), ops, builder.input([3]))
        write_case(Case(builder.build()), tmp_path / f"{name}.json")
    generator = prepared(Conditions(), ops=SMALL, corpus=str(tmp_path))
    cases = run(generator, 40, lambda case: (case.origin == "seed of guided", ""))
    assert sum("variation" in case.origin and case.vertices > 25 for case in cases) > 3
    assert generator.notes() == {"corpus": 1, "skipped_seeds": 1}


def test_a_motif_that_the_pool_cannot_build_is_not_recorded():
    cases = run(prepared(Conditions(), ops=SMALL), 30)
    assert not any("motif attention" in case.origin for case in cases)


# Three Relax cases in ten meet a bug of TVM's, so a dozen would miss two thirds by chance alone.
@pytest.mark.parametrize(
    ("runner_name", "count"),
    [pytest.param("relax_runner", 90, marks=pytest.mark.slow), ("relay_runner", 12)],
)
def test_tvm_takes_most_cases(request, runner_name, count):
    runner = request.getfixturevalue(runner_name)
    generator = prepared(Conditions(runner.compiler.passes(), runner.supports), vertices=5)
    pipeline = runner.compiler.compilation.pipelines[-1]
    outcomes = [runner.run(case, pipeline=pipeline) for case in run(generator, count)]
    # With a schedule that applied nowhere, it has still been compiled, and its results were right.
    verdicts = Counter("ok" if x.not_applied and not x.failed else x.verdict for x in outcomes)
    assert verdicts["ok"] >= 2 * count // 3 and not verdicts["invalid"], verdicts


def test_for_pytorch_it_draws_its_operators_and_packs_a_slow_compilers_cases():
    def cases_for(**conditions):
        generator, random = GuidedGenerator(), np.random.default_rng(0)
        generator.prepare(Conditions(frontend="torch", **conditions))
        return [generator.next_case(random) for _ in range(15)]

    plain, packed = cases_for(), cases_for(is_slow=True)
    assert any(op.startswith("torch.") for op in ops_of(*plain))
    assert (
        np.median([x.vertices for x in plain]) < 7 < 10 <= np.median([x.vertices for x in packed])
    )
