"""The guided generator's own ONNX models: valid, varied, and chosen by what the compiler did."""

import collections
import contextlib
import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from graphcov.frontends.onnx.models.layout import Specimen, as_model, open_model
from graphcov.generators.guided.generator import GuidedGenerator
from graphcov.generators.guided.onnx import roles
from graphcov.generators.guided.onnx.chaining import chain
from graphcov.generators.guided.onnx.disguises import DISGUISES, PLACINGS, place_leaves
from graphcov.generators.guided.onnx.node_tests import node_tests
from graphcov.generators.guided.onnx.opsets import check_rules, move_to
from graphcov.generators.guided.onnx.recipes import contributed
from graphcov.generators.guided.onnx.recipes.table import RECIPES, follow_recipe
from graphcov.generators.guided.onnx.sketch import Sketch, attributes_of
from graphcov.generators.guided.onnx.variations import CHANGES
from graphcov.generators.guided.onnx.wrapping import WRAPPERS
from graphcov.generators.operator_pool import OperatorPool
from graphcov.generators.protocol import Conditions, Feedback
from graphcov.graph.case_file import write_case
from graphcov.graph.case_json import case_to_json
from graphcov.graph.errors import InvalidGraphError
from graphcov.graph.model import Case

rng = np.random.default_rng


def sketch_of(name):
    return Sketch.of(node_tests().specimen(name))


def successes(make, count, attempts=60):
    """The first specimens that `make` gives for successive seeds."""
    found = []
    for seed in range(attempts):
        with contextlib.suppress(InvalidGraphError), np.errstate(all="ignore"):
            found.append(make(rng(seed)).finish())
        if len(found) == count:
            break
    assert found
    return found


def varied(name, variation):
    def make(random):
        sketch = sketch_of(name)
        variation(sketch, random)
        return sketch

    return make


def assert_known_results_hold(specimen):
    results = ReferenceEvaluator(specimen.proto).run(None, dict(specimen.inputs))
    for name, result in zip(specimen.output_names, results, strict=True):
        expected = specimen.outputs[name]
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-6, strict=True)


def drive(generator, indices, judge=lambda case: ("ok", 1)):
    cases = []
    for index in indices:
        cases.append(case := generator.next_case(rng([0, index])))
        verdict, gain = judge(case)
        generator.observe(Feedback(case, verdict, gain, 0.1, "" if verdict == "ok" else verdict))
    return cases


def test_every_recipe_gives_models_that_pass_the_full_checker():
    for op in RECIPES:
        for specimen in successes(lambda random, op=op: follow_recipe(op, random), 2):
            operators = {node.op_type for node in specimen.proto.graph.node}
            assert op.rpartition(".")[2] in operators
            onnx.shape_inference.infer_shapes(specimen.proto, check_type=True, strict_mode=True)


@pytest.mark.parametrize("op", [*contributed.RECIPES, "MaxRoiPool"])
def test_onnx_runtime_confirms_the_results_that_a_recipe_gives(op, runtime_runner):
    for specimen in successes(lambda random: follow_recipe(op, random), 3):
        assert specimen.outputs
        outcome = runtime_runner.run(Case.of_model(as_model(specimen, is_generated=True)))
        assert outcome.verdict == "ok", outcome.headline


@pytest.mark.parametrize("name", [*DISGUISES, "If", "function"])
@pytest.mark.parametrize("test", ["test_reshape_negative_dim", "test_slice_neg_steps"])
def test_a_disguise_changes_the_model_and_keeps_its_results(name, test):
    plain = sketch_of(test).finish().proto
    for specimen in successes(varied(test, (DISGUISES | WRAPPERS)[name]), 12):
        assert specimen.proto != plain
        if any(node.op_type == "Optional" for node in specimen.proto.graph.node):
            continue  # the reference's OptionalGetElement gives a list
        assert_known_results_hold(specimen)


@pytest.mark.parametrize("name", ["Loop", "Scan"])
def test_a_loop_stacks_the_known_results(name, runtime_runner):
    for specimen in successes(varied("test_add_bcast", WRAPPERS[name]), 3):
        assert specimen.outputs["sum"].ndim == 4
        assert runtime_runner.run(Case.of_model(as_model(specimen))).verdict == "ok"


def test_parameters_become_constants_and_data_stay_inputs():
    left = {}
    for placing in PLACINGS:
        place_leaves(sketch := sketch_of("test_slice"), placing, rng(0))
        assert_known_results_hold(specimen := sketch.finish())
        left[placing] = len(specimen.inputs)
    assert 0 < left.pop("some") < 5
    assert left == {"given": 5, "parameters": 1, "weights": 1, "all": 0}


@pytest.mark.parametrize(
    ("test", "opset", "attribute"),
    [
        ("test_reduce_sum_keepdims_example", 11, "axes"),
        ("test_unsqueeze_two_axes", 7, "axes"),
        ("test_constant_pad", 10, "pads"),
        ("test_top_k", 9, "k"),
        ("test_clip", 7, "max"),
        ("test_split_variable_parts_2d_opset18", 11, "split"),
    ],
)
def test_an_older_opset_takes_an_input_as_an_attribute(test, opset, attribute, runtime_runner):
    sketch = sketch_of(test)
    known = dict(sketch.known)
    move_to(sketch, opset)
    assert attribute in attributes_of(sketch.nodes[0])
    assert not sketch.finish().outputs
    sketch.known = known
    assert runtime_runner.run(Case.of_model(as_model(sketch.finish()))).verdict == "ok"


