"""The logs in tests/cudnn_logs are blocks that cuDNN 7.6.5 and 9 wrote for calls of our own."""

import codecs
import gzip
import itertools
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcov.frontends.cudnn.graphs import convolution_graph
from graphcov.frontends.cudnn.log import (
    BACKWARD_DATA,
    BACKWARD_FILTER,
    CHUNK_BYTES,
    FORWARD,
    Convolution,
    Tensor,
    read_log,
)
from graphcov.graph.errors import InputError, InvalidGraphError
from graphcov.graph.evaluate import evaluate

LOGS = Path(__file__).parents[1] / "cudnn_logs"
TEXT = (LOGS / "v9.log").read_text()
BLOCKS = [f"{block}\n\n\n" for block in TEXT.strip().split("\n\n\n")]
FORWARD_BLOCK = BLOCKS[1]
STRIDED = Convolution(
    function=FORWARD,
    x=Tensor("FLOAT", (2, 3, 8, 8), "NCHW"),
    w=Tensor("FLOAT", (4, 3, 3, 3), "NCHW"),
    y=Tensor("FLOAT", (2, 4, 4, 4), "NCHW"),
    padding=(1, 1),
    strides=(2, 2),
    dilation=(1, 1),
    groups=1,
    mode="CROSS_CORRELATION",
    compute_type="FLOAT",
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "größe 日志 (1).log"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(path)

    return read


@pytest.mark.parametrize(("name", "version"), [("v7.log", "7605"), ("v9.log", "92900")])
def test_the_three_functions_name_their_tensors_alike(name, version):
    log = read_log(LOGS / name)
    assert list(log.calls.items())[:3] == [
        (STRIDED, {"IMPLICIT_PRECOMP_GEMM": 1}),
        (replace(STRIDED, function=BACKWARD_DATA), {"ALGO_1": 1}),
        (replace(STRIDED, function=BACKWARD_FILTER), {"ALGO_1": 1}),
    ]
    assert (len(log.calls), log.versions, log.warnings) == (5, [version], [])


def test_layout_groups_mode_and_tensor_cores_are_read():
    call, algorithms = list(read_log(LOGS / "v7.log").calls.items())[-1]
    assert call.x == Tensor("HALF", (2, 4, 7, 6), "NHWC")
    assert (call.dilation, call.groups, call.mode) == ((2, 1), 2, "CONVOLUTION")
    assert algorithms == {"IMPLICIT_PRECOMP_GEMM with TENSOR_OP_MATH": 1}


def test_a_view_keeps_its_strides(read):
    (call,) = read(FORWARD_BLOCK.replace("[192,64,8,1]", "[384,64,8,1]")).calls
    assert call.x.layout == "strides [384, 64, 8, 1]"


SAVED = {
    "byte-order mark": codecs.BOM_UTF8 + TEXT.encode(),
    "UTF-16 with CRLF": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "CR": TEXT.replace("\n", "\r"),
    "more blank lines": TEXT.replace("\n", "\n \n"),
    "no blank lines": TEXT.replace("\n\n", "").strip(),
    "no-break spaces": TEXT.replace(" ", "\N{NO-BREAK SPACE}"),
    "gzip": gzip.compress(TEXT.encode()),
    "a logger's prefix": re.sub(r"(?m)^", "\x1b[32m[rank 0] 12:00:01\x1b[0m ", TEXT),
    "a callback's frame": TEXT.replace("I! ", "┌ Debug: ").replace("i! ", "│ "),
    "the program's output": TEXT.replace("i!     beta", "époque 1: loss=0.5\ni!     beta"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_reads_the_same_however_it_was_saved(read, form):
    assert read(SAVED[form]) == read_log(LOGS / "v9.log")


def test_repeats_are_counted_across_chunks(read):
    count = CHUNK_BYTES // len(FORWARD_BLOCK) + 2
    log = read(FORWARD_BLOCK * count + FORWARD_BLOCK.replace("IMPLICIT_PRECOMP_GEMM", "FFT"))
    assert log.calls == {STRIDED: {"IMPLICIT_PRECOMP_GEMM": count, "FFT": 1}}
    assert log.warnings == []


@given(st.integers(2, BLOCKS[2].index("Thread")))
def test_a_cut_off_last_block_is_one_warning_and_never_a_wrong_call(read, length):
    log = read(FORWARD_BLOCK + BLOCKS[2][:length])
    (warning,) = log.warnings
    assert warning.endswith(
        f"cut off in its last block, from line {len(FORWARD_BLOCK.splitlines()) + 1}"
    )
    is_whole = "val=[192,64,8,1];" in BLOCKS[2][:length]  # the last field that counts
    assert list(log.calls) == [STRIDED, replace(STRIDED, function=BACKWARD_DATA)][: 1 + is_whole]


def test_a_cut_off_archive_gives_what_it_holds(read):
    log = read(gzip.compress(TEXT.encode(), compresslevel=0)[:-500])
    assert len(log.calls) == 4
    assert "cut off" in log.warnings[0]


@pytest.mark.parametrize(
    ("damaged", "reason"),
    [
        (FORWARD_BLOCK.partition("\n")[2], "its first line is missing"),
        (FORWARD_BLOCK.replace("[2,3,8,8]", "[2,3,,8]"), "dimA is unreadable"),
        (FORWARD_BLOCK.replace("padA", "pad"), "padA is missing"),
        (FORWARD_BLOCK[:400] + "\n", "a descriptor is missing"),
        (FORWARD_BLOCK[:400] + FORWARD_BLOCK.partition("\n")[2], "a descriptor is missing"),
    ],
    ids=["no header", "bad sizes", "lost field", "lost end", "two writers"],
)
def test_a_damaged_block_is_left_out_with_a_warning(read, damaged, reason):
    log = read(damaged + BLOCKS[2])
    assert [call.function for call in log.calls] == [BACKWARD_DATA]
    (warning,) = log.warnings
    assert re.search(rf"1 damaged block.*line \d+: {reason}$", warning)


def test_an_error_report_is_no_call_and_unread_convolutions_are_named(read):
    def block(severity, function):
        header = f"{severity}! CuDNN (v92900 40) function {function}() called:\n"
        return f"{header}i!     mode: type=int; val=1;\ni! Process=1; Thread=1; GPU=0.\n"

    unread = ["cudnnBackendExecute", "cudnnConvolutionBiasActivationForward"]
    log = read(block("E", FORWARD) + "".join(block("I", name) for name in unread))
    assert not log.calls
    assert [re.findall(r"1 call\(s\) of (\w+)", warning)[0] for warning in log.warnings] == unread


def test_other_files_are_refused(read, tmp_path):
    for content in (b"", b"loss=0.5\n", bytes(range(256))):
        with pytest.raises(InputError, match="is no cuDNN API log; record one with"):
            read(content)
    with pytest.raises(InputError, match="cannot read"):
        read(b"\x1f\x8bnot an archive")
    with pytest.raises(InputError, match="cannot read"):
        read_log(tmp_path)


VALUES = [match.span(1) for match in re.finditer(r"val=([^;]*)", TEXT)]
JUNK = ["", "0", "7", "-1", "9" * 30, "[]", "[0]", "[0,0]", "[1,1,1]", "[0,1,2,3]", "CUDNN_X (1)"]


@given(st.lists(st.tuples(st.sampled_from(VALUES), st.sampled_from(JUNK)), max_size=8))
def test_no_value_breaks_the_reader_or_the_graphs(read, edits):
    text = TEXT
    for (start, stop), junk in sorted(dict(edits).items(), reverse=True):
        text = text[:start] + junk + text[stop:]
    log = read(text)
    left_out = sum(int(re.findall(r"(\d+) damaged", warning)[0]) for warning in log.warnings)
    assert left_out + sum(algorithms.total() for algorithms in log.calls.values()) == 5
    for call in log.calls:
        with suppress(InvalidGraphError):
            assert convolution_graph(call).types


@st.composite
def convolutions(draw):
    def each_axis(low, high):
        return tuple(draw(st.integers(low, high)) for _ in range(dimensions))

    dimensions, groups, batch = (draw(st.integers(1, 3)) for _ in range(3))
    window, strides, dilation = each_axis(1, 3), each_axis(1, 3), each_axis(1, 2)
    extents = (np.array(window) - 1) * dilation + 1
    padding, sizes = each_axis(0, 2), extents + each_axis(0, 3)
    results = (sizes + 2 * np.array(padding) - extents) // strides + 1
    layout = draw(st.sampled_from(["NCHW", "NHWC"]))
    return replace(
        STRIDED,
        x=Tensor("FLOAT", (batch, 2 * groups, *sizes.tolist()), layout),
        w=Tensor("FLOAT", (3 * groups, 2, *window), layout),
        y=Tensor("FLOAT", (batch, 3 * groups, *results.tolist()), layout),
        padding=padding,
        strides=strides,
        dilation=dilation,
        groups=groups,
        mode=draw(st.sampled_from(["CROSS_CORRELATION", "CONVOLUTION"])),
    )


def convolve(call, x, w):
    """Straight from the definition, one tap of the kernel at a time."""
    x = np.pad(x, [(0, 0), (0, 0), *((size, size) for size in call.padding)])
    if call.mode == "CONVOLUTION":
        w = np.flip(w, tuple(range(2, w.ndim)))
    y = np.zeros(call.y.shape)
    for channel, *tap in itertools.product(range(len(w)), *map(range, w.shape[2:])):
        first = channel // (len(w) // call.groups) * w.shape[1]
        axes = zip(tap, call.dilation, call.strides, y.shape[2:], strict=True)
        places = [slice(at * gap, at * gap + step * size, step) for at, gap, step, size in axes]
        taken = x[:, first : first + w.shape[1], *places]
        y[:, channel] += np.tensordot(w[channel, :, *tap], taken, (0, 1))
    return y


def result_of(call, *operands):
    graph = convolution_graph(call)
    return evaluate(graph, dict(zip(graph.leaves, operands, strict=True)))[graph.outputs[0]].value


@given(convolutions())
def test_the_graphs_are_the_convolution_and_its_gradients(call):
    random = np.random.default_rng(0)
    x, w, dy = (
        random.integers(-9, 10, each.shape).astype("float32") for each in (call.x, call.w, call.y)
    )
    y = convolve(call, x, w)
    if call.x.layout == "NHWC":
        last = result_of(call, np.moveaxis(x, 1, -1), np.moveaxis(w, (0, 1), (-1, -2)))
        assert np.array_equal(np.moveaxis(last, -1, 1), y)
    else:
        assert np.array_equal(result_of(call, x, w), y)
    # A convolution is linear in each operand, so each gradient is its adjoint.
    dx = result_of(replace(call, function=BACKWARD_DATA), dy, w)
    dw = result_of(replace(call, function=BACKWARD_FILTER), x, dy)
    assert (dx.shape, dw.shape) == (x.shape, w.shape)
    assert np.sum(dx * x) == np.sum(dw * w) == np.sum(y * dy)


def test_vectors_of_channels_are_unpacked_and_integers_saturate():
    call = list(read_log(LOGS / "v9.log").calls)[-1]
    result = result_of(call, np.full((1, 8, 5, 5), 2, "int8"), np.ones((12, 8, 3, 3), "int8"))
    assert np.array_equal(result, np.full((1, 12, 3, 3), 127))
