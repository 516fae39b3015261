"""How optional passes combine, are spelled and are judged. See also `test_pass_effects.py`."""

from dataclasses import replace

import numpy as np
import pytest

from graphcov.compilers.tvm.script import Compilation, script_and_needs
from graphcov.frontends.writing.source import UnsupportedError
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.errors import InvalidGraphError
from graphcov.graph.gradients import gradients, with_loss
from graphcov.graph.model import Case
from graphcov.graph.passes import (
    OPERATORS,
    PASSES,
    PRIMITIVES,
    check_passes,
    parse_pass,
    sample_passes,
)
from graphcov.graph.tensors import Leaf
from graphcov.graph.values import evaluate_case


def layer(dtype="float32"):
    builder = GraphBuilder()
    x = builder.input([4, 6], dtype)
    product = builder.apply("matmul", x, builder.apply("tanh", builder.input([6, 3], dtype)))
    builder.apply("sin", builder.apply("add", product, builder.parameter([3], dtype)))
    return builder.build()


def run(runner, graph, *passes):
    return runner.run(
        Case(graph, passes=passes), pipeline=runner.compiler.compilation.pipelines[-1]
    )


@pytest.mark.parametrize("tvm", ["relax", "oldest_relax", "relay"])
def test_the_passes_on_operators_run_together(request, tvm):
    runner = request.getfixturevalue(f"quick_{tvm}_runner")
    names = [name for name in runner.compiler.passes() if PASSES[name].phase == OPERATORS]
    assert len(names) > 15
    for part in range(6):
        group = names[part::6]
        outcome = run(runner, layer(), *group)
        assert outcome.verdict == "ok", (group, outcome.log)


def test_mixed_precision_widens_the_tolerance_only_so_far(relax_runner):
    plain, mixed = (Case(layer(), passes=passes) for passes in ((), ("ToMixedPrecision",)))
    margin = evaluate_case(mixed).tensors[mixed.graph.outputs[0]].margin
    assert 1e-3 < np.median(margin) < 0.2
    unannounced = "\ndef transform(module): return relax.transform.ToMixedPrecision()(module)"
    assert relax_runner.pool.run(relax_runner.script(plain) + unannounced).verdict == "mismatch"


def test_the_gradient_reference_is_the_derivative():
    builder = GraphBuilder()
    values = np.array([0.5, -1.0, 0.0])
    builder.apply("sin", builder.apply("abs", builder.leaf(Leaf.of(values), constant=False)))
    evaluated = evaluate_case(Case(with_loss(builder.build())))
    (gradient,) = gradients(evaluated.case.graph, evaluated.values)
    (weights,) = (evaluated.values[name] for name in evaluated.case.graph.constants)
    np.testing.assert_allclose(
        gradient.value[:2], (weights * np.cos(values) * [1, -1, 0])[:2], 1e-6
    )
    assert gradient.undefined.tolist() == [False, False, True]


def test_a_wrong_gradient_is_a_mismatch(relax_runner):
    wrong = "\nrelax.op.register_gradient('relax.tanh', lambda _, c, grad, b: [grad], level=99)"
    script = relax_runner.script(Case(layer("float64"), passes=("Gradient",)))
    assert relax_runner.pool.run(script + wrong).verdict == "mismatch"


# Which of the passes on kernels change any, for a few seeds.
CHANGES = """
def main():
    global NOTES
    with tvm.target.Target(TARGET):
        module = relax.transform.FuseTIR()(relax.transform.FuseOps()(lower(build())))
    kernels = [f for f in module.functions.values() if not isinstance(f, relax.Function)]
    def changes(change, *arguments):
        made = (change(k, *arguments, seed) for seed in range(3) for k in kernels)
        return any(m and not any(same(m.body, k.body) for k in kernels) for m in made)
    same = lambda one, other: __import__("tvm_ffi").structural_equal(one, other, True)
    NOTES = [name for name in %r if changes(apply_primitive, globals()[name])]
    NOTES += ["MetaSchedule"] * changes(sample_design_space)
"""


def test_the_passes_on_kernels_change_them(relax_runner):
    builder = GraphBuilder()
    x = builder.apply(
        "nn.conv2d", builder.input([1, 2, 6, 6]), builder.input([2, 2, 3, 3]), padding=1
    )
    y = builder.apply("matmul", builder.apply("exp", x), builder.input([6, 6]))
    y = builder.apply("add", y, builder.input([6]))
    z = builder.apply("add", builder.apply("sin", y), builder.apply("cos", y))
    builder.apply("nn.softmax", builder.apply("reshape", builder.apply("abs", z), shape=[8, 9]))
    case = Case(builder.build(), passes=("MetaSchedule", *(f"Schedule.{n}" for n in PRIMITIVES)))
    outcome = relax_runner.pool.run(relax_runner.script(case) + CHANGES % (PRIMITIVES,))
    assert not {*PRIMITIVES, "MetaSchedule"} - set(outcome.notes), outcome.log


@pytest.mark.parametrize("name", ["MetaSchedule seed=3", "DLight", "Schedule.split seed=1"])
def test_a_scheduled_kernel_runs(relax_runner, name):
    builder = GraphBuilder()
    builder.apply("nn.softmax", builder.input([4, 6]))  # which DLight has a rule for
    outcome = run(relax_runner, builder.build() if name == "DLight" else layer(), name)
    assert outcome.verdict == "ok", outcome.log


def test_a_maximum_is_not_padded_with_zeros(relax_runner):
    builder = GraphBuilder()
    x = builder.leaf(Leaf.of(np.full((1, 1, 1, 1), -1, "float32")), constant=False)
    builder.apply("nn.global_max_pool2d", x)
    outcome = run(relax_runner, builder.build(), "Schedule.pad_einsum seed=56511")
    assert outcome.not_applied == ("Schedule.pad_einsum seed=56511",) and not outcome.failed


def test_a_script_embeds_only_what_it_uses(relax_runner):
    plain, scheduled = (
        relax_runner.script(Case(layer(), passes=p)) for p in ((), ("Schedule.tile",))
    )
    assert "def short_loop" in scheduled
    assert "def rfactor" not in scheduled and "def lower" not in plain


def test_options_have_defaults_and_keep_their_types():
    assert parse_pass(" FuseOpsByPattern  bind_constants=true")[1] == {"bind_constants": True}
    assert parse_pass("FuseOps") == ("FuseOps", {"fuse_opt_level": -1})


@pytest.mark.parametrize(
    ("passes", "message"),
    [
        (["FuseOp"], "did you mean FuseOps"),
        ([""], "unknown pass"),
        (["FuseOps level=1"], "unknown option of FuseOps"),
        (["Processor name=exit()"], "choose from: nehalem"),
        (["MetaSchedule seed=-1"], "a seed is a number"),
        (["Normalize", "Gradient"], "Gradient must come first"),
        (["DLight", "Normalize"], "must come last"),
    ],
)
def test_a_bad_pass_names_the_cause(passes, message):
    with pytest.raises(InvalidGraphError, match=message):
        check_passes(passes)


def test_sampled_passes_fit_and_others_are_refused():
    relax, case = [name for name in PASSES if "relax" in PASSES[name].frontends], Case(layer())
    for seed in range(100):
        passes = sample_passes(relax, layer(), np.random.default_rng(seed))
        check_passes(passes)
        assert "Gradient" not in passes
    with pytest.raises(UnsupportedError, match="Gradient needs differentiable"):
        script_and_needs(evaluate_case(replace(case, passes=("Gradient",))), Compilation())
