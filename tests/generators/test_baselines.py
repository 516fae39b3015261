"""What holds for every baseline that needs no Keras."""

import importlib.resources
import importlib.util
import os
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
import yaml
from hydra.utils import get_class

from graphcov.generators.operator_pool import OperatorPool
from graphcov.graph.case_json import case_from_json, case_to_json
from graphcov.graph.errors import InputError
from graphcov.graph.limits import check_limits
from graphcov.graph.tensors import IEEE_FLOATS
from graphcov.graph.values import evaluate_case

BASELINES = [("dag", "ws"), ("dag", "rn"), ("gencog", "directed"), ("nnsmith", "symbolic")]


def configured(name, **overrides):
    if name == "nnsmith" and not importlib.util.find_spec("nnsmith"):
        pytest.skip('needs pip install ".[nnsmith]"')
    text = (importlib.resources.files("graphcov.conf") / f"generator/{name}.yaml").read_text()
    options = yaml.safe_load(text)
    return get_class(options.pop("_target_"))(**options | overrides)


def cases_of(generator, count):
    random = np.random.default_rng(0)
    return [generator.next_case(random) for _ in range(count)]


@pytest.mark.parametrize(("name", "model"), BASELINES)
def test_cases_are_valid_storable_and_mostly_finite(name, model):
    generator = configured(name, model=model)
    assert generator.model == model
    cases = cases_of(generator, 12)
    for case in cases:
        check_limits(case.graph)
        assert case_from_json(case_to_json(case)) == case
    assert len({case.seed for case in cases}) == len(cases)
    assert np.mean([evaluate_case(case).informative_share for case in cases]) > 0.5


def test_cases_are_the_same_in_every_process_and_nothing_is_printed():
    script = """
import importlib.util, sys
import numpy as np
from graphcov.generators.dag import RandomDag
from graphcov.generators.gencog.generator import GenCoG
from graphcov.generators.nnsmith.generator import NNSmith
from graphcov.graph.case_json import case_to_json
random = np.random.default_rng(5)
for make in [RandomDag, GenCoG] + [NNSmith] * bool(importlib.util.find_spec("nnsmith")):
    generator = make()
    for _ in range(3):
        print(case_to_json(generator.next_case(random)))
assert not {"torch", "tvm", "tensorflow"} & sys.modules.keys()
"""
    first, second = (
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            capture_output=True,
            text=True,
        )
        for hash_seed in "12"
    )
    assert (first.returncode, first.stderr) == (0, "")
    assert first.stdout == second.stdout


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("dag", {"model": "er"}, "choose from: ws, rn"),
        ("dag", {"nodes": 2}, "from 3 up"),
        ("dag", {"probability": 2}, "from 0 to 1"),
        ("dag", {"ops": ["add"]}, "one input"),
        ("dag", {"ops": ["exp"]}, "merges"),
        ("dag", {"ops": ["exp", "add", "where"]}, "cannot produce where"),
        ("gencog", {"model": "ws"}, "choose from: directed, uniform"),
        ("gencog", {"vertices": "many"}, "whole number"),
        ("gencog", {"rejection": -1}, "from 0 to 1"),
        ("gencog", {"ops": ["erf"]}, "cannot produce erf"),
        ("nnsmith", {"ops": ["nn.bias_add"]}, "cannot produce nn.bias_add"),
        ("nnsmith", {"dtypes": "float32"}, "give a list"),
        ("nnsmith", {"dtypes": ["complex64"]}, "unknown nnsmith dtype"),
        ("nnsmith", {"binning": "yes"}, "true or false"),
        ("nnsmith", {"binning": True, "model": "concolic"}, "use model=symbolic"),
        ("corpus", {"max_stored": -1}, "from 0 up"),
    ],
)
def test_bad_options_name_the_mend(name, options, message):
    if "ops" in options:
        options = {"ops": OperatorPool.parse(options["ops"])}
    with pytest.raises(InputError, match=message):
        configured(name, **options)


def small_cases(name, model, **options):
    size = {"vertices" if name == "gencog" else "nodes": 6}
    generator, random = configured(name, model=model, **size, **options), np.random.default_rng(0)
    return (generator.next_case(random) for _ in range(24))


def dtype_of(case):
    return case.graph.types["x0"].dtype


@pytest.mark.parametrize("frontend", ["relax", "relay"])
@pytest.mark.parametrize(("name", "model"), BASELINES)
def test_every_pipeline_is_right_on_shared_operators(
    request, failures_among, frontend, name, model
):
    cases = small_cases(name, model, ops=OperatorPool.parse("shared"))
    first, second = islice((case for case in cases if dtype_of(case) == "float32"), 2)
    runner = request.getfixturevalue(f"quick_{frontend}_runner")
    assert not failures_among(runner, {"first": first, "second": second})


# TVM's own faults, model-labelled. Relax's batch_norm gives float32 for float16, which the next
# operator refuses, and its layer_norm ignores scale=False. No TVM has an atan or an asin in
# float16, and Relay casts NaN to False.
TVM_FAULTS = {
    ("relax", "ws"): {0: "error: TypeError: Binary operators must have the same datatype"},
    ("relax", "rn"): {0: "error: TypeError: Concat expects all input tensors to have the same"},
    ("relax", "directed"): {
        0: "error: TypeError: relax.nn.layer_norm requires all the input",
        3: "mismatch: fused, output 0",
    },
    ("relax", "symbolic"): {2: "error: InternalError: unknown intrinsic tirx.atan"},
    ("relay", "symbolic"): {
        2: "error: TVMError: unknown intrinsic Op(tir.atan)",
        7: "mismatch: level 4, output 1",
        13: "error: TVMError: unknown intrinsic Op(tir.asin)",
    },
}


@pytest.mark.parametrize("frontend", ["relax", "relay"])
@pytest.mark.parametrize(("name", "model"), BASELINES)
def test_tvm_computes_the_reference_result_in_every_dtype(request, frontend, name, model):
    runner = request.getfixturevalue(f"{frontend}_runner")
    faults, right, failures = TVM_FAULTS.get((frontend, model), {}), set(), {}
    for at, case in enumerate(small_cases(name, model)):
        if dtype_of(case) not in right:
            outcome = runner.run(case, pipeline=runner.compiler.compilation.pipelines[-1])
            if outcome.verdict == "ok":
                right.add(dtype_of(case))
            else:
                failures[at] = f"{outcome.verdict}: {outcome.headline}"
        if right == set(IEEE_FLOATS):
            break
    assert failures.keys() == faults.keys(), failures
    assert all(failures[at].startswith(faults[at]) for at in faults), failures
    assert right == set(IEEE_FLOATS)
