"""Corners of the specification that ONNX's node tests miss. Expected values follow its text."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper
from onnx_models import Input, assert_computes, floats, ints, model_of, single, weight

from graphcov.frontends.onnx.convert import convert_model


def given(values, dtype="float32"):
    operand = Input()
    operand.values = np.array(values, dtype)
    return operand


def assert_gives(built, *expected):
    assert_computes(convert_model(built[0]), built[1], expected)


@pytest.mark.parametrize(
    ("mode", "pads", "expected"),
    [
        ("wrap", (-1, 2), [2, 3, 4, 2, 3]),
        ("wrap", (2, -1), [2, 3, 1, 2, 3]),
        ("wrap", (-2, 5), [3, 4, 3, 4, 3, 4, 3]),
        ("reflect", (-1, 3), [2, 3, 4, 3, 2, 3]),
        ("edge", (2, -3), [1, 1, 1]),
    ],
)
def test_pad_repeats_only_what_is_left_after_cropping(mode, pads, expected):
    assert_gives(single("Pad", given([1, 2, 3, 4]), ints(*pads), mode=mode), floats(*expected))


def test_large_integers_stay_exact_as_a_pad_value_or_a_limit():
    large, data = 2**24 + 1, given([1, 2**30], "int64")
    assert_gives(single("Pad", data, ints(1, 0), np.int64(large)), ints(large, 1, 2**30))
    assert_gives(single("Clip", data, np.int64(0), np.int64(large)), ints(1, large))


@pytest.mark.parametrize(
    ("alpha", "beta", "expected"),
    [(0.5, 1.0, [6, -4]), (1.5, 0.5, [17, -16]), (2.0, -1.0, [21, -23])],
)
def test_an_integer_gemm_scales_before_it_truncates(alpha, beta, expected):
    left, right = given([[1, 2]], "int32"), np.array([[3, -3], [4, -4]], "int32")
    built = single("Gemm", left, right, np.array([1], "int32"), alpha=alpha, beta=beta)
    assert_gives(built, np.array([expected], "int32"))


@pytest.mark.parametrize("shape", [(3, 1), (1, 3), (3,), (), (2, 1, 1), (2, 3, 3)])
@pytest.mark.parametrize("axis", [1, 2])
def test_the_scale_of_a_layer_norm_broadcasts(shape, axis):
    data, scale, bias, axes = Input(2, 3, 3), weight(*shape), weight(3), tuple(range(axis, 3))
    centred = data.values - data.values.mean(axes, keepdims=True)
    scaled = centred / np.sqrt(data.values.var(axes, keepdims=True) + 1e-5) * scale
    assert_gives(single("LayerNormalization", data, scale, axis=axis), scaled)
    assert_gives(single("LayerNormalization", data, scale, bias, axis=axis), scaled + bias)


def test_booleans_compare():
    built = single("Equal", given([0, 0, 1, 1], "bool"), given([0, 1, 0, 1], "bool"))
    assert_gives(built, np.array([True, False, False, True]))


@pytest.mark.parametrize("opset", [7, 9, 13, 14, 15])
@pytest.mark.parametrize("used", [1, 3])
def test_a_batch_norm_in_training_uses_the_statistics_of_the_batch(opset, used):
    data = Input(4, 3)
    operands = {"x": data} | {name: weight(3, low=0.2) for name in ("scale", "bias", "m", "v")}
    outputs = ["y", "mean", "var", "saved_mean", "saved_var"][: 5 if opset < 14 else 3]
    attrs = {"momentum": 0.75} | ({"training_mode": 1} if opset >= 14 else {})
    node = helper.make_node("BatchNormalization", list(operands), outputs, **attrs)
    mean, variance = data.values.mean(0), data.values.var(0)
    expected = [
        (data.values - mean) / np.sqrt(variance + 1e-5) * operands["scale"] + operands["bias"],
        0.75 * operands["m"] + 0.25 * mean,
        0.75 * operands["v"] + 0.25 * variance,
    ]
    assert_gives(model_of([node], operands, outputs[:used], opset), *expected[:used])


def test_an_early_batch_norm_may_have_statistics_for_each_feature():
    data, (scale, bias, mean, variance) = Input(2, 3, 4), weight(4, 3, 4, low=0.2)
    built = single("BatchNormalization", data, scale, bias, mean, variance, spatial=0, opset=7)
    assert_gives(built, (data.values - mean) / np.sqrt(variance + 1e-5) * scale + bias)


def test_an_early_group_norm_has_a_scale_for_each_group():
    data = given([[[-1], [1], [0], [4]]])
    built = single("GroupNormalization", data, floats(2, 3), floats(0, 1), num_groups=2, opset=18)
    assert_gives(built, floats(-2, 2, -2, 4).reshape(1, 4, 1))


@pytest.mark.parametrize("opset", [7, 11])
def test_early_operators_on_rows_take_in_all_later_axes(opset):
    data = Input(2, 3, 4)
    powers = np.exp(data.values)
    shares = powers / powers.sum((1, 2), keepdims=True)
    assert_gives(single("Softmax", data, opset=opset), shares)
    assert_gives(single("LogSoftmax", data, opset=opset), np.log(shares))
    marks = shares == shares.max((1, 2), keepdims=True)
    assert_gives(single("Hardmax", data, opset=opset), marks.astype("float32"))


@pytest.mark.parametrize(("opset", "row"), [(9, [0, 0]), (11, [0, 1])])
def test_one_hot_counts_from_the_end_only_since_opset_11(opset, row):
    built = single("OneHot", given([-1, 0], "int64"), np.int64(2), floats(0, 1), opset=opset)
    assert_gives(built, floats(row, [1, 0]))


def test_early_resizing_samples_from_the_first_corner():
    line, scales, expected = given([[[0, 2]]]), [1.0, 1.0, 2.0], floats([[0, 1, 2, 2]])
    assert_gives(single("Upsample", line, scales=scales, mode="linear", opset=7), expected)
    assert_gives(single("Resize", line, floats(*scales), mode="linear", opset=10), expected)
    assert_gives(single("Resize", line, floats(*scales), opset=10), floats([[0, 0, 2, 2]]))


def test_resize_samples_by_its_scale_and_not_by_the_ratio_of_sizes():
    built = single("Resize", given([[[0, 1, 2]]]), None, floats(1, 1, 1.5), mode="linear")
    assert_gives(built, floats([[0, 1 / 2, 7 / 6, 11 / 6]]))


def test_same_lower_pads_the_front():
    built = single("MaxPool", given([[[3, 1, 2]]]), kernel_shape=[2], auto_pad="SAME_LOWER")
    assert_gives(built, floats([[3, 3, 2]]))


def test_an_average_never_counts_places_past_the_padding():
    attrs = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1}
    assert_gives(single("AveragePool", given([[[1, 3, 5]]]), **attrs), floats([[2, 5]]))


@pytest.mark.parametrize("opset", [7, 22])
def test_a_global_lp_pool_is_a_norm(opset):
    assert_gives(single("GlobalLpPool", given([[[3, -4]]]), opset=opset), floats([[5]]))


@pytest.mark.parametrize("opset", [7, 11, 13, 16, 19, 21, 23])
def test_a_loop_ends_by_its_count_or_its_condition(opset):
    for limit, turns in [(9, 4), (1, 2)]:
        model = onnx.parser.parse_model(
            f"""<ir_version: 9, opset_import: ["" : {opset}]>
            model (float[1] x) => (last, all) <int64 count = {{4}}, bool start = {{1}}> {{
                last, all = Loop(count, start, x) <body = body (turn, go, old) => (on, new, seen) {{
                    limit = Constant <value = int64 {{{limit}}}> ()
                    on = Less(turn, limit)
                    new = Add(old, x)
                    seen = Identity(new)
                }}>
            }}"""
        )
        sums = np.arange(2, turns + 2, dtype="float32")[:, None]
        assert_gives((model, {"x": floats(1)}), sums[-1], sums)


def test_depth_to_space_is_depth_major_before_it_had_a_mode():
    built = single("DepthToSpace", given(np.arange(8).reshape(1, 8, 1, 1)), blocksize=2, opset=7)
    assert_gives(built, floats([[[0, 2], [4, 6]], [[1, 3], [5, 7]]]))


def test_resize_in_opset_11_takes_empty_operands():
    attrs = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    operands = given([[[0, 1, 2, 3]]]), floats(), floats(), ints(1, 1, 2)
    assert_gives(single("Resize", *operands, opset=11, **attrs), floats([[1, 3]]))


@pytest.mark.parametrize(("opset", "mask"), [(7, "float32"), (10, "bool"), (12, "bool")])
def test_dropout_keeps_all_at_inference(opset, mask):
    built = single("Dropout", given([1, 2]), opset=opset, outputs=2)
    assert_gives(built, floats(1, 2), np.ones(2, mask))


@pytest.mark.parametrize(
    ("opset", "body", "expected"),
    [
        (7, "c = Shape(x)", [2, 1]),
        (15, "c = Shape <start = -2, end = -1> (x)", [2]),
        (7, "c = Size(x)", [2]),
        (12, "c = Constant <value_ints = [3, 4]> ()", [3, 4]),
        (9, "c = ConstantOfShape <value = int64[1] {7}> (sizes)", [7, 7, 7]),
        (11, "c = Range(five, zero, step)", [5, 3, 1]),
        (7, "c = Identity(five)", [5]),
    ],
)
def test_operators_that_are_worked_out_on_loading(opset, body, expected):
    model = onnx.parser.parse_model(
        f"""<ir_version: 9, opset_import: ["" : {opset}]>
        model (int64[2, 1] x) => (y)
        <int64[1] sizes = {{3}}, int64 five = {{5}}, int64 zero = {{0}}, int64 step = {{-2}}>
        {{ {body} y = Add(x, c) }}"""
    )
    assert_gives((model, {"x": ints([0], [0])}), ints(expected, expected))