@pytest.mark.parametrize(
    ("test", "opset"),
    [
        ("test_wrap_pad", 18),
        ("test_scatternd_max", 16),
        ("test_scatternd_add", 13),
        ("test_gather_negative_indices", 10),
        ("test_concat_2d_axis_negative_1", 10),
        ("test_gelu_default_1", 19),
    ],
)
def test_a_model_does_not_move_to_an_opset_that_lacks_what_it_uses(test, opset):
    sketch = sketch_of(test)
    with pytest.raises(InvalidGraphError):
        move_to(sketch, opset)
        check_rules(sketch)


@pytest.mark.parametrize("name", CHANGES)
def test_each_change_gives_another_valid_model(name):
    test = {"rank": "test_add", "special": "test_add", "inputs": "test_clip"}.get(
        name, "test_maxpool_2d_precomputed_strides"
    )
    plain = as_model(sketch_of(test).finish())
    assert any(as_model(x) != plain for x in successes(varied(test, CHANGES[name]), 4))


def test_indices_and_divisors_keep_their_values():
    assert roles.data_leaves(sketch_of("test_gather_0")) == ["data"]
    assert roles.data_leaves(sketch_of("test_div_uint8")) == ["x"]
    disguised = sketch_of("test_reshape_reduced_dims")
    DISGUISES["measured"](disguised, rng(0))
    assert roles.data_leaves(disguised) == ["data"]


def test_nan_goes_only_where_its_result_is_defined():
    relus = successes(varied("test_relu", CHANGES["special"]), 5)
    assert any(np.isnan(each.inputs["x"]).any() for each in relus)
    with pytest.raises(InvalidGraphError, match="NaN"):
        CHANGES["special"](sketch_of("test_argmax_keepdims_random"), rng(0))


def test_a_step_follows_only_an_exact_result():
    def floor_after(test):
        sketch, random = sketch_of(test), rng(0)
        chain(sketch, lambda *wanted: follow_recipe("Floor", random, wanted), random)
        return as_model(sketch.finish()).operators

    assert floor_after("test_transpose_default") == ("Transpose", "Floor")
    with pytest.raises(InvalidGraphError, match="rounding"):
        floor_after("test_sigmoid")


def test_models_mix_with_graphs_and_get_only_options_as_passes():
    generator = GuidedGenerator(model_format="onnx", feedback=False)
    generator.prepare(Conditions(("Import.shape_dict", "FoldConstant", "Schedule.split")))
    cases = drive(generator, range(120))
    models = [case for case in cases if case.model]
    assert {len(case.passes) for case in cases if not case.model} == {1}
    assert {case.passes for case in models} == {(), ("Import.shape_dict",)}
    sources = {case.origin.split(",")[0].split()[-1] for case in models}
    assert sources >= {"test", "recipe", "motif"} and "parent" not in sources
    assert generator.save_state()["models"]["counts"] == {}


def test_what_a_compiler_refuses_is_drawn_less():
    def is_refused(case):
        return bool(case.model) and open_model(case.model).proto.opset_import[0].version == 21

    shares = {}
    for feedback in (True, False):
        generator = GuidedGenerator(model_format="onnx", feedback=feedback)
        cases = drive(
            generator, range(120), lambda x: ("unsupported" if is_refused(x) else "ok", 0)
        )
        shares[feedback] = collections.Counter(map(is_refused, cases[40:]))[True]
    assert shares[True] < shares[False] / 2


def test_a_restored_generator_continues_alike():
    first, second = GuidedGenerator(model_format="onnx"), GuidedGenerator(model_format="onnx")
    drive(first, range(30))
    pending = first.next_case(rng(99))
    second.restore_state(json.loads(json.dumps(first.save_state())))
    runs = []
    for generator in (first, second):
        generator.observe(Feedback(pending, "ok", 5, 0.3))
        runs.append(drive(generator, range(30, 70)))
    assert list(map(case_to_json, runs[0])) == list(map(case_to_json, runs[1]))
    assert any("source parent" in case.origin for case in runs[0])


def test_a_checkpoint_without_models_loads():
    old, new = GuidedGenerator(), GuidedGenerator(model_format="onnx")
    drive(old, range(2))
    new.restore_state(json.loads(json.dumps(old.save_state())))
    assert new.notes() == old.notes()
    assert any(case.model for case in drive(new, range(5)))


def test_ops_restricts_it_to_graphs():
    generator = GuidedGenerator(model_format="onnx", ops=OperatorPool.parse(["add", "exp"]))
    assert not any(case.model for case in drive(generator, range(5)))


def test_a_model_is_a_seed_only_for_a_compiler_of_models(tmp_path):
    text = '<ir_version: 8, opset_import: ["" : 13]> g (float[N] x) => (float[N] y) {y = Abs(x)}'
    large = Specimen(onnx.parser.parse_model(text), {"x": np.ones(9000, "float32")})
    write_case(Case.of_model(model := as_model(large)), tmp_path / "seed.json")
    options = {"model_format": "onnx", "corpus": str(tmp_path)}
    restored = GuidedGenerator(model_format="onnx")
    restored.restore_state(json.loads(json.dumps(GuidedGenerator(**options).save_state())))
    assert drive(restored, [0])[0].model == model
    plain = GuidedGenerator(corpus=str(tmp_path))
    assert drive(plain, [0])[0].model is None
    assert plain.notes()["skipped_seeds"] == 1


def test_graphs_alone_do_not_load_onnx():
    code = (
        "import sys; from graphcov.generators.guided.generator import GuidedGenerator; "
        "GuidedGenerator(); print('onnx' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
