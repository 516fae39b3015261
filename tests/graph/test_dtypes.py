"""The table takes each dtype that Relax's type rules take, wherever the result is defined."""

import dataclasses

import numpy as np
import pytest

from graphcov.api import Case, GraphBuilder, InvalidGraphError, evaluate_case
from graphcov.frontends.relax.functions import relax_statements
from graphcov.frontends.writing.source import Calls, Code
from graphcov.generators.sweep import add_sample
from graphcov.graph.operators import OPERATORS, operators_for
from graphcov.graph.tensors import DTYPES, FLOATS, INTEGERS, NUMBERS

UNDEFINED = [
    # A sum of bool is `or` to NumPy and `xor` to LLVM, and a difference or a sign is neither.
    (
        ["bool"],
        "negative sign add subtract power divide floor_divide floor_mod mod nn.bias_add sum "
        "collapse_sum_to einsum matmul nn.dense nn.conv1d nn.conv2d nn.conv3d "
        "nn.conv1d_transpose nn.conv2d_transpose nn.conv3d_transpose left_shift right_shift",
    ),
    (FLOATS, "bitwise_not bitwise_and bitwise_or bitwise_xor left_shift right_shift"),
    # The result is a fraction, and nothing says where or how it is rounded.
    (
        [*INTEGERS, "bool"],
        "atan2 log_add_exp mean variance std nn.avg_pool1d nn.avg_pool2d nn.avg_pool3d "
        "nn.adaptive_avg_pool1d nn.adaptive_avg_pool2d nn.adaptive_avg_pool3d "
        "nn.global_avg_pool2d nn.instance_norm nn.attention nn.attention_bias nn.nll_loss "
        "nn.cross_entropy_with_logits",
    ),
    # Relax documents its condition as a boolean, though it does not check that.
    (NUMBERS, "if"),
]
ASK_RELAX = """
import tvm
from tvm import relax

tensor_type, tuple_type = relax.TensorType, relax.TupleType

def main():
    global NOTES
    NOTES = []
    for name, source in {sources!r}.items():
        try:
            exec(source + "\\nbuild()", dict(globals()))
            NOTES.append(name)
        except Exception:
            pass
"""


def test_only_undefined_results_are_left_out(relax_runner, monkeypatch):
    sources = {}
    for name in operators_for():
        operator = OPERATORS[name]
        monkeypatch.setitem(OPERATORS, name, dataclasses.replace(operator, dtypes=DTYPES))
        for dtype in set(DTYPES) - set(operator.dtypes):
            builder = GraphBuilder()
            assert add_sample(builder, OPERATORS[name], np.random.default_rng(1), dtypes=[dtype])
            graph = builder.build()
            leaves = {leaf: (Code(leaf), Code()) for leaf in graph.inputs}
            lines = relax_statements(graph, leaves, Calls("relax.op"))
            sources[f"{name} {dtype}"] = "\n    ".join(["def build():", *lines])
    taken = relax_runner.pool.run(ASK_RELAX.format(sources=sources)).notes
    assert set(taken) == {
        f"{name} {dtype}"
        for dtypes, names in UNDEFINED
        for name in names.split()
        for dtype in dtypes
    }


def result_of(op, dtype, *operands, **attributes):
    builder = GraphBuilder()
    result = builder.apply(op, *(builder.constant(each, dtype) for each in operands), **attributes)
    return evaluate_case(Case(builder.build([result]))).tensors[result.name]


@pytest.mark.parametrize(
    ("op", "dtype", "operands", "right"),
    [
        ("power", "int64", [[-2, 3, 5], [3, 39, 0]], [-8, 3**39, 1]),
        ("floor", "int64", [[2**60 + 1, -3]], [2**60 + 1, -3]),
        ("round", "uint8", [[0, 255]], [0, 255]),
        ("negative", "uint8", [[0, 1]], [0, 255]),
        ("isfinite", "int32", [[7]], [True]),
        ("less", "bool", [[0, 0, 1], [0, 1, 0]], [False, True, False]),
        ("bitwise_not", "bool", [[0, 1]], [True, False]),
        ("multiply", "bool", [[0, 1, 1], [1, 0, 1]], [False, False, True]),
        ("logical_xor", "float32", [[0.5, 0, -2], [2, 3, 0]], [0, 1, 1]),
        ("sort", "int8", [[3, -1, 2]], [-1, 2, 3]),
        ("argmax", "bool", [[0, 1, 1]], 1),
    ],
)
def test_the_right_values(op, dtype, operands, right):
    result = result_of(op, dtype, *operands)
    assert (result.value.tolist(), result.is_exact) == (right, True)


def test_a_power_that_is_no_value_of_its_dtype_is_not_checked():
    result = result_of("power", "uint8", [2, 2], [7, 8])
    assert result.undefined.tolist() == [False, True]
    assert result_of("power", "int32", [2], [-1]).undefined.all()


def test_integers_are_resized_only_by_selection():
    image = [[[[1, 2]]]]
    nearest = {"method": "nearest_neighbor", "size": [1, 2]}
    assert result_of("image.resize2d", "int8", image, **nearest).value.tolist() == image
    with pytest.raises(InvalidGraphError, match="cannot average int8"):
        result_of("image.resize2d", "int8", image, size=[1, 4])
