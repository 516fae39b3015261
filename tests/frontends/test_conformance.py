"""Every operator on every TVM, over seeded attributes and the kinds of input that break TVM.

A sample fails exactly as `conformance.txt` says, or is `ok` if that does not list it.
"""

import re
import zlib
from pathlib import Path

import numpy as np
import pytest

from graphcov.generators.sweep import add_sample
from graphcov.graph.builder import GraphBuilder
from graphcov.graph.model import Case
from graphcov.graph.operators import OPERATORS, operators_for
from graphcov.graph.tensors import DTYPES

TABLE = Path(__file__).with_name("conformance.txt")
# The TVM, the kind of input, and how many samples an operator with attributes gets.
CONFIGURATIONS = [
    ("relax", "plain", 2),
    ("relax", "nan", 1),
    ("relax", "empty", 1),
    ("relax", "vector", 1),
    ("oldest_relax", "plain", 1),
    ("relay", "plain", 1),
]
BATCH_SIZE = 40


def listed_failures():
    """Maps "tvm kind operator/number dtype" to "verdict text"."""
    lines = (line.split() for line in TABLE.read_text().splitlines())
    rows = [words for words in lines if words and not words[0].startswith("#")]
    failures = {" ".join(words[:4]): " ".join(words[4:]) for words in rows}
    assert len(failures) == len(rows), f"{TABLE.name} lists a sample twice"
    return failures


def samples_of(tvm, kind, count, pipelines):
    """Each sample's name, case and pipeline, none of which depends on the other operators."""
    dtypes = [dtype for dtype in DTYPES if (tvm, dtype) != ("relay", "bfloat16")]
    for name in operators_for():
        operator = OPERATORS[name]
        seed = zlib.crc32(f"{name} {kind}".encode())
        random = np.random.default_rng(seed)
        for number in range(count if operator.attributes else 1):
            builder = GraphBuilder()
            if add_sample(builder, operator, random, kind, dtypes):
                graph = builder.build()
                sample = f"{tvm} {kind} {name}/{number} {graph.types['x0'].dtype}"
                yield sample, Case(graph), pipelines[(seed + number) % len(pipelines)]


def describe(outcome):
    """Without a mismatch's values, which may come from memory that was never written."""
    text = outcome.difference or re.sub(r"\s+", " ", outcome.headline)
    return f"{outcome.verdict} {text}".strip()


def is_as_listed(found, listed):
    verdict, _, text = listed.partition(" ")
    return found.split()[0] == verdict and any(each in found for each in text.split(" | "))


def test_the_table_names_a_configuration_and_a_cause_in_every_line():
    for sample, failure in listed_failures().items():
        assert tuple(sample.split()[:2]) in [each[:2] for each in CONFIGURATIONS], sample
        assert failure.split()[1:] and not failure.startswith(("ok", "invalid")), sample


@pytest.mark.parametrize(("tvm", "kind", "count"), CONFIGURATIONS)
def test_tvm_agrees_with_the_reference(request, failures_among, tvm, kind, count):
    runner = request.getfixturevalue(f"{tvm}_runner")
    listed = {s: f for s, f in listed_failures().items() if s.startswith(f"{tvm} {kind} ")}
    samples = list(samples_of(tvm, kind, count, runner.compiler.compilation.pipelines))
    outcomes = {}
    for pipeline in runner.compiler.compilation.pipelines:
        own = [(sample, case) for sample, case, wanted in samples if wanted == pipeline]
        batches = [[each] for each in own if each[0] in listed]
        good = [each for each in own if each[0] not in listed]
        batches += [good[at : at + BATCH_SIZE] for at in range(0, len(good), BATCH_SIZE)]
        for batch in batches:
            outcomes |= failures_among(runner, dict(batch), pipeline)

    found = {sample: describe(outcome) for sample, outcome in outcomes.items()}
    agreed = {s for s in found.keys() & listed.keys() if is_as_listed(found[s], listed[s])}
    edits = [f"- {sample} {listed[sample]}" for sample in listed if sample not in agreed]
    edits += [f"+ {sample} {found[sample]}" for sample in found if sample not in agreed]
    for sample, case, pipeline in samples:
        if sample in found.keys() - agreed:
            types = ", ".join(str(leaf.type) for leaf in case.graph.inputs.values())
            print(f"{sample}, {pipeline}: {types} {case.graph.nodes[0].attrs}")
            print(f"    {outcomes[sample].headline}")
    if edits:
        advice = f"If TVM is the cause, remove (-) and add (+) these lines in {TABLE.name}:"
        pytest.fail("\n".join([advice, *edits]), pytrace=False)
    assert len(found) < len(samples) / 2
