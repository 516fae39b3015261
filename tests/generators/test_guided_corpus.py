"""What the guided generator keeps, promotes and aims at, with TVM doing the screening."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from graphcov.api import Case, Conditions, Feedback, GraphBuilder
from graphcov.findings.signature import symptom_of
from graphcov.generators.guided.corpus import MOST_PARENTS, Corpus, Parent
from graphcov.generators.guided.experience import Experience
from graphcov.generators.guided.generator import GuidedGenerator
from graphcov.generators.guided.mutators import MUTATORS
from graphcov.generators.guided.pass_lists import is_neutral, is_screenable, is_step
from graphcov.generators.guided.program import Program
from graphcov.generators.guided.promotion import Promotion
from graphcov.generators.guided.scheduler import rare_first
from graphcov.generators.guided.signals import effects_of, rewritten_nodes
from graphcov.graph.case_file import write_cases
from graphcov.graph.changes import Change, names_of
from graphcov.graph.passes import KERNELS, PASSES, name_of

RELAX = tuple(name for name, each in PASSES.items() if "relax" in each.frontends)
GRAPH_PASSES = [name for name in RELAX if PASSES[name].phase != KERNELS and not is_neutral(name)]


def chain(*ops, passes=()):
    builder = GraphBuilder()
    x = builder.input([4, 6])
    for op in ops:
        x = builder.apply(op, x)
    return Case(builder.build(), passes=passes)


def offered(corpus, case, *features):
    owns = dict.fromkeys(features, 1.0)
    corpus.news(owns)
    return corpus.offer(Parent(case, owns))


def test_a_smaller_program_takes_over_and_the_subsumed_one_goes():
    corpus = Corpus()
    large = offered(corpus, chain("exp", "abs", "sin"), "a", "b")
    assert offered(corpus, chain("exp", "abs", "cos"), "a", "b") is None
    offered(corpus, chain("exp"), "a")
    assert corpus.parents[large].owns.keys() == {"b"}
    offered(corpus, chain("abs"), "b")
    assert [each.case.operators for each in corpus.parents.values()] == [("exp",), ("abs",)]


def test_a_full_corpus_keeps_the_parents_with_rare_features():
    corpus = Corpus()
    for number in range(MOST_PARENTS + 10):
        offered(corpus, chain("exp"), str(number))
    corpus.news(dict.fromkeys(map(str, range(20, 30)), 1.0))
    corpus.cull({number: rare_first(each, corpus) for number, each in corpus.parents.items()})
    kept = {int(name) for each in corpus.parents.values() for name in each.owns}
    assert set(range(MOST_PARENTS + 10)) - kept == set(range(20, 30))


def test_a_parent_is_cut_to_what_was_rewritten():
    case = chain("sin", "cos", "abs", "nn.relu", "exp")
    near = rewritten_nodes(case.graph, [Change("FuseOps", ("relu float32 2 static",))])
    assert Parent(case, {}, near).cut().operators == ("abs", "nn.relu")


def test_a_pass_enables_only_one_that_rewrites_what_it_made():
    first = Change("ExpandMatmulOfSum", ("add float32 2 static",), ("matmul float32 2 static",))
    features = effects_of(
        [
            first,
            Change("CombineParallelMatmul", first.added),
            Change("EliminateCommonSubexpr", ("exp float32 2 static",)),
        ]
    )
    assert [name for name in features if " enabled " in name] == [
        "ExpandMatmulOfSum enabled CombineParallelMatmul"
    ]
    assert "CombineParallelMatmul rewrote matmul float32 2 static" in features


def test_a_pass_that_changed_nothing_gets_no_credit():
    experience = Experience()
    for index in range(100):
        passes = ("FuseOps", "LambdaLift") if index % 2 else ("FuseTIR",)
        feedback = Feedback(chain("exp", passes=passes), "ok", 0, 1.0, changes=[Change(passes[0])])
        experience.learn(feedback, (), 1000 * (index % 2))
    busy, idle = experience.rewards.weights(["pass FuseOps", "pass LambdaLift"])
    assert idle == 1 < busy


@pytest.mark.parametrize("learns", [True, False])
def test_a_new_kind_of_failure_is_promoted_first_and_once(learns):
    promotion, random = Promotion(learns, 1), np.random.default_rng(0)
    suspect = Program(chain("abs"), suspicion="bug")
    for each in (Program(chain("exp"), features={"new": 9}), suspect, suspect):
        promotion.offer(each)
    assert promotion.take(random) is suspect
    promotion.observe(Feedback(suspect.case, "error", 0, 1.0, "bug"), suspect)
    promotion.offer(suspect)
    assert promotion.take(random).case.operators == ("exp",)
    assert promotion.take(random) is None


@pytest.mark.parametrize("learns", [True, False])
def test_only_learning_prefers_what_is_new(learns):
    promotion, random, kinds = Promotion(learns, 1), np.random.default_rng(0), set()
    for index in range(100):
        promotion.offer(Program(chain("exp"), features={str(index * (index % 10 == 0)): 1}))
    for _ in range(10):
        kinds |= promotion.take(random).features.keys()
    assert (len(kinds) == 10) == learns


def test_a_slow_program_does_not_hide_later_ones():
    promotion, random, taken = Promotion(True, 1), np.random.default_rng(0), []
    for _ in range(30):
        promotion.offer(Program(chain("abs"), suspicion="timeout | compile"))
        taken.append(promotion.take(random) is not None)
    assert taken[0] and sum(taken) == 3


def screening(runner=None, *, kind=GuidedGenerator, focus=(), **options):
    generator = kind(**options)
    passes = runner.compiler.passes() if runner else RELAX
    generator.prepare(Conditions(passes, screens=True, focus=focus))
    return generator


def turn(generator, index, judge):
    """One attempt. `judge` gives the feedback on a batch; the case itself is only screened."""
    random = np.random.default_rng(index)
    case = generator.next_case(random)
    screened, lowered = generator.to_screen(random), generator.to_lower(random)
    heard = judge(screened + lowered, len(lowered))
    for position, feedback in enumerate(heard):
        generator.observe_screened(replace(feedback, is_lowered=position >= len(screened)))
    generator.observe(*judge([case], 0))
    return case, heard


def by_seed(programs, _):
    """Every second pass acts."""
    return [
        Feedback(
            each,
            "ok" if each.seed % 7 else "error",
            each.seed % 5,
            0.03,
            "" if each.seed % 7 else f"bug {each.seed % 3}",
            changes=[
                Change(name_of(x), (f"{each.operators[0]} int8 1 static",))
                for x in each.passes[::2]
            ],
        )
        for each in programs
    ]


def by_tvm(runner):
    def judge(programs, _):
        outcomes = runner.screen(programs)  # a pipeline would take ten times as long
        return [
            Feedback(
                case, x.verdict, 0, 0.03, str(symptom_of(x)), None, x.not_applied, changes=x.changes
            )
            for case, x in zip(programs, outcomes, strict=True)
        ]

    return judge


def test_it_continues_from_its_saved_state_while_it_screens():
    first, second = screening(screen=16), screening(screen=16)
    for index in range(12):
        turn(first, index, by_seed)
    second.restore_state(json.loads(json.dumps(first.save_state())))
    for index in range(12, 20):
        assert turn(first, index, by_seed) == turn(second, index, by_seed)
    assert first.notes()["corpus"] > 10


def test_a_suspect_does_not_wait_for_the_seeds(tmp_path):
    write_cases([replace(chain("exp"), seed=at) for at in range(1, 6)], tmp_path / "seeds.jsonl")
    generator = screening(screen=30, corpus=str(tmp_path / "seeds.jsonl"))
    first, second = (turn(generator, index, by_seed)[0] for index in range(2))
    assert first.origin == "seed of guided" != second.origin and second.seed % 7 == 0


def test_a_run_that_does_not_screen_runs_a_saved_corpus(tmp_path):
    write_cases([chain("exp")], tmp_path / "cases.jsonl")
    write_cases([chain("abs")], tmp_path / "corpus.jsonl")
    generator, random = GuidedGenerator(corpus=str(tmp_path)), np.random.default_rng(0)
    generator.prepare(Conditions())
    assert [generator.next_case(random).operators for _ in range(2)] == [("exp",), ("abs",)]


def test_the_control_screens_as_much_and_keeps_nothing():
    generators = screening(screen=20), screening(screen=20, feedback=False)
    guided, blind = (turn(each, 0, by_seed)[1] for each in generators)
    assert len(guided) == len(blind) == 20
    assert all(is_screenable(name_of(x)) for each in blind for x in each.case.passes)
    later = [turn(generators[1], index, by_seed) for index in range(1, 12)]
    assert generators[1].notes()["corpus"] == 0
    assert not any("variation" in each.case.origin for _, heard in later for each in heard)
    assert any(case.seed % 7 == 0 for case, _ in later)  # it still confirms failures


def test_its_parts_can_be_replaced():
    class OnlySchedules(GuidedGenerator):
        mutators = {"schedule": MUTATORS["schedule"]}  # noqa: RUF012

        @staticmethod
        def scheduler(parent, corpus):
            return 1 if any(map(is_step, parent.case.passes)) else 1e-9

    generator = screening(kind=OnlySchedules, screen=30)
    heard = [each for index in range(8) for each in turn(generator, index, by_seed)[1]]
    as_screened = {each.case.seed: each.case for each in reversed(heard)}  # lowering trims them
    variants = [each for each in as_screened.values() if "variation" in each.origin]
    assert len(variants) > 5 and all("variation schedule" in each.origin for each in variants)
    assert all(sum(map(is_step, each.passes)) > 1 for each in variants)


def changed_share(runner, name):
    generator, judge = screening(runner, focus=(name,), screen=32), by_tvm(runner)
    cases = [turn(generator, index, judge)[0] for index in range(24)]
    if name == "Gradient":  # it needs the reference
        outcomes = [runner.run(case, pipeline="unfused") for case in cases]
    else:
        outcomes = runner.screen(cases)
    return Counter(name in names_of(each.changes) for each in outcomes)[True] / len(cases)


QUICK = ("CombineParallelMatmul",)


@pytest.mark.parametrize(
    "name", [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in GRAPH_PASSES]
)
def test_most_cases_in_focus_are_changed_by_the_pass(relax_runner, name):
    assert changed_share(relax_runner, name) >= 0.5
