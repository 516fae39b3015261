import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx_models import (
    Input,
    assert_agrees,
    assert_computes,
    floats,
    ints,
    model_of,
    single,
    weight,
)

from graphcov.frontends.onnx.convert import RULES, convert_model
from graphcov.frontends.onnx.loading import load_model
from graphcov.graph.errors import InputError, InvalidGraphError

X, UNIT, IMAGE = Input(2, 3, 4), Input(2, 3, low=0.1, high=0.9), Input(2, 4, 5, 6)
LINE, VOLUME = Input(2, 2, 5), Input(1, 2, 3, 4, 3)
BITS, MORE_BITS = Input(2, 5, dtype="bool"), Input(5, dtype="bool")
WHOLE, DIVISORS = Input(3, 4, low=-20, high=20, dtype="int64"), ints(3, -3, 7, -2)
PLAIN = "Abs Asinh Atan Ceil Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf IsNaN"
MORE_PLAIN = "LeakyRelu Neg Relu Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Tan Tanh"
BINARY = "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Mul Sub"
REDUCTIONS = [op for op in RULES if op.startswith("Reduce")]

MODELS = [
    *(single(op, X) for op in f"{PLAIN} {MORE_PLAIN} Softmax LogSoftmax Transpose".split()),
    *(single(op, UNIT) for op in ("Acos", "Asin", "Atanh", "Log", "Reciprocal", "Sqrt")),
    *(single(op, X, Input(3, 1)) for op in BINARY.split()),
    *(single(op, X, Input(2, 3, 4), weight(4)) for op in ("Max", "Mean", "Min", "Sum")),
    *(single(op, BITS, MORE_BITS) for op in ("And", "Or", "Xor")),
    *(single(f"Bitwise{op}", WHOLE, DIVISORS) for op in ("And", "Or", "Xor")),
    *(single(op, UNIT, ints(-1), keepdims=0) for op in REDUCTIONS),
    *(single(op, X, axis=1, keepdims=keep) for op in ("ArgMax", "ArgMin") for keep in (0, 1)),
    single("Acosh", Input(3, low=1.1, high=3)),
    single("Not", BITS),
    single("BitwiseNot", WHOLE),
    single("Where", BITS, Input(2, 5), weight(5)),
    single("Div", WHOLE, DIVISORS),
    single("Mod", WHOLE, DIVISORS),
    single("Mod", X, floats(0.7, -0.7, 0.3, -1.1), fmod=1),
    single("Pow", UNIT, ints(2)),
    single("Cast", X, to=onnx.TensorProto.INT32),
    single("CastLike", WHOLE, weight(1)),
    single("Clip", X, np.float32(-1), np.float32(0.5)),
    single("Clip", X, None, np.float32(0.5)),
    single("Clip", X, min=-0.5, opset=10),
    single("Clip", WHOLE, np.int64(-1), np.int64(4)),
    single("Gelu", X, approximate="tanh"),
    single("Elu", X, alpha=0.3),
    single("PRelu", X, weight(3, 1)),
    single("PRelu", X, weight(1)),
    single("PRelu", X, weight(3, 4)),
    single("ReduceMean", X, axes=[0, 2], opset=13),
    single("ReduceSum", X),
    single("CumSum", X, np.int64(1), reverse=1),
    single("CumSum", X, np.int64(1), reverse=1, exclusive=1),
    single("MatMul", X, weight(4, 2)),
    single("Gemm", UNIT, weight(4, 3), weight(4), transB=1),
    single("Gemm", UNIT, weight(2, 4), weight(1, 4), transA=1, alpha=0.5, beta=2.0),
    single("Concat", X, Input(2, 1, 4), axis=-2),
    single("Expand", Input(3, 1), ints(2, 1, 4)),
    *(single("Flatten", X, axis=axis) for axis in (0, 1, -1)),
    single("Gather", X, np.int64(-1), axis=1),
    single("Gather", weight(5, 2), Input(2, 3, low=-5, high=5, dtype="int64")),
    single("Pad", X, ints(0, 1, 2, 1, 0, 1), np.float32(0.5)),
    single("Pad", X, ints(2, 1), None, ints(-1), mode="reflect"),
    single("Pad", X, pads=[0, 1, 0, 0, 0, 2], mode="edge", opset=10),
    single("Pad", X, ints(0, 1, 2, 1, 0, 1), mode="wrap"),
    single("Reshape", X, ints(0, -1, 2)),
    single("Slice", X, ints(1, -3), ints(2**63 - 1, -1), ints(1, -1)),
    single("Slice", X, ints(-1), ints(-(2**63)), ints(2), ints(-2)),
    single("Slice", X, ints(3, 0), ints(0, 3), ints(2, 1), ints(-1, 2)),
    single("Slice", X, starts=[1], ends=[9], opset=9),
    single("Split", X, ints(1, 3), axis=2, outputs=2),
    single("Split", LINE, axis=2, num_outputs=3, outputs=3),
    single("Squeeze", Input(1, 3, 1)),
    single("Squeeze", Input(1, 3, 1), ints(-1)),
    single("Unsqueeze", X, ints(0, -1)),
    single("Tile", X, ints(2, 1, 2)),
    single("Transpose", X, perm=[1, 2, 0]),
    single("Trilu", X, np.int64(1)),
    single("Trilu", X, upper=0),
    *(single("DepthToSpace", Input(1, 8, 2, 3), blocksize=2, mode=m) for m in ("DCR", "CRD")),
    single("SpaceToDepth", Input(1, 2, 4, 6), blocksize=2),
    single("Conv", IMAGE, weight(6, 2, 3, 2), weight(6), group=2, pads=[1, 0, 2, 1]),
    single("Conv", LINE, weight(3, 2, 2), dilations=[2], strides=[2]),
    single("Conv", VOLUME, weight(3, 2, 2, 2, 1)),
    *(
        single(op, IMAGE, weight(4, 4, 3, 3), strides=[2, 2], auto_pad=mode)
        for op in ("Conv", "ConvTranspose")
        for mode in ("SAME_UPPER", "SAME_LOWER")
    ),
    single("ConvTranspose", LINE, weight(2, 3, 3), weight(3), strides=[2], output_padding=[1]),
    single("MaxPool", IMAGE, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1),
    single("MaxPool", IMAGE, kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_UPPER"),
    single("AveragePool", LINE, kernel_shape=[3], pads=[1, 1]),
    single("AveragePool", IMAGE, kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1),
    *(single(f"Global{kind}Pool", IMAGE) for kind in ("Average", "Max")),
    single("GlobalAveragePool", VOLUME),
    single("BatchNormalization", X, weight(3), weight(3), weight(3), weight(3, low=0.2)),
    single("InstanceNormalization", X, weight(3), weight(3), epsilon=0.1),
    single("LayerNormalization", X, weight(3, 4), weight(3, 4), axis=1),
    single("LayerNormalization", X, weight(4)),
    single("GroupNormalization", IMAGE, weight(4), weight(4), num_groups=2),
    single("Resize", IMAGE, None, floats(1, 1, 2, 2)),
    single("Resize", IMAGE, None, None, ints(2, 4, 7, 4), mode="cubic"),
    single("Resize", LINE, None, None, ints(8), axes=[2], mode="linear"),
    single(
        "Resize",
        *(VOLUME, None, None, ints(1, 2, 4, 2, 5)),
        mode="linear",
        coordinate_transformation_mode="align_corners",
    ),
    single("Upsample", IMAGE, floats(1, 1, 2, 3), opset=9),
]


@pytest.mark.parametrize(
    ("model", "feeds"), MODELS, ids=[m.graph.node[0].op_type for m, _ in MODELS]
)
def test_an_operator_agrees_with_onnxs_reference(model, feeds):
    assert_agrees(model, feeds)


def test_negative_padding_crops():
    model, feeds = single("Pad", X, ints(0, -1, 1, 0, 0, -2))
    expected = np.pad(X.values[:, 1:, :-2], [(0, 0), (0, 0), (1, 0)])
    assert_computes(convert_model(model), feeds, [expected])


def test_shape_arithmetic_and_copies_leave_no_vertices():
    nodes = [
        helper.make_node("Exp", ["x"], ["only_measured"]),
        helper.make_node("Shape", ["only_measured"], ["shape"]),
        helper.make_node("Constant", [], ["zero"], value_int=0),
        helper.make_node("Gather", ["shape", "zero"], ["batch"]),
        helper.make_node("Unsqueeze", ["batch", "first"], ["leading"]),
        helper.make_node("Neg", ["one"], ["rest"]),
        helper.make_node("Concat", ["leading", "rest"], ["target"], axis=0),
        helper.make_node("Identity", ["x"], ["copy"]),
        helper.make_node("Dropout", ["copy"], ["kept"]),
        helper.make_node("Reshape", ["kept", "target"], ["flat"]),
        helper.make_node("Sin", ["offset"], ["sine"]),
        helper.make_node("Add", ["flat", "sine"], ["y"]),
    ]
    operands = {"x": X, "first": ints(0), "one": ints(1), "offset": weight(12)}
    graph = assert_agrees(*model_of(nodes, operands, ["y"]))
    # Sin has only a constant operand, but folding it is the compiler's job.
    assert [node.op for node in graph.nodes] == ["reshape", "sin", "add"]


def test_large_weights_become_draws_of_the_same_spread():
    values = weight(400, low=0.2)
    (leaf,) = convert_model(single("Add", Input(400), values)[0], max_stored=99).constants.values()
    assert leaf.values is None
    assert (leaf.draw.low, leaf.draw.high) == pytest.approx((0.2, 1), abs=0.05)


@pytest.mark.parametrize(
    ("built", "message"),
    [
        (single("NonZero", X), r"node 'out0' \(NonZero\): graphcov has no such operator"),
        (single("Relu", X, domain="com.example"), "com.example.Relu"),
        (single("Reshape", X, Input(2, dtype="int64")), "must be a constant"),
        (single("Add", X, Input(5)), r"\(Add\)"),
        (single("Concat", X, X), "malformed"),
        (single("Relu", X, opset=6), "too old"),
        (single("Identity", X), "computes nothing"),
        (single("Cast", X, to=onnx.TensorProto.STRING), "STRING is not supported"),
        (single("Pad", X, ints(0, 0, 1, 0, 0, 1), mode="mirror"), "mode='mirror'"),
        (single("BatchNormalization", X, *[weight(3)] * 4, opset=9, outputs=5), "optional result"),
        (single("ReduceSum", X, axes=[0], opset=13), "no attribute 'axes' in opset 13"),
        (single("Clip", X, np.float32(0), opset=10), "does not take these 2 inputs"),
        (single("Gelu", X, opset=19), "no such operator in opset 19"),
        (single("Split", LINE, axis=2, outputs=2, opset=13), "2 parts do not divide 5"),
        (single("Gather", X, ints(2)), "out of range"),
        (single("Dropout", X, np.float32(0.5), np.True_), "training mode"),
        (single("LayerNormalization", X, weight(2, 2, 3, 4)), "must broadcast"),
        (single("ConstantOfShape", ints(2**13, 2**13)), "too large"),
    ],
)
def test_refusals_give_the_reason(built, message):
    with pytest.raises(InvalidGraphError, match=message):
        convert_model(built[0])


def test_external_data_loads_only_from_the_models_folder(tmp_path):
    model, feeds = single("Add", X, weight(3, 4))
    expected = ReferenceEvaluator(model).run(None, feeds)
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    assert_computes(convert_model(load_model(path)), feeds, expected)

    moved = onnx.load(path, load_external_data=False)
    inner = tmp_path / "inner"
    inner.mkdir()
    (inner / "link").symlink_to(tmp_path / "weights")
    for location in ("../weights", str(tmp_path / "weights"), "link"):
        moved.graph.initializer[0].external_data[0].value = location
        (inner / "model.onnx").write_bytes(moved.SerializeToString())
        with pytest.raises(InputError, match="outside its own folder"):
            load_model(inner / "model.onnx")


def with_functions(call, functions):
    return onnx.parser.parse_model(
        f"""<ir_version: 9, opset_import: ["" : 18, "local" : 1]>
        model (float[2, 3, 4] x) => (float[2, 3, 4] y) {{ {call} }} {functions}"""
    )


LEAKY = """<domain: "local", opset_import: ["" : 18]>
    Leaky <slope: float = 0.5> (data, floor) => (result) {
        clipped = Clip(data, floor)
        result = LeakyRelu <alpha: float = @slope> (clipped)
    }"""


@pytest.mark.parametrize(
    ("call", "slope", "floor"),
    [
        ("y = local.Leaky(x)", 0.5, -np.inf),
        (
            "low = Constant <value_float = -1.0> () y = local.Leaky <slope = 0.25> (x, low)",
            0.25,
            -1,
        ),
    ],
)
def test_a_local_function_gets_its_defaults_and_omitted_inputs(tmp_path, call, slope, floor):
    onnx.save(with_functions(call, LEAKY), tmp_path / "model.onnx")
    clipped = np.maximum(X.values, floor)
    graph = convert_model(load_model(tmp_path / "model.onnx"))
    assert_computes(graph, {"x": X.values}, [np.where(clipped < 0, slope * clipped, clipped)])


def test_a_function_that_calls_itself_is_refused():
    again = '<domain: "local", opset_import: ["local" : 1]> Again (a) => (b) { b = local.Again(a) }'
    with pytest.raises(InvalidGraphError, match=r"\(local.Again\): node 'b' \(local.Again\)"):
        convert_model(with_functions("y = local.Again(x)", again))
