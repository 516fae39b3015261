"""The reference keeps to `sandbox.memory_mb`, and this process never pays for one that does not."""

import tracemalloc

import pytest

from graphcov.graph.builder import GraphBuilder
from graphcov.graph.errors import InvalidGraphError
from graphcov.graph.memory import least_bytes, most_bytes
from graphcov.graph.model import Case
from graphcov.runner.cases import Runner
from graphcov.runner.fork_server import MEBIBYTE, Sandbox
from graphcov.runner.reference_memory import check_reference_fits


def single(op, *shapes, **attributes):
    builder = GraphBuilder()
    builder.apply(op, *map(builder.input, shapes), **attributes)
    return Case(builder.build())


def with_peak(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_largest_tensors_are_invalid_at_once(relax_runner):
    builder = GraphBuilder()
    x = builder.input([2**26])
    for _ in range(3):
        x = builder.apply("negative", x)
    outcome, peak = with_peak(lambda: relax_runner.run(Case(builder.build())))
    assert (outcome.verdict, outcome.checked) == ("invalid", 0) and peak < MEBIBYTE
    assert outcome.message.endswith("more than 4096 MB; raise sandbox.memory_mb")


def test_small_tensors_with_huge_scores_between_them_are_invalid(relax_runner):
    case = single("nn.attention", *[[1, 2**14, 1, 1]] * 3)
    with Runner(relax_runner.compiler, Sandbox(memory_mb=100)) as runner:
        outcome, peak = with_peak(lambda: runner.run(case))
    assert outcome.verdict == "invalid" and "100 MB" in outcome.message and peak < MEBIBYTE


def test_a_case_between_the_estimates_is_held_to_what_it_really_takes():
    case = single("variance", [2**19])
    assert least_bytes(case.graph) < 10 * MEBIBYTE and most_bytes(case.graph) > 100 * MEBIBYTE
    check_reference_fits(case, 100, 60)
    with pytest.raises(InvalidGraphError, match="more than 10 MB"):
        check_reference_fits(case, 10, 60)


@pytest.mark.parametrize(
    "case",
    [
        single("nn.attention", *[[1, 300, 1, 1]] * 3),
        single("bucketize", [300], [300]),
        single("nn.max_pool2d", [1, 1, 1, 1], padding=200, strides=400),
        single("nn.avg_pool2d", [1, 1, 1, 1], strides=400, layout="NHWC"),
        single("nn.conv2d", [1, 1, 1, 1], [1, 1, 1, 1], padding=200, strides=400),
        single("nn.conv2d_transpose", [1, 1, 2, 2], [1, 1, 1, 1], padding=200, strides=400),
        single("nn.adaptive_avg_pool2d", [1, 1, 1, 300], output_size=[300, 1]),
        single("image.resize2d", [1, 1, 1, 300], size=[300, 1], method="cubic"),
        single("nn.layer_norm", [300, 300], [300], [300], axes=[1]),
        single("floor_mod", [300, 1], [300]),
    ],
    ids=lambda case: case.graph.nodes[0].op,
)
def test_the_upper_estimate_holds(relax_runner, case):
    relax_runner.script(single("abs", [1]))  # what is loaded once does not count
    assert with_peak(lambda: relax_runner.script(case))[1] < most_bytes(case.graph)
