"""The first release's forecast and guidance, which the guided generator no longer uses."""

import numpy as np
import pytest

from graphcov.generators.guided.abilities import Abilities
from graphcov.generators.guided.composer import Composer
from graphcov.generators.guided.forecast import KINDS, Forecast
from graphcov.generators.guided.guidance import Guidance
from graphcov.generators.protocol import Feedback, Setting
from graphcov.graph.passes import PASSES

RELAX = Setting(tuple(name for name in PASSES if "relax" in PASSES[name].frontends))


@pytest.fixture(scope="module")
def cases():
    abilities, guidance, cases = Abilities.find(RELAX, None), Guidance(), []
    for seed in range(200):
        composer = Composer(np.random.default_rng(seed), abilities, guidance, 10)
        cases.append(composer.with_other_passes(composer.fresh()))
        guidance.start(cases[-1])
        guidance.finish(Feedback(cases[-1], "ok", 1, 1.0), 1.0, None)
        guidance = guidance if seed % 50 else Guidance.from_json(guidance.to_json())
    return cases


@pytest.mark.parametrize("kind", ["edge", "two passes"])
def test_the_forecast_finds_the_kind_of_combination_that_pays(cases, kind):
    forecast = Forecast()
    for case in cases:
        forecast.start(case)
        forecast.finish(case, 10 * forecast.trials[-1].novelty[KINDS.index(kind)])
    shares = forecast.worth() * np.sum([each.novelty for each in forecast.trials], axis=0)
    assert KINDS[shares.argmax()] == kind
    assert shares.max() > shares.sum() / 3
