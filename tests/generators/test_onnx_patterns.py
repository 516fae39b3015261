"""The ONNX motifs are valid, set off the rewrites that they are for, and miss them narrowly."""

import collections
import contextlib
import faulthandler
import itertools
import multiprocessing
import os
import re
import tempfile
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

import numpy as np
import onnx
import pytest

from graphcov.frontends.onnx.models.judging import stored_expectations
from graphcov.frontends.onnx.models.layout import as_model, open_model
from graphcov.frontends.onnx.models.validity import check_model
from graphcov.frontends.writing.check import compare
from graphcov.generators.guided.onnx.patterns.table import MOTIFS

DRAWS = 16
RULES, QUANTISED = "Level1_RuleBasedTransformer", "QDQSelectorActionTransformer"
REWRITES = {
    "gelu": "GeluFusionL[12]",
    "fast gelu": "FastGeluFusion",
    "bias gelu": "BiasGeluFusion",
    "quick gelu": "QuickGeluFusion",
    "layer norm": "LayerNormFusionL[12]",
    "rms norm": "SimplifiedLayerNormFusion",
    "skip norm": "SkipLayerNormFusion",
    "attention": "AttentionFusion",
    "embedding norm": "EmbedLayerNormFusion",
    "matmul add": "MatMulAddFusion",
    "matmul scale": "MatMulScaleFusion",
    "matmul transpose": "MatmulTransposeFusion",
    "matmul batch norm": RULES,
    "gemm": f"{RULES}|GemmActivationFusion",
    "convolution tail": f"{RULES}|ConvActivationFusion",
    "convolution residual": "ConvAddActivationFusion|NchwcTransformer",
    "padded window": RULES,
    "idle nodes": RULES,
    "idle after folding": RULES,
    "small fusions": RULES,
    "chained rewrites": RULES,
    "only the shape": RULES,
    "cast chain": "RemoveDuplicateCastTransformer",
    "constant folding": "ConstantFolding",
    "constant branch": "ConstantFolding",
    "shared constants": "ConstantSharing",
    "common subexpressions": "CommonSubexpressionElimination",
    "computed reshape": "ReshapeFusion",
    "reshape chain": "ReshapeFusion",
    "gathers to split": "GatherSliceToSplitFusion",
    "gathered range": "GatherToSliceFusion",
    "slices to depth": "SliceConcatToSpaceToDepthFusion",
    "transposed movement": "TransposeOptimizer",
    "transposed arithmetic": "TransposeOptimizer",
    "transposed selection": "TransposeOptimizer",
    "transposed quantisation": "TransposeOptimizer",
    "channels last pool": "TransposeOptimizer_CPUExecutionProvider|NchwcTransformer",
    "blocked layout": "NchwcTransformer",
    "quantised convolution": QUANTISED,
    "quantised product": QUANTISED,
    "quantised arithmetic": QUANTISED,
    "quantised unary": QUANTISED,
    "quantised softmax": QUANTISED,
    "quantised movement": QUANTISED,
    "blockwise product": QUANTISED,
    "integer product": "MatMulIntegerToFloatFusion",
}


def draws(name, count=DRAWS):
    return [MOTIFS[name](np.random.default_rng(seed)) for seed in range(count)]


def outputs_of(specimen, level, severity=4):
    import onnxruntime

    from graphcov.frontends.onnx.embedded.sessions import run_session, session_options

    options = session_options(level)
    options.log_severity_level = severity
    data = specimen.proto.SerializeToString()
    session = onnxruntime.InferenceSession(data, options, enable_fallback=False)
    return run_session(session, dict(specimen.inputs))


def log_of(specimen):
    faulthandler.disable()
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        os.dup2(file.fileno(), 2)
        with contextlib.suppress(Exception):  # It has bugs, and the motifs meet them.
            outputs_of(specimen, "ORT_ENABLE_ALL", severity=1)
        file.seek(0)
        return file.read()


def unoptimised(name):
    """The draws that it has kernels for, with their outputs."""
    found = []
    for specimen in draws(name):
        try:
            found.append((specimen, outputs_of(specimen, "ORT_DISABLE_ALL")))
        except Exception as error:
            assert re.search("NOT_IMPLEMENTED|not a registered", str(error)), str(error)
    return found


