"""What holds for every baseline that needs no Keras."""

import importlib.resources
import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest
import yaml
from hydra.utils import get_class

from graphcov.generators.operator_pool import OperatorPool
from graphcov.graph.case_json import case_from_json, case_to_json
from graphcov.graph.errors import InputError
from graphcov.graph.limits import check_limits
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


@pytest.mark.parametrize("runner", ["relax_runner", "relay_runner"])
@pytest.mark.parametrize(("name", "model"), BASELINES)
def test_tvm_computes_the_reference_result(request, runner, name, model):
    # Other operators and dtypes soon meet TVM's own bugs, such as batch_norm's in float16.
    size = {"vertices" if name == "gencog" else "nodes": 6}
    generator = configured(name, model=model, ops=OperatorPool.parse("shared"), **size)
    cases = [case for case in cases_of(generator, 12) if case.graph.types["x0"].dtype == "float32"]
    assert len(cases) >= 2
    for case in cases[:2]:
        outcome = request.getfixturevalue(runner).run(case)
        assert outcome.verdict == "ok", outcome.message
