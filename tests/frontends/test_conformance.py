"""Every operator on every TVM, over seeded attributes and the kinds of input that break TVM.

Whatever is not listed here must be `ok`. A listed failure need not occur with every sample.
"""

import re
import zlib

import numpy as np
import pytest

from graphcov.generators.sweep import add_sample
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case
from graphcov.graph.operators import OPERATORS
from graphcov.graph.tensors import DTYPES

# TVM's own faults, model-labelled, as patterns for "kind operator verdict dtypes attrs message".
TVM_FAULTS = {
    "any": [
        r"^nan (sign|clip|nn.relu6?|maximum|minimum|not_equal) mismatch",
        r"^nan ((arg)?m(ax|in)|nn.\w*max_pool\w+) mismatch",
        r"^\w+ arg(max|min) mismatch uint.*it is -1,",
        r"^\w+ (image.resize3d|nn.upsampling3d) mismatch float64",
        r"^\w+ \w+ error float16.*unknown intrinsic",
        r"^\w+ strided_slice error .*is invalid for axis",
    ],
    "relax": [
        r"^\w+ nn.(layer|instance|group)_norm mismatch .*'(center|scale)': False",
        r"^\w+ nn.(layer|instance|group)_norm unsupported float64",
        r"^empty (expand_dims|squeeze) error .*Index \d+ out of bounds",
        r"^\w+ nn.pixel_shuffle error .*has no attribute 'pixel_shuffle'",
        r"^\w+ nn.rms_norm error .*Tensor dimension mismatch in read",
        r"^\w+ nn.(attention\w*|batch_norm) mismatch b?float16.*dtype is float32",
        r"^\w+ call error .*'closure'.*must be Tuple",
        r"^empty reshape unsupported .*several new empty axes",
        r"^(empty split|\w+ dynamic_strided_slice) oom .*bad_alloc",
        r"^\w+ (is(nan|inf|finite)|power|nn.prelu|nn.\w+_norm) unsupported bfloat16",
        r"^\w+ arg(max|min) error bfloat16.*StructuralEqual",
        r"^empty (einsum|collapse_sum_to|nn.nll_loss|nn.cross_entropy_with_logits) mismatch",
        r"^empty \w+_like error .*Invalid DLTensor file format",
        r"^empty (scatter_nd|nn.attention) error .*Divide by zero",
        r"^empty (mean|variance|std|cumsum|cumprod|nn.pad) error .*Divide by zero",
        r"^empty nn.conv\w+ mismatch .*expected 0(\.0)? \+/- 0$",
    ],
    "0.25": [
        r"^\w+ nn.adaptive_avg_pool\dd mismatch",
        r"^\w+ (nn.dropout|reverse_sequence) unsupported",
        r"^\w+ bucketize mismatch .*dtype is int32",
    ],
    "relay": [
        r"^\w+ erf mismatch float64",
        r"^\w+ clip error uint64",
        r"^\w+ (de)?quantize unsupported .*only supported with Hexagon",
        r"^\w+ nn.conv\w+ mismatch float64.*'out_dtype': 'float16'",
        r"^\w+ nn.conv\dd_transpose unsupported .*(dilat|groups)",
        r"^\w+ (nn.(layer_norm|pad)|call|if|layout_transform|scatter_nd) unsupported .*Relay",
        r"^\w+ (atan2|log_add_exp|outer|eye_like|median) unsupported .*lacks",
        r"^\w+ (index_put|slice_scatter) unsupported .*lacks",
        r"^\w+ nn.(gelu_tanh|selu|rms_norm|attention\w*) unsupported .*lacks",
    ],
}
CONFIGURATIONS = [
    ("relax_runner", "plain", 2),
    ("relax_runner", "nan", 1),
    ("relax_runner", "empty", 1),
    ("relax_runner", "vector", 1),
    ("oldest_relax_runner", "plain", 1),
    ("relay_runner", "plain", 1),
]


@pytest.mark.parametrize("part", range(4))
@pytest.mark.parametrize(("runner_name", "kind", "samples"), CONFIGURATIONS)
def test_tvm_agrees_with_the_reference(request, runner_name, kind, samples, part):
    runner = request.getfixturevalue(runner_name)
    groups = ("any", runner.compilation.frontend, runner.tvm.version[:4])
    faults = [fault for group in groups for fault in TVM_FAULTS.get(group, [])]
    pipelines, unexplained, verdicts = runner.compilation.pipelines, [], []
    dtypes = [each for each in DTYPES if not runner.tvm.missing(groups[1], [each])]
    for name in list(OPERATORS)[part::4]:
        random = np.random.default_rng(zlib.crc32(f"{name} {kind}".encode()))
        for _ in range(samples if OPERATORS[name].attributes else 1):
            builder = GraphBuilder()
            if not add_sample(builder, OPERATORS[name], random, kind, dtypes):
                continue
            graph = builder.build()
            outcome = runner.run(Case(graph), pipeline=pipelines[len(verdicts) % len(pipelines)])
            verdicts.append(outcome.verdict)
            types = " ".join(str(leaf.type) for leaf in graph.inputs.values())
            line = (
                f"{kind} {name} {outcome.verdict} {types} {graph.nodes[0].attrs} {outcome.headline}"
            )
            if outcome.verdict != "ok" and not any(re.search(fault, line) for fault in faults):
                unexplained.append(line)
    assert not unexplained, "\n".join(unexplained)
    assert verdicts.count("ok") > len(verdicts) / 2
