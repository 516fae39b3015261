"""One run from start to end: checks the input, assembles the parts, and reports."""

import contextlib
import dataclasses
import importlib.metadata
import platform
import shlex
import tempfile
from collections.abc import Mapping
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from ...conf.schema import Config
from ...coverage.identity import identify
from ...findings.known import listed_bugs
from ...findings.triage import Triage
from ...generators.hooks import Hooks
from ...generators.mixing import Mixed
from ...generators.protocol import Conditions, Generator
from ...graph.errors import InputError
from ...graph.text_files import PARTIAL_FILES
from ...runner.cases import Runner
from ...runner.disk import writing_temporary_files
from ..configuration import assembly, trust
from ..configuration.focus import find_focus, passes_in_focus
from ..configuration.inheriting import without_absent_passes
from ..configuration.plugins import describe_failure
from ..store.journal import Journal
from ..store.plots import draw_run
from ..store.run_folder import (
    STATE,
    RunFolder,
    check_unused,
    claimed,
    compiler_of,
    dated_folder,
    read_state,
)
from .attempts import CaseSource
from .baseline import Baseline
from .console import Progress, notify, summarise
from .execution import Execution
from .loop import EXHAUSTED, Campaign

__all__ = []  # internal

HOST_PACKAGES = ("graphcov", "numpy", "keras", "nnsmith", "onnx")
MINIMUM_GENERATION_SECONDS = 60
NAMING = 2  # the rules for signatures. A run keeps those that it began with.


def run_trial(config: Config, *, name: str | None = None, resume: bool = False) -> dict[str, Any]:
    """Runs a campaign, prints its summary and returns its run.json. `name` is the generator's.

    With `resume`, it continues the run in `config.out`, which must have had the same settings.
    """
    name = name or str(config.generator.get("_target_")).rpartition(".")[2]
    path = Path(config.out).expanduser() if config.out else dated_folder(name)
    with contextlib.ExitStack() as stack:
        recorded = None
        if resume:
            read_state(path)  # before the claim, which would make the folder
            stack.enter_context(claimed(path))
            recorded = read_state(path)
            if _is_complete(recorded, config):
                if recorded["config"]["limit"] < config.limit <= recorded["vertices"]:
                    recorded["config"]["limit"] = config.limit  # its last case reached that too
                    RunFolder(path, recorded).write_state("finished", {})
                print(f"{path} is finished at {recorded['vertices']:,} vertices.", flush=True)
                return recorded
        else:
            check_unused(path)
        is_same = recorded and recorded["config"]["findings"]["known"] == config.findings.known
        baseline = Baseline.read(config.findings.known, path if is_same else None)
        naming = recorded.get("naming", 1) if recorded else NAMING
        generator = assembly.create_generator(config)
        execution = None
        if config.protocol != "none":
            usable = without_absent_passes(config) if resume else config
            execution = _assemble(usable, path, baseline, naming, stack)
        header = _header(config, name, Hooks.of(generator).model or config.model, execution)
        header["resumes"] = recorded.get("resumes", 0) + 1 if recorded else 0
        header["naming"] = naming
        source = _prepare(generator, config, execution)
        trust.remember(config)
        try:
            committed = _reopen(path, recorded, header, execution) if recorded else 0
            if execution:
                header["sandbox_gaps"] = assembly.start_runner(execution.runner, notify)
            if not recorded:
                stack.enter_context(claimed(path))
                check_unused(path)  # of two runs that race here, one loses
            folder = RunFolder(path, header)
            baseline.save(path)
            progress = Progress(config.limit, header["unit"], verbose=config.verbose)
            stack.callback(progress.close)
            campaign = Campaign(config, source, execution, folder, progress)
            if execution:
                stack.callback(execution.triage.stop)
            if recorded and committed:
                campaign.restore(committed, recorded)
            else:
                campaign.begin()
            if execution:
                execution.meter.keep_in(path)
            try:
                campaign.run()
            finally:
                progress.close()
                _conclude(campaign.state, folder)
        except OSError as error:
            if describe_failure(error):  # a plug-in's, which is shown with its traceback
                raise
            if not (path / STATE).exists():  # so there is nothing to resume
                raise InputError(f"the run in {path} cannot start: {error}") from None
            raise InputError(
                f"the run in {path} cannot go on: {error}. "
                f"Fix that, then run `graphcov resume {shlex.quote(str(path))}`."
            ) from None
    return campaign.state


def _is_complete(recorded: Mapping[str, Any], config: Config) -> bool:
    is_late = config.minutes and config.minutes <= (recorded["config"]["minutes"] or 0)
    has_reached = recorded["vertices"] >= config.limit or recorded["cases"] >= (config.cases or inf)
    is_over = recorded["reason"] == EXHAUSTED or (is_late and recorded["reason"])
    has_put_off = any(each.get("put_off") for each in recorded["findings"])
    return recorded["status"] == "finished" and bool(has_reached or is_over) and not has_put_off


