"""Written models are right on ONNX Runtime, and the seed reaches every kind of spelling."""

import copy
import re
import zlib
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from graphcov.frontends.onnx.writer import walk
from graphcov.frontends.onnx.writer.model import write_model
from graphcov.frontends.writing.check import compare
from graphcov.frontends.writing.source import UnsupportedError
from graphcov.generators.dag import RandomDag
from graphcov.generators.gencog.generator import GenCoG
from graphcov.generators.sweep import add_sample
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.errors import InvalidGraphError, UndefinedBehaviourError
from graphcov.graph.model import Case, Graph, Node
from graphcov.graph.operators import OPERATORS, operators_for
from graphcov.graph.tensors import Leaf, TensorType
from graphcov.graph.values import evaluate_case

NEWEST = min(onnx.defs.onnx_opset_version(), 28)


def write(graph, seed, newest=NEWEST):
    return write_model(evaluate_case(Case(graph, seed)), newest_opset=newest)


def on_runtime(written):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(written.model.SerializeToString(), options)
    return session.run(None, written.feeds)


def on_reference(written):
    model = copy.deepcopy(written.model)
    for node in model.graph.node:
        if node.op_type == "CastLike":  # it does not know these attributes, which are for float8
            node.ClearField("attribute")
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, written.feeds)


def difference(written, run):
    for actual, right in zip(run(written), written.references, strict=True):
        tolerance = np.broadcast_to(right.margin, right.value.shape)
        if found := compare(np.asarray(actual), right.value.astype(right.dtype), tolerance):
            return found
    return None


def assert_right(written):
    """Each evaluator has gaps and bugs of its own, so one of the two must give the reference."""
    try:
        found = difference(written, on_runtime)
    except (errors.NotImplemented, errors.InvalidArgument, errors.Fail, RuntimeError) as error:
        found = error
    assert not found or not difference(written, on_reference), onnx.printer.to_text(written.model)


def single(op, *operands, **attrs):
    """An operand is a shape, or values."""
    builder = GraphBuilder()
    inputs = [
        builder.input(x) if isinstance(x, list) else builder.leaf(Leaf.of(x), constant=False)
        for x in operands
    ]
    builder.apply(op, *inputs, **attrs)
    return builder.build()


def text_of(written):
    return onnx.printer.to_text(written.model)


def operators_of(written):
    return [node.op_type for node in written.model.graph.node]


def samples(name, kind, count, dtypes=None):
    random = np.random.default_rng(zlib.crc32(f"{name} {kind}".encode()))
    for seed in random.integers(2**31, size=count).tolist():
        builder = GraphBuilder()
        if add_sample(builder, OPERATORS[name], random, kind, dtypes):
            try:
                yield write(builder.build(), seed)
            except UndefinedBehaviourError:
                continue


@pytest.mark.parametrize("name", operators_for())
def test_every_operator_is_written_right(name):
    written = list(samples(name, "plain", 6, ["float32", "int32"])) or [
        *samples(name, "plain", 6, ["bool"])
    ]
    assert written
    for each in written:
        assert list(each.feeds) == [value.name for value in each.model.graph.input]
        assert_right(each)


def test_the_checker_takes_any_dtype_empty_tensors_and_scalars():
    kinds = ("plain", "empty", "vector")
    assert (
        sum(1 for name in operators_for() for kind in kinds for _ in samples(name, kind, 1)) > 350
    )


NEGATIVES = np.array([-128, -7, -6, 7, 0, 127], "int8"), np.array([3, 2, -3, -2, 5, 1], "int8")
SPECIAL = np.array([np.inf, -np.inf, np.nan, -0.0, 1.5, -2.5], "float32")


@pytest.mark.parametrize(
    ("op", "operands"),
    [
        *((op, NEGATIVES) for op in ("divide", "floor_divide", "mod", "floor_mod")),
        ("right_shift", (NEGATIVES[0], np.abs(NEGATIVES[1]))),
        *(
            (op, (SPECIAL, SPECIAL[[0, 0, 4, 4, 1, 5]]))
            for op in ("atan2", "less_equal", "maximum")
        ),
        *((op, (SPECIAL,)) for op in ("trunc", "sqrt", "rsqrt", "nn.relu", "nn.relu6", "isfinite")),
    ],
)
def test_edge_values_hold_in_every_spelling(op, operands):
    for seed in range(12):
        assert_right(write(single(op, *operands), seed))


def test_a_backward_slice_from_before_the_start_is_empty():
    """ONNX would clamp this start to 0, and keep that element."""
    graph = single("strided_slice", [4], axes=[0], begin=[-9], end=[-9], strides=[-1])
    for seed in range(10):
        assert difference(write(graph, seed), on_reference) is None


def test_wide_integers_are_pooled_exactly():
    values = (2**60 + np.arange(6)).reshape(1, 1, 6)
    written = write(single("nn.max_pool1d", values, pool_size=2, strides=2, padding=1), 0)
    assert not written.references[0].undefined.any()
    assert difference(written, on_reference) is None


def chain(*steps):
    builder = GraphBuilder()
    x = value = builder.input([2, 3])
    for op, *others in steps:
        operands = (
            x if isinstance(each, str) else builder.constant(each, "float32") for each in others
        )
        value = builder.apply(op, value, *operands)
    return builder.build()


def structured(op):
    builder = GraphBuilder()
    x = builder.input([2, 3])
    sides = [builder.apply(name, x, builder.parameter([3])) for name in ("add", "multiply")]
    builder.apply_all(op, *[builder.input([], "bool")] * (op == "if"), *sides)
    return builder.build()


