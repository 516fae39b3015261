"""ONNX's own node tests, at their own opsets and at every other one that has the operator."""

import warnings
from collections import defaultdict

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from graphcov.frontends.onnx.agreement import check_outputs
from graphcov.frontends.onnx.convert import RULES, convert_model
from graphcov.frontends.onnx.data_sets import DataSet
from graphcov.frontends.onnx.schemas import NEWEST_CHECKED_OPSET, OLDEST_OPSET
from graphcov.graph.errors import InvalidGraphError

IS_1_23 = onnx.__version__.startswith("1.23.")
# ONNX Runtime, and the other of onnx 1.23 and 1.24, contradict these stored outputs.
DISPUTED = (
    {f"test_resize_downsample_scales_{mode}_align_corners" for mode in ("linear", "cubic")}
    if IS_1_23
    else {"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"}
)
# Before these opsets the operator meant something else. test_onnx_meanings.py holds that.
CHANGED_IN = {
    **dict.fromkeys(("Hardmax", "LogSoftmax", "Softmax"), 13),
    "GroupNormalization": 21,
    "OneHot": 11,
    "Resize": 11,
    "Scan": 9,
}
# Their node tests leave no vertex, or fit only some opsets. test_onnx_meanings.py has others.
ELSEWHERE = {
    *("Constant", "ConstantOfShape", "DepthToSpace", "Dropout", "Identity", "Loop", "Not"),
    *("GlobalLpPool", "Range", "Resize", "Shape", "Size"),
}


def arrays(declared, values):
    return {
        each.name: numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x)
        for each, x in zip(declared, values, strict=True)
    }


@pytest.fixture(scope="module")
def converted():
    """By name, each test that converts: its model, data and graph."""
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases(None)
    results = {}
    for test in tests:
        graph, (inputs, outputs) = test.model.graph, test.data_sets[0]
        if all(each.type.HasField("tensor_type") for each in (*graph.input, *graph.output)):
            data = DataSet(arrays(graph.input, inputs), arrays(graph.output, outputs))
            try:
                results[test.name] = test.model, data, convert_model(test.model, inputs=data.inputs)
            except InvalidGraphError:
                continue
    return results


def test_what_converts_gives_the_stored_outputs(converted):
    excused, wrong = {}, {}
    for name, (model, data, graph) in converted.items():
        try:
            excused[name] = check_outputs(graph, model, data)
        except InvalidGraphError as error:
            wrong[name] = str(error)
    assert wrong.keys() == DISPUTED, wrong
    assert sum(count == 0 for count in excused.values()) >= (1300 if IS_1_23 else 1800)


def restamped(model, data, schema):
    """The model at the schema's opset, with inputs as the attributes that they were, or None."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    (node,), newest = model.graph.node, onnx.defs.get_schema(schema.name)
    opset = model.opset_import[0].version = max(schema.since_version, OLDEST_OPSET)
    while len(node.input) > schema.max_input:
        values = data.inputs.get(node.input.pop())
        name = newest.inputs[len(node.input)].name.lower().removeprefix("constant_")
        if values is not None:
            declared = schema.attributes.get(name)
            if declared is None or not values.size:
                return None
            value = values.tolist() if declared.type.name.endswith("S") else values.item()
            node.attribute.append(helper.make_attribute(name, value))
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = model.ir_version, {"": opset}
    try:
        onnx.checker.check_node(node, context)
    except onnx.checker.ValidationError:
        return None
    # What the checker overlooks: Gemm took only matrices.
    if node.op_type == "Gemm" and opset < 29 and data.inputs[node.input[0]].ndim != 2:
        return None
    return model


def test_each_rule_gives_them_in_every_opset(converted):
    singles = defaultdict(list)
    for name, (model, data, _) in converted.items():
        is_small = all(each.size < 5000 for each in data.inputs.values())
        if (
            len(model.graph.node) == 1
            and is_small
            and "expanded" not in name
            and name not in DISPUTED
        ):
            singles[model.graph.node[0].op_type].append((model, data))
    untried, wrong = set(), []
    for op in RULES:
        first = CHANGED_IN.get(op, OLDEST_OPSET)
        opsets = [v for v in range(first, NEWEST_CHECKED_OPSET + 1) if onnx.defs.has(op, v)]
        schemas = {(s := onnx.defs.get_schema(op, v)).since_version: s for v in opsets}
        for version, schema in schemas.items():
            tried = [(restamped(model, data, schema), data) for model, data in singles[op]]
            tried = [(model, data) for model, data in tried if model]
            for model, data in tried:
                try:
                    check_outputs(convert_model(model, inputs=data.inputs), model, data)
                except InvalidGraphError as error:
                    wrong.append(f"{model.graph.name} in opset {version}: {error}")
            if not tried and not schema.deprecated:
                untried.add(op)
    assert not wrong, "\n".join(wrong)
    assert untried <= ELSEWHERE
