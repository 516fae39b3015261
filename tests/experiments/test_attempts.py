"""What becomes of a generator that misbehaves."""

import contextlib
import time

from graphcov.experiments.campaign.attempts import CaseSource


class Retrying:
    def next_case(self, random):
        for _ in range(3):
            with contextlib.suppress(Exception):
                time.sleep(1)


def test_a_generator_cannot_swallow_its_time_limit():
    attempt = CaseSource(generator=Retrying(), seed=0, time_limit=0.01).attempt(0)
    assert attempt.reason == "generation ran for more than 0.01 s"