WEIGHT = np.ones((3, 4), "float32")
INTEGERS = np.arange(4, dtype="int32").reshape(2, 2)
POOL = single("nn.max_pool1d", [1, 1, 5], pool_size=2, strides=2, padding=[1, 0])
NORM = single("nn.layer_norm", [3, 3], [3], [3], axes=[1])
DOUBLING = single("nn.upsampling", [1, 1, 2, 3], scale_h=2, scale_w=2)
SPELLINGS = {
    "auto_pad": (POOL, 'auto_pad: string = "SAME_LOWER"'),
    "indices": (POOL, r"\w, \w+ = MaxPool"),
    "statistics": (NORM, r"\w, \w+ = LayerNormalization"),
    "spelled out": (NORM, "= Sqrt"),
    "upsample": (DOUBLING, r"= Upsample.* \(x0, "),
    "fractional scale": (DOUBLING, r"\{1,1,2\.\d+,2\.\d+\}"),
    "omitted input": (DOUBLING, r'= Resize.* \(x0, "", '),
    "uneven split": (single("split", [10], indices_or_sections=3), "num_outputs: int = 3"),
    "run-time count": (single("topk", [4], k=2), r"= TopK.* \(x0, operand_"),
    "listed constant": (single("reshape", [2, 3], shape=[3, 2]), "value_ints"),
    "sizes from Shape": (single("reshape", [2, 3], shape=[3, 2]), "= Shape"),
    "negative axis": (single("nn.softmax", [2, 3, 4], axis=1), "axis: int = -2"),
    "crop and wrap": (single("nn.pad", [5], pad_width=[0, 3], pad_mode="circular"), r"\{-\d,3\}"),
    "integer alpha": (single("matmul", INTEGERS, INTEGERS), "alpha: float = 0.5"),
    "gemm with bias": (chain(("matmul", WEIGHT), ("add", WEIGHT[0])), r"Gemm \(x0, \w+, \w+\)"),
    "hard swish": (chain(("add", 3), ("nn.relu6",), ("divide", 6), ("multiply", "x")), "HardSwish"),
    "variadic": (chain(("maximum", 0), ("maximum", 1)), r"Max \(x0, \w+, \w+\)"),
    "norm": (chain(("square",), ("sum",), ("sqrt",)), "ReduceL2"),
    "branch": (structured("if"), r"then_branch.*\n.*= (Add|Mul)"),
    "function": (structured("call"), r"local\.function_0"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_some_seed_picks_the_spelling(name):
    graph, pattern = SPELLINGS[name]
    written = (write(graph, seed) for seed in range(400))
    assert_right(next(each for each in written if re.search(pattern, text_of(each))))


def test_every_opset_is_reached_with_its_lowest_ir_version():
    models = [write(single("exp", [2]), seed).model for seed in range(300)]
    assert {model.opset_import[0].version for model in models} == set(range(7, NEWEST + 1))
    for model in models:
        lowest = onnx.helper.find_min_ir_version_for(list(model.opset_import))
        assert model.ir_version == max(lowest, 4 if model.graph.initializer else 0)


def test_the_opset_rises_to_what_the_graph_needs_and_no_further_than_allowed():
    graph = single("bitwise_and", INTEGERS, INTEGERS)
    assert {write(graph, seed, 18).model.opset_import[0].version for seed in range(20)} == {18}
    with pytest.raises(UnsupportedError, match="no BitwiseAnd up to opset 17"):
        write(graph, 0, 17)


def test_a_node_keeps_its_spelling_when_another_goes():
    builder = GraphBuilder()
    builder.apply("nn.softmax", builder.input([2, 3]), axis=0)
    kept = builder.apply("nn.gelu", builder.input([4]))
    both = builder.build()
    alone = replace(both, nodes=both.nodes[1:], outputs=(kept.name,))
    for seed in range(20):
        assert write(both, seed).model == write(both, seed).model
        wanted = operators_of(write(alone, seed, 20))
        assert operators_of(write(both, seed, 20))[-len(wanted) :] == wanted


def test_what_onnx_leaves_open_is_open_in_later_nodes():
    builder = GraphBuilder()
    x = builder.constant([[np.nan, 1], [2, 3]], "float32")
    builder.apply("isnan", builder.apply("max", x, axis=[1]))
    assert write(builder.build(), 0).references[0].undefined.tolist() == [True, False]


def test_any_names_and_outputs_are_written():
    inputs = {"exp_2": Leaf(TensorType((2, 3)), symbols=("n", None)), "é 0": Leaf(TensorType(()))}
    graph = Graph(inputs, (Node("exp", ("exp_2",), ("",)),), ("", "é 0", ""))
    written = write(graph, 0)
    assert written.model.graph.input[0].type.tensor_type.shape.dim[0].dim_param == "n"
    assert len({each.name for each in written.model.graph.output}) == 3
    assert_right(written)


def test_a_fault_of_the_writer_is_an_invalid_graph(monkeypatch):
    monkeypatch.setitem(walk.RULES, "exp", lambda w, s: w.add("Exp", s.x, shape=[9, 9]))
    with pytest.raises(InvalidGraphError, match="checker refuses"):
        write(single("exp", [2]), 0)


@pytest.mark.parametrize("generator", [RandomDag, GenCoG])
def test_whole_graphs_are_written_right(generator):
    random, made = np.random.default_rng(0), generator()
    for _ in range(3):
        assert_right(write_model(evaluate_case(made.next_case(random)), newest_opset=NEWEST))