def kernels():
    from onnxruntime.capi import _pybind_state

    found = _pybind_state.get_all_opkernel_def()
    return {(x.domain, x.op_name) for x in found if x.provider == "CPUExecutionProvider"}


@pytest.fixture(scope="module")
def aside():
    """ONNX Runtime stays out of this process, and may crash."""
    pools = []

    def call(function, *arguments, if_it_crashes=None):
        if not pools:
            pools.append(ProcessPoolExecutor(1, multiprocessing.get_context("fork")))
        try:
            return pools[0].submit(function, *arguments).result()
        except BrokenProcessPool:
            pools.pop().shutdown()
            return if_it_crashes

    yield call
    for pool in pools:
        pool.shutdown()


@pytest.mark.parametrize("name", MOTIFS)
def test_a_motif_is_valid_and_runs(name, aside):
    specimens = draws(name, 4)
    for specimen, again in zip(specimens, draws(name, 4), strict=True):
        check_model(specimen.proto)
        assert as_model(specimen) == as_model(again)
        assert open_model(as_model(specimen)).inputs.keys() == specimen.inputs.keys()
    runs = aside(unoptimised, name)
    assert len(runs) >= DRAWS / 2 or name == "runtime blocked kernels"  # x86-64 only
    for specimen, outputs in runs:
        domains = {node.domain for node in specimen.proto.graph.node}
        assert name.startswith("runtime ") or domains == {""} or specimen.outputs
        if specimen.outputs:
            for each in zip(outputs, *stored_expectations(specimen), strict=True):
                assert compare(*each) is None


@pytest.mark.parametrize("name", REWRITES)
def test_a_motif_sets_off_its_rewrite(name, aside):
    if "Nchwc" in REWRITES[name] and os.uname().machine != "x86_64":
        pytest.skip("the blocked layout needs x86-64")
    logs = (aside(log_of, specimen, if_it_crashes="") for specimen in draws(name, 25))
    pattern = f"GraphTransformer ({REWRITES[name]}) modified: 1"
    hits = (log for log in logs if re.search(pattern, log))
    assert len(list(itertools.islice(hits, 5))) == 5


def test_the_motifs_hold_most_operators_beyond_the_standard(aside):
    wanted = {
        (domain, kind) for domain, kind in aside(kernels) if domain or not onnx.defs.has(kind)
    }
    drawn = {
        (node.domain, node.op_type)
        for name in MOTIFS.keys() - REWRITES.keys()
        for specimen in draws(name, 40)
        for node in specimen.proto.graph.node
    }
    assert len(wanted & drawn) >= 0.9 * len(wanted), sorted(wanted - drawn)


def test_a_norm_has_each_kind_of_near_miss():
    seen = collections.Counter()
    for specimen in draws("layer norm", 120):
        graph = specimen.proto.graph
        read = {name for node in graph.node for name in node.input}
        attributes = {(x.name, x.i) for node in graph.node for x in node.attribute}
        seen["another dtype"] += graph.input[0].type.tensor_type.elem_type != onnx.TensorProto.FLOAT
        seen["a dropped axis"] += ("keepdims", 0) in attributes
        seen["an exposed intermediate"] += any(each.name in read for each in graph.output)
        seen["a broadcast"] += any(len(each.dims) > 1 for each in graph.initializer)
        seen["an open size"] += any(x.dim_param for x in graph.input[0].type.tensor_type.shape.dim)
    assert all(0 < count < 60 for count in seen.values()), seen


def test_casts_round_fractions_on_the_way_to_booleans():
    def does(specimen):
        targets = [x.attribute[0].i for x in specimen.proto.graph.node if x.op_type == "Cast"]
        names = " ".join(onnx.TensorProto.DataType.Name(each) for each in targets)
        values = next(iter(specimen.inputs.values())).astype(float)
        return re.match(r"U?INT\d+ BOOL", names) and ((values > 0) & (values < 1)).any()

    assert any(map(does, draws("cast chain", 150)))