def _assemble(
    config: Config, path: Path, baseline: Baseline, naming: int, stack: contextlib.ExitStack
) -> Execution:
    compiler = assembly.find_compiler(config)
    for warning in compiler.build.warnings:
        notify(f"note: {warning}")
    passes = passes_in_focus(config, compiler)
    examiners = max(1, assembly.count_workers(config) // 2)
    # Reruns and reduction have their own servers, so that they add no coverage.
    examiner = stack.enter_context(assembly.create_runner(config, compiler, workers=examiners))
    work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graphcov-")))
    with writing_temporary_files():
        meter = assembly.open_meter(config, compiler, work, notify)
    runner = stack.enter_context(assembly.create_runner(config, compiler, meter=meter))
    triage = Triage(
        examiner,
        path,
        baseline.settle(examiner, notify),
        config.findings.reduce_seconds,
        workers=examiners,
        backlog=config.findings.backlog,
        pace=(config.findings.share or inf) * assembly.count_workers(config),
        listed=listed_bugs(compiler.name, compiler.build.version),
        former_names=naming < NAMING,
    )
    return Execution(runner, meter, triage, find_focus(config, meter, passes), passes)


def _header(
    config: Config, name: str, model: str | None, execution: Execution | None
) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in HOST_PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    compiler = execution and execution.runner.compiler
    return {
        "generator": name,
        "model": model,
        "config": dataclasses.asdict(config),
        "working_folder": str(Path.cwd()),
        "versions": versions | (compiler.versions if compiler else {}),
        "compiler": compiler and compiler.name,
        "build": compiler and identify(compiler.subject),
        "frontend": compiler and compiler.build.frontend,
        "meter": execution.meter.name if execution else "none",
        "unit": execution.meter.unit if execution else "units",
    }


def _prepare(generator: Generator, config: Config, execution: Execution | None) -> CaseSource:
    time_limit = max(config.timeout, MINIMUM_GENERATION_SECONDS)
    source = CaseSource(
        generator=generator,
        seed=config.seed,
        time_limit=time_limit,
        unit_inputs=config.inputs == "unit",
    )
    conditions = Conditions()
    if execution:
        runner = execution.runner
        conditions = _conditions(runner, config, execution)
        screens = conditions.screens and source.hooks.can_screen
        source = dataclasses.replace(source, route_of=runner.compiler.route_of, screens=screens)
        if source.hooks.uses_coverage and not execution.units_by_case:
            notify("note: this meter gives no coverage per case, so the generator runs unguided.")
        if ways := {route: runner.along(route) for route in runner.compiler.routes()}:
            routes = {
                route: (way.compiler.model_format, _conditions(way, config, execution))
                for route, way in ways.items()
            }
            aimed = {route: each for route, each in routes.items() if each[1].focus}
            generator = Mixed(partial(assembly.create_generator, config), aimed or routes)
            conditions = Conditions()  # each route has its own
    Hooks.of(generator).prepare(conditions)
    return dataclasses.replace(
        source, generator=generator, optional_passes=conditions.passes, focus=conditions.focus
    )


def _conditions(runner: Runner, config: Config, execution: Execution) -> Conditions:
    compiler = runner.compiler
    passes = tuple(compiler.passes()) if config.protocol == "passes" else ()
    return Conditions(
        passes,
        runner.supports,
        compiler.build.is_gpu,
        # gcovr would take seconds for each program.
        screens=bool(passes) and compiler.screens and execution.meter.tally is not None,
        focus=tuple(name for name in execution.passes_in_focus if name in passes),
        evaluate=runner.preview,
        frontend=compiler.build.frontend,
        is_slow=compiler.build.is_slow,
    )


def _reopen(
    path: Path, recorded: Mapping[str, Any], header: Mapping[str, Any], execution: Execution | None
) -> int:
    """Repairs the folder, gives the meter its coverage back, and returns the number of cases."""
    if recorded.get("build") != header["build"]:
        old, new = (
            f"{compiler_of(each)} (build {each.get('build')})" for each in (recorded, header)
        )
        raise InputError(
            f"{path} was run on {old}, and this is {new}. "
            "Name the first with compiler.python, or start a new run."
        )
    units = execution and execution.units_by_case
    has_other_units = units and recorded["total"] not in (0, units)
    if recorded["meter"] != header["meter"] or has_other_units:
        raise InputError(
            f"{path} counted {recorded['total']:,} {recorded['unit']}, and the meter here counts "
            "other units. Resume it with the same graphcov and set-up, or start a new run."
        )
    for leftover in path.rglob(PARTIAL_FILES):
        leftover.unlink()
    journal = Journal(path)
    committed = journal.mend()
    if execution and committed:
        execution.restore(
            np.concatenate([x for _, *both in journal.points_with_lines() for x in both])
        )
    return committed


def _conclude(state: Mapping[str, Any], folder: RunFolder) -> None:
    if folder.curve and state and state["status"] != "running":
        with contextlib.suppress(OSError):  # a full disk has been reported already
            draw_run(folder, state)
        print(summarise(state, folder.path), flush=True)
