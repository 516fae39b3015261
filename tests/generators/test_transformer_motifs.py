"""Each motif builds valid graphs that the reference checks closely."""

import numpy as np
import pytest

from graphcov.generators.guided.draft import Draft
from graphcov.generators.guided.growth import Style
from graphcov.generators.guided.transformer_motifs import TRANSFORMER_MOTIFS
from graphcov.graph.case_json import case_from_json, case_to_json
from graphcov.graph.checked import checked_share
from graphcov.graph.model import Case
from graphcov.graph.operators import OPERATORS
from graphcov.graph.operators.sampling import Sampler
from graphcov.graph.passes import PASSES
from graphcov.graph.values import evaluate_case


def case_of(name, seed):
    draft = Draft(Sampler(np.random.default_rng(seed)), OPERATORS, lambda *_: True)
    TRANSFORMER_MOTIFS[name].add_to(draft, Style(("float32",), symbolic=seed % 2))
    return Case(draft.finish(), seed)


@pytest.mark.parametrize("name", TRANSFORMER_MOTIFS)
def test_a_motif_is_valid_and_checked(name):
    cases = [case_of(name, seed) for seed in range(4)]
    assert all(case_from_json(case_to_json(case)) == case for case in cases)
    assert np.mean([checked_share(evaluate_case(case).outputs) for case in cases]) > 0.6
    assert set(TRANSFORMER_MOTIFS[name].passes) <= PASSES.keys()


def test_a_decoder_block_with_a_cache_runs_at_any_length(quick_relax_runner):
    cases = (case_of("decoder block", seed) for seed in range(50))
    case = next(x for x in cases if len(x.graph.input_symbols) > 1 and "sin" in x.operators)
    assert all(node.attrs for node in case.graph.nodes if node.op == "match_cast")
    outcome = quick_relax_runner.run(case, pipeline="fused")
    assert (outcome.verdict, outcome.checked) == ("ok", 1), outcome.message
