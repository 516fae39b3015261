"""Runs the cases of the listed bugs, and names each failure as a run's triage does."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from bug_entries import Folder, Measurement

from graphcov.experiments.campaign.console import notify
from graphcov.experiments.configuration import assembly
from graphcov.experiments.configuration.composing import compose_config
from graphcov.experiments.configuration.inheriting import with_frontend_of
from graphcov.findings.reduction import reducer_for
from graphcov.graph.case_file import read_case
from graphcov.graph.model import Case
from graphcov.graph.passes import name_of
from graphcov.runner.cases import Runner
from graphcov.runner.outcome import Outcome

__all__ = []  # internal

# So long that a busy machine changes no verdict.
SECONDS = 900
# A kernel that reads out of bounds finds the right value there now and then.
ATTEMPTS = 3


def measure_folder(
    folder: Folder, paths: Mapping[str, Path]
) -> Iterator[tuple[str, Outcome, Measurement | None]]:
    """A case that does not fail has no measurement."""
    cases = {name: read_case(path) for name, path in paths.items()}
    config = compose_config([*folder.overrides, f"timeout={SECONDS}"])
    config = with_frontend_of([*cases.values()], config)
    with assembly.create_runner(config, assembly.find_compiler(config), workers=1) as runner:
        assembly.start_runner(runner, notify)
        for name, case in cases.items():
            yield name, *_measure(runner, case)


def _measure(runner: Runner, case: Case) -> tuple[Outcome, Measurement | None]:
    for _ in range(ATTEMPTS):
        if (outcome := runner.run(case)).failed:
            break
    else:
        return outcome, None
    reducer = reducer_for(runner, case, outcome, math.inf)
    signature = reducer.identify()
    # An error is one bug on any target, which saves the slow runs on the others.
    if signature.culprit:
        signature = replace(signature, target=reducer.target_group())
    return outcome, Measurement(
        compiler=runner.compiler.name,
        version=runner.compiler.build.version,
        verdict=outcome.verdict,
        stage=outcome.stage,
        signature=signature.identity,
        pipeline=outcome.pipeline,
        difference=outcome.difference,
        target=case.route.target,
        passes=list(dict.fromkeys(map(name_of, case.passes))),
    )
