"""One run from start to end: checks the input, assembles the parts, and reports."""

import contextlib
import dataclasses
import importlib.metadata
import platform
import shlex
import tempfile
from collections.abc import Mapping
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from ..conf.schema import Config
from ..findings.known import KnownIssue, read_known_issues
from ..findings.triage import Triage
from ..generators.protocol import Setting
from ..graph.errors import InputError
from ..graph.text_files import PARTIAL_FILES
from . import assembly, trust
from .attempts import CaseSource
from .campaign import EXHAUSTED, Campaign, Execution
from .console import Progress, notify, summarise
from .journal import Journal
from .plots import draw_run
from .run_folder import RunFolder, check_unused, claimed, dated_folder, read_state

HOST_PACKAGES = ("graphcov", "numpy", "keras", "nnsmith", "onnx")
MINIMUM_GENERATION_SECONDS = 60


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
        known = read_known_issues(Path(config.findings.known)) if config.findings.known else []
        generator = assembly.create_generator(config)
        execution = None if config.protocol == "none" else _assemble(config, path, known, stack)
        header = _header(config, name, getattr(generator, "model", config.model), execution)
        header["resumes"] = recorded.get("resumes", 0) + 1 if recorded else 0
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
            raise InputError(
                f"the run in {path} cannot go on: {error}. "
                f"Mend that, then run `graphcov resume {shlex.quote(str(path))}`."
            ) from None
    return campaign.state


def _is_complete(recorded: Mapping[str, Any], config: Config) -> bool:
    is_late = config.minutes and config.minutes <= (recorded["config"]["minutes"] or 0)
    has_reached = recorded["vertices"] >= config.limit or recorded["cases"] >= (config.cases or inf)
    is_over = recorded["reason"] == EXHAUSTED or (is_late and recorded["reason"])
    return recorded["status"] == "finished" and bool(has_reached or is_over)


def _assemble(
    config: Config, path: Path, known: list[KnownIssue], stack: contextlib.ExitStack
) -> Execution:
    tvm, examiners = assembly.find_tvm(config), max(1, assembly.count_workers(config) // 2)
    # Reruns and reduction have their own servers, so that they add no coverage.
    examiner = stack.enter_context(assembly.create_runner(config, tvm, workers=examiners))
    work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graphcov-")))
    meter = assembly.open_meter(config, tvm, work, notify)
    runner = stack.enter_context(assembly.create_runner(config, tvm, meter=meter))
    known = [issue for issue in known if issue.applies_to(tvm.version)]
    triage = Triage(examiner, path, known, config.findings.reduce_seconds, workers=examiners)
    return Execution(runner, meter, triage, assembly.find_focus(config, meter))


def _header(
    config: Config, name: str, model: str | None, execution: Execution | None
) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in HOST_PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return {
        "generator": name,
        "model": model,
        "config": dataclasses.asdict(config),
        "working_folder": str(Path.cwd()),
        "versions": versions | (execution.runner.tvm.versions if execution else {}),
        "build": execution and execution.runner.tvm.identify_build(),
        "frontend": execution and execution.runner.compilation.frontend,
        "meter": execution.meter.name if execution else "none",
        "unit": execution.meter.unit if execution else "units",
    }


def _prepare(generator: Any, config: Config, execution: Execution | None) -> CaseSource:
    setting = Setting()
    if execution:
        passes = execution.runner.available_passes() if config.protocol == "passes" else ()
        setting = Setting(passes, execution.runner.supports)
        tally = getattr(execution.meter, "tally", None)
        if getattr(generator, "uses_coverage", False) and not (tally and tally.covered.size):
            notify("note: this meter gives no coverage per case, so the generator runs unguided.")
    getattr(generator, "prepare", lambda _: None)(setting)
    return CaseSource(
        generator=generator,
        seed=config.seed,
        time_limit=max(config.timeout, MINIMUM_GENERATION_SECONDS),
        unit_inputs=config.inputs == "unit",
        optional_passes=setting.passes,
    )


def _reopen(
    path: Path, recorded: Mapping[str, Any], header: Mapping[str, Any], execution: Execution | None
) -> int:
    """Mends the folder, gives the meter its coverage back, and returns the number of cases."""
    if recorded.get("build") != header["build"]:
        old, new = (
            f"TVM {each['versions'].get('tvm')} (build {each.get('build')})"
            for each in (recorded, header)
        )
        raise InputError(
            f"{path} was run on {old}, and this is {new}. "
            "Name the first with tvm.python or tvm.root, or start a new run."
        )
    tally = getattr(execution and execution.meter, "tally", None)
    has_other_units = tally and recorded["total"] not in (0, len(tally.covered))
    if recorded["meter"] != header["meter"] or has_other_units:
        raise InputError(
            f"{path} counted {recorded['total']:,} {recorded['unit']}, and the meter here counts "
            "other units. Resume it with the same graphcov and set-up, or start a new run."
        )
    for partial in path.rglob(PARTIAL_FILES):
        partial.unlink()
    journal = Journal(path)
    committed = journal.mend()
    if execution and committed:
        execution.runner.pool.restore(np.concatenate([units for _, units in journal.points()]))
    return committed


def _conclude(state: Mapping[str, Any], folder: RunFolder) -> None:
    if folder.curve and state and state["status"] != "running":
        with contextlib.suppress(OSError):  # a full disk has been reported already
            draw_run(folder, state)
        print(summarise(state, folder.path), flush=True)
